"""The metrics that go by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttf._core import engine
from fasttf._inputs import (
    Array,
    as_dense_floats,
    as_parameters,
    as_real_rows,
    as_rows,
    column_names,
    find_non_finite,
    is_pandas,
)
from fasttf.distance._defaults import DEFAULTS

_ROWS = {row["name"]: row for row in engine.metric_rows()}
_NAMES = {alias: name for name, row in _ROWS.items() for alias in (name, *row["aliases"])}
_OPTIONAL = {
    name: {key: None for key in row["parameters"] if not key.startswith("_")}
    for name, row in _ROWS.items()
}
METRIC_NAMES = tuple(_ROWS)


class NamedGeometry:
    """Reads sets of rows for one metric, holding each to the columns of the first."""

    def __init__(self, metric: Any, parameters: dict[str, Any]) -> None:
        if not isinstance(metric, str) or metric.lower() not in _NAMES:
            problem = (
                "a callable cannot be vectorised"
                if callable(metric)
                else "it is not a named metric"
            )
            raise ValueError(
                f"cannot use the metric {metric!r}: {problem}. For a mixed table, as with gower, "
                f"pass HeterogeneousMetric(name).fit(X, y). The names are {', '.join(METRIC_NAMES)}"
            )
        self.name = _NAMES[metric.lower()]
        self.parameters: dict[str, Any] = {}
        self._labelled = {}
        if parameters:
            self.parameters = as_parameters(self.name, parameters, _OPTIONAL[self.name])
            self._labelled = {key: value for key, value in parameters.items() if is_pandas(value)}
        self._first: tuple[str, int] | None = None
        self._columns: tuple[Any, ...] | None = None

    def _as_rows(self, X: Any, name: str) -> Array:
        rows = X if type(X) is np.ndarray else as_real_rows(X, name, self._columns)
        # Bytes stay as they are, unless a default may be taken from them.
        if engine.is_byte_matrix(rows) and self.name not in DEFAULTS:
            return rows
        return as_rows(rows, name)

    def read(self, X: Any, name: str, remember: bool = True) -> Array:
        rows = self._as_rows(X, name)
        if self._first is None:
            self._first = name, rows.shape[1]
            self._columns = tuple(column_names(X) or ()) or None
            self._align_parameters()
        elif rows.shape[1] != self._first[1]:
            first_name, width = self._first
            raise ValueError(
                f"{first_name} and {name} must have the same number of columns, "
                f"got {width} and {rows.shape[1]}"
            )
        if self.name == "chisquare" and np.fmin.reduce(rows, axis=None, initial=0) < 0:
            raise ValueError(f"chisquare takes no negative values, but {name} holds some")
        return rows

    def read_all(self, tables: dict[str, Any]) -> list[Array]:
        return [self.read(X, name) for name, X in tables.items()]

    def _align_parameters(self) -> None:
        """A Series or DataFrame whose labels are the columns' names goes by them."""
        for key, value in self._labelled.items():
            if self._columns and all(set(axis) == set(self._columns) for axis in value.axes):
                aligned = value.loc[(list(self._columns),) * value.ndim]
                self.parameters[key] = as_dense_floats(aligned, key)

    def check_searchable(self, rows: Array, name: str) -> None:
        problem = rows.dtype.kind == "f" and find_non_finite(rows, name, self._columns)
        if problem:
            raise ValueError(f"{problem}; a HeterogeneousMetric can search rows with gaps")

    def settle(self, row_sets: Sequence[Array]) -> bool:
        """Takes a missing parameter from the rows. Returns False if their NaN leaves it unknown."""
        key, find = DEFAULTS.get(self.name, ("", None))
        if find is None or key in self.parameters:
            return True
        if not any(map(len, row_sets)):
            return False
        found = find(row_sets)
        if np.isfinite(found[key]).all():
            self.parameters |= found
            return True
        if all(np.isfinite(rows).all() for rows in row_sets):
            raise ValueError(f"the default {key} overflows on these rows; scale them down")
        return False

    def metric(self, dtype: np.dtype[Any]) -> engine.Metric:
        assert self._first is not None
        return engine.Metric(self.name, dtype, self._first[1], self.parameters)
