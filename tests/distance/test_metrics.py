"""Every named metric against the golden values, SciPy and exact arithmetic."""

from functools import cache

import numpy as np
import pytest
import scipy.spatial.distance

from fasttf.distance import METRIC_NAMES, cdist, pdist
from tests.distance.reference import (
    BOOLEAN,
    CASES,
    COSINES,
    OURS_ALONE,
    case_parameters,
    case_rows,
    exact_cdist,
    plain_cdist,
)
from tests.helpers import GOLDEN, golden_cases

pytestmark = pytest.mark.usefixtures("isa")
COUNTING = [*BOOLEAN, "hamming", "kendall"]
CONTINUOUS = [label for label, (name, _) in CASES.items() if name not in COUNTING]
IN_SCIPY = [name for name in METRIC_NAMES if name not in OURS_ALONE]


def assert_as_promised(result, expected, name):
    bound = 1e-5 if result.dtype == np.float32 else 1e-13
    limits = np.finfo(result.dtype)
    expected = np.where(abs(expected) > limits.max, np.copysign(np.inf, expected), expected)
    absolute = bound if name in [*COSINES, "kendall"] else limits.tiny
    np.testing.assert_allclose(result.astype(float), expected, bound, absolute)


@pytest.mark.parametrize("name", GOLDEN["metrics"])
def test_golden(name):
    for (XA, XB), keywords, expected in golden_cases("metrics", name):
        parameters = {key: np.array(value, float)[()] for key, value in keywords.items()}
        np.testing.assert_allclose(cdist(XA, XB, name, **parameters), expected, 1e-10, 1e-12)


@cache
def ordinary_case(label, d, dtype):
    rng = np.random.default_rng(d)
    name, parameters = case_parameters(label, d, rng)
    XA, XB = (case_rows(name, n, d, dtype, rng) for n in (11, 70))
    return XA, XB, name, parameters, plain_cdist(XA, XB, name, **parameters)


@pytest.mark.parametrize("d", [3, 16, 33, 65, 257])
@pytest.mark.parametrize("label", CASES)
def test_ordinary_rows(label, d, dtype):
    XA, XB, name, parameters, expected = ordinary_case(label, d, dtype)
    result = cdist(XA, XB, name, **parameters)
    assert result.dtype == dtype
    if (label.endswith(" Q") or name == "jensenshannon") and dtype is np.float64:
        # Forms that are not definite cancel, and so does SciPy's Jensen-Shannon sum.
        np.testing.assert_allclose(result, expected, 0, 1e-13 * abs(expected).max())
    else:
        assert_as_promised(result, expected, name)


@cache
def hard_case(label, kind, dtype):
    rng, limits = np.random.default_rng(1), np.finfo(dtype)
    name, parameters = case_parameters(label, 5, rng)
    noise = rng.uniform(0.1, 1, (9, 5))
    scales = 10.0 ** -np.arange(9)[:, None]
    rows = {
        "far from the origin": noise + 1e-3 / limits.eps,
        "ever closer": noise[0] + noise * scales ** (1 if dtype is np.float32 else 2),
        "huge": noise * np.sqrt(limits.max) * 100,
        "largest": noise
        * limits.max
        * (1 if name in ("chisquare", "jensenshannon") else [1, -1] * 2 + [1]),
        "tiny": noise * np.sqrt(limits.tiny) / 100,
        "least": noise * limits.tiny * 1e6,
    }[kind].astype(dtype)
    return rows, name, parameters, exact_cdist(rows[:6], rows, name, **parameters)


@pytest.mark.parametrize(
    "kind", ["far from the origin", "ever closer", "huge", "largest", "tiny", "least"]
)
@pytest.mark.parametrize("label", [label for label in CONTINUOUS if label != "singular Q"])
def test_hard_rows(label, kind, dtype):
    rows, name, parameters, expected = hard_case(label, kind, dtype)
    assert_as_promised(cdist(rows[:6], rows, name, **parameters), expected, name)


def test_the_faults_of_peers():
    single = np.float32
    assert cdist(single([[10000]]), single([[10001]])) == cdist([[1e8]], [[1e8 + 1]]) == 1
    assert cdist(single([[3e20, 4e20]]), single([[0, 0]])) == pytest.approx(5e20, 1e-6)
    assert cdist(single([[3e38]]), single([[-3e38]]), "canberra") == 1
    assert cdist([[1e308]], [[-1e308]], w=[0.01]) == pytest.approx(2e307, 1e-15)
    assert cdist([[1, 2, 3, 4]], [[0] * 4], "minkowski", p=np.inf) == 4
    assert cdist([[0]], [[1], [2]], "seuclidean").tolist() == [[1, 2]]
    assert cdist([[1, 2, 0]], [[1, 3, 0]], "jaccard") == 0
    assert cdist([[1, 2, 0]], [[1, 3, 0]], "hamming") == 1 / 3
    assert cdist([[0, 0]], [[1, 2]], w=[4, 1]) == np.sqrt(8)


@pytest.mark.parametrize("weight", [1e-50, 1e50])
@pytest.mark.parametrize("name", ["euclidean", "cityblock", "cosine", "hamming", "braycurtis"])
def test_weights_beyond_float32(name, weight, rng):
    X, w = (rng.normal(size=(5, 3)) / weight**0.5).astype(np.float32), np.array([1, 2, 3]) * weight
    assert_as_promised(cdist(X, X, name, w=w), plain_cdist(X, X, name, w=w), name)


def test_a_badly_conditioned_covariance_in_float32(rng):
    mixing = rng.normal(size=(6, 6)) * 10.0 ** np.linspace(0, -3, 6)[:, None]
    X = (rng.normal(size=(60, 6)) @ mixing * [1, 1e6, 1e-6, 1, 1, 1]).astype(np.float32)
    assert_as_promised(pdist(X, "mahalanobis"), scipy.spatial.distance.pdist(X, "mahalanobis"), "")


@pytest.mark.parametrize(
    "Q", [[[0, 1], [1, 0]], [[0, 3], [-1, 0]], [[1, 1], [1, 1]], [[0, 0], [0, 0]]]
)
def test_forms_with_no_usable_diagonal(Q, dtype, rng):
    X, Q = rng.integers(-9, 9, (20, 2)).astype(dtype), np.array(Q, float)
    expected = plain_cdist(X, X, "quadratic", Q=Q)
    assert_as_promised(cdist(X, X, "quadratic", Q=Q), expected, "quadratic")
    with np.errstate(invalid="ignore"):
        assert_as_promised(cdist(X, X, "mahalanobis", VI=Q), np.sqrt(expected), "mahalanobis")


@pytest.mark.parametrize(
    "label", [c for c in CASES if CASES[c][0] not in ("russellrao", "kendall")]
)
def test_equal_rows_are_exactly_zero_apart(label, dtype, rng):
    name, parameters = case_parameters(label, 37, rng)
    X = case_rows(name, 80, 37, dtype, rng) * 1000
    assert not cdist(X, X.copy(), name, **parameters).diagonal().any()


@pytest.mark.parametrize("p", [2, 3])
def test_many_equal_rows_do_not_hide_tiny_ones(p, dtype):
    X = np.zeros((400, 2), dtype)
    for tiny in (1, np.finfo(dtype).tiny * 1024):
        X[-1, 0] = tiny
        expected = abs(X[:, :1] - X[:, 0])
        assert_as_promised(cdist(X, X, "minkowski", p=p), expected.astype(float), "minkowski")


def test_canberra_at_every_magnitude(dtype, rng):
    limits, small = np.finfo(dtype), rng.integers(-3, 4, (9, 5))
    expected = scipy.spatial.distance.pdist(small, "canberra")
    for exponent in range(limits.minexp - limits.nmant, limits.maxexp - 2):
        X = np.ldexp(small, exponent).astype(dtype)
        assert_as_promised(pdist(X, "canberra"), expected, "canberra")


@pytest.mark.parametrize("name", ["cosine", "correlation"])
def test_long_equal_rows_are_exactly_zero_apart(name, dtype, rng):
    X = ((rng.random((200, 784)) < 0.7) * 0.3).astype(dtype)
    assert not cdist(X, X.copy(), name).diagonal().any()


def test_cosine_stays_in_range(dtype, rng):
    X = (rng.normal(size=50) * rng.normal(size=(200, 1))).astype(dtype)
    distances = pdist(X, "cosine")
    assert (distances.min(), distances.max()) == (0, 2)


@pytest.mark.parametrize("name", IN_SCIPY)
def test_defaults_and_zero_rows_match_scipy(name, rng):
    X = case_rows(name, 30, 4, float, rng)
    X[:2], X[2] = 0, 1
    assert_as_promised(cdist(X[:9], X, name), plain_cdist(X[:9], X, name), name)
    assert_as_promised(pdist(X, name), scipy.spatial.distance.pdist(X, name), name)


@pytest.mark.parametrize("name", [name for name in IN_SCIPY if name != "mahalanobis"])
@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_no_columns_match_scipy(name):
    X = np.empty((2, 0))
    np.testing.assert_array_equal(cdist(X, X, name), plain_cdist(X, X, name))


def test_jensenshannon_of_a_negative_row_is_infinite():
    assert cdist([[1, -1, 3]], [[1, 1, 1]], "jensenshannon") == np.inf


@pytest.mark.parametrize("label", [c for c in CASES if CASES[c][0] != "hamming"])
def test_nan_reaches_its_own_rows_only(label, dtype, rng):
    name, parameters = case_parameters(label, 19, rng)
    clean = case_rows(name, 40, 19, dtype, rng)
    X, spoiled = clean.copy(), np.arange(40) < 19
    X[np.arange(19), np.arange(19)] = np.nan
    expected = np.where(spoiled[:, None] | spoiled, np.nan, cdist(clean, clean, name, **parameters))
    np.testing.assert_array_equal(cdist(X, X, name, **parameters), expected)


def test_nan_is_a_mismatch_for_hamming():
    assert cdist([[np.nan, 1]], [[np.nan, 1]], "hamming") == 0.5


@pytest.mark.parametrize("name", ["seuclidean", "mahalanobis", "centered_cosine", "chisquare"])
def test_nan_in_a_default_reaches_everything(name, rng):
    X = rng.uniform(size=(9, 2))
    X[3, 1] = np.nan
    assert np.isnan(pdist(X, name)).all()


def test_scipys_aliases(rng):
    X = rng.integers(0, 2, (30, 4)).astype(float)
    dropped_by_scipy = "kulczynski1", "sokalmichener"
    for alias, info in scipy.spatial.distance._METRIC_ALIAS.items():
        if info.canonical_name not in dropped_by_scipy:
            np.testing.assert_array_equal(pdist(X, alias.upper()), pdist(X, info.canonical_name))
