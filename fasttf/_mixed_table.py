"""A mixed table, read one column at a time as numbers or as categories."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fasttf import _inputs
from fasttf._inputs import MISSING, Array, factorize
from fasttf._schema import position_of


def _holds_categories(column: Any) -> bool:
    if column.dtype.kind in "bUST" or _inputs.is_categorical(column) or "str" in str(column.dtype):
        return True
    is_object = column.dtype.kind == "O"
    return is_object and any(isinstance(value, (str, bytes, bool, np.bool_)) for value in column)


def listed_nominal(nominal: Iterable[Any] | None) -> list[Any] | None:
    if isinstance(nominal, (str, numbers.Integral)):
        raise TypeError(f"nominal must be a list of columns, such as [{nominal!r}]")
    return None if nominal is None else list(nominal)


class Table:
    def __init__(self, X: Any, name: str, feature_names: tuple[Any, ...] | None = None) -> None:
        self.name = name
        self.labels = _inputs.column_names(X)
        self.array: Array | None = None
        self._source = X
        if self.labels is None:
            self.array = _inputs.as_cells(X, name)
            self.n_rows, self.columns = len(self.array), list(self.array.T)
            return
        self.n_rows, self.columns = len(X), _inputs.table_columns(X)
        order = _inputs.column_order(self.labels, feature_names, name)
        if order is not None:
            self.labels = [self.labels[position] for position in order]
            self.columns = [self.columns[position] for position in order]

    def describe(self, position: int) -> str:
        return f"column {self.labels[position] if self.labels else position!r} of {self.name}"

    def nominal_positions(self, nominal: Sequence[Any] | None) -> set[int]:
        """Those named, and in a table or where none are named, those that cannot be numbers."""
        if nominal is None and self.array is not None and self.array.dtype.kind in "UST":
            raise ValueError(f"{self.name} is an array of text; say which columns are nominal")
        nominal = listed_nominal(nominal)
        named: Iterable[Any] = nominal or ()
        if nominal and all(isinstance(item, (bool, np.bool_)) for item in nominal):
            if len(nominal) != len(self.columns):
                raise ValueError(f"a mask as nominal needs {len(self.columns)} entries")
            named = np.flatnonzero(nominal)
        positions = {
            position_of(column, self.labels, len(self.columns), "nominal") for column in named
        }
        if nominal is None or self.array is None:
            positions.update(
                i for i, column in enumerate(self.columns) if _holds_categories(column)
            )
        if self.labels and not _inputs.is_pandas(self._source):
            declared = (self._source[label] for label in self.labels)
            positions.update(i for i, c in enumerate(declared) if _inputs.is_categorical(c))
        return positions

    def presence(self, position: int) -> Array:
        """0 for a known value of any type, and NaN for a missing one."""
        return np.where(factorize(self.columns[position])[1] == MISSING, np.nan, 0)

    def precision(self, continuous: Iterable[int]) -> np.dtype[Any]:
        if self.array is not None:
            return _inputs.precision_of(self.array.dtype)
        return _inputs.precision_of(*(self.columns[position].dtype for position in continuous))

    def numbers(self, position: int) -> Array:
        """A continuous column in float64, with NaN for missing."""
        column, name = self.columns[position], self.describe(position)
        if self.array is not None and column.dtype.kind in "UST":
            try:
                column = column.astype(np.float64)
            except ValueError as error:
                raise ValueError(f"{name} is not nominal, but {error}") from None
        values = _inputs.as_reals(column, name).astype(np.float64, copy=False)
        if np.isinf(values).any():
            raise ValueError(f"{name} holds infinity at row {np.isinf(values).argmax()}")
        return values
