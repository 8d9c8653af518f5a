"""PyTorch's Sequential, and the dense modules in it."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from fasttf._inputs import FLOAT32, FLOAT64, Array
from fasttf.containers import Sum
from fasttf.importers.chain import Chain, forked
from fasttf.importers.translation import Precision, Translation
from fasttf.network import Network
from fasttf.torch import Layer

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def _array(tensor: torch.Tensor | None, default: float = 0) -> Any:
    return default if tensor is None else tensor.numpy(force=True)


def _batch_norm(chain: Chain, module: Any) -> Chain:
    if module.running_mean is None or module.running_var is None:
        raise ValueError("without running statistics it mixes the rows of a batch")
    mean, variance = _array(module.running_mean), _array(module.running_var)
    gain, shift = _array(module.weight, 1), _array(module.bias)
    return chain.batch_norm(mean, variance, module.eps, gain, shift)


def _layer_norm(chain: Chain, module: Any) -> Chain:
    if tuple(module.normalized_shape) != (chain.width,):
        raise ValueError(
            f"its shape {module.normalized_shape} is not that of {chain.width} columns"
        )
    return chain.layer_norm(module.eps, _array(module.weight, 1), _array(module.bias))


def _across_columns(chain: Chain, module: Any, function: str) -> Chain:
    if module.dim not in (None, 1, -1):
        raise ValueError(f"dim={module.dim} is not the columns of a matrix of rows")
    return chain.apply(function)


def _flatten(chain: Chain, module: Any) -> Chain:
    if (module.start_dim, module.end_dim) != (1, -1):
        raise ValueError("it must keep the rows apart, with start_dim=1 and end_dim=-1")
    return chain


def _softplus(chain: Chain, module: Any) -> Chain:
    threshold = min(module.threshold, float(np.finfo(FLOAT32).max))
    return chain.apply("softplus", beta=module.beta, threshold=threshold)


def _less(chain: Chain, part: Chain) -> Chain:
    return forked(Sum, [chain, part.times(-1)])


_INERT_WHEN_EVALUATING = (
    nn.Identity,
    nn.Dropout,
    nn.Dropout1d,
    nn.Dropout2d,
    nn.Dropout3d,
    nn.AlphaDropout,
    nn.FeatureAlphaDropout,
)

_MODULES: dict[type, Callable[[Chain, Any], Chain]] = {
    **dict.fromkeys(_INERT_WHEN_EVALUATING, lambda x, _: x),
    Layer: lambda x, m: x.then(m.to_layer()),
    nn.Linear: lambda x, m: x.dense(_array(m.weight), _array(m.bias)),
    nn.BatchNorm1d: _batch_norm,
    nn.LayerNorm: _layer_norm,
    nn.Flatten: _flatten,
    nn.ReLU: lambda x, _: x.apply("relu"),
    nn.ReLU6: lambda x, m: x.clip(m.min_val, m.max_val),
    nn.Hardtanh: lambda x, m: x.clip(m.min_val, m.max_val),
    nn.LeakyReLU: lambda x, m: x.apply("leaky_relu", slope=m.negative_slope),
    nn.RReLU: lambda x, m: x.apply("leaky_relu", slope=(m.lower + m.upper) / 2),
    nn.PReLU: lambda x, m: x.prelu(_array(m.weight)),
    nn.ELU: lambda x, m: x.apply("elu", alpha=m.alpha),
    nn.SELU: lambda x, _: x.selu(),
    nn.CELU: lambda x, m: x.celu(m.alpha),
    nn.GELU: lambda x, m: x.gelu(m.approximate),
    nn.SiLU: lambda x, _: x.apply("silu"),
    nn.Softplus: _softplus,
    nn.Sigmoid: lambda x, _: x.apply("logistic"),
    nn.Tanh: lambda x, _: x.apply("tanh"),
    nn.Softsign: lambda x, _: x.apply("s1"),
    nn.Hardsigmoid: lambda x, _: x.hard_sigmoid(1 / 6, 0.5),
    nn.Hardswish: lambda x, _: x.hard_swish(),
    nn.LogSigmoid: lambda x, _: x.log_sigmoid(),
    nn.Tanhshrink: lambda x, _: _less(x, x.apply("tanh")),
    nn.Softshrink: lambda x, m: _less(x, x.clip(-m.lambd, m.lambd)) if m.lambd else x,
    nn.Softmax: lambda x, m: _across_columns(x, m, "softmax"),
    nn.Softmin: lambda x, m: _across_columns(x.times(-1), m, "softmax"),
    nn.LogSoftmax: lambda x, m: _across_columns(x, m, "log_softmax"),
}


def _leaves(module: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each module in the order of evaluation, after a description for messages."""
    name = type(module).__name__ + (f" at {'.'.join(path)!r}" if path else "")
    if type(module) is not nn.Sequential and type(module) not in _MODULES:
        raise TypeError(
            f"cannot convert {name}: it is not nn.Sequential, a dense module or a supported "
            "activation. A module with a forward of its own may convert once exported to ONNX"
        )
    if module._forward_hooks or module._forward_pre_hooks:
        raise TypeError(f"cannot convert {name}: it has forward hooks")
    if "forward" in vars(module):
        raise TypeError(f"cannot convert {name}: its forward has been replaced")
    if type(module) is nn.Sequential:
        # named_children() would skip a module's second use.
        for key, child in module._modules.items():
            yield from _leaves(child, (*path, key))
    else:
        yield name, module


def _precision(leaves: list[tuple[str, Any]]) -> torch.dtype:
    found = set()
    for name, module in leaves:
        for key, tensor in [*module.named_parameters(), *module.named_buffers()]:
            if key == "num_batches_tracked":
                continue
            if tensor.dtype not in _FLOATS:
                raise TypeError(f"cannot convert {name}: its {key!r} is {tensor.dtype}")
            if tensor.is_meta or tensor.layout != torch.strided:
                raise TypeError(f"cannot convert {name}: its {key!r} holds no dense values")
            found.add(torch.float64 if tensor.dtype == torch.float64 else torch.float32)
            if len(found) > 1:
                raise TypeError(f"cannot convert {name}: it mixes float64 with narrower weights")
    return found.pop() if found else torch.float32


def _input_width(leaves: list[tuple[str, Any]], model: nn.Module) -> int:
    for _, module in leaves:
        if type(module) is nn.Linear:
            return module.weight.shape[-1]
        if type(module) is nn.BatchNorm1d:
            return module.num_features
        if type(module) is Layer:
            return module.to_layer().n_inputs
    raise TypeError(
        f"cannot convert {type(model).__name__}: it has no Linear or other layer that fixes the "
        "number of inputs"
    )


def translate(model: Any, dtype: Precision | None) -> Translation:
    registry = torch.nn.modules.module
    if registry._global_forward_hooks or registry._global_forward_pre_hooks:
        raise TypeError(f"cannot convert {type(model).__name__}: global forward hooks are in place")
    tensor_type = _precision(list(_leaves(model)))
    precision = FLOAT64 if tensor_type == torch.float64 else FLOAT32
    # Only this copy is put in evaluation mode, widened and run.
    twin = copy.deepcopy(model).to("cpu", tensor_type).eval()
    leaves = list(_leaves(twin))
    chain = Chain((_input_width(leaves, model),))
    for name, module in leaves:
        try:
            chain = _MODULES[type(module)](chain, module)
        except ValueError as error:
            raise TypeError(f"cannot convert {name}: {error}") from None

    def ask(rows: Array) -> dict[str, Any]:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            return {"__call__": twin(torch.tensor(rows, device="cpu")).numpy()}

    return Translation(Network(chain.stages(dtype or precision)), precision, ask)
