"""Converted kernel machines beside their sources, and in float32 beside the fastest predictors.

FASTTF_BENCH_DATA may name a folder with satimage.csv.gz, whose last column is the class.
"""

import importlib.util
import os
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RBFInterpolator
from sklearn import svm
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale

import fasttf
from bench.conftest import THREADS, contest
from tests.importers.exporter import to_onnx

# Before OpenVINO, whose older copy of TBB it cannot run on.
intelex = importlib.util.find_spec("sklearnex") and importlib.import_module("sklearnex.svm")

from bench.runtimes import jax, onnx_session, with_jax  # noqa: E402

N_CENTERS, N_ROWS = 2048, 4800
SATIMAGE = Path(os.environ.get("FASTTF_BENCH_DATA", ""), "satimage.csv.gz")


def noise(n_centers, width):
    """Targets that make every row a support vector."""
    rng = np.random.default_rng(0)
    X, rows = np.split(rng.normal(size=(n_centers + N_ROWS, width)), [n_centers])
    return X, rng.normal(size=n_centers), rows


def satimage():
    table = pd.read_csv(SATIMAGE)
    X, y = scale(table.iloc[:, :-1].to_numpy(float)), table.iloc[:, -1].factorize()[0]
    return np.ascontiguousarray(X[:4435]), y[:4435], np.ascontiguousarray(X[4435:])


def classes(n_centers, width, n_classes):
    X, _, rows = noise(n_centers, width)
    return X, np.arange(n_centers) % n_classes, rows


# The class in sklearn.svm, its settings, and its data.
MACHINES = {
    "SVR, 2,048 x 32": ("SVR", {"epsilon": 0}, partial(noise, N_CENTERS, 32)),
    "SVC, 2,048 x 32": ("SVC", {"C": 0.01}, partial(classes, N_CENTERS, 32, 2)),
    **({"SVC, satimage": ("SVC", {}, satimage)} if SATIMAGE.exists() else {}),
    "SVC of 10 classes, 3,000 x 7": ("SVC", {}, partial(classes, 3000, 7, 10)),
    "SVR, 500 x 300": ("SVR", {"epsilon": 0}, partial(noise, 500, 300)),
}


@cache
def machine(name, library=svm, dtype=np.float64):
    kind, settings, data = MACHINES[name]
    X, y, rows = data()
    extra = {} if library is svm else {"n_jobs": THREADS}
    model = getattr(library, kind)(**settings, **extra).fit(X.astype(dtype), y)
    return model, rows.astype(dtype)


IN_FLOAT64 = {f"{name}, float64": (name, None) for name in MACHINES}
IN_FLOAT64 |= {f"{name}, float64, 1 row": (name, 1) for name in list(MACHINES)[:3]}


@contest(IN_FLOAT64, ["fasttf", "scikit-learn"])
def test_float64(race, workload, contender):
    name, n_rows = IN_FLOAT64[workload]
    model, rows = machine(name)
    net, rows = fasttf.convert(model), rows[:n_rows]
    if contender == "fasttf":
        race(partial(net.predict, rows))
    else:  # which uses one thread whatever it is given
        race(partial(model.predict, rows), net.predict(rows), 1e-10)


def jax_prediction(is_classifier, pairs, gamma, vectors, weights, bias, x):
    squares = (x * x).sum(1)[:, None] - 2 * x @ vectors.T + (vectors * vectors).sum(1)
    values = jax.numpy.exp(-gamma * squares) @ weights + bias
    if not is_classifier:
        return values[:, 0]
    return ((values > 0) @ pairs[0] + (values <= 0) @ pairs[1]).argmax(1)


def with_jax_machine(model, rows):
    k = len(getattr(model, "classes_", "ab"))
    ends, pairs = np.cumsum([0, *model.n_support_]), np.transpose(np.triu_indices(k, 1))
    weights = model._dual_coef_.T
    if k > 2:
        weights = np.zeros((ends[-1], len(pairs)))
        for column, (i, j) in enumerate(pairs):
            for own, row in ((i, j - 1), (j, i)):
                part = slice(ends[own], ends[own + 1])
                weights[part, column] = model.dual_coef_[row, part]
    arrays = np.eye(k)[pairs.T], model._gamma, model.support_vectors_, weights, model._intercept_
    formula = partial(jax_prediction, hasattr(model, "classes_"))
    return with_jax(formula, *(np.float32(array) for array in arrays), rows)


@contest(
    [f"{name}, float32" for name in MACHINES],
    ["fasttf", "ONNX Runtime", "JAX", *(["scikit-learn-intelex"] if intelex else [])],
)
@pytest.mark.filterwarnings("ignore")
def test_float32(race, workload, contender):
    name = workload.removesuffix(", float32")
    model, rows = machine(name)
    rows = rows.astype(np.float32)
    if contender == "fasttf":
        call = partial(fasttf.convert(model, "float32").predict, rows)
    elif contender == "JAX":
        call = with_jax_machine(model, rows)
    elif contender == "ONNX Runtime":
        session = onnx_session(to_onnx(model, rows[:1]).SerializeToString())
        first = [session.get_outputs()[0].name]
        call = lambda: session.run(first, {"X": rows})[0]  # noqa: E731
    else:  # which predicts only with a machine that it fitted itself
        own, _ = machine(name, intelex, np.float32)
        return race(partial(own.predict, rows))
    agrees = np.isclose(np.ravel(call()), fasttf.convert(model).predict(rows), atol=1e-3)
    assert agrees.mean() > 0.99
    race(call)


def process(kernel, width):
    X, y, rows = noise(N_CENTERS, width)
    model = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(X, y)
    return model, model.predict, rows


def interpolant(kernel, width):
    X, y, rows = noise(N_CENTERS, width)
    model = RBFInterpolator(X, y, kernel=kernel, epsilon=1, smoothing=0.1)
    return model, model, rows


def ridge(kernel, width):
    X, y, rows = noise(N_CENTERS, width)
    model = KernelRidge(kernel=kernel).fit(X, y)
    return model, model.predict, rows


SOURCES = {
    "RBFInterpolator, thin plate, 2,048 x 3": (interpolant, "thin_plate_spline", 3),
    "RBFInterpolator, cubic, 2,048 x 2": (interpolant, "cubic", 2),
    "RBFInterpolator, multiquadric, 2,048 x 5": (interpolant, "multiquadric", 5),
    "Gaussian process, RBF, 2,048 x 8": (process, kernels.RBF(2), 8),
    "Gaussian process, Matern 5/2, 2,048 x 8": (process, kernels.Matern([2] * 8, nu=2.5), 8),
    "Gaussian process, rational quadratic, 2,048 x 20": (process, kernels.RationalQuadratic(4), 20),
    "KernelRidge, cubic, 2,048 x 32": (ridge, "poly", 32),
}


@cache
def source(name):
    fit, *arguments = SOURCES[name]
    return fit(*arguments)


@contest(SOURCES, ["fasttf", "its source"])
def test_other_sources(race, workload, contender):
    model, predict, rows = source(workload)
    net = fasttf.convert(model)
    race(partial(net.predict if contender == "fasttf" else predict, rows), net.predict(rows), 1e-7)
