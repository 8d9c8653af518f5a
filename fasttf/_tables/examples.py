"""A whole table as examples to learn from. Every row has its say in a column's type."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fasttf._inputs import Array, listed
from fasttf._tables import cells
from fasttf._tables.arrow import distinct, from_numbers, from_texts
from fasttf._tables.pool import in_order
from fasttf._tables.source import Batch, Source, folded, tidy

# Such as $5, 1,234.5 and 12%: meant as numbers, though they cannot be read as such.
_DRESSED_NUMBER = re.compile(r"\W*\d[\d.,'\N{RIGHT SINGLE QUOTATION MARK}\s]*([eE][+-]?\d+)?\W*")

# These can be read as numbers, but a prediction should give them back as they were written.
_LABEL = re.compile(r"\s*(true|false|0\d+)\s*", re.IGNORECASE)


class Examples(NamedTuple):
    X: Any
    """An Arrow table of floats and of text."""
    y: Array
    notes: list[str]


def whole(batches: Sequence[Batch]) -> Batch:
    if not sum(len(batch.rows) for batch in batches):
        raise ValueError("the table has no rows")
    columns = {i: pa.concat_arrays([b.columns[i] for b in batches]) for i in batches[0].columns}
    return Batch(columns, np.concatenate([batch.rows for batch in batches]))


class _Typist:
    def __init__(self, source: Source, table: Batch) -> None:
        self._source, self._table = source, table
        self.notes: list[str] = []

    def _texts(self, position: int) -> tuple[list[str], Array]:
        return distinct(cells.as_text(self._table.columns[position], self._source.names[position]))

    def numbers(self, position: int, hint: str) -> Array | None:
        """None for a column of text. One that is mostly numbers has typos, and is refused."""
        source, column = self._source, self._table.columns[position]
        if pa.types.is_dictionary(column.type):
            return None
        values, bad = cells.parse_numbers(column, source.names[position], source.decimal_comma)
        if not len(bad):  # words such as none and missing are gaps only among numbers
            return values if cells.is_numeric(column) or not np.isnan(values).all() else None
        texts, places = self._texts(position)
        is_dressed = np.array([bool(_DRESSED_NUMBER.fullmatch(text)) for text in texts])
        n_dressed = np.count_nonzero(is_dressed[places[bad]])
        if np.isfinite(values).sum() + n_dressed < len(bad) - n_dressed:
            return None
        raise cells.bad_cell(source, self._table, bad[0], position, hint)

    def categories(self, position: int, merges: bool) -> tuple[list[str | None], Array]:
        """Each different cell's category, or None, and each row's place among those."""
        texts, places = self._texts(position)
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(places).tolist(), strict=True):
            counts[tidy(text)] += count

        def key(text: str) -> str:
            return folded(text) if merges and len(text) > 1 else text  # a and A are often codes

        usual = {key(text): text for text in sorted(counts, key=lambda text: (counts[text], text))}
        merged = [t for t in counts if usual[key(t)] != t and not cells.is_gap(t)]
        if merged:
            self.notes.append(
                f"in column {self._source.names[position]!r}, {listed(merged, 3)} count as "
                f"{listed([usual[key(text)] for text in merged], 3)}; --nominal keeps them apart"
            )
        return [None if cells.is_gap(text) else usual[key(tidy(text))] for text in texts], places

    def feature(self, position: int, is_nominal: bool) -> Any:
        hint = "; correct it, or name the column with --nominal or --ignore"
        values = None if is_nominal else self.numbers(position, hint)
        if values is not None:
            return from_numbers(values)
        texts, places = self.categories(position, not is_nominal)
        is_gap = np.array([text is None for text in texts])[places]
        return from_texts([text or "" for text in texts]).take(pa.array(places, mask=is_gap))

    def target(self, position: int, is_nominal: bool, task: str | None) -> tuple[Array, Array]:
        """The values, and which rows have one."""
        if task == "regression":
            values: Array | None = cells.read_numbers(self._source, self._table, position)
        else:
            hint = "; correct it, or name the column with --nominal if it holds classes"
            values = None if is_nominal else self.numbers(position, hint)
            is_label = any(map(_LABEL.fullmatch, self._texts(position)[0]))
            if values is not None and (is_label or (task and (values % 1 > 0).any())):
                values = None
        if values is not None:
            return values, ~np.isnan(values)
        texts, places = self.categories(position, not is_nominal)
        is_known = np.array([text is not None for text in texts])[places]
        return np.array([text or "" for text in texts], object)[places], is_known


def read_examples(
    source: Source, target: str, nominal: Sequence[str], ignored: Sequence[str], task: str | None
) -> Examples:
    (last,) = source.find([target], "--target names")
    are_nominal = source.find(nominal, "--nominal names")
    left_out = {last, *source.find(ignored, "--ignore names")}
    # A column with no name is a row number, or comes of a separator at the end of each line.
    unnamed = {i for i, name in enumerate(source.names) if name in ("", "__index_level_0__")}
    inputs = [i for i in range(len(source.names)) if i not in left_out | unnamed]
    if not inputs:
        raise ValueError(f"the table has no columns to learn from{source.header_hint}")
    source.find([source.names[i] for i in inputs], "")  # refuses a name that is there twice

    # PyArrow would keep this thread from its signals for as long as a pipe is idle.
    batches = in_order(lambda batch: batch, source.read([*inputs, last]), source.pipe)
    typist = _Typist(source, whole(list(batches)))
    X = pa.table({source.names[i]: typist.feature(i, i in are_nominal) for i in inputs})
    y, is_known = typist.target(last, last in are_nominal, task)
    if not is_known.any():
        raise ValueError(f"column {source.names[last]!r} has no values")
    if not is_known.all():
        typist.notes.append(f"rows left out, as their target is missing: {(~is_known).sum():,}")
    if unnamed - left_out:
        typist.notes.append(f"columns left out, as they have no name: {len(unnamed - left_out)}")
    return Examples(X.filter(from_numbers(is_known)), y[is_known], typist.notes)
