"""Kernel ridge regression, Gaussian processes, k-means and SciPy's interpolants."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import LinearNDInterpolator, RBFInterpolator
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process import kernels as k
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import fasttf
from tests.helpers import megabytes_grown
from tests.importers.parity import REAL, TARGETS, TWO, UNSEEN, X, assert_parity
from tests.reference import MPMATH

pytestmark = pytest.mark.usefixtures("isa")
RBF_KERNELS = (
    *("linear", "thin_plate_spline", "cubic", "quintic", "multiquadric"),
    *("inverse_multiquadric", "inverse_quadratic", "gaussian"),
)


@pytest.mark.filterwarnings("ignore:Singular matrix", "ignore:An ill-conditioned")
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kernel", ["linear", "rbf", "laplacian", "poly", "sigmoid", "cosine"])
def test_kernel_ridge(kernel, target):
    rows = np.vstack([UNSEEN, X[:2], np.zeros(7)])
    assert_parity(KernelRidge(kernel=kernel).fit(X, TARGETS[target]), rows, 1e-10)


def test_a_power_that_is_not_whole():
    model = KernelRidge(kernel="polynomial", degree=1.5, gamma=0.01, coef0=4).fit(X, REAL)
    assert_parity(model)


def process(kernel, **options):
    return GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None, **options)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "kernel",
    [
        None,
        k.RBF(np.linspace(1, 4, 7)),
        *(2 * k.Matern(3, nu=nu) for nu in (0.5, 1.5, 2.5, np.inf)),
        k.Matern(np.linspace(1, 4, 7)) * 3 + k.WhiteKernel(0.1),
        k.RationalQuadratic(2, 0.3),
        0.5 * (k.RBF(2) + 2 * k.Matern(1) + 1) + k.DotProduct(2) + k.WhiteKernel() * k.RBF(),
        k.WhiteKernel(),
    ],
    ids=repr,
)
def test_gaussian_process(kernel, target):
    model = process(kernel, normalize_y=target != "one").fit(X, TARGETS[target])
    assert_parity(model, np.vstack([UNSEEN, X[:5]]))


def test_a_rational_quadratic_that_is_nearly_gaussian():
    """The source raises a rounded sum to the power alpha, and so has that much less precision."""
    model = process(k.RationalQuadratic(2, 1e5)).fit(X, REAL)
    assert_parity(model, tolerance=1e5 * np.finfo(float).eps * np.linalg.norm(model.alpha_))


def test_an_ill_conditioned_process_converts_but_not_to_float32(rng):
    x = np.linspace(0, 1, 30)[:, None]
    y = np.sin(6 * x[:, 0]) + rng.normal(0, 0.01, 30)
    model = GaussianProcessRegressor(k.RBF(0.5), optimizer=None).fit(x, y)
    assert abs(model.alpha_).max() > 1e7
    assert_parity(model, x + 0.01, abs(model.alpha_).sum() * np.finfo(float).eps)
    with pytest.raises(ValueError, match="too ill-conditioned for float32"):
        fasttf.convert(model, "float32")
    assert_parity(process(k.RBF(0.5)).fit(x, y), x + 0.01, 1e-4, "float32")


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_k_means(kind, dtype):
    model = kind(9, random_state=0).fit(X.astype(dtype))
    net = assert_parity(model, UNSEEN.astype(dtype), 100 * np.finfo(dtype).eps)
    assert net.dtype == dtype
    assert_parity(make_pipeline(kind(9, random_state=0), Ridge()).fit(X, REAL))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (KernelRidge(kernel="additive_chi2"), "additive_chi2"),
        (KernelRidge(kernel=np.dot), "callable"),
        (process(type("OwnKernel", (k.RBF,), {})()), "OwnKernel"),
        (process(k.Matern(nu=2)), "nu=2"),
        (process(k.RBF() * k.Matern()), r"RBF.* \* Matern"),
        (process(k.RBF() ** 2), r"\*\* 2"),
        (GaussianProcessClassifier(), "GaussianProcessClassifier"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_refusals(model, name):
    with pytest.raises(TypeError, match=name):
        fasttf.convert(model.fit(abs(X[:30]), TWO[:30] == "no"))


def test_a_precomputed_kernel_is_refused():
    with pytest.raises(TypeError, match="precomputed"):
        fasttf.convert(KernelRidge(kernel="precomputed").fit(X @ X.T, REAL))


def test_a_process_converts_with_the_kernel_that_it_fitted():
    model = GaussianProcessRegressor(k.RBF(9), alpha=0.1).fit(X[:40], REAL[:40])
    assert model.kernel_ != model.kernel
    assert_parity(model)


def test_an_unfitted_process_is_refused():
    with pytest.raises(NotFittedError):
        fasttf.convert(GaussianProcessRegressor())


def assert_interpolates_alike(model, rows, dtype=None, tolerance=1e-10):
    ours, theirs = fasttf.convert(model, dtype).predict(rows), model(rows)
    assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind)
    assert_allclose(ours, theirs, 0, tolerance * abs(theirs).max())


@pytest.mark.filterwarnings("ignore:`degree` should not")
@pytest.mark.parametrize("degree", [None, -1, 0, 1, 3])
@pytest.mark.parametrize("kernel", RBF_KERNELS)
def test_interpolants(kernel, degree):
    points = X[:80, :3] * [1, 2, 1] + 5
    model = RBFInterpolator(points, REAL[:80], kernel=kernel, epsilon=1.5, degree=degree)
    assert_interpolates_alike(model, np.vstack([points[:5], UNSEEN[:, :3] + 5]), tolerance=1e-9)


@pytest.mark.parametrize("shape", [(), (1,), (2, 3)])
@pytest.mark.parametrize("unit", [1, 1 + 2j])
def test_shapes_and_complex_values(shape, unit, rng):
    model = RBFInterpolator(X[:40, :2], rng.normal(size=(40, *shape)) * unit, smoothing=0.1)
    assert_interpolates_alike(model, UNSEEN[:, :2])
    assert_interpolates_alike(model, UNSEEN[:, :2], "float32", 1e-3)


def test_a_known_interpolant():
    model = RBFInterpolator([[0], [1], [3]], [0, 1, 0], epsilon=2)
    assert_allclose(fasttf.convert(model).predict([[2]]), 0.70551316, 1e-8)


def test_interpolants_that_are_not_modelled():
    with pytest.raises(TypeError, match="neighbors"):
        fasttf.convert(RBFInterpolator(X[:, :2], REAL, neighbors=9))
    with pytest.raises(TypeError, match="LinearNDInterpolator"):
        fasttf.convert(LinearNDInterpolator(X[:, :2], REAL))


def test_memory_does_not_grow_with_rows_times_centres(isa, rng, tmp_path):
    model = KernelRidge(kernel="rbf").fit(np.eye(2), [0, 1])
    model.X_fit_, model.dual_coef_ = rng.random((10_000, 2)), rng.random(10_000)
    fasttf.convert(model).save(tmp_path / "model.ftf")
    setup = f"""
        fasttf._core.engine.select_isa({isa!r})
        net, X = fasttf.load({str(tmp_path / "model.ftf")!r}), np.random.rand(10_000, 2)
    """
    assert megabytes_grown(setup, "net.predict(X)") < 10


def test_an_interpolant_far_from_the_origin_keeps_the_sources_digits(rng):
    x = rng.random((100, 2)) * 1000 + 5e5
    values = np.sin(x[:, 0] / 300) + 0.01 * rng.normal(size=100)
    model = RBFInterpolator(x, values, kernel="gaussian", epsilon=0.003)
    assert_interpolates_alike(model, x, tolerance=abs(model._coeffs).sum() * np.finfo(float).eps)


@pytest.mark.filterwarnings("ignore")
def test_sources_that_round_more_than_the_network_are_not_refused():
    """The source rounds 1 + a tiny ratio before it takes the power, and so is nearly 1e-6 off."""
    x, height, length, alpha = np.linspace(0, 10, 20), 50, 3.25, 6000
    model = GaussianProcessRegressor(height * k.RationalQuadratic(length, alpha), optimizer=None)
    net = fasttf.convert(model.fit(x[:, None], np.sin(x)))
    squares = np.subtract.outer(MPMATH.array(x + 0.1), MPMATH.array(x)) ** 2
    exact = height * (1 + squares / (2 * alpha * length**2)) ** -alpha @ model.alpha_
    bound = 4 * np.finfo(float).eps * height * abs(model.alpha_).sum()
    assert_allclose(net.predict(x[:, None] + 0.1), exact.astype(float), 0, bound)
    assert fasttf.convert(KMeans(150, random_state=0).fit(X), X=X).n_outputs == 150
