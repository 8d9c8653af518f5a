"""Small ONNX models, and their answers according to ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper


class Builder:
    """`g.Add(a, b, **attributes)` adds a node and gives its output. Arrays become initializers."""

    def __init__(self, dtype=np.float32):
        self.nodes, self.initializers, self.dtype = [], [], np.dtype(dtype)

    def _name(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(self.dtype) if array.dtype.kind == "f" else array
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def __getattr__(self, operator):
        def add(*inputs, **attributes):
            name, inputs = f"v{len(self.nodes)}", [self._name(value) for value in inputs]
            self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
            return name

        return add


def build(write, shape=(None, 4), opset=18, dtype=np.float32):
    """The model whose outputs are `write(builder, input)`."""
    builder = Builder(dtype)
    outputs = np.ravel(write(builder, "x")).tolist()
    code = helper.np_dtype_to_tensor_dtype(builder.dtype)
    graph = helper.make_graph(
        builder.nodes,
        "test",
        [helper.make_tensor_value_info("x", code, shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        builder.initializers,
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def run(model, X):
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    source = model.graph.input[0]
    shape = [axis.dim_value for axis in source.type.tensor_type.shape.dim[1:]]
    is_double = source.type.tensor_type.elem_type == TensorProto.DOUBLE
    rows = np.asarray(X, np.float64 if is_double else np.float32).reshape(-1, *shape)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {source.name: rows})
