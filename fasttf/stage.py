"""What every node of a network's tree has in common."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from fasttf._core import engine
from fasttf._inputs import Array, as_real_rows, find_non_finite


class Stage(engine.Model):
    """An immutable map from rows (n_rows, n_inputs) to rows (n_rows, n_outputs)."""

    __slots__ = ("__weakref__",)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The input columns' names, by which a table's columns are matched, if they are known."""
        return None

    def astype(self, dtype: DTypeLike) -> "Stage":
        """A copy whose layers compute in `dtype`."""
        raise NotImplementedError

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
