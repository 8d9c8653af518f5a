"""ONNX graphs of dense networks and linear models."""

from typing import Any

from fasttf._extras import require

require("onnx", "onnx")

from fasttf.importers.onnx_graphs.answers import as_network  # noqa: E402
from fasttf.importers.onnx_graphs.files import read_model  # noqa: E402
from fasttf.importers.onnx_graphs.graph import Graph  # noqa: E402
from fasttf.importers.onnx_graphs.running import asker  # noqa: E402
from fasttf.importers.onnx_graphs.tracing import trace  # noqa: E402
from fasttf.importers.translation import Precision, Translation  # noqa: E402


def translate(model: Any, dtype: Precision | None) -> Translation:
    graph = Graph(read_model(model))
    outputs, context = trace(graph)
    network, methods = as_network(outputs, dtype or context.precision)
    ask = asker(graph, methods, network)
    return Translation(network, graph.precision, ask, has_narrow_steps=context.has_narrow_steps)
