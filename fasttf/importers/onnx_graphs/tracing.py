"""Follows a graph from its input, and finds what each output is."""

import inspect
import math
from typing import Any

import numpy as np
import onnx
from onnx import helper

from fasttf.importers.chain import Chain
from fasttf.importers.onnx_graphs import arithmetic, classical, layout
from fasttf.importers.onnx_graphs.graph import ML, Graph, as_array
from fasttf.importers.onnx_graphs.running import evaluate
from fasttf.importers.onnx_graphs.values import Context, Rows, Sizes
from fasttf.stage import checked_count

_OPERATORS = {"": arithmetic.OPERATORS | layout.OPERATORS, ML: classical.OPERATORS}

# Those that exporters apply to weights and shapes, besides the ones that apply to rows.
_FOR_CONSTANTS = ("CastLike", "Constant", "ConstantOfShape", "Expand", "ReduceProd", "Slice")

# Their results have float32's digits, by definition or, for Erf and Gelu, in onnx.reference.
_NARROWING = (
    "Erf",
    "Gelu",
    "HardSwish",
    "LinearClassifier",
    "LinearRegressor",
    "Normalizer",
    "Scaler",
    "ZipMap",
)

# Stands for any number of rows: a prime that no model has as a length of its own.
_ANY_BATCH = 1_000_003


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def _fold(node: onnx.NodeProto, inputs: list[Any], opsets: dict[str, int]) -> list[Any]:
    if node.op_type == "Constant" and [a.name for a in node.attribute] == ["value"]:
        return [as_array(node.attribute[0].t)]
    if node.op_type == "Identity":
        return inputs
    arrays = [value.values if isinstance(value, Sizes) else value for value in inputs]
    results = evaluate(node, arrays, opsets)
    has_sizes = any(isinstance(value, Sizes) for value in inputs)
    return [Sizes(result) if has_sizes else result for result in results]


def _apply(node: onnx.NodeProto, inputs: list[Any], graph: Graph, context: Context) -> list[Any]:
    operator = _OPERATORS[node.domain].get(node.op_type)
    is_constant = all(value is None or isinstance(value, (np.ndarray, Sizes)) for value in inputs)
    if is_constant and (operator or node.op_type in _FOR_CONSTANTS):
        return _fold(node, inputs, graph.opsets)
    if node.op_type == "CastLike" and isinstance(inputs[1], Rows):
        return [inputs[0]]
    if operator is None:
        raise ValueError("fasttf has no stage for this operator")
    if node.op_type == "BatchNormalization" and any(node.output[1:]):
        raise ValueError("with its training outputs it mixes rows")
    attributes = {a.name: _decoded(helper.get_attribute_value(a)) for a in node.attribute}
    try:
        inspect.signature(operator).bind(context, *inputs, **attributes)
    except TypeError as error:
        raise ValueError(f"it is not in the form that converts: {error}") from None
    context.has_narrow_steps |= node.op_type in _NARROWING
    results = operator(context, *inputs, **attributes)
    return list(results) if isinstance(results, tuple) else [results]


def trace(graph: Graph) -> tuple[dict[str, Any], Context]:
    """The outputs by name."""
    proto, batch = graph.model.graph, graph.fixed_batch or _ANY_BATCH
    context = Context(graph.opsets[""], batch, graph.epsilon, graph.precision)
    values: dict[str, Any] = {tensor.name: as_array(tensor) for tensor in proto.initializer}
    width = checked_count(math.prod(graph.row_shape), "the number of inputs")
    values[graph.input] = Rows(Chain((width,)), graph.row_shape)

    def value_of(name: str) -> Any:
        if name and name not in values:
            raise TypeError(f"cannot convert the value {name!r}: nothing that converts gives it")
        return values[name] if name else None

    for node in proto.node:
        inputs = [value_of(name) for name in node.input]
        try:
            values.update(zip(node.output, _apply(node, inputs, graph, context), strict=False))
        except (ValueError, TypeError, LookupError, ZeroDivisionError) as error:
            place = node.name or node.output[0]
            raise TypeError(f"cannot convert {node.op_type!r} at {place!r}: {error}") from None
    return {output.name: value_of(output.name) for output in proto.output}, context
