"""Too few rows or units to fill a tile take code of their own, and must get the same bits."""

import numpy as np
import pytest
import scipy.spatial.distance
from numpy.testing import assert_allclose

import fasttf
from fasttf.distance import cdist
from tests.helpers import assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("d", [3, 17, 530])
@pytest.mark.parametrize("m", [32, 50, 64, 119, 300])
@pytest.mark.parametrize("name", ["linear", "radial"])
def test_a_few_rows_across_many_panels(name, m, d, dtype, rng):
    X, units, bias = (rng.normal(size=shape).astype(dtype) for shape in ((12, d), (m, d), m))
    if name == "linear":
        layer = fasttf.Layer.from_params(name, w=units, bias=bias)
        expected = X.astype(float) @ units.T + bias
    else:
        layer = fasttf.Layer.from_params(name, t=units)
        expected = scipy.spatial.distance.cdist(X, units)
    whole = layer(X)
    assert_allclose(whole, expected, 0, 30 * np.finfo(dtype).eps * abs(expected).max())
    for n in range(1, 12):
        assert_same_bits(layer(X[-n:]), whole[-n:])


@pytest.mark.parametrize("d", [4, 16, 37, 300])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev"])
def test_stored_rows_that_end_within_a_vector(metric, d, dtype, rng):
    A, B = rng.normal(size=(2, 64, d)).astype(dtype)
    whole = cdist(A, B, metric)
    for n in range(1, 36):
        assert_same_bits(cdist(A[:2], B[-n:], metric), whole[:2, -n:])


@pytest.mark.parametrize("n_rows", [70, 200])
def test_a_large_dense_gradient_whose_threads_share_each_product(n_rows, rng):
    w, X, dY = (rng.normal(size=shape) for shape in ((500, 400), (n_rows, 400), (n_rows, 500)))
    layer, results = fasttf.Layer.from_params("linear", w=w), []
    for n_threads in 1, 2:
        fasttf.set_num_threads(n_threads)
        dX, gradients = layer.backward(X, dY)
        results.append(np.vstack([dX, gradients["w"]]))
    assert_allclose(results[0], np.vstack([dY @ w, dY.T @ X]), 0, 1e-12)
    assert_same_bits(*results)
