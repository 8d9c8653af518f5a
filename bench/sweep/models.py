"""Workloads for converted models and for training."""

from functools import partial

import numpy as np
from scipy.interpolate import RBFInterpolator
from sklearn import svm
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fasttf
from bench import test_training
from bench.runtimes import onnx_session
from bench.sweep import formula_peers as peers
from bench.sweep.draws import Workload, after_reading, array_of
from tests.importers.exporter import to_onnx


def _in_onnx_runtime(model, X):
    rows = array_of(X)
    options = {"zipmap": False} if hasattr(model, "classes_") else None
    session = onnx_session(to_onnx(model, rows[:1], options=options).SerializeToString())
    first = [session.get_outputs()[0].name]
    return after_reading(lambda: session.run(first, {"X": rows})[0], X)


def _source(draw, d, m):
    """Its name, the fitted model, and whether ONNX Runtime has it."""
    X, y = draw.normal(m, d), draw.normal(m)
    labels = np.arange(m) % draw.count(min(m, 10), 2)
    kind = draw.pick(["MLP", "SVC", "SVR", "KernelRidge", "process", "interpolant"])
    if kind == "MLP":
        perceptron = MLPClassifier([m], draw.pick(["relu", "tanh", "logistic"]), max_iter=1)
        model = make_pipeline(StandardScaler(), perceptron).fit(X, labels)
        return f"{perceptron.activation} MLP pipeline", model, True
    if kind == "process":
        kernel = draw.pick([kernels.RBF, kernels.Matern, kernels.RationalQuadratic])(d**0.5)
        model = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(X, y)
        return f"{type(kernel).__name__} process", model, False
    if kind == "interpolant":
        kernel = draw.pick(["linear", "thin_plate_spline", "cubic", "gaussian", "multiquadric"])
        model = RBFInterpolator(X, y, kernel=kernel, epsilon=d**-0.5, smoothing=0.1, degree=0)
        return f"{kernel} interpolant", model, False
    kernel = draw.pick({"rbf": 0.55, "poly": 0.15, "sigmoid": 0.15, "linear": 0.15})
    models = {"SVC": svm.SVC, "SVR": partial(svm.SVR, epsilon=0), "KernelRidge": KernelRidge}
    model = models[kind](kernel=kernel).fit(X, labels if kind == "SVC" else y)
    return f"{kernel} {kind}", model, kind != "KernelRidge"


def converted(draw):
    n, d, m = draw.shape(5e7, (500, 1), (1000, 2))
    name, model, is_in_onnx = _source(draw, d, m)
    if "process" in name or "interpolant" in name:
        draw.dtype = np.dtype(float)  # the source's only precision
    X = draw.arranged(draw.values(n, d))
    rivals = {"its source": lambda: partial(getattr(model, "predict", model), X)}
    if is_in_onnx and draw.dtype == np.float32 and not peers.IS_HELD_BACK:
        rivals["ONNX Runtime"] = partial(_in_onnx_runtime, model, X)
    try:
        net = fasttf.convert(model, draw.dtype)
    except ValueError:  # too ill-conditioned for float32
        net, name = fasttf.convert(model), f"{name} kept in float64"
    return Workload(f"{name}, {m} x {d}, {n} rows", partial(net.predict, X), rivals)


def training(draw):
    draw.layout, draw.range = "C order", "normal"
    name = draw.pick(["tanh", "relu", "logistic", "bicentral"])
    n, d, m = draw.shape(1e6 if name == "bicentral" else 3e7, (2000, 1), (5000, 1))
    k = draw.count(30, 2)
    n = min(max(n, 4 * k), 20_000)
    batch_size = min(max(draw.count(1000, 8), n // 100), n)
    case = name, (d, m, k), n, batch_size, draw.dtype.name
    rivals = ["PyTorch", *["scikit-learn"] * (name != "bicentral")]
    return Workload(
        f"{name} {d}-{m}-{k}, 3 epochs of {n} rows, batch {batch_size}",
        test_training.with_fasttf(case, 3),
        {peer: partial(test_training.CONTENDERS[peer], case, 3) for peer in rivals},
        has_answer=False,
    )
