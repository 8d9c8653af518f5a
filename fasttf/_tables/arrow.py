"""Between NumPy and Arrow by way of buffers, since PyArrow's own converters import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttf._inputs import Array


def from_numbers(values: Array) -> Any:
    if values.dtype.kind == "b":
        return from_numbers(values.astype(np.uint8)).cast(pa.bool_())
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def from_texts(texts: Sequence[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def to_numbers(values: Any, dtype: Any, for_null: Any = 0) -> Array:
    """Read-only."""
    if not len(values):
        return np.empty(0, dtype)
    values = values.cast(pa.from_numpy_dtype(np.dtype(dtype)), safe=False)
    if values.null_count:
        values = pc.coalesce(values, from_numbers(np.array([for_null], dtype))[0])
    return np.frombuffer(values.buffers()[1], dtype, values.offset + len(values))[values.offset :]


def to_mask(flags: Any, for_null: bool = False) -> Array:
    return to_numbers(flags, np.uint8, for_null).view(bool)


def distinct(cells: Any) -> tuple[list[str], Array]:
    """The different texts, with "" for null, and each row's place among them."""
    coded = cells.dictionary_encode("encode")
    return [text or "" for text in coded.dictionary.to_pylist()], to_numbers(
        coded.indices, np.int32
    )
