"""Workloads for output functions, their derivatives and the input transforms."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.preprocessing import PolynomialFeatures

import fasttf
from bench.runtimes import jax
from bench.sweep import formula_peers as peers
from bench.sweep.draws import Workload, after_reading, array_of

OUTPUT_NAMES = [name for name in fasttf.outputs.__all__ if name != "derivative"]


def _labelled(prepare, X):
    """fasttf answers a DataFrame with a DataFrame."""
    call = prepare()
    return lambda: pd.DataFrame(np.asarray(call()), X.index, X.columns, copy=False)


def _elementwise(draw, describe):
    name = draw.pick(OUTPUT_NAMES)
    n, d, _ = draw.shape(4e6, units=(1, 1))
    X = draw.arranged(draw.values(n, d))
    call, rivals = describe(name, X)
    if isinstance(X, pd.DataFrame):
        rivals = {peer: partial(_labelled, prepare, X) for peer, prepare in rivals.items()}
    return Workload(f"{name}, {n} x {d}", call, rivals)


def output(draw):
    def describe(name, X):
        rivals = peers.array_peers(lambda xp, x: peers.output_in(xp, name)(x), X)
        call = partial(getattr(fasttf.outputs, name), X)
        if draw.layout == "C order":
            operator = peers.NATIVE.get(name, [None])[-1]
            rivals |= peers.onnx_peers([(operator, [])], X, X.shape[1])
            call = partial(call, out=np.empty_like(X))
        return call, rivals

    return _elementwise(draw, describe)


def derivative(draw):
    def describe(name, X):
        def formula(xp, x, *_):
            return peers.output_in(xp, name)(x)

        if "softmax" in name:
            g = draw.normal(*X.shape)
            call = partial(fasttf.outputs.derivative, name, X, g=g)
            return call, peers.gradient_peers(formula, X, {}, {}, g)

        def slopes(x):
            return jax.jvp(partial(formula, peers.JAX), [x], [jax.numpy.ones_like(x)])[1]

        call = partial(fasttf.outputs.derivative, name, X)
        return call, {"JAX": partial(peers.in_jax, slopes, X)}

    return _elementwise(draw, describe)


def _circular_input(xp, x):
    return xp.concatenate([x, xp.einsum("ij,ij->i", x, x)[:, None]], 1)


def _sphere(xp, x):
    squares = xp.einsum("ij,ij->i", x, x)[:, None]
    largest = xp.amax(squares)
    return xp.concatenate([x / xp.sqrt(largest), xp.sqrt(1 - squares / largest)], 1)


def _monomials(xp, x):
    return xp.concatenate([x, *(x[:, i : i + 1] * x[:, i:] for i in range(x.shape[1]))], 1)


def transform(draw):
    formulas = {
        "circular_input": _circular_input,
        "minkowski_sphere": _sphere,
        "functional_link": _monomials,
    }
    name = draw.pick(list(formulas))
    expands = name == "functional_link"
    n, d, _ = draw.shape(4e5, (30, 1), (1, 1)) if expands else draw.shape(4e6, units=(1, 1))
    X = draw.arranged(draw.values(n, d))
    rivals = peers.array_peers(formulas[name], X)
    if expands:
        fitted = PolynomialFeatures(include_bias=False).fit(array_of(X))
        rivals["scikit-learn"] = lambda: after_reading(partial(fitted.transform, array_of(X)), X)
    return Workload(f"{name}, {n} x {d}", partial(getattr(fasttf.transforms, name), X), rivals)
