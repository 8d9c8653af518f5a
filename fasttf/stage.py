"""What every node of a network's tree has in common."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttf._core import engine
from fasttf._inputs import Array, as_real_rows, as_rows, find_non_finite, float_dtype


def checked_count(value: int, name: str, least: int = 1) -> int:
    if not least <= operator.index(value) <= engine.MAX_WIDTH:
        raise ValueError(f"{name} must be {least} to {engine.MAX_WIDTH}, got {value}")
    return operator.index(value)


class Stage(engine.Model):
    """An immutable map from rows (n_rows, n_inputs) to rows (n_rows, n_outputs)."""

    __slots__ = ("__weakref__",)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The input columns' names, by which a table's columns are matched, if they are known."""
        return None

    def astype(self, dtype: DTypeLike) -> "Stage":
        """A copy whose layers compute in `dtype`."""
        float_dtype(dtype)
        return self

    def backward(self, X: Any, dY: Any) -> tuple[Array, Any]:
        """The gradients of `sum(dY * stage(X))`: dX, and those of the trainable arrays.

        A layer's are a dictionary like its `params`, and a container's a list like its `layers`.
        The columns of dX are in the stage's own order.
        """
        rows, dtype = self._read_for_backward(X)
        cotangents = as_real_rows(dY, "dY").astype(dtype, copy=False)
        if cotangents.shape != (len(rows), self.n_outputs):
            raise ValueError(
                f"dY must have shape {len(rows), self.n_outputs}, got {cotangents.shape}"
            )
        dX = np.empty(rows.shape, dtype)
        arrays: list[Array] = []
        gradients = self._new_gradients(arrays)
        self._backward(rows, cotangents, dX, arrays)
        return dX, gradients

    def jacobian(self, X: Any) -> Array:
        """d stage(X) / dX, as (n_rows, n_outputs, n_inputs). It takes a backward pass an output."""
        rows, dtype = self._read_for_backward(X)
        result = np.empty((len(rows), self.n_outputs, self.n_inputs), dtype)
        one_hot = np.zeros(self.n_outputs, dtype)
        cotangents = np.broadcast_to(one_hot, result.shape[:2])
        for output in range(self.n_outputs):
            one_hot[output - 1], one_hot[output] = 0, 1
            self._backward(rows, cotangents, result[:, output], None)
        return result

    def _read_for_backward(self, X: Any) -> tuple[Array, np.dtype[Any]]:
        rows = as_rows(X, "X", self.feature_names)
        self(rows[:0])  # checks the width
        return rows, rows.dtype if self.dtype is None else self.dtype

    def _new_gradients(self, arrays: list[Array]) -> Any:
        """Room for the gradients, nested as `backward` gives them and also added to `arrays`."""
        return {}

    def _recipe(self) -> "partial[Any]":
        """The public call that builds an equal stage."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Callable[[], Any], tuple[()]]:
        return self._recipe(), ()

    def __deepcopy__(self, memo: object) -> "Stage":
        return self

    def _as_rows(self, X: Any) -> Array:
        return as_real_rows(X, "X", self.feature_names)

    def _explain_non_finite(self, rows: Array, row: int) -> str:
        problem = find_non_finite(rows[row : row + 1], "X", self.feature_names, row)
        return (
            problem
            or f"row {row} of X makes the model give NaN or overflow {self.dtype or rows.dtype}"
        )
