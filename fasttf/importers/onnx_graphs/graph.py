"""A model's one input, and the nodes that lead to its outputs, in a form that runtimes take."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fasttf._inputs import FLOAT32, FLOAT64, Array
from fasttf.importers.onnx_graphs.files import tensors_of

ML = "ai.onnx.ml"

# Earlier opsets broadcast differently, and later ones may redefine an operator.
OPSETS = {"": range(7, 30), ML: range(1, 6)}

PRECISIONS: dict[int, np.dtype] = {TensorProto.FLOAT: FLOAT32, TensorProto.DOUBLE: FLOAT64}
_HALF_EPSILONS: dict[int, float] = {TensorProto.FLOAT16: 2**-10, TensorProto.BFLOAT16: 2**-7}


def type_name(code: int) -> str:
    known = code in TensorProto.DataType.values()
    return TensorProto.DataType.Name(code).lower() if known else f"number {code}"


def as_array(tensor: TensorProto) -> Array:
    try:
        return numpy_helper.to_array(tensor)
    except ValueError, TypeError, KeyError:
        raise ValueError(f"the model's tensor {tensor.name!r} is damaged") from None


def _widen_halves(model: onnx.ModelProto) -> float:
    """Makes them float32, and returns the coarsest spacing that the model's constants had."""
    epsilon = float(np.finfo(FLOAT32).eps)
    for tensor in tensors_of(model):
        if tensor.data_type in _HALF_EPSILONS:
            epsilon = max(epsilon, _HALF_EPSILONS[tensor.data_type])
            tensor.CopyFrom(numpy_helper.from_array(as_array(tensor).astype(FLOAT32), tensor.name))
    for value in [*model.graph.input, *model.graph.output]:
        if value.type.tensor_type.elem_type in _HALF_EPSILONS:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
    for node in model.graph.node:
        for attribute in node.attribute:
            if (node.op_type, attribute.name) == ("Cast", "to") and attribute.i in _HALF_EPSILONS:
                attribute.i = TensorProto.FLOAT
    return epsilon


def _standard_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        if node.domain == "ai.onnx":
            node.domain = ""
        if (node.domain, node.op_type, len(node.output)) != ("", "Erfc", 1):
            yield node
            continue
        # tf2onnx leaves this in Keras's GELU, although ONNX has no such operator.
        one, erf = (f"{node.output[0]}/fasttf/{part}" for part in ("one", "erf"))
        value = numpy_helper.from_array(np.ones((), FLOAT32))
        yield helper.make_node("Constant", [], [one], value=value)
        yield helper.make_node("Erf", node.input, [erf])
        yield helper.make_node("Sub", [one, erf], node.output)


def _needed_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Those that the outputs depend on, each after its inputs."""
    nodes = list(_standard_nodes(graph))
    makers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    needs: dict[int, list[int]] = {}
    waiting = [makers[value.name] for value in graph.output if value.name in makers]
    while waiting:
        index = waiting.pop()
        if index not in needs:
            needs[index] = [makers[name] for name in nodes[index].input if name in makers]
            waiting += needs[index]
    try:
        return [nodes[index] for index in TopologicalSorter(needs).static_order()]
    except CycleError:
        raise ValueError("the model is damaged: its graph has a cycle") from None


def _opsets(model: onnx.ModelProto, nodes: list[onnx.NodeProto]) -> dict[str, int]:
    declared = {"" if o.domain == "ai.onnx" else o.domain: o.version for o in model.opset_import}
    for node in nodes:
        if node.domain not in OPSETS:
            raise TypeError(f"cannot convert {node.op_type!r} from the domain {node.domain!r}")
        known, version = OPSETS[node.domain], declared.get(node.domain, 0)
        if version not in known:
            raise TypeError(
                f"cannot convert opset {version} of {node.domain or 'ai.onnx'}: "
                f"it must be {known[0]} to {known[-1]}"
            )
    return {"": 13} | {node.domain: declared[node.domain] for node in nodes}


def _only_input(graph: onnx.GraphProto) -> onnx.ValueInfoProto:
    if graph.sparse_initializer:
        raise TypeError("cannot convert a graph with sparse initializers")
    constants = {tensor.name for tensor in graph.initializer}
    inputs: list[onnx.ValueInfoProto] = [v for v in graph.input if v.name not in constants]
    if len(inputs) != 1:
        names = [value.name for value in inputs]
        raise TypeError(f"cannot convert a graph with {len(inputs)} inputs, {names!r:.200}")
    return inputs[0]


class Graph:
    """It takes over the model that it is given."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.epsilon = _widen_halves(model)
        nodes, source = _needed_nodes(model.graph), _only_input(model.graph)
        self.opsets, self.input = _opsets(model, nodes), source.name

        subject, tensor = f"cannot convert the input {source.name!r}", source.type.tensor_type
        if tensor.elem_type not in PRECISIONS:
            raise TypeError(f"{subject}: its data type is {type_name(tensor.elem_type)}")
        lengths = [axis.dim_value for axis in tensor.shape.dim]
        if len(lengths) < 2 or min(lengths[1:]) < 1:
            raise TypeError(f"{subject}: it needs an axis of rows, then axes of fixed lengths")
        self.precision = PRECISIONS[tensor.elem_type]
        self.fixed_batch = lengths[0] if lengths[0] > 0 else None
        self.row_shape = tuple(lengths[1:])

        outputs = list(model.graph.output)
        self.model = helper.make_model(
            helper.make_graph(nodes, "graph", [source], outputs, model.graph.initializer),
            opset_imports=[helper.make_opsetid(*opset) for opset in self.opsets.items()],
            ir_version=max(model.ir_version, 4),  # from which initializers need not be inputs
        )
