"""Input and weights too large for the cache are fetched ahead, by tiles of their own."""

import numpy as np
import pytest
import scipy.spatial.distance
from numpy.testing import assert_allclose, assert_array_equal

import fasttf
from fasttf.distance import Index, cdist
from tests.helpers import assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")
STREAMED_BYTES = 4_500_000
LAYOUTS = {
    "C order": np.ascontiguousarray,
    "Fortran order": np.asfortranarray,
    "with gaps": lambda rows: np.hstack([rows, rows[:, :3]])[:, :-3],
}


def streamed_rows(rng, d, dtype):
    return rng.standard_normal((STREAMED_BYTES // (d * np.dtype(dtype).itemsize) + 1, d), dtype)


def in_pieces(function, rows, size=500):
    return np.concatenate([function(rows[i : i + size]) for i in range(0, len(rows), size)])


@pytest.mark.parametrize(("d", "m"), [(300, 1), (300, 18), (70, 5), (70, 83)])
@pytest.mark.parametrize("name", ["tanh", "gaussian", "multivariate_lorentzian"])
def test_a_layer_answers_many_rows_as_it_does_a_few(name, d, m, dtype, rng):
    layer, X = fasttf.Layer(name, d, m, 0, dtype), streamed_rows(rng, d, dtype) / 8
    dy = rng.standard_normal((len(X), m), dtype)
    expected = in_pieces(layer, X)
    for n_threads, arrange in zip((1, 2, 1), LAYOUTS.values(), strict=True):
        fasttf.set_num_threads(n_threads)
        assert_same_bits(layer(arrange(X)), expected)
    assert_same_bits(layer.backward(X, dy)[0][-99:], layer.backward(X[-99:], dy[-99:])[0])


@pytest.mark.parametrize("n_rows", [12, 29, 200])
def test_many_weights_give_each_row_its_own_bits(n_rows, dtype, rng):
    layer, X = fasttf.Layer("linear", 600, 515, 0, dtype), rng.standard_normal((n_rows, 600), dtype)
    assert_same_bits(layer(X), in_pieces(layer, X, 1))
    expected = X.astype(float) @ layer.params["w"].T + layer.params["bias"]
    assert_allclose(layer(X), expected, atol=100 * np.finfo(dtype).eps * abs(expected).max())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_distances_between_many_rows_and_a_few(metric, layout, dtype, rng):
    many, few = streamed_rows(rng, 260, dtype), rng.standard_normal((29, 260), dtype)
    expected = in_pieces(lambda rows: cdist(rows, few, metric), many)
    assert_allclose(expected[-9:], scipy.spatial.distance.cdist(many[-9:], few, metric), 1e-5)
    many = LAYOUTS[layout](many)
    assert_same_bits(cdist(many, few, metric), expected)
    turned = cdist(few, many, metric)
    assert_allclose(turned, expected.T, 10 * np.finfo(dtype).eps)
    assert_array_equal(
        Index(many, metric).kneighbors(few, 3)[1], turned.argsort(kind="stable")[:, :3]
    )
