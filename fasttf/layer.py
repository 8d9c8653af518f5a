"""One layer of units."""

import operator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttf._catalogue import LAYERS, LayerKind, look_up
from fasttf._core import engine
from fasttf._inputs import Array, as_parameters, float_dtype, precision_of
from fasttf.stage import Stage


def _checked_count(value: int, name: str) -> int:
    if not 1 <= operator.index(value) <= engine.MAX_WIDTH:
        raise ValueError(f"{name} must be 1 to {engine.MAX_WIDTH}, got {value}")
    return operator.index(value)


def _frozen(option: Any) -> Any:
    listed = np.asarray(option).tolist()
    return tuple(listed) if isinstance(listed, list) else listed


class Layer(Stage):
    """A layer of one kind from `fasttf.catalogue()`; call it on rows (n_rows, n_inputs).

    The arrays that the kind requires are drawn from a normal distribution with variance
    1 / n_inputs, and the others take their defaults. `options` are the kind's, such as `s=2.0`.
    """

    __slots__ = ("_kind", "_options")

    def __init__(
        self,
        name: str,
        n_inputs: int,
        n_units: int,
        seed: "int | np.random.Generator | None" = None,
        dtype: DTypeLike = "float64",
        **options: Any,
    ) -> None:
        kind = look_up(LAYERS, name, "layer")
        shape = _checked_count(n_units, "n_units"), _checked_count(n_inputs, "n_inputs")
        generator = np.random.default_rng(seed)
        required = [array for array, default in kind.arrays.items() if default is None]
        for array in required:
            if array in options:
                raise TypeError(f"Layer() draws {array} itself; pass yours to Layer.from_params")
            options[array] = generator.normal(0, n_inputs**-0.5, shape)
        self._build(kind, dtype, options)

    @classmethod
    def from_params(cls, name: str, dtype: DTypeLike | None = None, **values: Any) -> "Layer":
        """A layer from copies of its arrays, and its options. A scalar fills a whole array.

        Without `dtype` it is float32 if all the arrays are, and otherwise float64.
        """
        layer = cls.__new__(cls)
        layer._build(look_up(LAYERS, name, "layer"), dtype, values)
        return layer

    def _build(self, kind: LayerKind, dtype: DTypeLike | None, given: dict[str, Any]) -> None:
        values = as_parameters(kind.name, given, kind.arrays | kind.options)
        if dtype is None:
            arrays = [values[name] for name in kind.arrays if np.ndim(values.get(name, 0)) > 0]
            dtype = precision_of(*(array.dtype for array in arrays))
        self._build_layer(kind.name, float_dtype(dtype), values)
        self._kind = kind
        self._options = {
            name: _frozen(values.get(name, default)) for name, default in kind.options.items()
        }

    @property
    def name(self) -> str:
        return self._kind.name

    @property
    def n_units(self) -> int:
        return self.n_outputs

    @property
    def params(self) -> dict[str, Array]:
        """The arrays by name, read-only."""
        return self._arrays()

    @property
    def options(self) -> dict[str, Any]:
        return dict(self._options)

    def astype(self, dtype: DTypeLike) -> "Layer":
        return self if float_dtype(dtype) == self.dtype else self._recipe()(dtype=dtype)

    def _recipe(self) -> "partial[Layer]":
        return partial(type(self).from_params, self.name, **self.params, **self._options)

    def __repr__(self) -> str:
        options = "".join(
            f", {name}={value}"
            for name, value in self._options.items()
            if value != self._kind.options[name]
        )
        shape = f"{self.n_inputs}, {self.n_units}"
        return f"Layer({self.name!r}, {shape}, dtype={str(self.dtype)!r}{options})"
