"""The operators that compute. Inputs are positional, and attributes are keywords with defaults."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto

from fasttf._inputs import FLOAT32
from fasttf.columns import Select
from fasttf.containers import Concat, Sum
from fasttf.importers.chain import Chain, forked, single_value
from fasttf.importers.onnx_graphs import formulas
from fasttf.importers.onnx_graphs.values import (
    Context,
    Part,
    Rows,
    as_matrix,
    constant,
    matrix,
    rows,
)


def _scalar(x: Rows, value: Any) -> float:
    number = single_value(x.per_column(value))
    if number is None:
        raise ValueError("its constant must be the same for every column")
    return number


def _alike(*values: Any) -> list[Chain]:
    shapes = [rows(value).shape for value in values]
    if len(set(shapes)) > 1:
        raise ValueError(f"it broadcasts rows of shapes {shapes}")
    return [value.chain for value in values]


def _rows_first(a: Any, b: Any) -> tuple[Rows, Any]:
    return (rows(b), a) if isinstance(a, np.ndarray) else (rows(a), b)


def _dense(context: Context, chain: Chain, w: Any) -> Chain:
    if w.dtype.kind != "f":
        raise ValueError(f"its weights are {w.dtype}")
    context.precision = np.result_type(context.precision, w)
    return chain.dense(w)


def _mat_mul(context: Context, a: Any, b: Any) -> Rows:
    x, w = rows(a), constant(b)
    if not x.shape or x.shape[-1] != x.chain.width:
        raise ValueError(f"each row must be one vector, but has shape {x.shape}")
    if w.ndim == 1:
        return Rows(_dense(context, x.chain, w[None]), x.shape[:-1])
    chain = _dense(context, x.chain, w.T)
    return Rows(chain, (*x.shape[:-1], chain.width))


def _gemm(
    context: Context,
    a: Any,
    b: Any,
    c: Any = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Rows:
    if transA:
        raise ValueError("with transA it mixes rows")
    w = constant(b) if transB else constant(b).T
    y = as_matrix(_dense(context, matrix(a), alpha * w))
    return y if c is None else y.through(y.chain.plus(beta * y.per_column(c)))


def _add(_: Context, a: Any, b: Any) -> Rows:
    x, other = _rows_first(a, b)
    if isinstance(other, Rows):
        return x.through(forked(Sum, _alike(x, other)))
    return x.through(x.chain.plus(x.per_column(other)))


def _sum(context: Context, first: Any, *others: Any) -> Any:
    for other in others:
        first = _add(context, first, other)
    return first


def _sub(context: Context, a: Any, b: Any) -> Rows:
    if isinstance(b, Rows):
        return _add(context, a, b.through(b.chain.times(-1)))
    return rows(a).through(a.chain.minus(a.per_column(b)))


def _mul(context: Context, a: Any, b: Any) -> Rows:
    x, other = _rows_first(a, b)
    if isinstance(other, Rows):
        first, second = _alike(x, other)
        return x.through(formulas.product(first, second, context))
    return x.through(formulas.scaled(x.chain, x.per_column(other), context))


def _div(context: Context, a: Any, b: Any) -> Rows:
    if isinstance(a, np.ndarray):
        return _mul(context, rows(b).through(formulas.reciprocal(b.chain)), a)
    if isinstance(b, Part):
        return as_matrix(formulas.over_norm(matrix(a), b))
    if isinstance(b, Rows):
        return rows(a).through(formulas.quotient(*_alike(a, b)))
    if not constant(b).all():
        raise ValueError("it divides by 0")
    return _mul(context, a, np.asarray(1 / b.astype(float)))


def _pow(_: Context, x: Any, exponent: Any) -> Rows:
    return rows(x).through(x.chain.apply("power", p=_scalar(x, exponent)))


def _sqrt(_: Context, x: Any) -> Rows | Part:
    if isinstance(x, Part) and x.operator == "ReduceSumSquare":
        return Part("ReduceL2", x.chain)
    return rows(x).through(x.chain.apply("power", p=0.5))


def _clip(
    _: Context,
    x: Any,
    low: Any = None,
    high: Any = None,
    *,
    min: float = -math.inf,
    max: float = math.inf,
) -> Rows:
    bounds = [
        attribute if given is None else _scalar(rows(x), given)
        for attribute, given in [(min, low), (max, high)]
    ]
    # Exporters write the largest float32 for no bound.
    largest = float(np.finfo(FLOAT32).max)
    bounds = [bound * math.inf if abs(bound) == largest else bound for bound in bounds]
    return rows(x).through(x.chain.clip(*bounds))


def _bounded(side: str, context: Context, a: Any, b: Any) -> Rows:
    x, bound = _rows_first(a, b)
    bounds: dict[str, Any] = {side: constant(bound)}
    return _clip(context, x, **bounds)


def _prelu(_: Context, x: Any, slopes: Any) -> Rows:
    return rows(x).through(x.chain.prelu(x.per_column(slopes)))


def _softmax(function: str, context: Context, x: Any, *, axis: int | None = None) -> Rows:
    positions = rows(x).positions()
    if context.opset < 13:
        groups = positions.reshape(-1, math.prod(x.shape[x.axis(1 if axis is None else axis) :]))
    else:
        along = x.axis(-1 if axis is None else axis)
        groups = np.moveaxis(positions, along, -1).reshape(-1, x.shape[along])
    if len(groups) == 1:
        return rows(x).through(x.chain.apply(function))
    parts = [x.chain.then(Select(groups.size, group)).apply(function) for group in groups]
    return rows(x).through(
        forked(Concat, parts).then(Select(groups.size, np.argsort(groups, None)))
    )


def _batch_normalization(
    _: Context,
    x: Any,
    gain: Any,
    shift: Any,
    mean: Any,
    variance: Any,
    *,
    epsilon: float = float(np.float32(1e-5)),
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Rows:
    if training_mode:
        raise ValueError("in training_mode it mixes rows")
    trailing = (1,) * (len(rows(x).shape) - 1) * bool(spatial)
    gain, shift, mean, variance = (
        x.per_column(constant(values).reshape(values.shape + trailing))
        for values in (gain, shift, mean, variance)
    )
    return rows(x).through(x.chain.batch_norm(mean, variance, epsilon, gain, shift))


def _layer_normalization(
    context: Context,
    x: Any,
    gain: Any,
    shift: Any = None,
    *,
    axis: int = -1,
    epsilon: float = float(np.float32(1e-5)),
    stash_type: int = TensorProto.FLOAT,
) -> Rows:
    if math.prod(rows(x).shape[: x.axis(axis)]) != 1:
        raise ValueError("it converts only across the whole of each row")
    context.has_narrow_steps |= stash_type != TensorProto.DOUBLE
    shifts = 0 if shift is None else x.per_column(shift)
    return rows(x).through(x.chain.layer_norm(epsilon, x.per_column(gain), shifts))


def _reduce(
    operator: str,
    _: Context,
    x: Any,
    listed: Any = None,
    *,
    axes: Any = (),
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Part:
    axes = axes if listed is None else constant(listed).tolist()
    if [rows(x).axis(axis) for axis in axes] != [0] or not keepdims:
        raise ValueError("it converts only across each row's columns, with keepdims")
    return Part(operator, matrix(x))


def _lp_normalization(_: Context, x: Any, *, axis: int = -1, p: int = 2) -> Rows:
    rows(x).axis(axis)
    return as_matrix(formulas.normalized(matrix(x), p))


def _greater(_: Context, x: Any, threshold: Any) -> Part:
    return Part("Greater", rows(x).chain, _scalar(x, threshold))


def _where(context: Context, condition: Any, a: Any, b: Any) -> Rows:
    if not isinstance(condition, Part) or condition.operator != "Greater":
        raise ValueError("its condition must come from Greater")
    x, smooth = _alike(a, b)
    return rows(a).through(formulas.softplus_with_threshold(condition, x, smooth, context))


def _elementwise(function: Callable[..., Chain], **defaults: Any) -> Callable[..., Rows]:
    # Attributes are float32, and so are their defaults.
    defaults = {k: float(np.float32(v)) if type(v) is float else v for k, v in defaults.items()}

    def operator(_: Context, x: Any, **attributes: Any) -> Rows:
        if unknown := attributes.keys() - defaults.keys():
            raise ValueError(f"it has the unknown attribute {min(unknown)!r}")
        return rows(x).through(function(x.chain, *(defaults | attributes).values()))

    return operator


_FUNCTIONS = {
    "Abs": "radial",
    "Atan": "arctan",
    "Erf": "erf",
    "Exp": "exp",
    "Relu": "relu",
    "Sigmoid": "logistic",
    "Sin": "sine",
    "Softplus": "softplus",
    "Softsign": "s1",
    "Tanh": "tanh",
}
_REDUCTIONS = ("ReduceL1", "ReduceL2", "ReduceSum", "ReduceSumSquare")

OPERATORS: dict[str, Callable[..., Any]] = {
    **{op: _elementwise(partial(Chain.apply, function=name)) for op, name in _FUNCTIONS.items()},
    **{op: partial(_reduce, op) for op in _REDUCTIONS},
    "Add": _add,
    "BatchNormalization": _batch_normalization,
    "Celu": _elementwise(Chain.celu, alpha=1.0),
    "Clip": _clip,
    "Div": _div,
    "Elu": _elementwise(lambda x, alpha: x.apply("elu", alpha=alpha), alpha=1.0),
    "Gelu": _elementwise(Chain.gelu, approximate="none"),
    "Gemm": _gemm,
    "Greater": _greater,
    "HardSigmoid": _elementwise(Chain.hard_sigmoid, alpha=0.2, beta=0.5),
    "HardSwish": _elementwise(Chain.hard_swish),
    "LayerNormalization": _layer_normalization,
    "LeakyRelu": _elementwise(lambda x, alpha: x.apply("leaky_relu", slope=alpha), alpha=0.01),
    "Log": _elementwise(formulas.logarithm),
    "LogSoftmax": partial(_softmax, "log_softmax"),
    "LpNormalization": _lp_normalization,
    "MatMul": _mat_mul,
    "Max": partial(_bounded, "low"),
    "Min": partial(_bounded, "high"),
    "Mul": _mul,
    "Neg": _elementwise(lambda x: x.times(-1)),
    "PRelu": _prelu,
    "Pow": _pow,
    "Reciprocal": _elementwise(formulas.reciprocal),
    "Selu": _elementwise(Chain.selu, alpha=1.67326324, gamma=1.05070099),
    "Softmax": partial(_softmax, "softmax"),
    "Sqrt": _sqrt,
    "Sub": _sub,
    "Sum": _sum,
    "Swish": _elementwise(lambda x, k: x.times(k).apply("silu").times(1 / k), alpha=1.0),
    "Where": _where,
}
