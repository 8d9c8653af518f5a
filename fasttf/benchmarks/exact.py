"""The sigmoids in decimal arithmetic, as a reference that needs no other package."""

from collections.abc import Callable
from decimal import Decimal, localcontext
from functools import cache
from typing import Any

import numpy as np

from fasttf._inputs import Array

_DIGITS = 40
Formula = Callable[[Decimal], Decimal]


def _sum_series(term: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    total, n = Decimal(0), 0
    while total + term != total:
        total, n = total + term, n + 1
        term *= ratio(n)
    return total


def _arctan(x: Decimal) -> Decimal:
    half = x / (1 + (1 + x * x).sqrt())  # the tangent of half the angle, for Euler's series
    share = half * half / (1 + half * half)
    return 2 * _sum_series(half / (1 + half * half), lambda n: share * 2 * n / (2 * n + 1))


@cache
def _root_pi() -> Decimal:
    return (4 * _arctan(Decimal(1))).sqrt()


def _erf_slope(x: Decimal) -> Decimal:
    return 2 * (-x * x).exp() / _root_pi()


def _erf(x: Decimal) -> Decimal:
    x = max(Decimal(-9), min(x, Decimal(9)))  # 1 to 36 digits
    return _erf_slope(x) * _sum_series(x, lambda n: 2 * x * x / (2 * n + 1))


def _logistic(x: Decimal) -> Decimal:
    return 1 / (1 + (-x).exp())


def _root(x: Decimal) -> Decimal:
    return (1 + x * x).sqrt()


_S1: tuple[Formula, Formula] = (lambda x: x / (abs(x) + 1), lambda x: 1 / (abs(x) + 1) ** 2)

# Each sigmoid's value and derivative, at s = 1.
FORMULAS: dict[str, tuple[Formula, Formula]] = {
    "logistic": (_logistic, lambda x: _logistic(x) * _logistic(-x)),
    "tanh": (lambda x: 2 * _logistic(2 * x) - 1, lambda x: 4 / (x.exp() + (-x).exp()) ** 2),
    "arctan": (_arctan, lambda x: 1 / (1 + x * x)),
    "erf": (_erf, _erf_slope),
    "s1": _S1,
    "s2": (lambda x: x / (1 + _root(x)), lambda x: 1 / (_root(x) * (1 + _root(x)))),
    "s3": _S1,
    "s4": (lambda x: x / _root(x), lambda x: 1 / _root(x) ** 3),
}


def _decimals(values: Array) -> Any:
    return np.frompyfunc(Decimal, 1, 1)(values.astype(np.float64))


def worst_ulp(formula: Formula, x: Array, computed: Array) -> float:
    """Results below the smallest normal number are left out, since they may be 0."""
    with localcontext() as context:
        context.prec = _DIGITS
        exact = np.frompyfunc(formula, 1, 1)(_decimals(x))
        errors = abs(_decimals(computed) - exact).astype(np.float64)
    size = abs(exact.astype(np.float64)).astype(x.dtype)
    normal = size >= np.finfo(x.dtype).tiny
    return float(np.max(errors[normal] / np.spacing(size[normal])))


def worst_network_error(
    formula: Formula, layers: list[dict[str, Array]], X: Array, computed: Array
) -> float:
    """The largest absolute error of a network with `formula` after each layer but the last."""
    with localcontext() as context:
        context.prec = _DIGITS
        values = _decimals(X)
        for layer in layers:
            values = values @ _decimals(layer["w"]).T + _decimals(layer["bias"])
            if layer is not layers[-1]:
                values = np.frompyfunc(formula, 1, 1)(values)
        return float(np.max(abs(_decimals(computed) - values)))
