"""Metrics on mixed tables."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fasttf
from fasttf.distance import (
    HeterogeneousMetric,
    Index,
    cdist,
    kneighbors,
    pdist,
    probability_embedding,
)
from tests.distance.reference import plain_heterogeneous
from tests.distance.test_neighbors import assert_sorts
from tests.helpers import GOLDEN, assert_same_bits, golden_cases

pytestmark = pytest.mark.usefixtures("isa")
NAMES = ["heom", "gower", "vdm", "hvdm", "dvdm", "ivdm"]
VARIANTS = [(name, ()) for name in NAMES] + [
    ("vdm", (("q", 2),)),
    ("vdm", (("q", 0.7),)),
    ("hvdm", (("norm", "n1"),)),
    ("hvdm", (("norm", "n3"),)),
    ("dvdm", (("n_bins", 1),)),
    ("ivdm", (("n_bins", 12),)),
]
NOMINAL = [1, 2, 5, 7]


@pytest.mark.parametrize("name", GOLDEN["heterogeneous"])
def test_golden(name):
    for (X, y, nominal, XA, XB), options, expected in golden_cases("heterogeneous", name):
        metric = HeterogeneousMetric(name, nominal.astype(int), **options).fit(X, y)
        np.testing.assert_allclose(cdist(XA, XB, metric), expected, 1e-10, 1e-12)


def test_golden_embedding():
    for (X, y, nominal, rows), _, expected in golden_cases("utilities", "probability_embedding"):
        result = probability_embedding(X, y, nominal.astype(int), rows)
        np.testing.assert_allclose(result, expected, 1e-10, 1e-12)


def mixed_rows(n, rng, reach=1):
    """Beyond a reach of 1, there are unseen categories and values outside the fitted range."""
    X = rng.normal(size=(n, 9)).astype(np.float32).astype(float) * reach
    X[:, NOMINAL] = rng.integers(0, np.array([2, 5, 40, 1]) * reach, (n, 4))
    X[:, 3], X[:, 4] = 7 * reach, X[:, 4] if reach > 1 else np.nan
    X[rng.uniform(size=X.shape) < 0.2] = np.nan
    return X


@cache
def mixed_case(name, options):
    rng = np.random.default_rng(0)
    X, y = mixed_rows(200, rng), rng.integers(0, 3, 200)
    XA, XB = mixed_rows(9, rng, 2), np.vstack([mixed_rows(12, rng, 2), X[:8], [[np.nan] * 9]])
    return X, y, XA, XB, plain_heterogeneous(name, X, y, NOMINAL, XA, XB, **dict(options))


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
def test_matches_the_definition(name, options, dtype):
    X, y, XA, XB, expected = mixed_case(name, options)
    metric = HeterogeneousMetric(name, NOMINAL, **dict(options)).fit(X, y)
    result = cdist(XA.astype(dtype), XB.astype(dtype), metric)
    assert result.dtype == dtype
    np.testing.assert_allclose(result, expected, 1e-5 if dtype is np.float32 else 1e-13)


@pytest.mark.parametrize("name", NAMES)
def test_same_bits_and_neighbours(name, dtype, rng):
    metric = HeterogeneousMetric(name, NOMINAL).fit(mixed_rows(300, rng), rng.integers(0, 4, 300))
    X = mixed_rows(1000, rng, 2).astype(dtype)
    whole = cdist(X, X, metric)
    for n_threads in (1, 3):
        fasttf.set_num_threads(n_threads)
        assert_same_bits(cdist(X[5:6], X[3:], metric), whole[5:6, 3:])
        assert_same_bits(cdist(X, X[7:9], metric), whole[:, 7:9])
        assert_same_bits(pdist(X, metric), whole[np.triu_indices(1000, 1)])
        assert_sorts(kneighbors(X[:200], X, 4, metric), whole[:200])
        assert_sorts(Index(X, metric).kneighbors(X[:3], 4), whole[:3])


@pytest.mark.parametrize("nominal", [[], [0, 1]], ids=["numeric", "nominal"])
@pytest.mark.parametrize("name", NAMES)
def test_one_kind_of_column_with_a_constant_one_and_one_query(name, nominal):
    X, y = np.array([[0.0, 7], [1, 7], [3, 7], [3, 7]]), np.array([0, 1, 1, 0])
    query = np.array([[50.0, 8]])
    result = cdist(query, X, HeterogeneousMetric(name, nominal).fit(X, y))
    assert np.isfinite(result).all()
    np.testing.assert_allclose(result, plain_heterogeneous(name, X, y, nominal, query, X), 1e-13)


def test_a_long_table_has_the_same_bits_in_any_layout(dtype, rng):
    X = rng.normal(size=(9000, 7)).astype(dtype)
    X[:, [0, 3]] = rng.integers(0, 4, (9000, 2))
    X[rng.random(X.shape) < 0.05] = np.nan
    for name in "heom", "gower":
        metric = HeterogeneousMetric(name, [0, 3]).fit(X)
        expected = np.hstack([cdist(X[:2], part, metric) for part in np.split(X, 900)])
        for rows in X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2]:
            assert_same_bits(cdist(X[:2], rows, metric), expected)


def test_gower_counts_more_columns_than_a_word_has_bits(dtype, rng):
    X = np.where(rng.uniform(size=(6, 150)) < 0.3, np.nan, rng.integers(0, 4, (6, 150)))
    expected = plain_heterogeneous("gower", X, range(6), range(70), X, X)
    metric = HeterogeneousMetric("gower", range(70)).fit(X)
    np.testing.assert_allclose(cdist(X.astype(dtype), X.astype(dtype), metric), expected, 1e-5)


@pytest.mark.parametrize("table", [list, np.array, pd.DataFrame])
def test_worked_examples(table):
    heom = HeterogeneousMetric("heom", [1]).fit(table([[0, "a"], [10, "b"]]))
    assert cdist(table([[2, "a"]]), table([[7, "b"]]), heom) == pytest.approx(np.sqrt(1.25))
    hvdm = HeterogeneousMetric("hvdm", [0]).fit(table([["a"], ["a"], ["b"], ["b"]]), [0, 0, 0, 1])
    distances = cdist(table([["a"]]), table([["b"], ["c"]]), hvdm)
    np.testing.assert_allclose(distances, [[np.sqrt(0.5), 1]])


def test_gaps_and_unseen_values():
    heom = HeterogeneousMetric("heom").fit([[0, "a"], [10, "b"]])
    assert cdist([[None, "a"]], [[None, "a"], [5, None]], heom).tolist() == [[1, np.sqrt(2)]]
    assert cdist([[0, "x"], [0, "y"]], [[0, "y"], [0, "x"]], heom).tolist() == [[1, 0], [0, 1]]
    index = Index([[0, "y"], [0, "x"]], heom)
    assert index.kneighbors([[0, "z"], [0, "x"]], 1)[0].tolist() == [[1], [0]]


FRAME = pd.DataFrame(
    {
        "size": pd.array([1, None, 3, 8], "Int64"),
        "colour": ["red", "blue", None, "red"],
        "grade": pd.Categorical([2, 1, 2, None]),
        "sold": pd.array([True, False, None, True], "boolean"),
        "weight": [0.5, np.nan, 2.0, 1.0],
        "zone": [10, 20, 30, 10],
    }
)
CODED = np.array(
    [
        [1, 0, 2, 1, 0.5, 0],
        [None, 1, 1, 0, None, 1],
        [3, None, 2, None, 2, 2],
        [8, 0, None, 1, 1, 0],
    ],
    float,
)
LABELS = ["x", "y", "y", "x"]


@pytest.mark.parametrize("name", NAMES)
def test_data_frames_as_they_come(name):
    expected = pdist(CODED, HeterogeneousMetric(name, [1, 2, 3, 5]).fit(CODED, LABELS))
    metric = HeterogeneousMetric(name, nominal=["zone"]).fit(FRAME, pd.Series(LABELS))
    assert metric.nominal_ == (1, 2, 3, 5)
    reordered = FRAME.iloc[:, ::-1].assign(
        grade=FRAME["grade"].cat.set_categories([9, 2, 1]),
        colour=FRAME["colour"].astype("category"),
    )
    records = FRAME.astype(object).where(FRAME.notna(), None).to_dict("list")
    for table in (FRAME, reordered, FRAME.to_numpy(), pl.DataFrame(records), pa.table(FRAME)):
        assert_same_bits(pdist(table, pickle.loads(pickle.dumps(metric))), expected)


def test_kinds_come_from_the_declared_types():
    assert HeterogeneousMetric("heom").fit(pa.table(FRAME)).nominal_ == (1, 2, 3)
    prices = pd.DataFrame({"p": pd.array([1, 2], pd.ArrowDtype(pa.decimal128(5, 2)))})
    assert HeterogeneousMetric("heom").fit(prices).nominal_ == ()
    ids = pl.DataFrame({"id": [2**60, 2**60 + 1, None]})
    assert pdist(ids, HeterogeneousMetric("heom", ["id"]).fit(ids)).tolist() == [1, 1, 1]


def test_integer_labels_are_names():
    table = pd.DataFrame(CODED, columns=range(1, 7))
    assert HeterogeneousMetric("heom", [1, 6]).fit(table).nominal_ == (0, 5)


@pytest.mark.parametrize("name", ["heom", "gower", "hvdm", "dvdm", "ivdm"])
def test_a_column_that_was_empty_may_hold_text_later(name):
    metric = HeterogeneousMetric(name).fit(pd.DataFrame({"a": [np.nan] * 2}), [0, 1])
    assert pdist(pd.DataFrame({"a": ["x", "y"]}), metric) == 0


def test_nominal_as_a_mask_or_from_the_end():
    for nominal in ([False, True, False, False, False, True], np.array([1, -1])):
        assert HeterogeneousMetric("heom", nominal).fit(CODED).nominal_ == (1, 5)


def test_an_index_outlives_a_refit():
    metric = HeterogeneousMetric("heom").fit([[0], [10]])
    index = Index([[5]], metric)
    metric.fit([[0], [1]])
    assert index.kneighbors([[0]], 1)[0] == 0.5


def heom(*arguments):
    return HeterogeneousMetric("heom", *arguments)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: HeterogeneousMetric("euclid"), ValueError, "choose from heom, gower"),
        (lambda: HeterogeneousMetric("heom", q=2), TypeError, "no parameter 'q'"),
        (lambda: HeterogeneousMetric("vdm", q=0), ValueError, "q must be positive"),
        (lambda: HeterogeneousMetric("hvdm", norm="l2"), ValueError, "norm must be"),
        (lambda: HeterogeneousMetric("dvdm", n_bins=0), ValueError, "n_bins must be"),
        (lambda: HeterogeneousMetric("hvdm").fit(CODED), ValueError, "pass y"),
        (
            lambda: HeterogeneousMetric("vdm").fit(CODED, [1, 2]),
            ValueError,
            "X has 4 rows, but y has",
        ),
        (lambda: HeterogeneousMetric("vdm").fit(CODED, [1, None, 1, 1]), ValueError, "at row 1"),
        (lambda: HeterogeneousMetric("vdm").fit(np.eye(1001), range(1001)), ValueError, "classes"),
        (lambda: heom("zone"), TypeError, "list of columns"),
        (lambda: heom([6]).fit(CODED), ValueError, "names 6"),
        (lambda: heom(["Zone"]).fit(FRAME), ValueError, "names 'Zone'"),
        (lambda: heom().fit(CODED[:0]), ValueError, "at least one row"),
        (lambda: heom().fit([[1], [np.inf]]), ValueError, "column 0 of X holds infinity at row 1"),
        (lambda: heom().fit(np.array([["1", "a"]])), ValueError, "which columns are nominal"),
        (lambda: heom([0]).fit(np.array([["1", "a"]])), ValueError, "column 1 of X is not nominal"),
        (lambda: heom([0]).fit([[1, "a"]]), TypeError, "column 1 of X must hold real"),
        (lambda: pdist(CODED, heom()), ValueError, "not fitted"),
        (lambda: pdist(CODED, heom().fit(CODED), p=2), TypeError, "give p to"),
        (lambda: pdist(CODED[:, 1:], heom().fit(CODED)), ValueError, "5 columns.*fitted on 6"),
        (lambda: pdist(FRAME.iloc[:, 1:], heom().fit(FRAME)), ValueError, "missing 'size'"),
        (lambda: pdist(CODED, heom().fit(FRAME)), ValueError, "can never equal fitted ones"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
