"""A full quadratic form of many features or few units is a matrix product for each unit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttf
from fasttf import Layer, Network
from tests.helpers import assert_same_bits, random_layer
from tests.layers.cases import Case, random_inputs

pytestmark = pytest.mark.usefixtures("isa")
NAME = "mahalanobis_gaussian"


def lopsided_case(d, m, n):
    X, arrays = random_inputs(NAME, d, m, n)
    noise = np.random.default_rng(1).normal(size=(m, d, d))
    return Case(NAME, X, arrays | {"Q": arrays["Q"] + noise / (8 * d)})


@pytest.mark.parametrize(
    ("d", "m", "n"), [(2, 1, 5), (9, 2, 700), (33, 3, 101), (70, 19, 13), (131, 2, 1), (48, 1, 900)]
)
def test_values_and_gradients_follow_the_formula(d, m, n, dtype):
    case = lopsided_case(d, m, n)
    case.check_forward(dtype)
    case.check_backward(dtype)


def test_no_batch_layout_or_thread_count_changes_a_bit(dtype):
    case = lopsided_case(67, 5, 400)
    layer, X, dY = case.layer(dtype), case.X.astype(dtype), case.dY.astype(dtype)
    fasttf.set_num_threads(1)
    Y, (dX, grads) = layer(X), layer.backward(X, dY)
    assert_same_bits(grads["Q"], grads["Q"].transpose(0, 2, 1))
    fasttf.set_num_threads(3)
    assert_same_bits(layer(np.asfortranarray(X)), Y)
    for key, gradient in layer.backward(X, dY)[1].items():
        assert_same_bits(gradient, grads[key])
    for some in slice(7, 8), slice(100, 117):
        assert_same_bits(layer(X[some]), Y[some])
        assert_same_bits(layer.backward(X[some], dY[some])[0], dX[some])


def test_inside_a_network(dtype):
    case = lopsided_case(40, 300, 7)
    layer, head, X = case.layer(dtype), random_layer("tanh", 300, 2, dtype), case.X.astype(dtype)
    net = Network([layer, head])
    assert_same_bits(net(X), head(layer(X)))
    first = np.tile(dtype([1, 0]), (7, 1))
    expected = layer.backward(X, head.backward(layer(X), first)[0])[0]
    assert_same_bits(net.jacobian(X)[:, 0], expected)


def test_no_rows_give_no_gradient(dtype):
    layer = lopsided_case(33, 2, 1).layer(dtype)
    grads = layer.backward(np.empty((0, 33), dtype), np.empty((0, 2), dtype))[1]
    assert not grads["t"].any()
    assert not grads["Q"].any()


@pytest.mark.parametrize("n_rows", [3, 3000])
def test_a_row_that_overflows_float32_is_redone_and_spoils_nothing(n_rows):
    case = lopsided_case(33, 2, n_rows)
    arrays = case.arrays | {"Q": np.tile(np.eye(33) - 0.9 / 33, (2, 1, 1)) / 33}
    X, dY = case.X.astype(np.float32), case.dY.astype(np.float32)
    X[1] = np.linspace(1e30, 2e30, 33)
    narrow, wide = (Layer.from_params(NAME, dtype, **arrays) for dtype in (np.float32, np.float64))
    assert_array_equal(narrow(X)[1], 0)
    (dX, grads), (wide_dX, wide_grads) = narrow.backward(X, dY), wide.backward(X, dY)
    for found, expected in (dX, wide_dX), *((grads[key], wide_grads[key]) for key in "tQ"):
        assert_allclose(found, expected, 0, 5e-5 * abs(expected).max())


def test_float32_products_that_overflow_and_cancel():
    Q = np.diag(np.r_[0, 0, np.ones(31)])
    Q[:2, :2] = np.array([[1, -2], [0, 1]]) * 2.0**40
    X = np.float32([np.r_[2.0**100, 2.0**100, np.full(31, 0.25)]])
    layer = Layer.from_params(NAME, np.float32, t=np.zeros((1, 33)), Q=Q[None])
    assert_allclose(layer(X), np.exp(-31 / 16), 1e-6)


@pytest.mark.parametrize(
    ("dtype", "q", "x", "pull"),
    [(np.float32, 1e-20, 1e10, 1e30), (np.float32, 2e38, 7e-20, 1), (np.float64, 1e308, 1e-154, 1)],
)
def test_steps_near_the_largest_float_do_not_overflow(dtype, q, x, pull):
    layer = Layer.from_params(NAME, dtype, t=np.zeros((1, 3)), Q=q * np.eye(3)[None])
    X, value = dtype([[x, 0, 0]]), np.exp(-q * x * x)
    assert_allclose(layer(X), value, 1e-6)
    dX, grads = layer.backward(X, dtype([[pull]]))
    assert_allclose(grads["t"], [[2 * (q * x) * value * pull, 0, 0]], 1e-6)
    assert_array_equal(dX, -grads["t"])
