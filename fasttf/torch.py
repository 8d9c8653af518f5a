"""Any layer as a PyTorch module, computed by fasttf's forward and backward passes."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttf import layer as plain
from fasttf._catalogue import UNTRAINED_ARRAYS
from fasttf._extras import require
from fasttf._inputs import Array

require("torch", "torch")

import torch  # noqa: E402

__all__ = ["Layer"]


def _as_array(tensor: torch.Tensor, name: str) -> Array:
    if tensor.device.type != "cpu":
        raise ValueError(f"fasttf runs on the CPU, but {name} is on {tensor.device}; use .cpu()")
    if tensor.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"{name} must be float32 or float64, got {tensor.dtype}")
    return tensor.numpy(force=True)


class _Pass(torch.autograd.Function):
    """The layer has its own copy of the arrays. They are inputs so as to be given gradients."""

    @staticmethod
    def forward(
        ctx: Any, layer: plain.Layer, X: torch.Tensor, *arrays: torch.Tensor
    ) -> torch.Tensor:
        ctx.layer, ctx.arrays = layer, arrays
        ctx.save_for_backward(X)
        return torch.from_numpy(layer(_as_array(X, "X")))

    @staticmethod
    def backward(ctx: Any, dY: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (X,) = ctx.saved_tensors
        return None, *_Gradients.apply(ctx.layer, X, dY, *ctx.arrays)


class _Gradients(torch.autograd.Function):
    """A node of its own, so that a second derivative is an error rather than a silent zero."""

    @staticmethod
    def forward(
        ctx: Any, layer: plain.Layer, X: torch.Tensor, dY: torch.Tensor, *arrays: torch.Tensor
    ) -> tuple[torch.Tensor | None, ...]:
        dX, grads = layer.backward(_as_array(X, "X"), _as_array(dY, "the gradient"))
        gradients = dX, *map(grads.get, layer.params)
        return tuple(None if array is None else torch.from_numpy(array) for array in gradients)

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor) -> None:
        raise RuntimeError("a fasttf layer has no second derivative, so cannot differentiate twice")


class Layer(torch.nn.Module):
    """`fasttf.Layer` as a module from (..., n_inputs) to (..., n_units), differentiable once.

    Each trainable array is a parameter under its own name, and `direction` is a buffer.
    """

    _layer: plain.Layer

    def __init__(
        self,
        name: str,
        n_inputs: int,
        n_units: int,
        seed: int | np.random.Generator | None = None,
        dtype: DTypeLike | torch.dtype | None = None,
        **options: Any,
    ) -> None:
        if seed is None:
            seed = int(torch.randint(2**62, ()))
        if dtype is None:
            dtype = torch.get_default_dtype()
        if isinstance(dtype, torch.dtype):
            dtype = str(dtype).removeprefix("torch.")
        self._adopt(plain.Layer(name, n_inputs, n_units, seed, dtype, **options))

    @classmethod
    def from_layer(cls, layer: plain.Layer) -> Layer:
        """A module that starts from copies of the layer's arrays."""
        if not isinstance(layer, plain.Layer):
            raise TypeError(f"layer must be a fasttf.Layer, got a {type(layer).__name__}")
        module = cls.__new__(cls)
        module._adopt(layer)
        return module

    def _adopt(self, layer: plain.Layer) -> None:
        super().__init__()
        self._layer = layer
        for name, array in layer.params.items():
            if name in UNTRAINED_ARRAYS:
                self.register_buffer(name, torch.tensor(array))
            else:
                self.register_parameter(name, torch.nn.Parameter(torch.tensor(array)))

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {name: getattr(self, name) for name in self._layer.params}

    def _layer_holding(self, tensors: dict[str, torch.Tensor]) -> plain.Layer:
        layer = self._layer
        arrays = {name: _as_array(tensor, name) for name, tensor in tensors.items()}
        # By value, because a write through .data or NumPy leaves a tensor's version as it was.
        if not all(
            arrays[name].dtype == held.dtype and np.array_equal(arrays[name], held)
            for name, held in layer.params.items()
        ):
            layer = self._layer = plain.Layer.from_params(layer.name, **arrays, **layer.options)
        return layer

    def to_layer(self) -> plain.Layer:
        """An immutable layer with the parameters' present values."""
        return self._layer_holding(self._tensors())

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        if not isinstance(X, torch.Tensor):
            raise TypeError(f"X must be a tensor, got {type(X).__name__}; use torch.as_tensor")
        tensors = self._tensors()
        layer = self._layer_holding(tensors)
        if X.shape[-1:] != (layer.n_inputs,):
            raise ValueError(f"X must have shape (..., {layer.n_inputs}), got {tuple(X.shape)}")
        rows = X.reshape(-1, layer.n_inputs)
        Y: torch.Tensor = _Pass.apply(layer, rows, *tensors.values())
        return Y.reshape(*X.shape[:-1], layer.n_units)

    def extra_repr(self) -> str:
        return f"{self._layer.name!r}, {self._layer.n_inputs}, {self._layer.n_units}"
