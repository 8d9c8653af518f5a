"""Searches of few columns, which go through a tree, against a stable sort of the whole matrix."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

import fasttf
from fasttf.distance import Index, cdist, kneighbors
from tests.helpers import assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")
DTYPES = [np.float32, np.float64]
METRICS = [
    ("euclidean", {}),
    ("sqeuclidean", {}),
    ("cityblock", {}),
    ("chebyshev", {}),
    ("minkowski", {"p": 1.5}),
    ("minkowski", {"p": 3}),
    ("minkowski", {"p": 0.5}),
    ("euclidean", {"w": [1e-6, 1]}),
]


def assert_first_of_a_stable_sort(found, queries, stored, name, exclude_self=False, **parameters):
    """Of a sample of the queries."""
    some = np.arange(0, len(queries), 1 + len(queries) // 25)
    matrix = cdist(queries[some], stored, name, **parameters)
    if exclude_self:
        matrix[np.arange(len(some)), some] = np.nan
    order = np.argsort(matrix, kind="stable")[:, : found[1].shape[1]]
    assert_array_equal(found[1][some], order)
    assert_same_bits(found[0][some], np.take_along_axis(matrix, order, 1))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "parameters"), METRICS)
def test_ties_go_to_the_lower_index(name, parameters, dtype):
    rng = np.random.default_rng(0)
    stored = rng.integers(0, 70, (20_001, 2)).astype(dtype)
    queries = (rng.integers(-20, 160, (150, 2)) / 2).astype(dtype)
    index = Index(stored, name, **parameters)
    for k in 1, 7, 33, 256, 257:
        assert_first_of_a_stable_sort(
            index.kneighbors(queries, k), queries, stored, name, **parameters
        )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_every_query_agrees_with_scipy(d, dtype):
    rng = np.random.default_rng(d)
    stored, queries = (rng.normal(size=(n, d)).astype(dtype) for n in (30_011, 9_000))
    found = kneighbors(np.asfortranarray(queries), np.asfortranarray(stored), 4)
    assert_allclose(
        found[0], KDTree(stored).query(queries, 4)[0], 1e-5 if dtype is np.float32 else 1e-13
    )
    assert_first_of_a_stable_sort(found, queries, stored, "euclidean")
    fasttf.set_num_threads(3)
    assert_array_equal(kneighbors(queries, stored[:], 4)[1], found[1])
    index = pickle.loads(pickle.dumps(Index(stored)))
    assert_same_bits(index.kneighbors(queries[5:6], 4)[0], found[0][5:6])
    wide = queries.astype(float) + 1e-9
    assert_first_of_a_stable_sort(index.kneighbors(wide, 4), wide, stored, "euclidean")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "cityblock"])
@pytest.mark.parametrize(
    "size", ["subnormal", "least", "below the root", "root of least", "root of most", "most"]
)
def test_distances_that_underflow_or_overflow(size, name, dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    exponent = {
        "subnormal": limits.minexp - 14,
        "least": limits.minexp + 4,
        "below the root": limits.minexp // 2 + 26,
        "root of least": (limits.minexp - limits.nmant) // 2 + 5,
        "root of most": limits.maxexp // 2 + 6,
        "most": limits.maxexp,
    }[size]
    X = np.ldexp(rng.uniform(-0.99, 0.99, (9_000, 2)), exponent).astype(dtype)
    queries = X[:30, ::-1]
    assert_first_of_a_stable_sort(Index(X, name).kneighbors(queries, 3), queries, X, name)


@pytest.mark.parametrize("dtype", DTYPES)
def test_ties_that_the_caller_makes_by_flushing_subnormals(dtype):
    torch = pytest.importorskip("torch")
    values = np.random.default_rng(0).uniform(1, 9, (9_000, 2))
    X = (values * np.finfo(dtype).smallest_normal).astype(dtype)
    torch.set_flush_denormal(True)
    try:
        found = Index(X, "cityblock").kneighbors(X[:30], 3)
        assert_first_of_a_stable_sort(found, X[:30], X, "cityblock")
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize("n_values", [1, 2, 60, 10**6])
@pytest.mark.parametrize("k", [1, 3])
def test_a_row_passes_over_itself_among_any_number_of_equals(n_values, k):
    X = np.random.default_rng(0).integers(0, n_values, (6_000, 2)).astype(float)
    found = kneighbors(X, X, k, "cityblock", exclude_self=True)
    assert_first_of_a_stable_sort(found, X, X, "cityblock", exclude_self=True)


def test_more_queries_than_one_batch():
    stored = np.arange(4000.0, dtype=np.float32)[::-1, None]
    wanted = np.random.default_rng(0).integers(4000, size=2**20 + 77)
    distances, indices = kneighbors(stored[wanted] + np.float32(0.25), stored, 1)
    assert_array_equal(indices[:, 0], wanted)
    assert_array_equal(distances, 0.25)
