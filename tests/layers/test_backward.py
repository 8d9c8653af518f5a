"""Every kind's gradients, against autograd on its plain formula and against finite differences."""

import numpy as np
import pytest

import fasttf
from fasttf import Layer
from tests.helpers import LAYOUTS, assert_same_bits
from tests.layers import cases
from tests.layers.cases import KINDS, Case, names_in, random_case, random_inputs

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("name", KINDS)
def test_every_tile_edge(name, dtype):
    for d, m in cases.EDGE_SHAPES:
        random_case(name, d, m).check_backward(dtype)


@pytest.mark.parametrize("name", KINDS)
def test_many_blocks_of_rows(name, dtype):
    random_case(name, 3, 18, 1031).check_backward(dtype)


@pytest.mark.parametrize("name", KINDS)
def test_finite_differences_of_our_own_outputs(name, rng):
    case, step = random_case(name), 1e-6
    dX, grads = case.layer(np.float64).backward(case.X, case.dY)

    def loss(X, **arrays):
        return np.vdot(Layer.from_params(name, **arrays)(X), case.dY)

    values = {"X": case.X, **case.arrays}
    for key, gradient in {"X": dX, **grads}.items():
        nudge = rng.normal(size=gradient.shape)
        up, down = (loss(**values | {key: values[key] + h * nudge}) for h in (step, -step))
        assert np.vdot(gradient, nudge) == pytest.approx((up - down) / (2 * step), 1e-6, 1e-7), key


@pytest.mark.parametrize("label", cases.VARIANTS)
def test_options_and_optional_arrays(label, dtype):
    cases.variant_case(label).check_backward(dtype)


@pytest.mark.parametrize("label", cases.METRIC_LABELS)
def test_every_metric(label, dtype):
    for name in ("radial", "gaussian", "normalized_gaussian"):
        cases.metric_case(name, label).check_backward(dtype)
    cases.metric_case("g3", label, 17, 65).check_backward(dtype)


@pytest.mark.parametrize("label", ["cityblock", "weighted p=3", "mahalanobis", "cosine"])
def test_every_distance_layer_takes_a_metric(label, dtype):
    for name in names_in("distance"):
        cases.metric_case(name, label).check_backward(dtype)


@pytest.mark.parametrize("name", [name for name in KINDS if "t" in KINDS[name].arrays])
def test_rows_on_the_centres(name, dtype):
    _, arrays = random_inputs(name, 5, 7, 0)
    Case(name, arrays["t"], arrays).check_backward(dtype)


@pytest.mark.parametrize(
    ("metric", "parameters"),
    [
        ("cityblock", {}),
        ("canberra", {}),
        *(("minkowski", {"p": p}) for p in (0.5, 1, 1.5, 3)),
        ("seuclidean", {"V": np.array([1.0, 2.0, 4.0])}),
        ("mahalanobis", {"VI": np.eye(3) + 0.25}),
    ],
)
def test_equal_features_and_equal_rows(metric, parameters, dtype):
    points = np.array([[0, 0, 0], [0, 1, -2], [3, 1, 0], [3, -1, -2]])
    arrays = {"t": points, "b": np.full(4, 2)}
    Case("radial", points, arrays, metric=metric, metric_params=parameters).check_backward(dtype)


@pytest.mark.parametrize("name", ["radial", "gaussian", "thin_plate"])
def test_a_root_of_the_least_difference_has_a_finite_gradient(name, dtype):
    metric = {"metric": "minkowski", "metric_params": {"p": 0.5}}
    layer, limits = Layer.from_params(name, dtype, t=[[0, 0]], **metric), np.finfo(dtype)
    X = np.array([[gap, 2] for gap in (0, 1e-45, limits.smallest_subnormal, limits.tiny)], dtype)
    dX, grads = layer.backward(X, np.ones((4, 1), dtype))
    assert all(np.isfinite(gradient).all() for gradient in (dX, *grads.values()))
    np.testing.assert_allclose(dX[:, 1], dX[0, 1], 1e-6)


def test_the_first_largest_feature_takes_a_chebyshev_tie(dtype):
    layer = Layer.from_params("radial", dtype, t=np.zeros((1, 3)), metric="chebyshev")
    dX, grads = layer.backward([[1, -2, 2], [3, 3, 3], [0, 0, 0]], np.ones((3, 1)))
    np.testing.assert_allclose(dX, [[0, -1, 0], [1, 0, 0], [0, 0, 0]], 1e-6)
    np.testing.assert_allclose(grads["t"], [[-1, 1, 0]], 1e-6)


@pytest.mark.parametrize(
    ("name", "arrays", "x", "slope"),
    [
        ("relu", {"w": [[1]]}, 0, 0),
        ("semilinear", {"w": [[1]]}, -1, 0),
        ("semilinear", {"w": [[1]]}, 1, 0),
        ("tensor_product", {"t": [[2]], "direction": [[-1]]}, 2, 0),
        ("tensor_product", {"t": [[2]], "direction": [[1]], "q": 0.5}, 2, 0),
        ("thin_plate", {"t": [[2]]}, 2, 0),
        ("quadratic_bspline", {"t": [[0]], "b": 2}, 2, -2 / 3),
    ],
)
def test_corners(name, arrays, x, slope, dtype):
    dX, _ = Layer.from_params(name, dtype, **arrays).backward([[x]], [[1]])
    np.testing.assert_allclose(dX, [[slope]], 1e-6)


def test_a_zero_factor_gets_the_product_of_the_others(dtype):
    X, arrays = random_inputs("semi_bicentral_rotated", 4, 3, 5)
    arrays["p"][:, 1] = arrays["r"][:, 1] = 0
    case = Case("semi_bicentral_rotated", X, arrays)
    assert not case.Y.any()
    assert case.grads["p"][:, 1].all()
    case.check_backward(dtype)


def test_an_underflowed_factor_gets_the_product_of_the_others(dtype):
    X, arrays = random_inputs("semi_bicentral", 4, 3, 5)
    X[:, 2], arrays["alpha"][:, 2] = -1e4, 0
    case = Case("semi_bicentral", X, arrays)
    assert not case.Y.any()
    assert case.grads["alpha"][:, 2].all()
    case.check_backward(dtype)


@pytest.mark.parametrize("name", names_in("ellipsoid", "per-feature", "window"))
def test_one_remote_feature(name, dtype):
    cases.remote_case(name).check_backward(dtype)


@pytest.mark.parametrize("name", ["gaussian", "multivariate_gaussian", "bicentral", "gaussian_bar"])
def test_centres_far_from_the_origin(name, dtype):
    X, arrays = random_inputs(name, 9, 21, 13)
    Case(name, X + 1e4, arrays | {"t": arrays["t"] + 1e4}).check_backward(dtype)


@pytest.mark.parametrize("steepness", [50, 500, 1e4])
@pytest.mark.parametrize("name", names_in("window"))
def test_steep_windows(name, steepness, dtype):
    case = cases.steep_case(name, steepness)
    case.check_backward(dtype, cases.steep_tolerance(steepness, dtype))


@pytest.mark.parametrize("name", names_in("window"))
def test_windows_of_a_thousand_features(name, dtype):
    random_case(name, 1000, 5).check_backward(dtype, 1000 * np.finfo(dtype).eps)


def test_normalized_gaussians_are_flat_far_from_every_centre(dtype):
    layer = Layer.from_params("normalized_gaussian", dtype, t=np.eye(3), b=[1, 2, 1])
    dX, grads = layer.backward([[1e4, -1e4, 0]], [[1, 2, 3]])
    assert not any(gradient.any() for gradient in (dX, *grads.values()))


@pytest.mark.parametrize("name", KINDS)
def test_a_nan_row_leaves_the_other_rows_of_dx_alone(name, dtype):
    case = random_case(name)
    layer, X, others = case.layer(dtype), case.X.copy(), np.arange(13) != 5
    X[5, 4] = np.nan
    expected = layer.backward(case.X, case.dY)[0]
    assert_same_bits(layer.backward(X, case.dY)[0][others], expected[others])


@pytest.mark.parametrize("name", KINDS)
def test_same_bits_on_any_thread_count_and_in_any_batch(name, dtype, rng):
    X, arrays = random_inputs(name, 10, 70, 1000)
    layer, dY = Layer.from_params(name, dtype, **arrays), rng.normal(size=(1000, 70))

    def results(n_threads, rows=slice(None)):
        fasttf.set_num_threads(n_threads)
        dX, grads = layer.backward(X[rows], dY[rows])
        return layer(X[rows]), dX, *grads.values()

    alone = results(1)
    for n_threads in (2, 3):
        for found, expected in zip(results(n_threads), alone, strict=True):
            assert_same_bits(found, expected)
    for rows in (slice(501, 502), slice(7, 20)):
        for found, expected in zip(results(1, rows)[:2], alone[:2], strict=True):
            assert_same_bits(found, expected[rows])


@pytest.mark.parametrize("name", ["tanh", "gaussian", "bicentral"])
def test_any_layout(name, dtype):
    case = random_case(name)
    layer, X, dY = case.layer(dtype), case.X.astype(dtype), case.dY.astype(dtype)
    expected = layer.backward(X, dY)
    for layout in LAYOUTS.values():
        np.testing.assert_equal(layer.backward(layout(X), layout(dY)), expected)


@pytest.mark.parametrize("name", KINDS)
def test_no_rows_give_zero_gradients(name):
    case = random_case(name)
    dX, grads = case.layer(np.float64).backward(case.X[:0], case.dY[:0])
    assert dX.shape == (0, 9)
    np.testing.assert_equal(grads, {key: np.zeros_like(g) for key, g in case.grads.items()})


@pytest.mark.parametrize("shape", [(5, 3), (4, 2), (10,)])
def test_a_misshapen_dy_is_named(shape):
    with pytest.raises(ValueError, match="dY"):
        Layer("bicentral", 3, 2).backward(np.ones((5, 3)), np.ones(shape))
