"""Runs a graph as ONNX defines it: with ONNX Runtime if that can, or else with onnx.reference."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper

from fasttf._inputs import Array
from fasttf.importers.onnx_graphs.graph import Graph
from fasttf.network import Network


def _reference(proto: Any, opsets: dict[str, int] | None = None) -> Any:
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    return ReferenceEvaluator(proto, opsets)


def evaluate(node: onnx.NodeProto, inputs: list[Any], opsets: dict[str, int]) -> list[Array]:
    """One node's outputs for constant inputs."""
    feeds = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
    sources = [helper.make_empty_tensor_value_info(name) for name in feeds]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    graph = helper.make_graph([node], "node", sources, outputs)
    try:
        results = _reference(graph, opsets).run(None, feeds)
    except Exception as error:  # its errors share no other base
        raise ValueError(f"its constants cannot be evaluated: {str(error)!r:.200}") from None
    return [np.asarray(result) for result in results]


def _runtime_session(graph: Graph) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    data = graph.model.SerializeToString()
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


def _reference_session(graph: Graph) -> Any:
    model = graph.model
    # It does not follow the earlier definitions of Softmax and BatchNormalization.
    changed = ("Softmax", "LogSoftmax", "BatchNormalization")
    if graph.opsets[""] < 14 and any(node.op_type in changed for node in model.graph.node):
        model = onnx.version_converter.convert_version(model, 14)
    for node in model.graph.node:
        # It lacks ZipMap, which leaves the columns as they are.
        if node.op_type == "ZipMap":
            node.CopyFrom(helper.make_node("Identity", node.input, node.output))
    return _reference(model)


def _session(graph: Graph) -> Any:
    rows = np.ones((graph.fixed_batch or 2, *graph.row_shape), graph.precision)
    for start in _runtime_session, _reference_session:
        try:
            with np.errstate(all="ignore"):
                session = start(graph)
                session.run(None, {graph.input: rows})
        except Exception as error:  # neither library's errors share another base
            problem = str(error)
        else:
            return session
    message = f"the conversion is unchecked, because the ONNX model does not run: {problem!r:.200}"
    warnings.warn(message, RuntimeWarning, stacklevel=5)
    return None


def _as_answer(output: Any, n_rows: int, method: str, network: Network) -> Array:
    if isinstance(output, list) and isinstance(output[0], dict):
        assert network.classes_ is not None
        output = [[row[label] for label in network.classes_.tolist()] for row in output]
    answer = np.reshape(output, (n_rows, -1))
    if network.multilabel and method == "predict":
        return answer
    is_vector = answer.shape[1] == 1 and method in ("predict", "decision_function")
    return answer.ravel() if is_vector else answer


def asker(
    graph: Graph, methods: Mapping[str, str], network: Network
) -> Callable[[Array], dict[str, Array]] | None:
    """A function from rows to the graph's outputs, in the shapes of the network's methods."""
    session = _session(graph)

    def ask(rows: Array) -> dict[str, Array]:
        size = graph.fixed_batch or len(rows)
        # np.resize fills the last batch with repeated rows.
        batches = np.resize(rows, (-(-len(rows) // size), size, *graph.row_shape))
        runs = [session.run(list(methods.values()), {graph.input: batch}) for batch in batches]
        return {
            method: np.concatenate([_as_answer(o, size, method, network) for o in run])[: len(rows)]
            for method, run in zip(methods, zip(*runs, strict=True), strict=True)
        }

    return None if session is None else ask
