"""Class labels and column names as users give them, and as the text that a model keeps."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fasttf._inputs import MISSING, Array, factorize, is_pandas

_READERS: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": "True".__eq__,
    "bytes": lambda text: text.encode("latin-1"),
    "NoneType": lambda _: None,
}
_TYPES = str, int, float, bool, bytes, type(None)
_READER_OF_KIND = {"b": "bool", "i": "int", "u": "int", "S": "bytes"}

# Widths are bounded, so that a few bytes of a file cannot ask for much memory.
_DTYPE = re.compile(r"[<|](b1|[iu][1248]|f[248]|[US]\d{1,4}|M8\[\w+\])|T")


class Spelled(NamedTuple):
    texts: tuple[str, ...]
    types: tuple[str, ...]
    """One NumPy dtype, or else the Python type of each label."""
    misfit: str | None
    """Shows a label that cannot be read back, if there is one."""


def is_plain_text(text: str) -> bool:
    return not re.search("[\0\ud800-\udfff]", text)


def as_python(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def spell(labels: Array | Sequence[Any]) -> Spelled:
    if isinstance(labels, np.ndarray) and labels.dtype.kind != "O":
        dtype = "T" if labels.dtype.kind == "T" else labels.dtype.newbyteorder("<").str
        types, fitting = (dtype,), [bool(_DTYPE.fullmatch(dtype))] * len(labels)
    else:
        labels = [as_python(label) for label in labels]
        types = tuple(type(label).__name__ for label in labels)  # type: ignore[assignment]
        fitting = [type(label) in _TYPES for label in labels]
    texts = [
        label.decode("latin-1") if isinstance(label, bytes) else str(label) for label in labels
    ]
    for label, text, fits in zip(labels, texts, fitting, strict=True):
        if not fits or not is_plain_text(text):
            return Spelled(("",) * len(texts), (), f"{label!r:.60}")
    return Spelled(tuple(texts), () if set(types) == {"str"} else types, None)


def read_labels(texts: tuple[str, ...], types: tuple[str, ...]) -> Array:
    if len(types) == 1 and _DTYPE.fullmatch(types[0]):
        dtype = np.dtype(types[0])
        read = _READERS[_READER_OF_KIND.get(dtype.kind, "str")]
        return np.array([read(text) for text in texts], dtype)
    types = types or ("str",) * len(texts)
    if len(types) != len(texts) or not _READERS.keys() >= set(types):
        raise ValueError("its labels have unknown types")
    return np.array([_READERS[kind](text) for kind, text in zip(types, texts, strict=True)], object)


def as_numbers(labels: Array) -> Array | None:
    """For C callers: NaN for a label that is no number, or None if none is."""
    numbers = [
        label if type(label) in (bool, int, float) and abs(label) < 1e308 else math.nan
        for label in map(as_python, labels if labels.dtype.kind in "biufO" else ())
    ]
    return None if all(map(math.isnan, numbers)) else np.array(numbers, np.float64)


def factorized_labels(y: Any, n_rows: int) -> tuple[list[Any], Array]:
    """The distinct labels, and each row's place among them."""
    labels = y if is_pandas(y) else np.asarray(y, None if hasattr(y, "dtype") else object)
    if labels.ndim != 1:
        raise ValueError(f"y must be a list of labels, got shape {labels.shape}")
    check_length(labels, n_rows)
    values, places = factorize(labels)
    if (places == MISSING).any():
        raise ValueError(f"y has no label at row {(places == MISSING).argmax()}")
    return values, places


def check_length(y: Any, n_rows: int) -> None:
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(y)}")
