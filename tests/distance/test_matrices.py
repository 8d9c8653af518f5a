"""cdist and pdist: shapes, layouts, the same bits, and bad input."""

import numpy as np
import pandas as pd
import pytest
import scipy.spatial.distance
from scipy.sparse import csr_array

import fasttf
from fasttf.distance import METRIC_NAMES, cdist, kneighbors, pdist
from tests.distance.reference import CASES, case_parameters, case_rows
from tests.helpers import LAYOUTS, assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("label", CASES)
def test_a_pair_has_the_same_bits_however_it_is_reached(label, dtype, rng):
    name, parameters = case_parameters(label, 21, rng)
    X = case_rows(name, 601, 21, dtype, rng)
    fasttf.set_num_threads(1)
    whole = cdist(X, X, name, **parameters)
    assert_same_bits(whole.T, whole)
    for n_threads in (1, 2, 3):
        fasttf.set_num_threads(n_threads)
        for n_a, n_b in [(1, 1), (1, 601), (601, 1), (601, 3), (7, 17), (30, 601), (601, 601)]:
            assert_same_bits(cdist(X[-n_a:], X[-n_b:], name, **parameters), whole[-n_a:, -n_b:])
        assert_same_bits(pdist(X, name, **parameters), whole[np.triu_indices(601, 1)])


def test_random_shapes_are_exact_on_integers(dtype, rng):
    for _ in range(40):
        n_a, n_b, d = (2 ** rng.uniform(0, [10.5, 11, 9.5])).astype(int)
        XA, XB = (rng.integers(0, 9, (n, d)).astype(dtype) for n in (n_a, n_b))
        fasttf.set_num_threads(int(rng.integers(1, 4)))
        fenced = np.full((n_a + 2, n_b + 2), -1, dtype)
        cdist(XA, XB, "sqeuclidean", out=fenced[1:-1, 1:-1])
        expected = (XA**2).sum(axis=1)[:, None] - 2 * XA @ XB.T + (XB**2).sum(axis=1)
        assert np.array_equal(fenced, np.pad(expected, 1, constant_values=-1))


@pytest.mark.parametrize("n", [0, 1, 2, 3, 17, 256, 257, 513, 1700])
def test_pdist_order(n, rng):
    X = rng.integers(0, 99, (n, 2))
    assert np.array_equal(pdist(X, "cityblock"), scipy.spatial.distance.pdist(X, "cityblock"))


@pytest.mark.parametrize("name", ["euclidean", "correlation", "mahalanobis", "jaccard"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_does_not_change_the_bits(layout, name, dtype, rng):
    X, arrange = case_rows(name, 300, 19, dtype, rng), LAYOUTS[layout]
    assert_same_bits(cdist(arrange(X[:50]), arrange(X), name), cdist(X[:50], X, name))
    if layout not in ("read-only", "byte-swapped"):
        for n_columns in (2, 300):
            out = arrange(np.zeros((50, n_columns), dtype))
            assert cdist(X[:50], X[:n_columns], name, out=out) is out
            assert_same_bits(out, cdist(X[:50], X[:n_columns], name))
        out = arrange(np.zeros((50 * 49 // 2, 2), dtype))[:, 1]
        assert_same_bits(pdist(X[:50], name, out=out), pdist(X[:50], name))


@pytest.mark.parametrize("other", ["?", "u1", "i8", "f2", "f8"])
def test_only_two_float32_inputs_give_float32(other, rng):
    XA, XB = rng.normal(size=(5, 3)).astype(np.float32), rng.integers(0, 2, (40, 3)).astype(other)
    expected = cdist(XA.astype(float), XB.astype(float))
    assert_same_bits(cdist(XA, XB), expected)
    assert_same_bits(cdist(XB, XA), expected.T)


@pytest.mark.parametrize("name", [name for name in METRIC_NAMES if name != "quadratic"])
def test_no_rows(name, rng):
    none, some = np.empty((0, 2)), rng.uniform(size=(3, 2))
    assert (cdist(none, some, name).shape, cdist(some, none, name).shape) == ((0, 3), (3, 0))
    assert pdist(none, name).shape == (0,)


def test_out_may_overlap_the_rows(rng):
    X = rng.normal(size=(300, 300))
    expected = cdist(X, X)
    assert_same_bits(cdist(X, X, out=X), expected)
    expected = pdist(X[:20])
    assert_same_bits(pdist(X[:20], out=X.ravel()[:190]), expected)


def test_two_tables_are_matched_by_name(rng):
    frame = pd.DataFrame(rng.normal(size=(5, 2)), columns=["a", "b"])
    assert_same_bits(
        cdist(frame, frame[["b", "a"]], w=[1, 9]), cdist(frame, frame.values, w=[1, 9])
    )
    with pytest.raises(ValueError, match=r"XB.*missing 'b'; unexpected 'c'"):
        cdist(frame, frame.rename(columns={"b": "c"}))


X = np.arange(12.0).reshape(4, 3) ** 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cdist(X, X[:, :2]), "same number of columns, got 3 and 2"),
        (lambda: cdist(X[0], X), "XA must be 2-D"),
        (lambda: cdist(X, X, "manhattan"), "not a named metric.*cityblock"),
        (lambda: pdist(X, max), "callable.*euclidean"),
        (lambda: pdist(X, "minkowski", p=0), "p must be positive"),
        (lambda: pdist(X, "minkowski", p=np.nan), "p must be positive"),
        (lambda: pdist(X, "minkowski", p=[1, 2]), "p must be a scalar"),
        (lambda: pdist(X, w=[1, -1, 1]), "w must not be negative"),
        (lambda: pdist(X, w=[1, np.inf, 1]), "w must be finite"),
        (lambda: pdist(X, w=[1, 1]), r"w must have shape \(3,\)"),
        (lambda: pdist(X, "seuclidean", V=1), "V must have shape"),
        (lambda: pdist(X * 1e200, "seuclidean"), "default V overflows"),
        (lambda: pdist(X * 1e-200, "seuclidean"), "variance of column 0 underflows"),
        (lambda: pdist(X[:3], "mahalanobis"), "singular.*at least 4 rows"),
        (lambda: pdist(X[:, [0, 0]], "mahalanobis"), "singular"),
        (lambda: pdist(X[:, :1] * [0.1, 0.3], "mahalanobis"), "singular"),
        (lambda: pdist(X[:, :2] * [1, 0] + 0.1, "mahalanobis"), "singular"),
        (lambda: pdist(X, "mahalanobis", VI=np.eye(2)), r"VI, of shape \(3, 3\)"),
        (lambda: pdist(X, "mahalanobis", VI=np.full((3, 3), np.nan)), "VI must be finite"),
        (lambda: pdist(X, "quadratic"), "needs Q"),
        (lambda: pdist(-X, "chisquare"), "negative"),
        (lambda: pdist(X[:, :1], "kendall"), "needs 2 to"),
        (lambda: pdist(np.ones((2, 20_000)), "kendall"), "needs 2 to 16384"),
        (lambda: pdist(X, out=np.empty(5)), r"out must have shape \(6,\)"),
        (lambda: cdist(X, X, out=np.empty((4, 4), np.float32)), "dtype float64"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("rows", "message"),
    [(X + 1j, "complex"), (np.ma.masked_less(X, 1), "masked"), (csr_array(X), "sparse")],
)
def test_what_is_not_a_plain_real_array_is_refused(rows, message):
    for function, *arguments in [(cdist, X, rows), (pdist, rows), (kneighbors, rows, X, 1)]:
        with pytest.raises(TypeError, match=message):
            function(*arguments)


@pytest.mark.parametrize("rows", [X, X.tolist()])
def test_unknown_parameters_are_errors(rows):
    with pytest.raises(TypeError, match="euclidean has no parameter 'p'; it takes w"):
        pdist(rows, "euclidean", p=3)
    with pytest.raises(TypeError, match=r"it takes VI$"):
        pdist(rows, "mahalanobis", w=np.ones(3))


def test_a_repeated_matrix_is_read_again(rng):
    X, spread = rng.normal(size=(4, 12)), rng.normal(size=(12, 12))
    VI = spread @ spread.T
    for _ in range(3):
        expected = scipy.spatial.distance.cdist(X, X, "mahalanobis", VI=VI)
        np.testing.assert_allclose(cdist(X, X, "mahalanobis", VI=VI), expected, rtol=1e-12)
        assert cdist(*[X.astype(np.float32)] * 2, "mahalanobis", VI=VI).dtype == np.float32
        np.testing.assert_allclose(cdist(X, X, "quadratic", Q=VI), expected**2, rtol=1e-12)
        before = cdist(X, X, "mahalanobis", VI=VI)
        assert_same_bits(cdist(X, X, "mahalanobis", VI=VI), before)
        VI[-1, -1] += 1
    with pytest.raises(ValueError, match="shape"):
        cdist(X, X, "mahalanobis", VI=VI.reshape(6, 24))


@pytest.mark.parametrize("name", ["euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("d", [2, 3, 4, 5, 16])
def test_short_rows_have_the_same_bits_in_any_layout(name, d, dtype, rng):
    wide = rng.normal(size=(333, d + 1)).astype(dtype)
    spaced = wide[:, :d]
    expected = np.hstack([cdist(spaced[:2], row[None], name) for row in spaced])
    for rows in spaced, spaced.copy(), np.asfortranarray(spaced):
        assert_same_bits(cdist(spaced[:2], rows, name), expected)
        assert_same_bits(cdist(rows, spaced[:1], name), expected[:1].T)


@pytest.mark.parametrize("name", ["euclidean", "minkowski", "canberra"])
def test_tiny_rows_among_others_have_the_same_bits_however_they_are_reached(name, dtype, rng):
    parameters = {"p": 2.7} if name == "minkowski" else {}
    is_tiny = rng.random(701) < 0.7
    small = rng.integers(-99, 100, (701, 5)).astype(float)
    small[::50] = 0
    unit = float(np.finfo(dtype).smallest_normal)
    X = (small * np.where(is_tiny, unit, 1)[:, None]).astype(dtype)
    whole = cdist(X[:90], X, name, **parameters)
    expected = scipy.spatial.distance.cdist(small[:90], small, name, **parameters)
    both = np.ix_(is_tiny[:90], is_tiny)
    np.testing.assert_allclose(
        whole[both] / (1 if name == "canberra" else unit),
        expected[both],
        1e-5 if dtype is np.float32 else 1e-13,
    )
    assert_same_bits(cdist(X[:90], np.asfortranarray(X), name, **parameters), whole)
    assert_same_bits(cdist(X, X[:2], name, **parameters).T, whole[:2])
    for row, column in rng.integers(0, [90, 701], (40, 2)):
        alone = cdist(X[row : row + 1], X[column : column + 1], name, **parameters)
        assert_same_bits(alone[0, 0], whole[row, column])
    assert_same_bits(kneighbors(X[:90], X, 9, name, **parameters)[0], np.sort(whole)[:, :9])


def test_a_tiny_row_and_a_float32_zero_row_have_the_same_bits_either_way():
    tiny, zeros, w = np.full((40, 300), 1e-200), np.zeros((1, 300), np.float32), np.full(300, 0.1)
    alone = cdist(tiny[:1], zeros, "canberra", w=w)
    np.testing.assert_allclose(alone, 30, 1e-13)
    assert_same_bits(cdist(tiny, zeros, "canberra", w=w)[:1], alone)
    assert_same_bits(cdist(zeros, tiny, "canberra", w=w)[:, :1], alone)


@pytest.mark.parametrize("name", ["euclidean", "cosine", "canberra"])
@pytest.mark.parametrize(("n", "m", "d"), [(700, 40, 5), (90, 2, 301), (1800, 1, 301)])
def test_either_side_may_be_packed(n, m, d, name, dtype, rng):
    A, B = (rng.normal(size=(count, d)).astype(dtype) for count in (n, m))
    expected = np.vstack([cdist(row[None], B, name) for row in A])
    assert_same_bits(cdist(A, B, name), expected)
    assert_same_bits(cdist(A, B, name, out=np.empty((n, m), dtype, "F")), expected)
