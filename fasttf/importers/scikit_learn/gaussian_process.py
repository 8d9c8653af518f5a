"""The mean of a Gaussian process."""

import math
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import kernels

from fasttf.importers.expansions import Expansion, added
from fasttf.importers.scikit_learn.context import Context, refusal
from fasttf.network import Network
from fasttf.stage import Stage

_MATERN_LAYERS = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52"}


def _terms(kernel: Any) -> list[tuple[float, list[Any]]]:
    """The kernel multiplied out: each term's constant, and its other factors."""
    if type(kernel) is kernels.Sum:
        return _terms(kernel.k1) + _terms(kernel.k2)
    if type(kernel) is kernels.Product:
        return [(a * b, f + g) for a, f in _terms(kernel.k1) for b, g in _terms(kernel.k2)]
    if type(kernel) is kernels.ConstantKernel:
        return [(kernel.constant_value, [])]
    return [] if type(kernel) is kernels.WhiteKernel else [(1, [kernel])]


def _with_lengths(terms: Expansion, name: str, lengths: Any, unit: float = 1) -> list[Stage]:
    if np.size(lengths) > 1:
        return terms.radial(name, 1 / np.ravel(lengths), b=unit)
    return terms.radial(name, b=unit * np.ravel(lengths)[0])


def _stages(model: Any, factors: list[Any], terms: Expansion) -> list[Stage]:
    if not factors:
        return terms.constant()
    kernel, kind = factors[0], type(factors[0])
    if len(factors) == 1:
        if kind is kernels.RBF or (kind is kernels.Matern and kernel.nu == math.inf):
            return _with_lengths(terms, "gaussian", kernel.length_scale, math.sqrt(2))
        if kind is kernels.Matern and kernel.nu in _MATERN_LAYERS:
            return _with_lengths(terms, _MATERN_LAYERS[kernel.nu], kernel.length_scale)
        if kind is kernels.RationalQuadratic:
            return terms.radial("rational_quadratic", b=kernel.length_scale, alpha=kernel.alpha)
        if kind is kernels.DotProduct:
            terms.bias = terms.bias + kernel.sigma_0**2 * terms.weights.sum(axis=1)
            return terms.linear()
    raise refusal(model, f"with the kernel {' * '.join(map(repr, factors))}")


def process_mean(model: Any, context: Context) -> Network:
    if not hasattr(model, "X_train_"):
        raise NotFittedError("this GaussianProcessRegressor is not fitted yet")
    weights = np.atleast_2d((model.alpha_ * model._y_train_std).T)
    mean = np.broadcast_to(np.ravel(model._y_train_mean), len(weights))
    terms = [
        _stages(
            model, factors, context.expansion(model.X_train_, factor * weights, mean * (i == 0))
        )
        for i, (factor, factors) in enumerate(_terms(model.kernel_) or [(0, [])])
    ]
    return Network(added(terms))
