"""Times whole networks beside NumPy, and converted models beside their sources if installed."""

import importlib.util
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fasttf._inputs import Array
from fasttf._runtime import using_threads
from fasttf._timing import time_in_turns
from fasttf.benchmarks.records import Record, this_machine
from fasttf.importers import convert
from fasttf.layer import Layer
from fasttf.network import Network

N_ROWS, N_CENTERS = 2000, 1024
_TURNS = 5


class _Case(NamedTuple):
    model: str
    peer: str
    network: Network
    theirs: Callable[[Array], Array]


def _plain_perceptron(layers: list[dict[str, Array]], X: Array) -> Array:
    for arrays in layers:
        X = X @ arrays["w"].T + arrays["bias"]
        X = np.tanh(X, out=X)
    return X


def _perceptrons() -> Iterator[_Case]:
    for widths in ((16, 64, 64, 1), (64, 256, 256, 1)):
        layers = [Layer("tanh", d, m, 0, "float32") for d, m in pairwise(widths)]
        plain = partial(_plain_perceptron, [layer.params for layer in layers])
        yield _Case(f"tanh {'-'.join(map(str, widths))}", "NumPy", Network(layers), plain)


def _converted_models() -> Iterator[_Case]:
    from scipy.interpolate import RBFInterpolator
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels
    from sklearn.svm import SVC, SVR

    X = np.random.default_rng(1).normal(size=(N_CENTERS, 16))
    y = np.sin(X[:, :3].sum(axis=1))
    process = GaussianProcessRegressor(kernels.Matern(4, nu=2.5), alpha=0.01, optimizer=None)
    for name, model, target in (
        ("SVC, 4 classes", SVC(), np.digitize(y, [-0.5, 0, 0.5])),
        ("SVR", SVR(), y),
        ("Gaussian process", process, y),
    ):
        yield _Case(name, "scikit-learn", convert(model.fit(X, target)), model.predict)
    spline = RBFInterpolator(X[:, :3], y)
    yield _Case("thin-plate spline", "SciPy", convert(spline), spline)


def _measure_case(case: _Case, n_rows: int) -> Record:
    network = case.network
    X = np.random.default_rng(0).normal(size=(n_rows, network.n_inputs)).astype(network.dtype)
    calls = {"fasttf": partial(network.predict, X), "peer": partial(case.theirs, X)}
    ours, theirs = time_in_turns(calls, _TURNS).values()
    return {
        "model": case.model,
        "dtype": str(network.dtype),
        "rows": n_rows,
        "peer": case.peer,
        "seconds": ours.seconds,
        "spread": ours.spread,
        "peer_seconds": theirs.seconds,
        "speedup": theirs.seconds / ours.seconds,
        "worst_difference": float(abs(network.predict(X) - case.theirs(X).ravel()).max()),
    }


def measure() -> dict[str, Any]:
    """Every figure, with fasttf on one thread, ready to be saved as JSON."""
    cases, has_sklearn = list(_perceptrons()), bool(importlib.util.find_spec("sklearn"))
    with using_threads(1), ExitStack() as limits:
        if has_sklearn:
            from threadpoolctl import threadpool_limits

            cases += _converted_models()
            limits.enter_context(threadpool_limits(1))
        return {
            "machine": this_machine(),
            "peers_on_one_thread": has_sklearn,
            "networks": [_measure_case(case, n) for case in cases for n in (N_ROWS, 1)],
        }
