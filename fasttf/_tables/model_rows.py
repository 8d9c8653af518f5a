"""A table's batches as the rows that one model takes. The model says what each column is."""

import math
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal

import numpy as np

from fasttf._codes import NUMBER, UNSEEN
from fasttf._inputs import Array, listed
from fasttf._origins import one_hot_columns
from fasttf._tables import cells
from fasttf._tables.arrow import distinct, to_mask
from fasttf._tables.source import Batch, Source, folded, tidy
from fasttf.stage import NonFiniteRow, Stage

_MOST_EXAMPLES = 5


def _loosely(text: str) -> str | Decimal:
    key = folded(text)
    return Decimal(key) if re.fullmatch(r"[+-]?\d+\.?\d*", key) else key


def text_coder(codes: Mapping[str, int]) -> Callable[[str], float]:
    """Case, spaces and the writing of a number count only where they tell two categories apart."""
    counts = Counter(map(_loosely, codes))
    alike = {_loosely(text): code for text, code in codes.items() if counts[_loosely(text)] == 1}

    def code_of(text: str) -> float:
        code = codes.get(text, codes.get(tidy(text), alike.get(_loosely(text))))
        return code if code is not None else math.nan if cells.is_gap(text) else UNSEEN

    return code_of


def _positions(model: Stage, source: Source, others: Sequence[int]) -> dict[int, int]:
    """In the file, by their position in a row."""
    schema, width = model._schema, model.n_inputs
    used = [i for i in range(width) if i not in schema.unused]
    if schema.names and source.is_named:
        found = source.find([str(schema.names[i]) for i in used], "the model needs")
        if len(set(found)) < len(found):
            raise ValueError("the model has columns that differ only in case, and needs each one")
        return dict(zip(used, found, strict=True))
    places = list(range(len(source.names)))
    places = places if len(places) == width else [i for i in places if i not in others]
    if len(places) != width:
        raise ValueError(
            f"{'the model' if source.is_named else 'the table'} has no column names, so the table "
            f"must have just the model's {width} columns in order, and any that options name; "
            f"it has {len(places)}{source.header_hint}"
        )
    names = [source.names[i] for i in places]
    is_numbered = names == [str(i) for i in range(width)]
    if source.is_text and not is_numbered and any(re.fullmatch(NUMBER, n) for n in names):
        raise ValueError("the first line holds numbers; pass --no-header, or --skip 1 --no-header")
    return {i: places[i] for i in used}


class ModelRows:
    """Threads may share it."""

    def __init__(self, model: Stage, source: Source, others: Sequence[int] = ()) -> None:
        """`others` are further columns to read."""
        self._model, self._source, self._others = model, source, others
        self._positions = _positions(model, source, others)
        self._coders = {i: text_coder(codes) for i, codes in model._schema.codes.items()}
        self._one_hot = one_hot_columns(model)
        self._n_unseen: Counter[int] = Counter()
        self._examples: dict[int, set[str]] = {}
        self._n_empty, self._first_empty = 0, sys.maxsize
        self._lock = threading.Lock()

    def batches(self) -> Iterator[Batch]:
        return self._source.read([*self._positions.values(), *self._others])

    def _note_unseen(self, position: int, count: int, examples: list[str]) -> None:
        with self._lock:
            self._n_unseen[position] += count
            known = self._examples.get(position, set()).union(examples)
            self._examples[position] = set(sorted(known)[: _MOST_EXAMPLES + 1])

    def _column(self, batch: Batch, index: int, position: int) -> Array:
        values: Array
        if index in self._coders:
            column = cells.as_text(batch.columns[position], self._source.names[position])
            texts, places = distinct(column)
            codes = np.array([self._coders[index](text) for text in texts], float)
            values, is_unseen = codes[places], (codes == UNSEEN)[places]
            # A text file cannot tell a gap from the category "", so the model decides.
            if not self._source.is_text or np.isnan(self._one_hot.get(index, 0)).any():
                values[to_mask(column.is_null())] = np.nan
            examples = [texts[i][:40] for i in np.flatnonzero(codes == UNSEEN)]
        else:
            values = cells.read_numbers(self._source, batch, position)
            if index not in self._one_hot:
                return values
            known = self._one_hot[index]
            with np.errstate(over="ignore"):  # the categories may have been float32
                rounded = values.astype(np.float32).astype(float)
            values = np.where(np.isin(values, known) | (values % 1 == 0), values, rounded)
            is_unseen = ~np.isin(values, known) & ~np.isnan(values)
            examples = [f"{value:g}" for value in np.unique(values[is_unseen])[:_MOST_EXAMPLES]]
        if examples:
            self._note_unseen(position, int(is_unseen.sum()), examples)
        return values

    def encode(self, batch: Batch) -> Array:
        rows = np.zeros((len(batch.rows), self._model.n_inputs), order="F")
        empty = np.arange(len(rows))
        for index, position in self._positions.items():
            rows[:, index] = self._column(batch, index, position)
            empty = empty[np.isnan(rows[empty, index])]
        if len(empty):
            with self._lock:
                self._n_empty += len(empty)
                self._first_empty = min(self._first_empty, int(batch.rows[empty[0]]))
        return rows

    def refusal(self, batch: Batch, error: NonFiniteRow) -> ValueError:
        """The model's, in the terms of the file."""
        position = None if error.column is None else self._positions.get(error.column)
        place = self._source.where(batch, error.row, position)
        if position is None:
            return ValueError(f"{place} makes the model give NaN or overflow")
        text = str(batch.columns[position][error.row].as_py() or "")
        if np.isnan(self.encode(batch)[error.row, error.column]):
            return ValueError(f"{place}: the value is missing, and the model cannot fill it in")
        return ValueError(f"{place}: the model does not know the category {text[:60]!r}")

    def notes(self) -> list[str]:
        first = f"{self._source.row_word} {self._first_empty}"
        empty = f"rows with no value that the model uses: {self._n_empty:,}, the first at {first}"
        return [empty] * bool(self._n_empty) + [
            f"column {self._source.names[position]!r} has categories that the model has not seen "
            f"in {count:,} row{'s' * (count > 1)}: "
            + listed(sorted(self._examples[position])[:_MOST_EXAMPLES])
            + " and others" * (len(self._examples[position]) > _MOST_EXAMPLES)
            for position, count in sorted(self._n_unseen.items())
        ]
