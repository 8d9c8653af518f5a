"""Each shortcut for a special shape or kind of input, against the general way to its answer."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.spatial.distance
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import PolynomialFeatures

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


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["heom", "gower"])
@pytest.mark.parametrize("d", [2, 31, 32, 33, 64, 65, 130])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_categories_that_are_their_own_codes(is_shuffled, d, name, dtype):
    rng = np.random.default_rng(d)
    is_nominal = np.arange(d) >= d // 2
    is_nominal = rng.permutation(is_nominal) if is_shuffled else is_nominal
    X = np.where(is_nominal, rng.choice([-0.0, 0, 0.1, 3e30], (90, d)), rng.normal(size=(90, d)))
    X[4:][rng.random((86, d)) < 0.3] = np.nan
    X = X.astype(dtype)
    metric = HeterogeneousMetric(name, np.flatnonzero(is_nominal)).fit(X)
    exact = X.astype(float)
    z = abs(exact[:, None] - exact)
    terms = np.where(is_nominal, np.sign(z), z / np.fmax(np.nanmax(z, (0, 1)), 1e-9))
    with np.errstate(invalid="ignore"):
        expected = np.nansum(terms, -1) / (z == z).sum(-1)
    if name == "heom":
        expected = np.sqrt(np.nan_to_num(terms**2, nan=1).sum(-1))
    found = cdist(X, X, metric)
    assert_allclose(found, expected, TOLERANCE[dtype])
    assert_same_bits(cdist(np.asfortranarray(X), X[:1], metric), found[:, :1])
    assert_same_bits(Index(X, metric).kneighbors(X[:4], 3)[0], np.sort(found[:4])[:, :3])


def test_numbers_are_not_compared_with_fitted_texts():
    metric = HeterogeneousMetric("heom").fit(pd.DataFrame({"a": [1.0, 2], "b": ["x", "y"]}))
    with pytest.raises(ValueError, match="can never equal"):
        pdist(np.ones((2, 2)), metric)


def test_frames_booleans_and_integers_on_the_quick_way_to_a_matrix():
    X = np.random.default_rng(0).integers(0, 3, (5, 3))
    frame, expected = pd.DataFrame(X, columns=list("abc")), scipy.spatial.distance.cdist(X, X)
    for other in X.astype(">i2"), frame, frame[list("cab")], frame.astype({"a": "f4", "b": "Int8"}):
        assert_array_equal(cdist(frame, other), expected)
        assert_array_equal(cdist(other, frame), expected)
    assert cdist(frame.astype("f4"), X.astype("f4")).dtype == np.float32
    assert_array_equal(pdist(X > 0, "hamming"), scipy.spatial.distance.pdist(X > 0, "hamming"))
    with pytest.raises(ValueError, match="do not match by name"):
        cdist(frame, frame.rename(columns=str.upper))
    with pytest.raises(ValueError, match="XB must be 2-D"):
        cdist(frame, X[0])


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_small_shape_is_turned_and_nothing_beside_it_is_written(dtype):
    rng = np.random.default_rng(0)
    for d in [*range(1, 20), 33]:
        keep = fasttf.Activation("identity", d)
        for n in 1, 2, 3, 4, 5, 8, 15, 16, 17, 31, 33, 70:
            X = rng.normal(size=(n, d)).astype(dtype)
            for given, wanted in "CF", "FC":
                memory = np.full(n * d + 32, 7, dtype)
                out = memory[16:-16].reshape((n, d), order=wanted)
                assert_array_equal(keep(np.asarray(X, order=given), out), X)
                assert_array_equal([memory[:16], memory[-16:]], 7)
            memory = np.full(n * d + 16, 7, dtype)
            cdist(X[:, :1], X[:1].T, "cityblock", out=memory[:-16].reshape(n, d))
            assert_array_equal(memory, [*abs(X[:, :1] - X[0]).ravel(), *[7] * 16])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [2, 5, 16, 17, 40, 128, 300])
def test_a_search_of_few_rows_passes_over_nan_and_itself(n, dtype):
    X = np.random.default_rng(n).integers(-1, 3, (n + 1, 2)).astype(dtype)
    X[~X.any(axis=1)] = 1
    X[1] = 0  # whose cosines are NaN
    matrix = cdist(X, X, "cosine")
    for k in {1, min(n, 3), min(n // 2, 20), min(n, 20)}:
        found = kneighbors(X[2:], X, k, "cosine")[1]
        assert_array_equal(found, np.argsort(matrix[2:], kind="stable")[:, :k])
        others = cdist(X, X) + np.diag(np.full(n + 1, np.inf))
        found = kneighbors(X, X, k, exclude_self=True)[1]
        assert_array_equal(found, np.argsort(others, kind="stable")[:, :k])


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


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("d", "degree"), [(5, 3), (6, 1), (6, 4), (7, 3), (16, 2), (19, 3)])
def test_monomials_made_along_the_rows(d, degree, dtype):
    X = np.random.default_rng(d).normal(size=(103, d)).astype(dtype)
    expected = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
    assert_allclose(transforms.functional_link(X, degree), expected, TOLERANCE[dtype])
    with_more = transforms.functional_link(X, degree, harmonics=1)
    assert_same_bits(transforms.functional_link(X, degree), with_more[:, : -2 * d].copy())


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("d", [1, 2, 3, 5, 12, 13])
def test_softmax_in_fortran_order(d, name, dtype):
    X, g = np.random.default_rng(d).normal(size=(2, 211, d)).astype(dtype)
    function, columns = getattr(fasttf.outputs, name), np.asfortranarray(X)
    assert_allclose(
        function(columns), getattr(scipy.special, name)(X.astype(float), 1), 10 * TOLERANCE[dtype]
    )
    derivative = partial(fasttf.outputs.derivative, name, g=g)
    assert_same_bits(derivative(columns), derivative(X))
    assert_array_equal(function(columns, out=columns), function(X))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["gaussian", "thin_plate", "matern32"])
@pytest.mark.parametrize("m", [1, 3, 17, 63])
def test_a_few_radial_units_take_many_rows_as_one(m, name, dtype):
    rng = np.random.default_rng(m)
    t, b = rng.normal(size=(m, 3)).astype(dtype), rng.uniform(0.5, 2, m).astype(dtype)
    layer, X = fasttf.Layer.from_params(name, t=t, b=b), rng.normal(size=(1000, 3)).astype(dtype)
    X[500], X[777] = t[0], np.nan
    expected = formulas.formula(
        formulas.NUMPY, name, X.astype(float), t=t.astype(float), b=b.astype(float)
    )
    expected[777] = np.nan
    assert_allclose(layer(X), expected, 10 * TOLERANCE[dtype], TOLERANCE[dtype])
    assert_array_equal(layer(X), layer(X, np.empty((1000, m + 1), dtype)[:, 1:]))


NARROW = [
    name
    for name, family in formulas.FAMILY_OF.items()
    if family != "fan-in" and name != "normalized_gaussian"
]


def assert_same_gradients(of_few, of_wide):
    """Those of the wide layer's first units."""
    assert_allclose(of_few[0], of_wide[0], 1e-9, 1e-13 * abs(of_wide[0]).max())
    for key, gradient in of_few[1].items():
        expected = of_wide[1][key][: len(gradient)]
        assert_allclose(gradient, expected, 1e-9, 1e-13 * abs(gradient).max())


@pytest.mark.parametrize("name", NARROW)
def test_a_unit_on_its_own_answers_as_it_does_in_a_wide_layer(name):
    rng = np.random.default_rng(0)
    d = 23 if name == "mahalanobis_gaussian" else 275
    arrays = formulas.random_params(name, d, 32, rng)
    wide = fasttf.Layer.from_params(name, **arrays)
    lone = fasttf.Layer.from_params(name, **{key: array[:1] for key, array in arrays.items()})
    X, dY = rng.normal(size=(5, d)), rng.normal(size=(5, 32)) * np.eye(1, 32)
    assert_allclose(lone(X), wide(X)[:, :1], 1e-11)
    assert_same_gradients(lone.backward(X, dY[:, :1]), wide.backward(X, dY))
    if "missing" in fasttf.Layer.from_params(name, **arrays).options:
        X[rng.random(X.shape) < 0.2] = np.nan
        first = {key: array[:1] for key, array in arrays.items()}
        expected = formulas.formula(formulas.NUMPY, name, X, "marginalize", **first)
        lone = fasttf.Layer.from_params(name, missing="marginalize", **first)
        assert_allclose(lone(X), expected)
        wide = fasttf.Layer.from_params(name, missing="marginalize", **arrays)
        assert_same_gradients(lone.backward(X, dY[:, :1]), wide.backward(X, dY))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "canberra", "cosine", "chebyshev"])
@pytest.mark.parametrize("m", [1, 2, 17])
def test_units_after_the_last_whole_vector_have_their_gradients(m, metric):
    rng = np.random.default_rng(m)
    t, b, X = rng.normal(size=(32, 77)), rng.uniform(9, 70, 32), rng.normal(size=(100, 77))
    few, wide = (
        fasttf.Layer.from_params("gaussian", t=t[:n], b=b[:n], metric=metric) for n in (m, 32)
    )
    dY = rng.normal(size=(100, 32)) * (np.arange(32) < m)
    assert_same_gradients(few.backward(X, dY[:, :m]), wide.backward(X, dY))
    assert_same_bits(few.backward(X[7:9], dY[7:9, :m])[0], few.backward(X, dY[:, :m])[0][7:9])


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


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("last", ["linear", "softmax", "log_softmax", "gaussian_ratio", "circular"])
@pytest.mark.parametrize(("d", "m"), [(1, 8), (3, 4), (5, 5), (20, 3), (7, 300)])
def test_the_jacobian_of_a_chain_of_products_in_either_direction(d, m, last, dtype):
    rng = np.random.default_rng(d)
    inner = fasttf.Network(
        [fasttf.Layer("tanh", d, 70, rng, dtype), fasttf.Activation("softmax", 70)]
    )
    net = fasttf.Network(
        [
            fasttf.Scale(rng.normal(size=d), rng.normal(size=d), clip=(-1.5, 2)),
            inner,
            fasttf.Layer("gelu", 70, 2, rng, dtype),
            fasttf.Layer(last, 2, m, rng, dtype),
        ]
    )
    X = rng.normal(size=(150, d))
    some = np.arange(0, m, 1 + m // 9)
    expected = np.stack([net.backward(X, np.tile(e, (150, 1)))[0] for e in np.eye(m)[some]], axis=1)
    found = net.jacobian(X)
    assert_allclose(found[:, some], expected, 0, TOLERANCE[dtype] * abs(expected).max())
    assert_same_bits(net.jacobian(np.asfortranarray(X[40:43])), found[40:43])
    X[9, 0] = np.nan
    assert_array_equal(np.isnan(net.jacobian(X)).any(axis=(1, 2)), np.arange(150) == 9)


@pytest.mark.parametrize("first", [("exp", {}), ("power", {"p": 0.5}), ("sign", {})])
def test_a_jacobian_that_meets_infinity_or_nan_is_that_of_backward(first):
    hidden = fasttf.Layer("relu", 2, 3, 0, "float32"), fasttf.Layer("tanh", 3, 3, 0, "float32")
    net = fasttf.Network([fasttf.Activation(first[0], 2, **first[1]), *hidden])
    X = np.random.default_rng(0).choice([0, 1, 2, 3, 100, np.nan], (900, 2)).astype("f4", order="F")
    expected = np.stack([net.backward(X, np.tile(e, (900, 1)))[0] for e in np.eye(3)], axis=1)
    assert_allclose(net.jacobian(X), expected, 1e-5, 1e-5)


def test_a_frame_has_its_dtypes_without_the_private_parts_of_pandas():
    class Public:
        dtypes = (np.dtype("f4"), np.dtype("i1"))

    frame = pd.DataFrame({"a": np.ones(2, "f4"), "b": np.ones(2, "i1")})
    assert fasttf._inputs.frame_dtypes(frame) == fasttf._inputs.frame_dtypes(Public())
    assert fasttf.outputs.relu(frame).to_numpy().dtype == np.float64


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("k", [1, 2, 7, 20, 21, 31, 32, 33, 100, 700, 2990])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "quadratic", "cosine"])
def test_any_number_of_neighbours_are_the_first_of_a_stable_sort(metric, k, dtype):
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


@pytest.mark.parametrize(("d", "m"), [(1500, 900), (900, 1500)])
def test_a_jacobian_too_slow_for_one_sweep(d, m):
    layer = fasttf.Layer("linear", d, m, 0)
    assert_array_equal(layer.jacobian(np.ones((1, d)))[0], layer.params["w"])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [8, 17, 21, 131])
@pytest.mark.parametrize("d", [128, 256, 512, 1024])
def test_columns_turn_into_rows_of_whole_kibibytes(n, d, dtype):
    X = np.random.default_rng(d).normal(size=(n, d)).astype(dtype)
    assert_same_bits(transforms.circular_input(np.asfortranarray(X))[:, :d], X)
