"""Batches of columns as CSV or Parquet."""

import gzip
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fasttf._codes import NUMBER
from fasttf._tables.arrow import from_numbers, from_texts, to_mask
from fasttf._tables.cells import as_text, is_numeric

FORMATS = ".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet"
_GROUP_ROWS = 1 << 17


def _inert(texts: Any) -> Any:
    """A spreadsheet takes a leading apostrophe to mean text, and not a formula."""
    is_formula = to_mask(pc.match_substring_regex(texts, r"(?s)^[=+\-@\t\r]."))
    if not is_formula.any():
        return texts
    numbers = "^(" + NUMBER + "|" + NUMBER.replace(r"\.", ",") + ")$"
    is_formula = is_formula & ~to_mask(pc.match_substring_regex(texts, numbers))
    marked = pc.replace_substring_regex(texts, r"(?s)^(.)", r"'\1")
    return pc.if_else(from_numbers(np.asarray(is_formula)), marked, texts)


class TextFormat:
    def __init__(self, separator: str, is_verbatim: bool, is_terminal: bool) -> None:
        self._separator, self._is_verbatim, self._is_terminal = separator, is_verbatim, is_terminal

    def _safe(self, column: Any, name: str) -> Any:
        if is_numeric(column) and not pa.types.is_boolean(column.type):
            return column
        texts = as_text(column, name)
        if self._is_terminal:
            texts = pc.replace_substring_regex(texts, r"\p{Cc}", "\N{REPLACEMENT CHARACTER}")
        return texts if self._is_verbatim else _inert(texts)

    def lines(self, columns: Sequence[Any], names: Sequence[str]) -> Any:
        cells = pa.RecordBatch.from_arrays(
            list(map(self._safe, columns, names, strict=True)), names
        )

        def written(quoting: str) -> Any:
            sink = pa.BufferOutputStream()
            options = {"delimiter": self._separator, "quoting_style": quoting}
            csv.write_csv(cells, sink, csv.WriteOptions(include_header=False, **options))
            return sink.getvalue()

        try:
            return written("none")
        except pa.ArrowInvalid:  # PyArrow quotes all of the text or none
            return written("needed")


# The first may run in any thread, and its result goes to the second in order.
Writer = tuple[Callable[[Sequence[Any]], Any], Callable[[Any], Any]]


@contextmanager
def _parquet_writer(stream: IO[bytes], names: Sequence[str]) -> Iterator[Writer]:
    from pyarrow import parquet

    held: list[Any] = []
    writers: list[Any] = []

    def flush() -> None:
        if not writers:
            writers.append(stack.enter_context(parquet.ParquetWriter(stream, held[0].schema)))
        writers[0].write_table(pa.Table.from_batches(held))
        held.clear()

    def write(cells: Any) -> None:
        if sum(map(len, held)) >= _GROUP_ROWS:
            flush()
        held.append(cells)

    with ExitStack() as stack:
        yield lambda columns: pa.RecordBatch.from_arrays(list(columns), names), write
        flush()


@contextmanager
def table_writer(
    stream: IO[bytes], file_name: str, names: Sequence[str], is_verbatim: bool
) -> Iterator[Writer]:
    """It must be given at least one batch, which may be empty."""
    file_name = file_name.lower()
    with ExitStack() as stack:
        if file_name.endswith(".parquet"):
            yield stack.enter_context(_parquet_writer(stream, names))
            return
        separator = "\t" if file_name.removesuffix(".gz").endswith(".tsv") else ","
        text = TextFormat(separator, is_verbatim, stream.isatty())
        sink: Any = stream
        if file_name.endswith(".gz"):
            sink = stack.enter_context(gzip.GzipFile("", "wb", 1, stream, 0))
        header = [text.lines([from_texts([name]) for name in names], names)]

        def write(lines: Any) -> None:
            if header:  # held back, so that a fault in the first rows leaves no output
                sink.write(header.pop())
            sink.write(lines)

        yield lambda columns: text.lines(columns, names), write
