"""The quick way to a heterogeneous metric's rows, for a table that is all floats."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttf import _inputs
from fasttf._core import engine
from fasttf._inputs import FLOAT32, FLOAT64, Array
from fasttf.distance._columns import Binned, Compared, Continuous

_ONE_PRECISION = {FLOAT32}, {FLOAT64}


def _numeric_codes(column: Compared) -> list[tuple[float, int]] | None:
    """Sorted, or None unless each fitted value is one that a float can equal."""
    if all(type(v) is float or (type(v) in (int, bool) and abs(v) <= 2**53) for v in column.codes):
        return sorted(column.codes.items())
    return None


def recoder_for(columns: Sequence[Continuous | Compared | Binned]) -> engine.Recoder:
    """The continuous columns come first. Bins, texts and empty columns are left to the caller."""
    positions, first_keys, missing_codes = [], [0], []
    pairs: list[tuple[float, int]] = []
    for column in columns:
        codes = _numeric_codes(column) if isinstance(column, Compared) else None
        is_copied = isinstance(column, Continuous) and not column.is_ignored
        positions.append(column.position if is_copied or codes is not None else -1)
        missing_codes.append(column.missing_code if isinstance(column, Compared) else np.nan)
        pairs += codes or ()
        first_keys.append(len(pairs))
    keys, all_codes = np.array(pairs, FLOAT64).reshape(-1, 2).T.copy()
    return engine.Recoder(
        np.array(positions, np.intp),
        sum(isinstance(column, Continuous) for column in columns),
        np.array(first_keys, np.intp),
        keys,
        all_codes,
        np.array(missing_codes, FLOAT64),
    )


def uncoded_order(columns: Sequence[Continuous | Compared | Binned]) -> Array | slice | None:
    """The engine's order of the columns, if floats that are categories can be their own codes."""
    for c in columns:
        if not (
            (type(c) is Compared and c.takes_numbers)
            or (type(c) is Continuous and not c.is_ignored)
        ):
            return None
    positions = [column.position for column in columns]
    return slice(None) if positions == sorted(positions) else np.array(positions, np.uintp)


def uncoded(floats: Array | None, order: Array | slice) -> Array | None:
    """None also if there is an infinity to look into."""
    if floats is None:
        return None
    if not isinstance(order, slice):
        floats = engine.reordered(floats, order)
    return floats if engine.is_plainly_finite(floats, True) else None


def plain_floats(X: Any, name: str, names: tuple[Any, ...] | None, width: int) -> Array | None:
    """X as a matrix, if it is an array or a pandas DataFrame of one precision and this width."""
    if _inputs.is_frame(X) and _inputs.frame_dtypes(X) in _ONE_PRECISION:
        X = _inputs.as_real_rows(X, name, names)
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.shape[1] == width
    return X if is_matrix and X.dtype in (FLOAT32, FLOAT64) and X.flags.aligned else None
