"""Neighbour search against a stable sort of the whole matrix."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

import fasttf
from fasttf.distance import Index, cdist, kneighbors
from tests.distance.reference import CASES, case_parameters, case_rows
from tests.helpers import assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")


def assert_sorts(found, matrix):
    distances, indices = found
    expected = np.argsort(matrix, axis=1, kind="stable")[:, : indices.shape[1]]
    assert_same_bits(indices, expected)
    assert_same_bits(distances, np.take_along_axis(matrix, expected, axis=1))


@pytest.mark.parametrize("label", CASES)
def test_every_metric(label, dtype, rng):
    name, parameters = case_parameters(label, 13, rng)
    stored = case_rows(name, 1100, 13, dtype, rng)
    stored[700:] = stored[:400]
    queries = np.vstack([stored[:20], case_rows(name, 20, 13, dtype, rng)])
    matrix = cdist(queries, stored, name, **parameters)
    assert_sorts(kneighbors(queries, stored, 7, name, **parameters), matrix)
    assert_sorts(Index(stored, name, **parameters).kneighbors(queries, 7), matrix)


@pytest.mark.parametrize("label", CASES)
def test_many_queries_among_a_few_rows(label, dtype, rng):
    name, parameters = case_parameters(label, 13, rng)
    queries = case_rows(name, 203, 13, dtype, rng)
    for n, k in (1, 1), (2, 2), (7, 1), (8, 5), (15, 3), (32, 2):
        stored = queries[rng.integers(1 + n // 2, size=n)]
        matrix = cdist(queries, stored, name, **parameters)
        assert_sorts(kneighbors(queries, stored, k, name, **parameters), matrix)
        assert_sorts(Index(stored, name, **parameters).kneighbors(queries, k), matrix)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_batches_of_queries_among_a_few_rows(n_threads, dtype, rng):
    fasttf.set_num_threads(n_threads)
    queries = rng.integers(0, 4, (50_001, 3)).astype(dtype)
    for rows in queries, np.asfortranarray(queries), queries[::-1]:
        assert_sorts(kneighbors(rows, queries[:7], 3), cdist(queries[:7], rows).T)


@pytest.mark.parametrize("name", ["euclidean", "cityblock"])
def test_ties_go_to_the_lower_index_however_the_work_is_split(name, dtype, rng):
    stored = (rng.integers(0, 4, (20_000, 5)) * 0.1).astype(dtype)
    for n_queries, k in [(1, 1), (1, 20_000), (5, 100), (150, 10)]:
        matrix = cdist(stored[:n_queries], stored, name)
        for n_threads in (1, 2, 3):
            fasttf.set_num_threads(n_threads)
            assert_sorts(kneighbors(stored[:n_queries], stored, k, name), matrix)


def test_random_shapes_with_self_excluded(dtype, rng):
    for _ in range(20):
        n, d = 2 + int(2 ** rng.uniform(0, 10.3)), rng.integers(1, 4)
        X, k = rng.integers(0, 5, (n, d)).astype(dtype), int((n - 1) ** rng.uniform())
        fasttf.set_num_threads(int(rng.integers(1, 4)))
        matrix = cdist(X, X)
        np.fill_diagonal(matrix, np.inf)
        assert_sorts(kneighbors(X, X, k, exclude_self=True), matrix)
        assert_sorts(Index(X).kneighbors(X, k, exclude_self=True), matrix)


@pytest.mark.parametrize("k", [21, 33, 60, 150])
def test_a_long_list_among_ties_and_distances_out_of_range(k, dtype, rng):
    limits = np.finfo(dtype)
    for n in k + 1, 2 * k, 5 * k, 1300:
        sizes = rng.choice([0, limits.smallest_normal, 1, limits.max / 64], (n, 1))
        X = (np.round(rng.normal(size=(n, 13)), rng.integers(3)) * sizes).astype(dtype)
        matrix = cdist(X, X)
        assert_sorts(kneighbors(X[:40], X, k), matrix[:40])
        np.fill_diagonal(matrix, np.nan)
        assert_sorts(kneighbors(X, X, k, exclude_self=True), matrix)


def test_weights_meet_the_same_columns_as_in_cdist():
    queries, stored = pd.DataFrame({"a": [0], "b": [0]}), pd.DataFrame({"b": [0, 2], "a": [1, 0]})
    for w in ([100, 1], pd.Series({"b": 1, "a": 100})):
        assert_sorts(kneighbors(queries, stored, 2, w=w), np.array([[10.0, 2]]))


def test_an_overflow_in_an_ignored_column_hides_no_neighbour():
    queries, stored = np.float32([[3e38, 0]]), np.float32([[-3e38, 1], [0, 5]])
    assert_sorts(kneighbors(queries, stored, 1, w=[0, 1]), np.float32([[1, 5]]))


def test_small_cases():
    assert kneighbors([[0]], [[1], [-1], [1]], 2)[1].tolist() == [[0, 1]]
    X = [[0], [0], [5]]
    assert kneighbors(X, X, 1, exclude_self=True)[1].tolist() == [[1], [0], [0]]
    assert kneighbors(np.empty((0, 1)), X, 2)[0].shape == (0, 2)


def test_close_rows_far_from_the_origin_are_ranked(dtype, rng):
    steps = rng.permutation(500)[:, None].astype(dtype)
    stored = steps + (1e4 if dtype is np.float32 else 1e8)
    for found in (kneighbors(stored, stored, 4), Index(stored).kneighbors(stored, 4)):
        assert_sorts(found, abs(steps - steps.T))


def test_agrees_with_scikit_learn(rng):
    queries, stored = rng.normal(size=(50, 8)), rng.normal(size=(3000, 8))
    distances, indices = NearestNeighbors(algorithm="kd_tree").fit(stored).kneighbors(queries)
    found = kneighbors(queries, stored)
    assert np.array_equal(found[1], indices)
    np.testing.assert_allclose(found[0], distances, rtol=1e-13)


def test_every_magnitude_is_ranked(dtype, rng):
    limits = np.finfo(dtype)
    stored = 2.0 ** rng.permutation(np.arange(limits.minexp, limits.maxexp))[:, None].astype(dtype)
    for k in (3, len(stored) - 3):
        assert_sorts(kneighbors(stored[:1] * 0, stored, k), stored.T)


@pytest.mark.parametrize("n", [1, 99])
def test_infinite_distances_count_and_undefined_ones_do_not(n):
    distances, indices = kneighbors([[1]] * n, [[-1], [-1], [2]], 3, "canberra_abs_sum")
    assert distances.tolist() == [[1 / 3, np.inf, np.inf]] * n
    assert indices.tolist() == [[2, 0, 1]] * n
    stored = [[0, 0], [1, 0], [1, 1]]
    assert kneighbors([[1, 1]] * n, stored, 2, "cosine")[1].tolist() == [[2, 1]] * n
    with pytest.raises(ValueError, match=rf"query {n} has fewer than 2 neighbours.*NaN"):
        kneighbors([[1, 1]] * n + [[0, 0]], stored, 2, "cosine")
    with pytest.raises(ValueError, match="query 0 has fewer than 3 neighbours"):
        kneighbors([[1, 1]] * n, stored, 3, "cosine")


@pytest.mark.parametrize("name", ["seuclidean", "mahalanobis"])
def test_defaults(name, rng):
    queries, stored = rng.normal(size=(9, 3)) * 5, rng.normal(size=(99, 3))
    assert_sorts(kneighbors(queries, stored, 3, name), cdist(queries, stored, name))
    index = Index(stored, name)
    assert_same_bits(index.kneighbors(queries[:1])[0], index.kneighbors(queries)[0][:1])
    own = {"V": stored.var(axis=0, ddof=1)}
    own = own if name == "seuclidean" else {"VI": np.linalg.inv(np.cov(stored.T))}
    expected = kneighbors(queries, stored, 5, name, **own)[0]
    np.testing.assert_allclose(index.kneighbors(queries)[0], expected, rtol=1e-13)


def test_an_index_owns_its_rows_pickles_and_is_shared(rng):
    stored, w = rng.normal(size=(2000, 4)).astype(np.float32), np.ones(4)
    queries = rng.normal(size=(32, 1, 4))
    expected = cdist(queries[:, 0], stored, w=w)
    index = Index(stored, w=w)
    stored[:], w[:] = 0, 7
    for copy in (index, pickle.loads(pickle.dumps(index))):
        with ThreadPoolExecutor(8) as pool:
            for row, found in enumerate(pool.map(copy.kneighbors, queries)):
                assert_sorts(found, expected[row : row + 1])


X = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kneighbors(X, X, 6), "k is 6, but there are only 3 stored rows"),
        (lambda: Index(X).kneighbors(X, 3, exclude_self=True), "only 2 stored rows other"),
        (lambda: kneighbors(X, X[:0], 1), "only 0 stored"),
        (lambda: kneighbors(X, X, 0), "at least 1"),
        (lambda: kneighbors(X[:1], X, 1, exclude_self=True), "1 queries for 3"),
        (lambda: kneighbors([[1, np.nan]], X, 1), "queries holds NaN at row 0, column 1"),
        (lambda: Index([[0], [np.inf]]), "stored holds infinity at row 1"),
        (lambda: Index(X).kneighbors(X.T, 1), "same number of columns, got 2 and 3"),
        (lambda: Index(X[:0]), "at least one"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
