"""Each shortcut for a special shape or kind of input, against the general way to its answer."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.spatial.distance
from numpy.testing import assert_allclose, assert_array_equal

import fasttf
from fasttf import transforms
from fasttf.distance import HeterogeneousMetric, Index, cdist, kneighbors, pdist
from tests.helpers import assert_same_bits
from tests.layers import formulas

pytestmark = pytest.mark.usefixtures("isa")
DTYPES = [np.float32, np.float64]
TOLERANCE = {np.float32: 1e-5, np.float64: 1e-13}


def mixed_rows(rng, n, dtype, n_values):
    rows = rng.normal(size=(n, 6))
    rows[:, [1, 4]] = rng.integers(0, n_values, (n, 2))
    rows[:, 2] = rng.choice([-0.5, 7, 1e6, np.inf][:n_values], n)
    return np.where(rng.random(rows.shape) < 0.1, np.nan, rows).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["heom", "gower", "vdm", "hvdm", "dvdm", "ivdm"])
def test_a_mixed_table_of_floats_is_read_as_any_other(name, dtype):
    rng = np.random.default_rng(0)
    fitted, A, B = mixed_rows(rng, 60, dtype, 3), *(mixed_rows(rng, 300, dtype, 4) for _ in "AB")
    metric = HeterogeneousMetric(name, [1, 2, 4]).fit(fitted, rng.integers(3, size=60))
    by_columns = [pd.DataFrame(rows).astype({1: object}) for rows in (A, B)]
    expected = cdist(*by_columns, metric)
    for first in A, np.asfortranarray(A), pd.DataFrame(A), by_columns[0]:
        assert_same_bits(cdist(first, B, metric), expected)
    assert_same_bits(cdist(A, B, pickle.loads(pickle.dumps(metric))), expected)
    assert cdist(A[:0], B, metric).shape == (0, 300)
    A[200, 3] = -np.inf
    with pytest.raises(ValueError, match="column 3 of XA holds infinity at row 200"):
        cdist(A, B, metric)


def test_a_table_of_floats_is_matched_to_a_mixed_metric_by_name():
    table = pd.DataFrame(mixed_rows(np.random.default_rng(0), 20, float, 3), columns=list("abcdef"))
    metric = HeterogeneousMetric("heom", ["b", "c"]).fit(table)
    assert_same_bits(pdist(table[list("fedcba")], metric), pdist(table, metric))


def test_an_index_forgets_the_unseen_values_of_its_queries():
    stored = np.array([[0.0, 1], [0, 2], [0, 5]])
    index = Index(stored, HeterogeneousMetric("heom", [1]).fit(stored[:2]))
    before = pickle.dumps(index)
    assert_array_equal(index.kneighbors(np.array([[0.0, 5], [0, 9]]), 1)[0], [[0], [1]])
    assert pickle.dumps(index) == before


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("euclidean", {}),
        ("euclidean", {"w": np.arange(19.0)}),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 2.7}),
        ("minkowski", {"p": 9}),
        ("cosine", {}),
        ("correlation", {}),
    ],
)
def test_tiny_and_huge_rows_among_ordinary_ones(name, parameters, dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    shifts = np.array([0, limits.minexp + 2, limits.minexp // 2 - 8, limits.maxexp - 12])
    shifts = rng.choice(shifts, (90, 1))
    X = np.ldexp(rng.normal(size=(90, 19)), shifts).astype(dtype)
    X[7] = X[3]
    found = cdist(X, np.asfortranarray(X), name, **parameters)
    is_angle = name.startswith("co")
    for shift in np.unique(shifts):
        (own,) = np.nonzero(shifts.ravel() == shift)
        own = own[(own != 7)]
        plain = np.ldexp(X[own].astype(float), -shift)
        expected = scipy.spatial.distance.cdist(plain, plain, name, **parameters)
        scaled = np.ldexp(found[np.ix_(own, own)].astype(float), 0 if is_angle else -shift)
        assert_allclose(scaled, expected, TOLERANCE[dtype], TOLERANCE[dtype] * is_angle)
    assert found[3, 7] == 0
    assert_same_bits(found, found.T.copy())
    assert_same_bits(found[np.triu_indices(90, 1)], pdist(X, name, **parameters))
    assert_same_bits(found[11:12, 40:43], cdist(X[11:12], X[40:43], name, **parameters))
    assert_same_bits(np.sort(found)[:, :4], kneighbors(X, X, 4, name, **parameters)[0])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("p", [0.5, 1, 2, 2.7, 100])
@pytest.mark.parametrize("d", [1, 3, 8, 21])
def test_rows_land_on_the_sphere_whatever_their_width_and_company(d, p, dtype):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(1003, d)).astype(dtype)
    norms = np.linalg.norm(X.astype(float), p, axis=1)
    sphere = transforms.MinkowskiSphere.fit(np.asfortranarray(X), p)
    Y = sphere(X)
    assert_allclose(Y[:, :d], X / norms.max(), TOLERANCE[dtype])
    assert_allclose(np.linalg.norm(Y.astype(float), p, axis=1), 1, 10 * TOLERANCE[dtype])
    assert Y[norms.argmax(), d] == 0
    X[5] *= np.finfo(dtype).max / 1e4
    assert_same_bits(sphere(X[4:7])[::2], Y[4:7:2])
    assert_allclose(np.linalg.norm(sphere(X)[5].astype(float), p), 1, 10 * TOLERANCE[dtype])


NARROW = [
    name for name, family in formulas.FAMILY_OF.items() if family not in ("fan-in", "distance")
]


@pytest.mark.parametrize("name", NARROW)
def test_a_unit_on_its_own_answers_as_it_does_in_a_wide_layer(name):
    rng = np.random.default_rng(0)
    d = 23 if name == "mahalanobis_gaussian" else 275
    arrays = formulas.random_params(name, d, 32, rng)
    wide = fasttf.Layer.from_params(name, **arrays)
    lone = fasttf.Layer.from_params(name, **{key: array[:1] for key, array in arrays.items()})
    X, dY = rng.normal(size=(5, d)), rng.normal(size=(5, 32)) * np.eye(1, 32)
    assert_allclose(lone(X), wide(X)[:, :1], 1e-11)
    (dX, gradients), (wide_dX, wide_gradients) = lone.backward(X, dY[:, :1]), wide.backward(X, dY)
    assert_allclose(dX, wide_dX, 1e-9, 1e-13 * abs(wide_dX).max())
    for key, gradient in gradients.items():
        assert_allclose(gradient, wide_gradients[key][:1], 1e-9, 1e-13 * abs(gradient).max())
    if "missing" in fasttf.Layer.from_params(name, **arrays).options:
        X[rng.random(X.shape) < 0.2] = np.nan
        first = {key: array[:1] for key, array in arrays.items()}
        expected = formulas.formula(formulas.NUMPY, name, X, "marginalize", **first)
        assert_allclose(fasttf.Layer.from_params(name, missing="marginalize", **first)(X), expected)


@pytest.mark.parametrize("n_rows", [0, 1, 47, 130, 3000])
@pytest.mark.parametrize(("d", "m"), [(70, 1), (3, 5), (301, 77), (64, 300)])
def test_a_product_has_its_gradients_in_either_layout(d, m, n_rows):
    rng = np.random.default_rng(0)
    layer = fasttf.Layer("tanh", d, m, rng)
    X, dY = rng.normal(size=(n_rows, d)), rng.normal(size=(n_rows, m))
    w, cotangents = layer.params["w"], dY * (1 - layer(X) ** 2)
    dX, gradients = layer.backward(X, dY)
    assert_allclose(dX, cotangents @ w, atol=1e-12)
    assert_allclose(gradients["w"], cotangents.T @ X, atol=1e-11)
    assert_allclose(gradients["bias"], cotangents.sum(axis=0), atol=1e-11)


def test_a_jacobian_is_a_backward_pass_for_each_output():
    rng = np.random.default_rng(0)
    branches = [
        fasttf.Layer(name, 7, 5, rng) for name in ("gelu", "bicentral", "conical", "gaussian")
    ]
    net = fasttf.Network([fasttf.Concat(branches), fasttf.Layer("softmax", 20, 4, rng)])
    X = rng.normal(size=(200, 7))
    expected = [net.backward(X, np.tile(one_hot, (200, 1)))[0] for one_hot in np.eye(4)]
    assert_same_bits(net.jacobian(X), np.stack(expected, axis=1))


def test_a_frame_has_its_dtypes_without_the_private_parts_of_pandas():
    class Public:
        dtypes = (np.dtype("f4"), np.dtype("i1"))

    frame = pd.DataFrame({"a": np.ones(2, "f4"), "b": np.ones(2, "i1")})
    assert fasttf._inputs.frame_dtypes(frame) == fasttf._inputs.frame_dtypes(Public())
    assert fasttf.outputs.relu(frame).to_numpy().dtype == np.float64


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("k", [20, 21, 32, 33, 100, 700, 2990])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "quadratic", "cosine"])
def test_many_neighbours_are_the_first_of_a_stable_sort(metric, k, dtype):
    rng = np.random.default_rng(k)
    stored = rng.integers(-3, 4, (3000, 4)).astype(dtype)  # with ties, and a few rows of zeros
    stored[::50] *= np.finfo(dtype).max / 4 * (metric == "cityblock") + 1
    stored[1500:] *= rng.uniform(0.5, 1, (1500, 4))
    parameters = {"Q": [1.0, -1, 2, -2]} if metric == "quadratic" else {}
    for n_threads, queries in (
        (1, stored[1:31] + 0.5),
        (2, stored[1:31] + 0.5),
        (3, stored[1::7] + 9),
    ):
        fasttf.set_num_threads(n_threads)
        matrix = cdist(queries, stored, metric, **parameters)
        order = np.argsort(matrix, kind="stable")[:, :k]
        distances, indices = kneighbors(queries, stored, k, metric, **parameters)
        assert_array_equal(indices, order)
        assert_same_bits(distances, np.take_along_axis(matrix, order, 1))


def test_a_search_of_several_batches_excludes_each_query():
    X = np.random.default_rng(0).normal(size=(1300, 2))
    matrix = cdist(X, X) + np.diag(np.full(1300, np.inf))
    indices = kneighbors(X, X, 1000, exclude_self=True)[1]
    assert_array_equal(indices, np.argsort(matrix, kind="stable")[:, :1000])


@pytest.mark.parametrize("order", "CF")
def test_a_column_of_many_categories(order):
    X = np.random.default_rng(0).integers(0, [3, 3000], (20_000, 2)).astype(float, order=order)
    metric = HeterogeneousMetric("heom", [0, 1]).fit(X[:100])
    assert_allclose(cdist(X, X[-9:], metric) ** 2, (X[:, None] != X[-9:]).sum(-1))


def test_a_jacobian_too_slow_for_one_sweep():
    layer = fasttf.Layer("linear", 1500, 900, 0)
    assert_array_equal(layer.jacobian(np.ones((1, 1500)))[0], layer.params["w"])
