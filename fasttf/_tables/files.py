"""Opens a table of any format, which its first bytes tell."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from fasttf._tables.arrow import from_numbers
from fasttf._tables.pipes import Pipe
from fasttf._tables.source import Batch, Layout, Source
from fasttf._tables.text_files import open_text

_BATCH_CELLS = 1 << 19


def _batch_rows(width: int) -> int:
    return _BATCH_CELLS // max(width, 8) + 1


def _open_parquet(stream: IO[bytes]) -> Source:
    from pyarrow import parquet

    file = parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
    names = file.schema_arrow.names

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        wanted, first = list(dict.fromkeys(names[i] for i in positions)), 1
        for group in range(file.num_row_groups):  # one by one, or memory grows with the file
            for cells in file.iter_batches(_batch_rows(len(wanted)), [group], wanted, False):
                yield Batch({i: cells[names[i]] for i in positions}, first + np.arange(len(cells)))
                first += len(cells)

    return Source(names, True, False, read)


def _open_array(path: Path) -> Source:
    def mapped() -> Any:
        return np.load(path, mmap_mode="r")

    shape, dtype = mapped().shape, mapped().dtype
    if len(shape) != 2 or dtype.kind not in "biuf":
        raise ValueError(f"the array must hold rows of numbers, but is {dtype} of shape {shape}")

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        step = _batch_rows(shape[1])
        for first in range(0, shape[0], step):
            # Mapped anew, so that the pages read so far are let go.
            rows = np.array(mapped()[first : first + step], dtype.newbyteorder("="), order="F")
            cells = {i: from_numbers(rows[:, i]) for i in positions}
            yield Batch(cells, first + 1 + np.arange(len(rows)))

    return Source([str(i) for i in range(shape[1])], False, False, read)


def _open(stream: io.BufferedReader[Any], path: Path | None, layout: Layout) -> Source:
    pipe = None if stream.seekable() else Pipe(stream.fileno())
    stream = io.BufferedReader(pipe) if pipe else stream
    start = stream.peek(8)
    is_parquet = start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable()
    if is_parquet or start.startswith(b"\x93NUMPY"):
        if path is None or pipe:
            raise ValueError("a pipe can only carry CSV; give Parquet and .npy files by their path")
        return _open_parquet(stream) if is_parquet else _open_array(path)
    if start.startswith(b"PK\3\4"):
        raise ValueError("the table is a workbook or a zip archive; save it as CSV or Parquet")
    text: Any = gzip.GzipFile(fileobj=stream) if start.startswith(b"\x1f\x8b") else stream
    return open_text(text, layout, pipe)


@contextmanager
def open_table(path: Path | None, layout: Layout) -> Iterator[Source]:
    """None is standard input. The source can be read once."""
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
        try:
            source = _open(stream, path, layout)
            yield source._replace(
                read=lambda positions: stack.enter_context(closing(source.read(positions)))  # type: ignore[type-var]
            )
        except (EOFError, zlib.error, gzip.BadGzipFile, pa.ArrowException) as error:
            raise ValueError(f"the table is damaged, or cannot be read: {error}") from None
