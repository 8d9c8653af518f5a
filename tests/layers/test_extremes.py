"""Rows and widths at the edge of float32's range, and missing features in whole networks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

import fasttf
from fasttf import Layer, Network
from fasttf.transforms import CircularInput, FunctionalLink
from tests.layers.cases import METRIC_LABELS, metric_case, rounded

pytestmark = pytest.mark.usefixtures("isa")


def narrow(name, **arrays):
    return Layer.from_params(name, dtype="float32", **arrays)


@pytest.mark.parametrize("reach", [30, 1e3, 1e4])
@pytest.mark.parametrize("missing", [{}, {"missing": "marginalize"}])
def test_normalized_gaussian_keeps_its_shares_far_out(reach, missing):
    rng = np.random.default_rng(0)
    t, X = (rng.normal(size=(n, 3)).astype("f") for n in (8, 20))
    t[:, 0], X[:, 0] = 0, reach
    layer = narrow("normalized_gaussian", t=t, **missing)
    assert_allclose(layer(X), softmax(-cdist(X, t, "sqeuclidean"), axis=1), atol=1e-6)
    dY = rng.normal(size=(20, 8))
    expected = Layer.from_params("normalized_gaussian", t=t.astype("d")).backward(X, dY)[0]
    assert_allclose(layer.backward(X, dY)[0][:, 1:], expected[:, 1:], atol=1e-4)


def test_one_closed_hinge_beats_overflow():
    layer = narrow("tensor_product", t=[[0.0, 0]], direction=[[1, 1]], q=3)
    assert_array_equal(layer([[1e13, -1], [np.nan, -1], [1e13, 1]]), [[0], [np.nan], [np.inf]])
    flat = narrow("tensor_product", t=[[0.0, 0]], direction=[[1, 1]], q=0)
    assert_array_equal(flat.backward([[2e-38, 1]], [[10]])[0], [[0, 0]])


def test_an_overflowing_unit_leaves_the_others_jacobian():
    assert_allclose(narrow("exp", w=[[1.0], [100.0]]).jacobian([[1.0]])[0, 0], np.e, rtol=1e-6)


def test_a_vanished_unit_has_no_gradient():
    dX, grads = narrow("gaussian", t=[[0.0]], b=1e-20).backward([[1]], [[1]])
    assert_array_equal([dX.item(), grads["t"].item(), grads["b"].item()], 0)


@pytest.mark.parametrize("name", ["gaussian", "gaussian_ratio", "gaussian_bar", "g3"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_subnormal_width_is_refused(name, dtype):
    least = float(np.finfo(dtype).tiny)
    assert Layer.from_params(name, dtype, t=[[0.0]], b=least)([[0]]) > 0
    with pytest.raises(ValueError, match="b is so small"):
        Layer.from_params(name, dtype, t=[[0.0]], b=least / 2)


@pytest.mark.parametrize(("x", "b"), [(1e20, 1), (0, 1e-20), (3e-25, 4e-25), (1, 1e25)])
def test_multiquadrics_square_nothing_out_of_range(x, b):
    root = np.hypot(x, b)
    layer = narrow("multiquadric", t=[[0.0]], b=b, metric="cityblock")
    assert_allclose(layer([[x], [1]]), [[root], [np.hypot(1, b)]], rtol=1e-6)
    assert_allclose(layer.backward([[x]], [[1]])[1]["b"], b / root, rtol=1e-5)
    inverse = narrow("inverse_multiquadric", t=[[0.0]], b=b, alpha=0.5, metric="cityblock")
    assert_allclose(inverse([[x]]), 1 / root, rtol=1e-6)


def test_a_marginalizing_network_predicts_incomplete_rows():
    hidden = Layer.from_params("gaussian", t=[[0.0, 1]], missing="marginalize")
    net = Network([hidden, Layer.from_params("linear", w=[[1.0]])])
    assert_allclose(np.ravel(net.predict([[1, np.nan], [0, 1]])), [np.exp(-1), 1])
    with pytest.raises(ValueError, match="row 1"):
        net.predict([[0, 1], [np.inf, 0]])


@pytest.mark.parametrize("transform", [FunctionalLink(2, harmonics=1), CircularInput(2)])
def test_a_missing_feature_gets_no_gradient_through_a_transform(transform):
    t = np.full((1, transform.n_outputs), 0.3)
    net = Network([transform, Layer.from_params("bicentral", t=t, missing="marginalize")])
    slope = (net([[1 + 1e-6, np.nan]]) - net([[1 - 1e-6, np.nan]])).item() / 2e-6
    assert_allclose(net.backward([[1, np.nan]], [[1]])[0], [[slope, 0]], rtol=1e-6)


def assert_as_in_float64(name, X, arrays, **options):
    """Each output and gradient by its own size, and each row alone as in the batch."""
    X, arrays = rounded(X), {key: rounded(array) for key, array in arrays.items()}
    layer, wide = narrow(name, **arrays, **options), Layer.from_params(name, **arrays, **options)
    Y, dY = layer(X), np.ones((len(X), wide.n_outputs))
    (dX, grads), (wide_dX, wide_grads) = layer.backward(X, dY), wide.backward(X, dY)
    found, expected = {"Y": Y, "X": dX, **grads}, {"Y": wide(X), "X": wide_dX, **wide_grads}
    for key, values in expected.items():
        assert not np.isnan(values).any(), key
        with np.errstate(over="ignore"):
            assert_allclose(found[key], values.astype("f"), rtol=5e-5, atol=1e-37, err_msg=key)
    assert_array_equal(Y, np.vstack([layer(x[None]) for x in X]))
    assert_array_equal(dX, np.vstack([layer.backward(x[None], dY[:1])[0] for x in X]))
    return Y


MIXED = {
    "conical": {"omega": -1e-21},
    "gauss_lorentz_linear": {"alpha": 1e-21},
    "gauss_lorentz_quadratic": {"alpha": 0.5, "beta": 1.3e-37},
    "exp_quadratic": {"alpha": -0.5, "beta": 1.3e-37},
}


@pytest.mark.parametrize("name", MIXED)
@pytest.mark.parametrize("widths", [{}, {"b": 0.75}])
def test_mixed_layers_outlast_their_squares(name, widths):
    rng = np.random.default_rng(0)
    t, w = rng.uniform(-2, -1, (19, 37)), rng.uniform(1e-22, 2e-22, (19, 37))
    X = rng.uniform(3.2e18, 3.5e18, (53, 37))
    X[::3] /= 1e18
    per_unit = {key: value * rng.uniform(0.1, 0.2, 19) for key, value in MIXED[name].items()}
    arrays = {"t": t, "w": w, "bias": rng.uniform(0.1, 1, 19), **per_unit, **widths}
    if name == "conical":  # so that the two parts of the gradient do not cancel
        arrays["w"] = -w
    assert (assert_as_in_float64(name, X, arrays) > 1e-20).all()


def test_a_cone_fades_past_the_largest_square():
    layer = narrow("conical", t=[[0.0]], w=[[-2.0]], omega=1)
    assert_array_equal(layer([[1e20], [-1e20], [np.nan]]), [[0], [1], [np.nan]])


def test_a_wide_layer_is_redone_alike_inside_a_network():
    rng = np.random.default_rng(0)
    omega = rng.uniform(-1e-20, 1e-20, 300)
    cones = narrow("conical", t=rng.normal(size=(300, 2)), w=np.zeros((300, 2)), omega=omega)
    head, X = narrow("linear", w=rng.normal(size=(2, 300))), np.float32([[1, 2], [1e20, 0]])
    assert_allclose(cones(X)[1], expit(omega * 1e20), rtol=1e-6)
    assert_array_equal(Network([cones, head])(X), head(cones(X)))


def test_a_full_form_outlasts_its_products():
    Q = np.array([[[1, -0.9], [-0.9, 1]], [[1e-37, 0], [0, 1e-37]]])
    X = [[1.5e19, 1.5e19], [1e30, 1e30], [0.5, 0.25]]
    assert_as_in_float64("mahalanobis_gaussian", X, {"t": np.zeros((2, 2)), "Q": Q})


@pytest.mark.parametrize("missing", [{}, {"missing": "marginalize"}])
@pytest.mark.parametrize("q", [1, 2, 1.3])
def test_hinges_overflow_only_with_their_product(q, missing):
    X = np.array([[1e20, 1e22, 1e-15, 2], [1, 2, 3, 4], [1e30, 1e30, -1, 1]])
    X = np.sign(X) * abs(X) ** (1 / q)
    X[:, 3] = np.nan if missing else X[:, 3]
    arrays = {"t": np.zeros((3, 4)), "direction": np.ones((3, 4))}
    Y = assert_as_in_float64("tensor_product", X, arrays, q=q, **missing)
    assert np.isfinite(Y).all()


@pytest.mark.parametrize("name", ["semi_bicentral", "semi_bicentral_rotated"])
def test_semi_windows_overflow_only_with_their_product(name):
    t, heights = np.zeros((11, 20)), np.where(np.arange(20) < 6, 1e8, 0) * np.ones((11, 1))
    arrays = {"alpha": heights}
    if name == "semi_bicentral_rotated":
        arrays = {"p": heights + 1, "rotation": np.full((11, 19), 0.01)}
    X = np.random.default_rng(0).uniform(3, 4, (5, 20))
    assert np.isfinite(assert_as_in_float64(name, X, {"t": t, **arrays})).all()


@pytest.mark.parametrize("b", [1e-25, 1e-33])
@pytest.mark.parametrize(
    "name", ["multivariate_gaussian", "multivariate_sigmoid", "multivariate_lorentzian"]
)
def test_narrow_ellipsoids_have_gradients(name, b):
    for x in b, 1e7 * b, 1e15 * b, 1, 1e20:
        assert_as_in_float64(name, [[x, 0.5], [b, 1]], {"t": [[0, 0]], "b": [[b, 1]]})


@pytest.mark.parametrize("name", ["gaussian_bar", "sigmoidal_bar", "lorentzian_product"])
def test_narrow_features_have_gradients(name):
    X = [[1e-25, 0.5], [1, 0.5], [-1e20, 0.5]]
    assert_as_in_float64(name, X, {"t": [[0, 0]], "b": [[1e-25, 1]]})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "name",
    [
        *("gaussian", "g1", "g2", "g3", "g4", "cubic_bspline", "quadratic_bspline"),
        *("inverse_multiquadric", "distance_sigmoid", "normalized_gaussian"),
    ],
)
def test_a_unit_is_flat_at_a_pole(name, dtype):
    layer = Layer.from_params(name, dtype, t=[[1.0, 2], [3, 4]], metric="canberra_abs_sum")
    assert layer([[-1, 1]])[0, 0] == 0
    dX, grads = layer.backward([[-1, 1]], [[1, 0]])
    for gradient in dX, *grads.values():
        assert_array_equal(gradient, 0)


@pytest.mark.parametrize("label", METRIC_LABELS)
def test_normalized_gaussian_keeps_its_shares_in_every_metric(label):
    case = metric_case("normalized_gaussian", label)
    t, options = case.arrays["t"], case.options
    for x in case.X[:4, None]:
        # Widths that put every logit near -1e5, where float32 has two decimals left.
        r = abs(Layer.from_params("radial", t=t, **options)(x)[0])
        b = rounded(np.where(r > 0, r, 1) / np.sqrt(1e5 + np.linspace(0, 3, len(t))))
        layer = narrow("normalized_gaussian", t=t, b=b, **options)
        assert_allclose(layer(x)[0], softmax(-((r / b) ** 2)), atol=1e-6)
        assert_array_equal(layer(np.vstack([x, t[:2], x, x]))[[0, 3, 4]], layer(x)[[0, 0, 0]])


@pytest.mark.parametrize("name", ["gaussian", "thin_plate", "radial", "g3", "matern32"])
def test_radial_rows_whose_squares_leave_the_range(name, dtype):
    """They take another path than the rows beside them, which must not notice."""
    big = np.finfo(dtype).max ** 0.51
    t = np.linspace(0, 1, 600, dtype=dtype)[:, None] * [1, 0]
    X = np.array([[0.3, 1], [0, 1 / big], [0, 0], [big, 0], [np.nan, 0], [0.3, 1]], dtype)
    b = 1e-5 if name == "thin_plate" else 3
    layer = Layer.from_params(name, dtype, t=t, b=b)
    r = np.hypot(X[:, :1] - t[:, 0].astype(dtype), X[:, 1:], dtype=float)
    expected = getattr(fasttf.outputs, name)(r, b=float(dtype(b)))
    assert_allclose(layer(X), expected, 30 * np.finfo(dtype).eps, np.finfo(dtype).tiny)
    assert_array_equal(layer(X), np.vstack([layer(X[[i]]) for i in range(len(X))]))


@pytest.mark.parametrize("m", [1, 2, 7, 8, 9, 21])
def test_any_number_of_normalized_gaussians_keep_their_shares(m, rng):
    t, X = rng.normal(size=(m, 3)).astype("f") / 50, rng.normal(size=(40, 3)).astype("f") + 60
    b = 1 + rng.random(m).astype("f") / 1e4
    found = narrow("normalized_gaussian", t=t, b=b)(X)
    assert_allclose(found, softmax(-cdist(X, t, "sqeuclidean") / b.astype("d") ** 2, axis=1), 1e-5)
