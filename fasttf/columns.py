"""The stages that choose, fill in and encode columns. All keep the precision of their input."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fasttf._inputs import FLOAT64, Array, as_dense_floats
from fasttf._schema import Schema
from fasttf.stage import ColumnwiseStage, Origins, Stage, checked_count

_UNKNOWN = {"ignore": -1, "error": -2}


class Select(Stage, stored=True):
    """The input's `columns`, by position, in any order and as often as wanted."""

    __slots__ = ()

    def __init__(self, n_inputs: int, columns: Iterable[int]) -> None:
        listed = np.asarray(list(columns))
        if listed.dtype.kind == "b":
            raise TypeError("columns must be positions, not a mask; use numpy.flatnonzero")
        positions = as_dense_floats(listed, "columns", FLOAT64)
        self._create(
            "Select", {"n_inputs": checked_count(n_inputs, "n_inputs"), "columns": positions}
        )

    @property
    def _schema(self) -> Schema:
        return Schema(selects=True)

    @property
    def columns(self) -> list[int]:
        return [int(column) for column in self._options()["columns"]]

    def _trace(self, row: Array, origins: Origins) -> Origins:
        return [origins[column] for column in self.columns]

    def __repr__(self) -> str:
        return f"<Select of {self.n_outputs} from {self.n_inputs} columns>"


class Impute(ColumnwiseStage, stored=True):
    """`fill`, one value for each column, wherever the input is `missing`: one value or one each."""

    __slots__ = ()

    def __init__(self, fill: Any, missing: Any = math.nan) -> None:
        values = as_dense_floats(fill, "fill", FLOAT64)
        marks = as_dense_floats(missing, "missing", FLOAT64)
        self._create(
            "Impute",
            {"fill": values, "missing": marks if marks.ndim else np.full(values.shape, marks)},
        )

    @property
    def params(self) -> dict[str, Array]:
        """fill and missing as read-only float64 arrays."""
        return self._options()

    def __repr__(self) -> str:
        return f"<Impute of {self.n_inputs} columns>"


class OneHot(Stage, stored=True):
    """A block of 0s and a 1 for each column, whose `categories` are numbers, codes or NaN.

    `places` may give each category its place in the block, shared with others or -1 for none. Any
    other value makes the row NaN, which predictions refuse, if `unknown` is "error", and gives 0s
    if it is "ignore". `unknown` may also list one of those, or a place, for each column.
    """

    __slots__ = ()

    def __init__(
        self,
        categories: Iterable[Iterable[float]],
        unknown: str | Iterable[str | int] = "error",
        places: Iterable[Iterable[int]] | None = None,
    ) -> None:
        values = [as_dense_floats(list(column), "categories", FLOAT64) for column in categories]
        counts = [len(column) for column in values]
        blocks = [list(block) for block in (map(range, counts) if places is None else places)]
        if not values or [len(block) for block in blocks] != counts:
            raise ValueError("categories must list some columns, and places must have their shape")
        rules = [unknown] * len(counts) if isinstance(unknown, str) else list(unknown)
        if any(isinstance(rule, str) and rule not in _UNKNOWN for rule in rules):
            raise ValueError(f"unknown must be 'error', 'ignore' or places, got {unknown!r:.80}")
        lists: dict[str, Any] = {
            "counts": counts,
            "values": np.concatenate(values),
            "places": np.concatenate(blocks),
            "unknown": [_UNKNOWN[rule] if isinstance(rule, str) else rule for rule in rules],
        }
        self._create("OneHot", {k: as_dense_floats(v, k, FLOAT64) for k, v in lists.items()})

    @property
    def categories(self) -> Sequence[Array]:
        options = self._options()
        return np.split(options["values"], np.cumsum(options["counts"][:-1]).astype(int))

    @property
    def widths(self) -> list[int]:
        """Of each column's block."""
        options = self._options()
        firsts = np.cumsum(options["counts"]) - options["counts"]
        lasts = np.maximum.reduceat(options["places"], firsts.astype(int))
        return [int(last) + 1 for last in np.maximum(lasts, options["unknown"])]

    def _trace(self, row: Array, origins: Origins) -> Origins:
        columns = zip(row[0].tolist(), self.categories, self._options()["unknown"], strict=True)
        for origin, (value, known, rule) in zip(origins, columns, strict=True):
            is_known = np.isnan(known).any() if math.isnan(value) else value in known
            if rule == _UNKNOWN["error"] and not is_known:
                return [origin] * self.n_outputs
        return [None] * self.n_outputs

    def __repr__(self) -> str:
        return f"<OneHot of {self.n_inputs} columns into {self.n_outputs}>"
