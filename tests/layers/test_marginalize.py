"""Rows evaluated on their known features alone."""

from functools import cache

import numpy as np
import pytest

from fasttf import Layer
from tests.helpers import GOLDEN, golden_cases
from tests.layers.cases import KINDS, Case, random_inputs

pytestmark = pytest.mark.usefixtures("isa")
ABLE = list(GOLDEN["marginalized"])


@cache
def gappy_case(name, d, m):
    """The first row is wholly missing, the second whole, and the rest have gaps."""
    X, arrays = random_inputs(name, d, m, 29)
    gaps = np.random.default_rng(1).random(X.shape) < 0.3
    gaps[0], gaps[1] = True, False
    return Case(name, np.where(gaps, np.nan, X), arrays, missing="marginalize")


@pytest.mark.parametrize("name", ABLE)
def test_golden(name):
    for (X,), values, expected in golden_cases("marginalized", name):
        result = Layer.from_params(name, missing="marginalize", **values)(X)
        np.testing.assert_allclose(result, expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("name", ABLE)
def test_outputs_and_gradients(name, dtype):
    for d, m in [(1, 1), (9, 21), (17, 65), (257, 5)]:
        gappy_case(name, d, m).check_forward(dtype)
        gappy_case(name, d, m).check_backward(dtype)


@pytest.mark.parametrize("name", ABLE)
def test_a_missing_feature_gets_no_gradient(name, dtype):
    case = gappy_case(name, 9, 21)
    X = np.where(np.arange(9) == 4, np.nan, case.X)
    dX, grads = case.layer(dtype).backward(X, case.dY)
    assert not dX[np.isnan(X)].any()
    assert not any(gradient[:, 4].any() for gradient in grads.values() if gradient.ndim == 2)


@pytest.mark.parametrize("name", ABLE)
def test_a_wholly_missing_row(name, dtype):
    expected = {"gaussian_bar": 0, "sigmoidal_bar": 0, "normalized_gaussian": 1 / 21}.get(name, 1)
    layer = Layer(name, 9, 21, 0, dtype, missing="marginalize")
    np.testing.assert_allclose(layer(np.full((1, 9), np.nan)), expected, 4 * np.finfo(dtype).eps)


def test_other_kinds_refuse():
    assert {name for name, kind in KINDS.items() if "missing" in kind.options} == set(ABLE)
    for name in KINDS.keys() - set(ABLE):
        with pytest.raises(ValueError, match="marginaliz"):
            Layer(name, 3, 2, missing="marginalize")


@pytest.mark.parametrize("name", ["gaussian", "normalized_gaussian"])
def test_other_metrics_refuse(name):
    with pytest.raises(ValueError, match="marginaliz"):
        Layer(name, 3, 2, metric="cityblock", missing="marginalize")
