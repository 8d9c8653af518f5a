"""CSV, as a stream of cells that are all text."""

import codecs
import io
import queue
import re
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fasttf._inputs import Array
from fasttf._tables.arrow import from_numbers, to_mask, to_numbers
from fasttf._tables.pipes import Pipe
from fasttf._tables.source import Batch, Layout, Source, folded, tidy

# No row may be longer than a block.
BLOCK_BYTES = 1 << 21
_SAMPLE_LINES, _RETURN_SECONDS = 20, 2
_BLANK = re.compile(r'[\s,;|"]*')
_TOTALS = "total", "totals", "grand total"
_SNIFF = """
    SELECT Delimiter
    FROM sniff_csv('~/sample.csv', skip = 0, all_varchar = true, ignore_errors = true)
"""


def _not_text(encoding: str) -> ValueError:
    return ValueError(
        f"the table is not {encoding} text; pass its --encoding, such as cp1252 or utf-16, "
        "or save it as CSV"
    )


def _find_separator(sample: bytes) -> str:
    # Starting DuckDB takes longer than a small job, so it is only asked where there is a choice.
    header = sample.partition(b"\n")[0].decode()
    if len(choices := set(header).intersection(",;|\t")) == 1:
        return choices.pop()
    import duckdb

    # DuckDB sees a copy of the first lines under a fixed name, and never the user's path.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sample.csv").write_bytes(sample)
        settings: dict[str, Any] = {"home_directory": folder, "threads": 1}
        settings |= {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        try:
            with duckdb.connect(config=settings) as connection:
                return str(connection.execute(_SNIFF).fetchall()[0][0]).replace(r"\t", "\t")
        except duckdb.Error:
            raise ValueError("the table's separator is not clear; pass --separator") from None


class _Rejoined(io.RawIOBase):
    """The bytes that were taken from a stream to look at, and then the rest of it."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest, self.is_wanted = head, rest, True
        self.has_quotes = False

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        # Always a whole block, or a row might not fit in it.
        if len(self._head) < size and self.is_wanted:
            self._head += self._rest.read(size - len(self._head))
        block, self._head = self._head[:size], self._head[size:]
        self.has_quotes |= b'"' in block
        return block


class _Loan:
    """All that PyArrow's threads hold of Python. Letting go of it takes them the GIL."""

    closed = False

    def __init__(self, stream: _Rejoined, on_misfit: Callable[[Any], str]) -> None:
        self.read, self.close, self._on_misfit = stream.read, stream.close, on_misfit

    def __call__(self, row: Any) -> str:
        return self._on_misfit(row)


class _TextTable:
    def __init__(self, stream: IO[bytes], layout: Layout, pipe: Pipe | None) -> None:
        self._layout, self._pipe = layout, pipe
        try:
            if codecs.lookup(layout.encoding).name != "utf-8":
                stream = codecs.EncodedFile(stream, "utf-8", layout.encoding)
        except LookupError:
            raise ValueError(f"there is no --encoding named {layout.encoding!r}") from None
        lines = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        self._n_above = layout.skip
        while self._n_above < len(lines) and _BLANK.fullmatch(
            lines[self._n_above].decode("latin-1")
        ):
            self._n_above += 1
        lines = lines[self._n_above :]
        if not lines:
            raise ValueError("the table is empty")
        lines[-1] += stream.readline(BLOCK_BYTES)
        lines[-1] += b"" if lines[-1].endswith((b"\n", b"\r")) or len(lines) > 1 else b"\n"
        self._stream = _Rejoined(b"".join(lines), stream)
        sample = b"".join(lines[:_SAMPLE_LINES])
        if "\0" in sample.decode():
            raise _not_text(layout.encoding)
        self._separator = layout.separator or _find_separator(
            b"\n".join(sample.splitlines()) + b"\n"
        )
        # A copy, read in this thread, so that no other is left holding anything of Python's.
        copy = pa.BufferOutputStream()
        copy.write(sample)
        header = csv.read_csv(
            copy.getvalue(), csv.ReadOptions(use_threads=False), self._parsing(lambda _: "skip")
        )
        self.names = [tidy(name) for name in header.column_names]
        self._blank_lines: list[int] = []
        self._misfit: Any = None

    def _parsing(self, on_misfit: Any) -> Any:
        return csv.ParseOptions(
            delimiter=self._separator,
            newlines_in_values=True,
            ignore_empty_lines=False,  # so that lines can be counted
            invalid_row_handler=on_misfit,
        )

    def _on_misfit(self, row: Any) -> str:
        if _BLANK.fullmatch(row.text):
            self._blank_lines.append(row.number)
            return "skip"
        self._misfit = row
        return "error"

    def _explain(self, error: Exception) -> ValueError:
        if row := self._misfit:
            return ValueError(
                f"line {self._n_above + row.number} has {row.actual_columns} cells, but line "
                f"{self._n_above + 1} has {row.expected_columns}: {row.text[:60]!r}. A cell that "
                f"holds {self._separator!r} needs quotes, a title above the header needs --skip, "
                "and another separator needs --separator"
            )
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            return _not_text(self._layout.encoding)
        if "straddl" in str(error):
            return ValueError(f"a row is over {BLOCK_BYTES:,} bytes long, or a quote is not closed")
        return ValueError(f"the table cannot be read: {error}")

    def _line_numbers(self, first: int, count: int) -> Array:
        blanks = np.array(self._blank_lines[:], int)
        rows = np.arange(first, first + count)
        rows_above = blanks - 1 - np.arange(len(blanks))
        return np.asarray(rows + np.searchsorted(rows_above, rows, "right") + self._n_above + 1)

    def read(self, positions: Sequence[int]) -> Iterator[Batch]:
        keys, first = [str(i) for i in range(len(self.names))], 0
        reader: Any = ()
        loan, returned = _Loan(self._stream, self._on_misfit), queue.SimpleQueue[Any]()
        watch = weakref.ref(loan, returned.put)
        try:
            reader = csv.open_csv(
                pa.BufferedInputStream(pa.PythonFile(loan, "r"), 1),  # which copies each block
                csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES, column_names=keys),
                self._parsing(loan),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(keys, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            for cells in reader:
                is_kept = ~_blank_rows(cells)
                is_kept[:1] &= first > 0 or not self._layout.has_header
                lines = self._line_numbers(first, len(cells))
                first += len(cells)
                if not is_kept.all():
                    cells, lines = cells.filter(from_numbers(is_kept)), lines[is_kept]
                _refuse_totals(cells, lines)
                if self._stream.has_quotes and not self._layout.multiline:
                    _refuse_swallowed_rows(cells, lines, self._separator)
                yield Batch({i: cells.column(i) for i in positions}, lines)
        except (pa.ArrowInvalid, UnicodeError) as error:
            raise self._explain(error) from None
        finally:
            # PyArrow reads ahead in a thread of its own, which must not outlive the interpreter.
            self._stream.is_wanted = False
            if self._pipe:
                self._pipe.abandon()
            with suppress(Exception):
                for _ in reader:
                    pass
            del reader, loan
            with suppress(queue.Empty):
                returned.get(watch() is not None, _RETURN_SECONDS)


def _blank_rows(cells: Any) -> Array:
    is_blank = np.ones(len(cells), bool)
    for column in cells.columns:
        is_blank &= to_mask(pc.ascii_is_space(column), for_null=True)
        if not is_blank.any():
            break
    return is_blank


def _refuse_totals(cells: Any, lines: Array) -> None:
    last = cells.column(0)[-1] if len(cells) else None
    is_total = last is not None and folded(last.as_py() or "").rstrip(":") in _TOTALS
    if is_total and pc.equal(cells.column(0), last).true_count == 1:
        raise ValueError(f"line {lines[-1]} looks like a row of totals; remove or rename it")


def _refuse_swallowed_rows(cells: Any, lines: Array, separator: str) -> None:
    """A stray quote takes the rows after it into its cell, with their separators."""
    for column in cells.columns:
        data = np.frombuffer(column.buffers()[2] or b"", np.uint8)
        if not ((data == ord("\n")) | (data == ord("\r"))).any():
            continue
        n_breaks = to_numbers(pc.count_substring_regex(column, r"[\r\n]+[^\r\n]"), int)
        n_separators = to_numbers(pc.count_substring(column, separator), int)
        are_rows = (n_breaks > 0) & (n_separators == n_breaks * (cells.num_columns - 1))
        if are_rows.any():
            raise ValueError(
                f"a quote on line {lines[are_rows.argmax()]} is not closed there, and takes in "
                "what look like further rows; close it, or pass --multiline if that is one cell"
            )


def open_text(stream: IO[bytes], layout: Layout, pipe: Pipe | None) -> Source:
    try:
        table = _TextTable(stream, layout, pipe)
    except UnicodeError:
        raise _not_text(layout.encoding) from None
    except pa.ArrowInvalid:
        raise ValueError("a quote in the table's first line is not closed") from None
    names = table.names if layout.has_header else [str(i) for i in range(len(table.names))]
    return Source(names, layout.has_header, True, table.read, layout.decimal_comma, pipe)
