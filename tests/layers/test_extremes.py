"""Rows and widths at the edge of float32's range, and missing features in whole networks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax

from fasttf import Layer, Network
from fasttf.transforms import CircularInput, FunctionalLink

pytestmark = pytest.mark.usefixtures("isa")


def narrow(name, **arrays):
    return Layer.from_params(name, dtype="float32", **arrays)


@pytest.mark.parametrize("reach", [30, 1e3, 1e4])
@pytest.mark.parametrize("missing", [{}, {"missing": "marginalize"}])
def test_normalized_gaussian_keeps_its_shares_far_out(reach, missing):
    rng = np.random.default_rng(0)
    t, X = (rng.normal(size=(n, 3)).astype("f") for n in (8, 20))
    t[:, 0], X[:, 0] = 0, reach
    layer = narrow("normalized_gaussian", t=t, **missing)
    assert_allclose(layer(X), softmax(-cdist(X, t, "sqeuclidean"), axis=1), atol=1e-6)
    dY = rng.normal(size=(20, 8))
    expected = Layer.from_params("normalized_gaussian", t=t.astype("d")).backward(X, dY)[0]
    assert_allclose(layer.backward(X, dY)[0][:, 1:], expected[:, 1:], atol=1e-4)


def test_one_closed_hinge_beats_overflow():
    layer = narrow("tensor_product", t=[[0.0, 0]], direction=[[1, 1]], q=3)
    assert_array_equal(layer([[1e13, -1], [np.nan, -1], [1e13, 1]]), [[0], [np.nan], [np.inf]])
    flat = narrow("tensor_product", t=[[0.0, 0]], direction=[[1, 1]], q=0)
    assert_array_equal(flat.backward([[2e-38, 1]], [[10]])[0], [[0, 0]])


def test_an_overflowing_unit_leaves_the_others_jacobian():
    assert_allclose(narrow("exp", w=[[1.0], [100.0]]).jacobian([[1.0]])[0, 0], np.e, rtol=1e-6)


def test_a_vanished_unit_has_no_gradient():
    dX, grads = narrow("gaussian", t=[[0.0]], b=1e-20).backward([[1]], [[1]])
    assert_array_equal([dX.item(), grads["t"].item(), grads["b"].item()], 0)


@pytest.mark.parametrize("name", ["gaussian", "gaussian_ratio", "gaussian_bar", "g3"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_subnormal_width_is_refused(name, dtype):
    least = float(np.finfo(dtype).tiny)
    assert Layer.from_params(name, dtype, t=[[0.0]], b=least)([[0]]) > 0
    with pytest.raises(ValueError, match="b is so small"):
        Layer.from_params(name, dtype, t=[[0.0]], b=least / 2)


@pytest.mark.parametrize(("x", "b"), [(1e20, 1), (0, 1e-20), (3e-25, 4e-25), (1, 1e25)])
def test_multiquadrics_square_nothing_out_of_range(x, b):
    root = np.hypot(x, b)
    layer = narrow("multiquadric", t=[[0.0]], b=b, metric="cityblock")
    assert_allclose(layer([[x], [1]]), [[root], [np.hypot(1, b)]], rtol=1e-6)
    assert_allclose(layer.backward([[x]], [[1]])[1]["b"], b / root, rtol=1e-5)
    inverse = narrow("inverse_multiquadric", t=[[0.0]], b=b, alpha=0.5, metric="cityblock")
    assert_allclose(inverse([[x]]), 1 / root, rtol=1e-6)


def test_a_marginalizing_network_predicts_incomplete_rows():
    hidden = Layer.from_params("gaussian", t=[[0.0, 1]], missing="marginalize")
    net = Network([hidden, Layer.from_params("linear", w=[[1.0]])])
    assert_allclose(np.ravel(net.predict([[1, np.nan], [0, 1]])), [np.exp(-1), 1])
    with pytest.raises(ValueError, match="row 1"):
        net.predict([[0, 1], [np.inf, 0]])


@pytest.mark.parametrize("transform", [FunctionalLink(2, harmonics=1), CircularInput(2)])
def test_a_missing_feature_gets_no_gradient_through_a_transform(transform):
    t = np.full((1, transform.n_outputs), 0.3)
    net = Network([transform, Layer.from_params("bicentral", t=t, missing="marginalize")])
    slope = (net([[1 + 1e-6, np.nan]]) - net([[1 - 1e-6, np.nan]])).item() / 2e-6
    assert_allclose(net.backward([[1, np.nan]], [[1]])[0], [[slope, 0]], rtol=1e-6)
