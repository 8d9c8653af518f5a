"""Recognizes the functions that exporters spell out in several operators.

Exporters order and group the factors differently, so the steps are read as polynomials.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from fasttf.activation import Activation
from fasttf.containers import Sum
from fasttf.importers.chain import Chain, Factor, Fork, Offset, is_function, single_value, split
from fasttf.importers.onnx_graphs.values import Context, Part
from fasttf.voting import Shares

_X = Polynomial([0, 1])

# By the function f in x * (1 + f(inner(x))) / 2.
_GELUS = {
    "erf": ("gelu", _X / math.sqrt(2)),
    "tanh": ("gelu_tanh", math.sqrt(2 / math.pi) * (_X + 0.044715 * _X**3)),
}


class Formula(NamedTuple):
    """outer(function(inner(x))), or just outer(x) without a function."""

    outer: Polynomial
    function: str | None = None
    inner: Polynomial = _X


_UNKNOWN = Formula(_X, "unknown")


def read(chain: Chain) -> Formula:
    outer, function, inner = Formula(_X)
    for step in chain.steps:
        if isinstance(step, (Offset, Factor)) and (value := single_value(step.values)) is not None:
            outer = outer + value if isinstance(step, Offset) else outer * value
        elif isinstance(step, Activation) and step.options.get("p") in (2, 3):
            outer = outer ** int(step.options["p"])
        elif isinstance(step, Activation) and function is None:
            outer, function, inner = _X, step.name, outer
        elif isinstance(step, Fork) and step.kind is Sum:
            terms = [read(branch) for branch in step.branches]
            if any(term.function for term in terms):
                return _UNKNOWN
            outer = sum((term.outer(outer) for term in terms), Polynomial([0]))
        else:
            return _UNKNOWN
        if outer.degree() > 3:
            return _UNKNOWN
    return Formula(outer, function, inner)


def _slope(line: Polynomial) -> float | None:
    """c, if the polynomial is c * x."""
    return float(line.coef[1]) if line.degree() == 1 and line.coef[0] == 0 else None


def _gated(x: Chain, gate: Formula, context: Context) -> Chain | None:
    """x * gate(x)."""
    if gate.function == "logistic" and (gain := _slope(gate.outer)) and (k := _slope(gate.inner)):
        return x.times(k).apply("silu").times(gain / k)
    if gate.function in _GELUS and gate.outer.degree() == 1:
        name, inner = _GELUS[gate.function]
        offset, height = np.asarray(gate.outer.coef, float).tolist()
        # Both functions are odd, so the sign may be inside or out.
        if abs(height) == abs(offset) and context.agree(
            (gate.inner * (height / offset)).coef, inner.coef
        ):
            return x.apply(name).times(2 * offset)
    return None


def product(first: Chain, second: Chain, context: Context) -> Chain:
    x, branches = split([first, second])
    steps = [step for branch in branches for step in branch.steps]
    if len(steps) == 1 and isinstance(steps[0], Activation) and steps[0].name == "semilinear":
        low, high = steps[0].options.values()
        if low == -high:
            return x.hard_swish(high)
    a, b = map(read, branches)
    if not a.function and not b.function:
        *lower, leading = (a.outer * b.outer).coef
        if not any(lower):
            return x.apply("power", p=len(lower)).times(leading)
    for line, gate in (a, b), (b, a):
        slope = None if line.function else _slope(line.outer)
        if slope and (gated := _gated(x, gate, context)):
            return gated.times(slope)
    raise ValueError(
        "a product of two computed values converts only as GELU, SiLU, HardSwish or a power"
    )


def quotient(above: Chain, below: Chain) -> Chain:
    x, (top, bottom) = split([above, below])
    if not top.steps and read(bottom) == Formula(_X + 1, "radial"):
        return x.apply("s1")
    raise ValueError("a quotient of two computed values converts only as Softsign")


def reciprocal(chain: Chain) -> Chain:
    if len(chain.steps) >= 2:
        x, (_, tail) = split([chain.without_last(2), chain])
        if read(tail) == Formula(_X + 1, "exp"):
            return x.times(-1).apply("logistic")
    raise ValueError("it converts only as 1 / (1 + exp(x))")


def logarithm(chain: Chain) -> Chain:
    if is_function(chain.last, "logistic"):
        return chain.without_last().log_sigmoid()
    if is_function(chain.last, "softmax"):
        return chain.without_last().apply("log_softmax")
    raise ValueError("it converts only after Sigmoid or Softmax")


def scaled(chain: Chain, factors: np.ndarray, context: Context) -> Chain:
    """The chain times the factors, which may complete softplus(beta * x) / beta."""
    last, inner = chain.last, chain.steps[-2] if len(chain.steps) >= 2 else None
    is_plain = isinstance(last, Activation) and last.options == {"beta": 1, "threshold": 40}
    if is_plain and isinstance(inner, Factor):
        beta = single_value(inner.values)
        if beta and beta > 0 and context.agree(factors * beta, np.ones(chain.width)):
            return chain.without_last(2).apply("softplus", beta=beta)
    return chain.times(factors)


def softplus_with_threshold(condition: Part, x: Chain, smooth: Chain, context: Context) -> Chain:
    """x where beta * x is over a threshold, and softplus elsewhere."""
    last = smooth.last
    if isinstance(last, Activation) and last.name == "softplus" and smooth.without_last() == x:
        trunk, (_, tested) = split([x, condition.chain])
        test, beta = read(tested), last.options["beta"]
        if trunk == x and not test.function and context.agree(test.outer.coef, [0, beta]):
            return x.apply("softplus", beta=beta, threshold=condition.threshold)
    raise ValueError("it converts only as the threshold of Softplus")


def normalized(chain: Chain, p: int) -> Chain:
    if p == 1 and is_function(chain.last, "softmax"):
        return chain
    if p == 1 and chain.width > 1 and is_function(chain.last, "logistic"):
        return chain.then(Shares(chain.width))
    return chain.normalized(p)


def over_norm(chain: Chain, norm: Part) -> Chain:
    if norm.chain == chain and norm.operator in ("ReduceL1", "ReduceL2"):
        return normalized(chain, int(norm.operator[-1]))
    if norm.operator == "ReduceSum":
        of_sizes = is_function(norm.chain.last, "radial") and norm.chain.without_last() == chain
        if of_sizes or (norm.chain == chain and is_function(chain.last, "logistic", "softmax")):
            return normalized(chain, 1)
    raise ValueError(f"dividing by {norm.operator} converts only as the row's own L1 or L2 norm")
