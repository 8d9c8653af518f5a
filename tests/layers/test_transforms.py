"""The input transforms, as functions and as stages."""

import pickle

import numpy as np
import pytest
import scipy.special
from sklearn.preprocessing import PolynomialFeatures

from fasttf import Layer, Network, transforms
from fasttf.transforms import CircularInput, FunctionalLink, MinkowskiSphere
from tests.helpers import assert_same_bits, golden_cases
from tests.layers.cases import (
    GRADIENT_TOLERANCE,
    OUTPUT_TOLERANCE,
    assert_close,
    random_case,
    rounded,
)

pytestmark = pytest.mark.usefixtures("isa")


def plain_link(X, degree=2, harmonics=0, outputs=()):
    waves = [f(k * np.pi * X) for k in range(1, harmonics + 1) for f in (np.sin, np.cos)]
    named = {"logistic": scipy.special.expit(X), "gaussian": np.exp(-X * X)}
    monomials = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
    return np.hstack([monomials, *waves, *(named[name] for name in outputs)])


def plain_circular(X):
    return np.column_stack([X, (X * X).sum(axis=1)])


def plain_sphere(X, p, radius):
    norm = np.linalg.norm(X, p, axis=1, keepdims=True)
    reach = np.maximum(norm, radius)
    return np.hstack([X / reach, (1 - (norm / reach) ** p) ** (1 / p)])


LINK = FunctionalLink, transforms.functional_link, plain_link
SPHERE = MinkowskiSphere, transforms.minkowski_sphere, plain_sphere
TRANSFORMS = {
    "link": (*LINK, {}),
    "link of degree 1": (*LINK, {"degree": 1, "harmonics": 1}),
    "full link": (*LINK, {"degree": 3, "harmonics": 2, "outputs": ("logistic", "gaussian")}),
    "circular": (CircularInput, transforms.circular_input, plain_circular, {}),
    **{f"inside p={p}": (*SPHERE, {"p": p, "radius": 40 ** (1 / p) * 2}) for p in (0.5, 1, 2, 7)},
    **{f"beyond p={p}": (*SPHERE, {"p": p, "radius": 0.01}) for p in (0.5, 1, 2, 7)},
}


@pytest.mark.parametrize("name", ["functional_link", "circular_input", "minkowski_sphere"])
def test_golden(name):
    for (X,), keywords, expected in golden_cases("utilities", name):
        result = getattr(transforms, name)(X, **keywords)
        np.testing.assert_allclose(result, expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("d", [1, 3, 17])
@pytest.mark.parametrize("label", TRANSFORMS)
def test_outputs_and_gradients(label, d, dtype, rng):
    stage_type, function, plain, options = TRANSFORMS[label]
    X = rounded(rng.uniform(0.1, 1.5, (19, d)) * rng.choice([-1, 1], (19, d)))
    stage, expected = stage_type(d, **options), plain(X, **options)
    Y = stage(X.astype(dtype))
    assert Y.dtype == dtype
    assert_close(Y, expected, OUTPUT_TOLERANCE[dtype])
    assert_same_bits(function(X.astype(dtype), **options), Y)
    assert_same_bits(pickle.loads(pickle.dumps(stage))(X.astype(dtype)), Y)

    dY, step = rounded(rng.normal(size=Y.shape)), 1e-6
    changes = [plain(X + h, **options) - plain(X - h, **options) for h in step * np.eye(d)]
    differences = np.einsum("inj,nj->ni", changes, dY) / (2 * step)
    dX, grads = stage.backward(X.astype(dtype), dY.astype(dtype))
    assert grads == {}
    # The differences are themselves good to about eight digits.
    bound = max(GRADIENT_TOLERANCE[dtype], 1e-7) * abs(differences).max(initial=1)
    np.testing.assert_allclose(dX, differences, rtol=0, atol=bound)


def test_a_monomials_gradient_at_zero(dtype):
    dX, _ = FunctionalLink(2).backward(np.array([[0, 3]], dtype), np.ones((1, 5), dtype))
    assert dX.tolist() == [[4, 7]]


def test_a_logistic_layer_on_circular_input_is_the_circular_layer(dtype):
    case = random_case("circular")
    w = np.column_stack([case.arrays["w"], case.arrays["w_sq"]])
    head = Layer.from_params("logistic", dtype, w=w, bias=case.arrays["bias"])
    net = Network([CircularInput(9), head])
    assert_close(net(case.X), case.Y, OUTPUT_TOLERANCE[dtype])
    assert_close(net.backward(case.X, case.dY)[0], case.dX, GRADIENT_TOLERANCE[dtype])


@pytest.mark.parametrize("p", [0.5, 1, 2, 7])
def test_the_fitted_radius_is_the_longest_row(p, dtype, rng):
    X = rng.normal(size=(50, 5)).astype(dtype)
    Y, norms = transforms.minkowski_sphere(X, p), np.linalg.norm(X.astype(float), p, axis=1)
    assert_close(np.linalg.norm(Y, p, axis=1), np.ones(50), OUTPUT_TOLERANCE[dtype])
    assert_close(Y[:, :-1], X / norms.max(), OUTPUT_TOLERANCE[dtype])
    assert Y[norms.argmax(), -1] == 0


@pytest.mark.parametrize("p", [2, 3])
@pytest.mark.parametrize(
    ("n", "d"), [(3, 9), (17, 1), (49, 8), (333, 21), (2305, 3), (50, 300), (512, 11)]
)
def test_no_layout_or_batch_changes_a_bit_of_the_sphere(n, d, p, dtype, rng):
    X = rng.normal(size=(n, d)).astype(dtype)
    X[-1] *= 9
    Y = transforms.minkowski_sphere(X, p)
    assert Y[-1, -1] == 0
    assert_same_bits(transforms.minkowski_sphere(np.asfortranarray(X), p), Y)
    stage = MinkowskiSphere(d, p, d ** (1 / p))
    rows = np.vstack([stage(row[None]) for row in X])
    for layout in X, np.asfortranarray(X):
        assert_same_bits(stage(layout), rows)


@pytest.mark.parametrize("radius", [1e-300, 1.5e308])
def test_a_radius_near_the_ends_of_the_range(radius):
    X = np.array([[0.36, 0.48], [0.66, 0.88]]) * radius
    expected = [[0.36, 0.48, 0.8], [0.6, 0.8, 0]]
    np.testing.assert_allclose(transforms.minkowski_sphere(X, radius=radius), expected, 1e-15)


def test_zero_rows_go_to_the_pole(dtype):
    X = np.zeros((1, 2), dtype)
    assert transforms.minkowski_sphere(X).tolist() == [[0, 0, 1]]
    dX, _ = MinkowskiSphere(2, radius=2).backward(X, np.ones((1, 3), dtype))
    assert dX.tolist() == [[0.5, 0.5]]


def test_a_nan_reaches_only_the_columns_computed_from_it():
    X = np.array([[np.nan, 2.0]])
    np.testing.assert_equal(transforms.functional_link(X), [[np.nan, 2, np.nan, np.nan, 4]])
    np.testing.assert_equal(transforms.circular_input(X), [[np.nan, 2, np.nan]])
    assert np.isnan(transforms.minkowski_sphere(X, radius=5)).all()
    with pytest.raises(ValueError, match=r"finite|NaN"):
        transforms.minkowski_sphere(X)


@pytest.mark.parametrize(
    ("stage_type", "options", "named"),
    [
        (FunctionalLink, {"degree": -1}, "degree"),
        (FunctionalLink, {"harmonics": -1}, "harmonics"),
        (FunctionalLink, {"outputs": ["sigmoid"]}, "sigmoid"),
        (MinkowskiSphere, {"p": 0}, "p"),
        (MinkowskiSphere, {"p": np.inf}, "p"),
        (MinkowskiSphere, {"radius": 0}, "radius"),
    ],
)
def test_a_bad_option_is_named(stage_type, options, named):
    with pytest.raises(ValueError, match=rf"\b{named}\b"):
        stage_type(3, **options)


@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_short_rows_get_the_same_square_in_any_batch(d, dtype):
    X = np.random.default_rng(d).normal(size=(101, d)).astype(dtype)
    result = transforms.circular_input(X)
    np.testing.assert_allclose(result, np.c_[X, (X**2).sum(axis=1)], 4 * np.finfo(dtype).eps)
    assert_same_bits(result, np.vstack([transforms.circular_input(row[None]) for row in X]))


@pytest.mark.parametrize("d", range(1, 19))
def test_fortran_order_gets_the_same_square(d, dtype):
    X = np.random.default_rng(d).normal(size=(1001, d)).astype(dtype)
    X[5, 0], X[1000, -1] = np.nan, np.inf
    columns = np.asfortranarray(X)
    for rows in columns, columns[3:52], columns[:47], columns[:, ::-1]:
        assert_same_bits(transforms.circular_input(rows), transforms.circular_input(rows.copy("C")))
