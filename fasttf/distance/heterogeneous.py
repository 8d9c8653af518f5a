"""Distances between rows with nominal columns and gaps."""

import math
import operator
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fasttf._core import engine
from fasttf._inputs import FLOAT32, FLOAT64, Array, check_parameter_names
from fasttf._labels import factorized_labels
from fasttf._mixed_table import Table, listed_nominal
from fasttf.distance._columns import Binned, Categorical, Classes, Compared, Continuous
from fasttf.distance._recoding import plain_floats, recoder_for, uncoded, uncoded_order

_OPTIONS: dict[str, dict[str, Any]] = {
    "heom": {},
    "gower": {},
    "vdm": {"q": 1},
    "hvdm": {"norm": "n2"},
    "dvdm": {"n_bins": None},
    "ivdm": {"n_bins": None},
}
MIXED_METRICS = tuple(_OPTIONS)
_MAX_CLASSES, _MAX_BINS = 1000, 10_000


def _check_options(options: dict[str, Any]) -> None:
    if not 0 < options.get("q", 1) < math.inf:
        raise ValueError(f"q must be positive and finite, got {options['q']}")
    if options.get("norm", "n2") not in ("n1", "n2", "n3"):
        raise ValueError(f"norm must be 'n1', 'n2' or 'n3', got {options['norm']!r}")
    n_bins = options.get("n_bins")
    if n_bins is not None and not 1 <= operator.index(n_bins) <= _MAX_BINS:
        raise ValueError(f"n_bins must be 1 to {_MAX_BINS}, got {n_bins}")


def _read_classes(y: Any, n_rows: int, metric: str) -> Classes:
    if y is None:
        raise ValueError(f"{metric} learns from class labels; pass y to fit")
    values, places = factorized_labels(y, n_rows)
    if len(values) > _MAX_CLASSES:
        raise ValueError(f"y has {len(values)} classes; the limit is {_MAX_CLASSES}")
    order = sorted(range(len(values)), key=lambda i: (isinstance(values[i], str), values[i]))
    return Classes(np.argsort(order)[places], len(values))


class _Learned(NamedTuple):
    name: str
    options: dict[str, Any]
    feature_names: tuple[Any, ...] | None
    nominal: tuple[int, ...]
    n_classes: int
    continuous: list[Continuous]
    compared: list[Compared]
    tabled: list[Categorical | Binned]


class _Fitted(_Learned):
    """Never changed, so that an Index outlives a refit of its metric."""

    def __getstate__(self) -> None:
        """What is cached is left out of a pickle."""

    @cached_property
    def columns(self) -> list[Continuous | Compared | Binned]:
        """In the engine's order."""
        return [*self.continuous, *self.compared, *self.tabled]

    @cached_property
    def recoder(self) -> engine.Recoder:
        return recoder_for(self.columns)

    @cached_property
    def uncoded_order(self) -> Array | slice | None:
        return uncoded_order(self.columns)

    @cached_property
    def metrics(self) -> dict[np.dtype[Any], engine.Metric]:
        return {dtype: self._metric(dtype) for dtype in (FLOAT32, FLOAT64)}

    def _metric(self, dtype: np.dtype[Any]) -> engine.Metric:
        tables = [np.empty((0, self.n_classes)), *(c.probabilities for c in self.tabled)]
        norm = self.options.get("norm")
        return engine.Metric.mixed(
            {"gower": "mean", "vdm": "powers"}.get(self.name, "squares"),
            dtype,
            weights=np.array([column.weight for column in self.continuous], FLOAT64),
            n_compared=len(self.compared),
            first_entries=np.cumsum([len(table) for table in tables], dtype=np.uintp),
            probabilities=np.concatenate(tables),
            power=self.options.get("q", 1 if norm == "n1" else 2),
            factor=self.n_classes if norm == "n3" else 1,
            squares_sum=norm == "n1",
            blends=self.name == "ivdm",
        )

    def floats(self, X: Any, name: str) -> Array | None:
        """X, if it is all floats. A table with no continuous column counts as float64."""
        floats = plain_floats(X, name, self.feature_names, len(self.columns))
        return floats if floats is X or len(self.nominal) < len(self.columns) else None

    def read(self, X: Any, name: str) -> Table:
        table, width = Table(X, name, self.feature_names), len(self.columns)
        if len(table.columns) != width:
            raise ValueError(
                f"{name} has {len(table.columns)} columns, but the metric was fitted on {width}"
            )
        return table


class HeterogeneousMetric:
    """A metric fitted to a table, for `cdist`, `pdist`, `kneighbors` and `Index`.

    `name` is heom, gower, vdm (option `q=1`), hvdm (`norm="n2"`), dvdm or ivdm (`n_bins`, by
    default 5 or the number of classes if that is more). `nominal` lists columns by position or
    name. In a DataFrame, columns of text, categories and booleans are nominal unasked.
    """

    def __init__(self, name: str, nominal: Sequence[Any] | None = None, **options: Any) -> None:
        if not isinstance(name, str) or name.lower() not in _OPTIONS:
            raise ValueError(
                f"there is no heterogeneous metric named {name!r}; "
                f"choose from {', '.join(_OPTIONS)}"
            )
        self.name = name.lower()
        self.nominal = listed_nominal(nominal)
        check_parameter_names(self.name, options, _OPTIONS[self.name])
        self.options = _OPTIONS[self.name] | options
        _check_options(self.options)
        self._fitted: _Fitted | None = None

    def fit(self, X: Any, y: Any = None) -> HeterogeneousMetric:
        """Learns ranges, deviations and class probabilities. heom and gower need no y."""
        table = Table(X, "X")
        if not table.n_rows or not table.columns:
            raise ValueError("X must have at least one row and one column")
        nominal = table.nominal_positions(self.nominal)
        labelled = self.name not in ("heom", "gower")
        classes = _read_classes(y, table.n_rows, self.name) if labelled else None
        fitted = _Fitted(
            self.name,
            dict(self.options),
            tuple(table.labels) if table.labels else None,
            tuple(sorted(nominal)),
            classes.count if classes else 0,
            [],
            [],
            [],
        )
        for position in range(len(table.columns)):
            if position in nominal and classes:
                fitted.tabled.append(Categorical(position, table, classes, self.name == "hvdm"))
            elif position in nominal:
                fitted.compared.append(Compared(position, table))
            elif classes and "n_bins" in self.options:
                n_bins = self.options["n_bins"] or max(5, classes.count)
                fitted.tabled.append(Binned(position, table, classes, n_bins, self.name == "ivdm"))
            else:
                values = table.numbers(position)
                fitted.continuous.append(Continuous(position, values, self.name))
        self._fitted = fitted
        return self

    def _state(self) -> _Fitted:
        if self._fitted is None:
            raise ValueError(f"this {self.name} metric is not fitted; call its fit method first")
        return self._fitted

    @property
    def nominal_(self) -> tuple[int, ...]:
        """The positions of the columns that were fitted as nominal."""
        return self._state().nominal

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self.options.items())
        return f"HeterogeneousMetric({self.name!r}, nominal={self.nominal}{options})"


class MixedGeometry:
    """Reads tables for a fitted metric, giving a value that it never saw one code in all."""

    def __init__(self, metric: HeterogeneousMetric) -> None:
        self._fitted = metric._state()

    @cached_property
    def _unseen(self) -> list[dict[Any, int]]:
        return [{} for _ in self._fitted.columns]

    def read_all(self, tables: dict[str, Any]) -> list[Array]:
        order, row_sets = self._fitted.uncoded_order, []
        for name, X in tables.items():
            rows = None if order is None else uncoded(self._fitted.floats(X, name), order)
            if rows is None:
                return [self.read(X, name) for name, X in tables.items()]
            row_sets.append(rows)
        return row_sets

    def read(self, X: Any, name: str, remember: bool = True) -> Array:
        fitted, unseen = self._fitted, self._unseen
        columns: list[Any] = fitted.columns
        if not remember:
            unseen = list(map(dict.copy, unseen))

        rows, left = None, set[int]()
        floats = fitted.floats(X, name)
        if floats is not None:
            rows, left = fitted.recoder(floats, lambda i, v: columns[i].code_of(v, unseen[i]))
            if not left:
                return rows
        table = fitted.read(X, name)
        if rows is None:
            left = set(range(len(columns)))
            dtype = table.precision(left - set(fitted.nominal))
            rows = np.empty((table.n_rows, len(columns)), dtype, order="F")
        for place in sorted(left):
            column = columns[place]
            values = column.encode(table, unseen[place])
            n_codes = len(column.codes) + len(unseen[place]) if isinstance(column, Compared) else 0
            if n_codes >= engine.MOST_FLOAT32_CODES:
                rows = rows.astype(FLOAT64, copy=False)
            rows[:, place] = values
        return rows

    def check_searchable(self, rows: Array, name: str) -> None:
        """Gaps are welcome, and reading has refused infinity."""

    def settle(self, row_sets: Sequence[Array]) -> bool:
        return True

    def metric(self, dtype: np.dtype[Any]) -> engine.Metric:
        return self._fitted.metrics[dtype]


def probability_embedding(X_train: Any, y_train: Any, nominal: Any, X: Any) -> Array:
    """X with each nominal column replaced by its value's class probabilities, classes sorted.

    Missing is a value of its own, and an unseen value gives zeros. Other columns pass through.
    """
    fitted = HeterogeneousMetric("vdm", nominal).fit(X_train, y_train)._state()
    table = fitted.read(X, "X")
    blocks = {c.position: c.encode(table, {})[:, None] for c in fitted.continuous}
    blocks |= {c.position: c.probabilities[c.encode(table, {})] for c in fitted.tabled}
    dtype = table.precision(column.position for column in fitted.continuous)
    return np.hstack([blocks[position] for position in sorted(blocks)], dtype=dtype)
