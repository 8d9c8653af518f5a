"""The input gate: whatever users pass becomes arrays of real numbers here, or a clear error.

It never imports pandas, and copies only what the engine cannot read in place.
"""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_REAL_KINDS = "biuf"

# Up to this many rows, converting a table blindly costs less than asking for its dtypes.
_FEW_ROWS = 16


def float_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    try:
        return (FLOAT32, FLOAT64)[(FLOAT32, FLOAT64).index(np.dtype(dtype))]
    except (TypeError, ValueError):
        raise ValueError(f"dtype must be float32 or float64, got {dtype!r}") from None


def precision_of(*dtypes: Any) -> np.dtype[Any]:
    """float32 stays float32; everything else is float64."""
    single = all(dtype.kind == "f" and getattr(dtype, "itemsize", 0) == 4 for dtype in dtypes)
    return FLOAT32 if dtypes and single else FLOAT64


def is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, (pandas.Series, pandas.DataFrame))


def labelled_like(original: Any, values: Array) -> Any:
    """`values` with the index and names of a Series or DataFrame of its shape."""
    pandas = sys.modules["pandas"]
    if original.ndim == 1:
        return pandas.Series(values, index=original.index, name=original.name, copy=False)
    return pandas.DataFrame(values, index=original.index, columns=original.columns, copy=False)


def _series_values(series: Any, dtype: np.dtype[Any], name: str) -> Array:
    problem = f"{name} must hold real numbers, but has dtype {series.dtype}"
    if series.dtype.kind not in _REAL_KINDS + "O":
        raise TypeError(problem)
    if series.dtype.kind == "O":
        return as_reals(series.to_numpy(dtype=object, na_value=np.nan), name)
    return np.asarray(series.to_numpy(dtype=dtype, na_value=np.nan))


def _frame_values(frame: Any, name: str) -> Array:
    if len(frame) <= _FEW_ROWS:
        values: Array = frame.to_numpy()
        if values.dtype == FLOAT64 or values.dtype.kind in "biu":
            return values
    dtypes = set(frame.dtypes)
    precision = precision_of(*dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in _REAL_KINDS for dtype in dtypes):
        return np.asarray(frame.to_numpy(dtype=precision))
    values = np.empty(frame.shape, precision, order="F")
    for position, (label, column) in enumerate(frame.items()):
        values[:, position] = _series_values(column, precision, f"column {label!r} of {name}")
    return values


def as_reals(value: Any, name: str) -> Array:
    """A plain array of booleans, integers or floats; None and pandas.NA become NaN."""
    if type(value) is not np.ndarray:
        if is_pandas(value):
            if value.ndim == 2:
                return _frame_values(value, name)
            return _series_values(value, precision_of(value.dtype), name)
        if value is None:
            raise TypeError(f"{name} must hold real numbers, but is None")
        if hasattr(value, "nnz"):
            raise TypeError(f"{name} is sparse; pass {name}.toarray()")
        if isinstance(value, np.ndarray) and hasattr(value, "mask"):
            raise TypeError(f"{name} is a masked array; pass {name}.filled(numpy.nan)")
    array = np.asarray(value)
    if array.dtype.kind in _REAL_KINDS:
        return array
    if array.dtype.kind != "O":
        raise TypeError(f"{name} must hold real numbers, but has dtype {array.dtype}")
    try:
        return array.astype(FLOAT64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def as_floats(value: Any, name: str) -> Array:
    array = as_reals(value, name)
    return array.astype(precision_of(array.dtype), copy=False)


def as_dense_floats(value: Any, name: str, dtype: np.dtype[Any] | None = None) -> Array:
    """Aligned and in C order."""
    array = as_reals(value, name)
    array = np.asarray(array, dtype or precision_of(array.dtype), order="C")
    return array if array.flags.aligned else array.copy()


def as_parameters(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Floats and dense arrays for the engine, which checks names, shapes and ranges."""
    return {
        name: float(value) if type(value) in (float, int) else as_dense_floats(value, name)
        for name, value in values.items()
        if value is not None or defaults.get(name, 0) is not None
    }


def column_names(X: Any) -> list[Any] | None:
    """The columns of a pandas, Polars or PyArrow table."""
    if is_pandas(X):
        return X.columns.tolist() if X.ndim == 2 else None
    columns = getattr(X, "column_names", None) or getattr(X, "columns", None)
    return None if columns is None else list(columns)


def _listed(names: Sequence[Any], most: int = 8) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def _column_order(given: list[Any], wanted: tuple[str, ...]) -> list[int]:
    counts, known = Counter(given), set(wanted)
    faults = {
        "missing": [name for name in wanted if name not in counts],
        "unexpected": [name for name in counts if name not in known],
        "repeated": [name for name, count in counts.items() if count > 1],
    }
    if any(faults.values()):
        details = "; ".join(f"{what} {_listed(names)}" for what, names in faults.items() if names)
        raise ValueError(f"the columns of X are not those of the model: {details}")
    positions = {name: position for position, name in enumerate(given)}
    return [positions[name] for name in wanted]


def as_rows(X: Any, name: str = "X", feature_names: tuple[str, ...] | None = None) -> Array:
    """A 2-D float array. A table's columns are put in the order of `feature_names`."""
    given = column_names(X) if feature_names else None
    order = None
    if feature_names and given is not None and tuple(given) != feature_names:
        order = _column_order(given, feature_names)
    rows = as_floats(X, name)
    if rows.ndim != 2:
        hint = "; for a single row, reshape it to (1, -1)" if rows.ndim == 1 else ""
        raise ValueError(f"{name} must be 2-D (n_rows, n_columns), got shape {rows.shape}{hint}")
    return rows if order is None else rows.T[order].T
