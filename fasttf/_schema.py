"""What a container knows of its input columns, and how it reads a table with that."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fasttf import _inputs
from fasttf._codes import encoded
from fasttf._inputs import Array
from fasttf._labels import as_python, is_plain_text, read_labels, spell


def _agreed(what: str, candidates: Iterable[Any]) -> Any:
    known = [candidate for candidate in candidates if candidate]
    if any(candidate != known[0] for candidate in known):
        raise ValueError(f"stages that take the same input have different {what}")
    return known[0] if known else None


def position_of(column: Any, names: Sequence[Any] | None, width: int, what: str) -> int:
    """By name as pandas would take it, so by position only where no name is an integer."""
    if names and column in names:
        return names.index(column)
    numbered = any(isinstance(name, numbers.Integral) for name in names or ())
    if isinstance(column, numbers.Integral) and not numbered and -width <= int(column) < width:
        return int(column) % width
    raise ValueError(f"{what} names {column!r}, which is not a column")


def _codes(column: Any, labels: Iterable[Any]) -> dict[str, int]:
    texts = [] if isinstance(labels, str) else [as_python(label) for label in labels]
    if not texts or not all(isinstance(text, str) and is_plain_text(text) for text in texts):
        raise ValueError(
            f"the categories of column {column!r} must be a list of strings; "
            "categories that are numbers need no codes"
        )
    if len(set(texts)) < len(texts):
        raise ValueError(f"the categories of column {column!r} must all differ")
    return {text: code for code, text in enumerate(texts)}


class Schema(NamedTuple):
    names: tuple[Any, ...] | None = None
    codes: Mapping[int, Mapping[str, int]] = {}
    """Of each category, by the position of its column."""
    unused: frozenset[int] = frozenset()
    selects: bool = False
    """Whether the first step is to choose columns, so that a table's others do not matter."""

    @staticmethod
    def shared_by(schemas: Sequence[Schema]) -> Schema:
        nominal = sorted({position for schema in schemas for position in schema.codes})
        return Schema(
            _agreed("feature_names", (schema.names for schema in schemas)),
            {i: _agreed("categories", (s.codes.get(i) for s in schemas)) for i in nominal},
            frozenset.intersection(*(schema.unused for schema in schemas)),
            any(schema.selects for schema in schemas),
        )

    def extended(
        self,
        width: int,
        names: Iterable[Any] | None,
        categories: Mapping[Any, Iterable[str]] | None,
        unused: Iterable[Any],
    ) -> Schema:
        own = None if names is None else tuple(map(as_python, names))
        if own is not None and not len(own) == len(set(own)) == width:
            raise ValueError(f"feature_names must be {width} different names")
        own = _agreed("feature_names", (own, self.names))
        codes = {
            position_of(column, own, width, "categories"): _codes(column, labels)
            for column, labels in (categories or {}).items()
        }
        positions = {position_of(column, own, width, "unused_columns") for column in unused}
        return self.shared_by([self, Schema(own, codes)])._replace(unused=self.unused | positions)

    def label(self, position: int) -> Any:
        return self.names[position] if self.names else position

    def as_options(self, width: int) -> tuple[dict[str, Any], dict[str, Any], str | None]:
        """Numbers and texts for the engine, and a name that no file can hold, if there is one."""
        lists: dict[str, Any] = {}
        texts: dict[str, Any] = {}
        misfit = None
        if self.names:
            texts["columns"], texts["column_types"], misfit = spell(self.names)
        if self.codes:
            texts["categories"] = tuple(text for codes in self.codes.values() for text in codes)
            lists["category_counts"] = [len(self.codes.get(i, ())) for i in range(width)]
        if self.unused:
            lists["unused_columns"] = sorted(self.unused)
        arrays = {name: np.array(values, np.float64) for name, values in lists.items()}
        return arrays, {name: value for name, value in texts.items() if value}, misfit

    @staticmethod
    def from_options(options: Mapping[str, Any], width: int) -> Schema:
        names = None
        if "columns" in options:
            names = read_labels(options["columns"], options.get("column_types", ())).tolist()
        texts = iter(options.get("categories", ()))
        codes = {
            position: {next(texts): code for code in range(int(count))}
            for position, count in enumerate(options.get("category_counts", ()))
            if count
        }
        unused = frozenset(int(i) for i in np.ravel(options.get("unused_columns", ())))
        if not all(0 <= position < width for position in unused):
            raise ValueError("an unused column is out of range")
        return Schema(None, codes, unused).extended(width, names, None, ())

    # ---- Reading rows ----

    def columns_of(self, X: Any, width: int) -> dict[int, Any]:
        """The columns that are used, by their position in a row."""
        labels = _inputs.column_names(X)
        used = [position for position in range(width) if position not in self.unused]
        columns = list(_inputs.as_cells(X, "X").T) if labels is None else _inputs.table_columns(X)
        if labels is None or self.names is None:
            if len(columns) != width:
                raise ValueError(f"X has {len(columns)} columns, but the model takes {width}")
            return {position: columns[position] for position in used}
        wanted = tuple(self.names[position] for position in used)
        spare = {self.names[position] for position in self.unused}
        if self.selects and set(labels).issuperset(wanted):
            spare = set(labels).difference(wanted)
        kept = [place for place, label in enumerate(labels) if label not in spare]
        order = _inputs.column_order([labels[place] for place in kept], wanted, "X")
        places = order or range(len(used))
        return {position: columns[kept[i]] for position, i in zip(used, places, strict=True)}

    def _encoded(self, position: int, column: Any) -> Array:
        name = f"column {self.label(position)!r} of X"
        if position not in self.codes:
            return _inputs.as_reals(column, name)
        return encoded(column, self.codes[position], name)

    def read(self, X: Any, width: int) -> Array:
        """Rows of real numbers. In an array of numbers, categories are codes already."""
        has_others = self.selects and self.names and len(_inputs.column_names(X) or ()) > width
        is_numeric_array = type(X) is np.ndarray and X.dtype.kind in "biuf"
        if is_numeric_array or not (self.codes or self.unused or has_others):
            return _inputs.as_real_rows(X, "X", self.names)
        columns = self.columns_of(X, width)
        dtypes = (column.dtype for i, column in columns.items() if i not in self.codes)
        rows = np.zeros((len(X), width), _inputs.precision_of(*dtypes), "F")
        for position, column in columns.items():
            rows[:, position] = self._encoded(position, column)
        return rows
