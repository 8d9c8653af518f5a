"""bool and uint8 rows are read in place, and give what their float64 copies give."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fasttf.distance import Index, cdist, kneighbors, pdist
from tests.distance.reference import CASES, case_parameters
from tests.helpers import assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")


def byte_rows(n, d, kind, rng):
    return rng.integers(0, 2 if kind is bool else 256, (n, d)).astype(kind)


@pytest.mark.parametrize("kind", [bool, np.uint8])
@pytest.mark.parametrize("label", CASES)
def test_every_metric(label, kind, rng):
    name, parameters = case_parameters(label, 19, rng)
    X = byte_rows(300, 19, kind, rng)
    X[7] = X[3]
    floats = X.astype(float)
    expected = cdist(floats[:9], floats, name, **parameters)
    assert_same_bits(cdist(X[:9], X, name, **parameters), expected)
    assert_same_bits(cdist(X[:9].astype(np.float32), X, name, **parameters), expected)
    assert_same_bits(pdist(X[:40], name, **parameters), pdist(floats[:40], name, **parameters))


@pytest.mark.parametrize("kind", [bool, np.uint8])
@pytest.mark.parametrize("d", [1, 2, 8, 16, 33])
def test_any_layout_and_any_search(d, kind, rng):
    X = byte_rows(3000, d, kind, rng)
    floats = X.astype(float)
    matrix, nearest = cdist(floats[:5], floats), kneighbors(floats, floats, 3)
    spaced, turned = np.repeat(X, 8, axis=1)[:, ::8], X[::-1, ::-1].copy()[::-1, ::-1]
    for rows in X, np.asfortranarray(X), spaced, turned, pd.DataFrame(X):
        assert_same_bits(cdist(rows[:5], rows), matrix)
        index = pickle.loads(pickle.dumps(Index(rows)))
        for distances, indices in kneighbors(rows, rows, 3), index.kneighbors(rows, 3):
            assert_same_bits(distances, nearest[0])
            assert_same_bits(indices, nearest[1])


@pytest.mark.parametrize("d", [1, 7, 8, 63, 64, 65, 200])
def test_bits_come_straight_from_bytes(d, rng):
    X = rng.choice(np.uint8([0, 0, 0, 1, 127, 128, 255]), (70, d))
    for name in "jaccard", "yule":
        assert_same_bits(cdist(X, X, name), cdist(X.astype(float), X.astype(float), name))


@pytest.mark.parametrize("name", ["euclidean", "jaccard"])
@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_no_rows_or_no_columns(name, shape):
    X = np.zeros(shape, bool)
    assert_same_bits(cdist(X, X, name), cdist(X.astype(float), X.astype(float), name))


def test_a_table_of_booleans_goes_by_its_column_names(rng):
    table = pd.DataFrame(byte_rows(9, 3, bool, rng), columns=list("abc"))
    assert_same_bits(cdist(table, table[list("cab")], "hamming"), cdist(table, table, "hamming"))


def test_any_byte_but_zero_is_true():
    truths = np.uint8([[0, 1, 2, 255] * 5]).view(bool)
    assert cdist(truths, np.zeros((1, 20)), "cityblock") == 15


def test_no_float_copy_is_made(rng):
    X = byte_rows(20_000, 100, bool, rng)
    tracemalloc.start()
    try:
        cdist(X[:1], X, "jaccard")
        kneighbors(X[:1], X, 3, "jaccard")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 4
