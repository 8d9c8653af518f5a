"""The inference runtimes, set up for their best float32 speed on the benchmark's threads."""

import os
import sys

import numpy as np

from bench.conftest import THREADS

# Neither runtime needs to report home from a benchmark.
sys.modules["openvino_telemetry"] = None
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import jax
import onnx
import onnxruntime
import openvino
import torch

onnxruntime.disable_telemetry_events()
torch.set_num_threads(THREADS)
torch.set_grad_enabled(False)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def onnx_chain(operations, x_shape, y_shape):
    """A model of (operator, constant operands) pairs, each feeding the next."""
    nodes, constants, current = [], [], "x"
    for i, (operator, operands) in enumerate(operations):
        names = [f"constant_{i}_{j}" for j in range(len(operands))]
        constants += map(onnx.numpy_helper.from_array, operands, names, strict=True)
        result = "y" if i == len(operations) - 1 else f"value_{i}"
        nodes.append(onnx.helper.make_node(operator, [current, *names], [result]))
        current = result
    ends = [
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("x", x_shape), ("y", y_shape))
    ]
    graph = onnx.helper.make_graph(nodes, "chain", *ends, constants)
    opset = onnx.helper.make_opsetid("", 17)
    return onnx.helper.make_model(graph, opset_imports=[opset], ir_version=9).SerializeToString()


def onnx_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(model, options)


def with_onnxruntime(operations, x, y):
    session = onnx_session(onnx_chain(operations, x.shape, y.shape))
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)

    def call():
        session.run_with_iobinding(binding)
        return y

    return call


def with_openvino(operations, x, y):
    core = openvino.Core()
    # Left alone, it would compute in bfloat16 where the CPU has that.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
    model = core.read_model(onnx_chain(operations, x.shape, y.shape))
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    request.set_input_tensor(openvino.Tensor(x, shared_memory=True))
    request.set_output_tensor(openvino.Tensor(y, shared_memory=True))

    def call():
        request.infer(share_outputs=True)
        return y

    return call


def with_jax(function, *arrays):
    arguments = jax.device_put(arrays)
    compiled = jax.jit(function).lower(*arguments).compile()
    if isinstance(compiled(*arguments), tuple):
        return lambda: jax.block_until_ready(compiled(*arguments))
    return lambda: compiled(*arguments).block_until_ready()
