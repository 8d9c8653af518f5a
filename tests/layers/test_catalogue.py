"""The catalogue, its page in the docs, and the arrays that each kind refuses."""

import numpy as np
import pytest

from fasttf import Layer
from tests.helpers import GOLDEN, golden_cases
from tests.layers import formulas
from tests.layers.cases import KINDS, names_in, random_inputs
from tools import write_layer_docs


def as_arrays(values):
    if isinstance(values, dict):
        return {key: as_arrays(value) for key, value in values.items()}
    return np.array(values, float) if isinstance(values, list) else values


def good_arrays(name):
    return random_inputs(name, 4, 6, 0)[1]


def test_the_catalogue_is_the_55_golden_layers_and_those_for_imports():
    assert len(GOLDEN["layers"]) == 55
    for_imports = {name for name, kind in KINDS.items() if kind.source == "imports"}
    assert set(KINDS) == {*GOLDEN["layers"], *for_imports}
    assert for_imports == {
        *("relu", "exp", "leaky_relu", "elu", "softplus", "silu", "gelu", "gelu_tanh", "power"),
        *("log_softmax", "matern12", "matern32", "matern52", "rational_quadratic", "radial_power"),
    }
    assert {name: kind.family for name, kind in KINDS.items()} == formulas.FAMILY_OF


def test_the_docs_page_is_current():
    page = write_layer_docs.PAGE.read_text()
    assert all(f"| `{name}`" in page for name in KINDS)
    assert page == write_layer_docs.current_page(), "run python tools/write_layer_docs.py"


@pytest.mark.parametrize(
    ("section", "missing"), [("layers", "propagate"), ("marginalized", "marginalize")]
)
def test_the_plain_formulas_give_the_golden_values(section, missing):
    for name in GOLDEN[section]:
        for (X,), values, expected in golden_cases(section, name):
            rows = ~np.isnan(expected).any(axis=1)
            Y = formulas.formula(formulas.NUMPY, name, X[rows], missing, **as_arrays(values))
            np.testing.assert_allclose(Y, expected[rows], 1e-10, 1e-12, err_msg=name)


@pytest.mark.parametrize("name", KINDS)
def test_params_are_the_arrays_given(name):
    arrays, kind = good_arrays(name), KINDS[name]
    assert arrays.keys() == kind.arrays.keys() - set(kind.optional_arrays)
    np.testing.assert_equal(Layer.from_params(name, **arrays).params, arrays)


@pytest.mark.parametrize("name", KINDS)
def test_a_misshapen_or_non_finite_array_is_named(name):
    arrays = good_arrays(name)
    # The first array sets the layer's size, so it is the others that can disagree.
    sizing = next(iter(KINDS[name].arrays))
    for key, array in arrays.items():
        spoiled = [array[None, None], array * np.nan, array + np.inf]
        if key != sizing:
            spoiled += [array[:-1], array[..., :-1]]
        for wrong in spoiled:
            with pytest.raises(ValueError, match=rf"\b{key}\b"):
                Layer.from_params(name, **arrays | {key: wrong})


@pytest.mark.parametrize("name", KINDS)
def test_a_required_array_is_asked_for(name):
    arrays = good_arrays(name)
    for key in [key for key in arrays if KINDS[name].arrays[key] is None]:
        with pytest.raises(ValueError, match=rf"\b{key}\b"):
            Layer.from_params(name, **{other: a for other, a in arrays.items() if other != key})


@pytest.mark.parametrize("width", [0.0, -1.0])
def test_widths_must_be_positive_except_as_logarithms(width):
    for name in [name for name, kind in KINDS.items() if "b" in kind.arrays]:
        arrays = good_arrays(name) | {"b": width}
        if name in names_in("window"):
            assert (Layer.from_params(name, **arrays).params["b"] == width).all()
        else:
            with pytest.raises(ValueError, match=r"\bb must"):
                Layer.from_params(name, **arrays)


@pytest.mark.parametrize(
    ("name", "changes", "named"),
    [
        ("gauss_lorentz_quadratic", {"alpha": -0.1}, "alpha"),
        ("gauss_lorentz_quadratic", {"beta": -0.1}, "beta"),
        ("tensor_product", {"direction": np.full((6, 4), 0.5)}, "direction"),
        ("tensor_product", {"direction": np.full((6, 4), 2)}, "direction"),
        ("tensor_product", {"q": -1}, "q"),
        ("inverse_multiquadric", {"alpha": 0}, "alpha"),
        ("general_multiquadric", {"beta": 1}, "beta"),
        ("rational_quadratic", {"alpha": 0}, "alpha"),
        ("radial_power", {"p": 0}, "p"),
        ("bicentral_rotated", {"rotation": np.zeros((6, 4))}, "rotation"),
        ("conical", {"b": np.ones((6, 3))}, "b"),
        ("gaussian", {"b": np.ones((6, 4))}, "b"),
        ("gaussian", {"missing": "ignore"}, "missing"),
        ("gaussian", {"metric": "nearest"}, "nearest"),
        ("gaussian", {"metric": "seuclidean"}, "V"),
        ("gaussian", {"metric": "mahalanobis"}, "VI"),
        ("gaussian", {"metric": "centered_cosine"}, "mean"),
        ("gaussian", {"metric": "chisquare"}, "col_sums"),
        ("gaussian", {"metric": "quadratic"}, "Q"),
        ("gaussian", {"metric": "minkowski", "metric_params": {"p": 0}}, "p"),
        ("gaussian", {"metric": "minkowski", "metric_params": {"w": [1, 2]}}, "w"),
    ],
)
def test_a_value_out_of_range_is_named(name, changes, named):
    with pytest.raises(ValueError, match=rf"\b{named}\b"):
        Layer.from_params(name, **good_arrays(name) | changes)
