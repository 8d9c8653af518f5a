"""The input gate: whatever users pass becomes arrays of real numbers here, or a clear error.

It never imports pandas, and copies only what the engine cannot read in place.
"""

import numbers
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fasttf._core.engine import is_plainly_finite
from fasttf._texts import Texts, holds_text

Array = NDArray[Any]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_REAL_KINDS = "biuf"
MISSING = -1

_VALUES_PER_BLOCK = 1 << 17


def float_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    try:
        return (FLOAT32, FLOAT64)[(FLOAT32, FLOAT64).index(np.dtype(dtype))]
    except TypeError, ValueError:
        raise ValueError(f"dtype must be float32 or float64, got {dtype!r}") from None


def precision_of(*dtypes: Any) -> np.dtype[Any]:
    """float32 stays float32; everything else is float64."""
    for dtype in dtypes:
        if dtype.kind != "f" or getattr(dtype, "itemsize", 0) != 4:
            return FLOAT64
    return FLOAT32 if dtypes else FLOAT64


def is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, (pandas.Series, pandas.DataFrame))


def labelled_like(original: Any, values: Array) -> Any:
    """`values` with the index and names of a Series or DataFrame of its shape."""
    pandas = sys.modules["pandas"]
    if original.ndim == 1:
        return pandas.Series(values, index=original.index, name=original.name, copy=False)
    return pandas.DataFrame(values, index=original.index, columns=original.columns, copy=False)


def column_names(X: Any) -> list[Any] | None:
    """The columns of a pandas, Polars or PyArrow table."""
    if type(X) is np.ndarray:
        return None
    if is_pandas(X):
        return X.columns.tolist() if X.ndim == 2 else None
    columns = getattr(X, "column_names", None) or getattr(X, "columns", None)
    return None if columns is None else list(columns)


def _declared_type(column: Any) -> str:
    is_arrow = type(column).__module__.startswith("pyarrow")
    return str(column.type if is_arrow else column.dtype).lower()


def is_categorical(column: Any) -> bool:
    """Whether a table's column is declared to hold categories, whatever their values are."""
    return _declared_type(column).startswith(("categor", "dictionary", "enum"))


def _arrow_values(column: Any) -> Array:
    """A Polars or PyArrow column."""
    if hasattr(column, "type") and is_categorical(column):
        column = column.cast(column.type.value_type)  # or a null would become some category
    values = np.asarray(column)
    if values.dtype.kind != "f" or "int" not in _declared_type(column):
        return values
    # Integers with nulls arrive as floats, which may be narrow or may have merged large ones.
    if np.fmax.reduce(abs(values), initial=0) < 2**53:
        return values.astype(FLOAT64, copy=False)
    return np.array(column.to_pylist() if hasattr(column, "type") else column.to_list(), object)


def table_columns(X: Any) -> list[Any]:
    """A table's columns, as Series, Texts or arrays."""
    if is_pandas(X):
        return [column for _, column in X.items()]
    columns = (X[name] for name in column_names(X) or ())
    return [Texts(column) if holds_text(column) else _arrow_values(column) for column in columns]


def _missing_types() -> set[type]:
    pandas = sys.modules.get("pandas")
    return {type(None), type(pandas and pandas.NA)}


def is_missing(value: Any) -> bool:
    return type(value) in _missing_types() or bool(value != value)


def factorize(column: Any) -> tuple[list[Any], Array]:
    """The distinct values, and each row's place among them, or MISSING."""
    if is_pandas(column):
        places, values = sys.modules["pandas"].factorize(column)
        return values.tolist(), np.asarray(places)
    if isinstance(column, Texts):
        return column.factorized(MISSING)
    if column.dtype.kind == "O":
        seen: dict[Any, int] = {}
        places = np.array([seen.setdefault(value, len(seen)) for value in column], np.intp)
        distinct = list(seen)
    else:
        values, places = np.unique(column, return_inverse=True)
        distinct = values.tolist()
    known = np.array([not is_missing(value) for value in distinct], bool)
    renumbered = np.where(known, np.cumsum(known) - 1, MISSING)
    return [v for v, kept in zip(distinct, known, strict=True) if kept], renumbered[places]


def is_real_type(kind: type) -> bool:
    if issubclass(kind, (numbers.Complex, np.generic)):
        return not issubclass(kind, np.timedelta64) and issubclass(kind, (numbers.Real, np.bool_))
    return issubclass(kind, numbers.Number)


def _object_values(array: Array, name: str) -> Array:
    """Checks types first, since NumPy would read the text "007" and drop an imaginary part."""
    kinds, missing = set(map(type, array.flat)), _missing_types()
    wrong = {kind for kind in kinds - missing if not is_real_type(kind)}
    if wrong:
        example = next(value for value in array.flat if type(value) in wrong)
        raise TypeError(f"{name} must hold real numbers, but holds {example!r:.60}")
    values = (np.nan if type(value) in missing else value for value in array.flat)
    return np.fromiter(values, FLOAT64, array.size).reshape(array.shape)


def _series_values(series: Any, name: str) -> Array:
    if series.dtype.kind in _REAL_KINDS:
        return np.asarray(series.to_numpy(dtype=precision_of(series.dtype), na_value=np.nan))
    if series.dtype.kind != "O":
        raise TypeError(f"{name} must hold real numbers, but has dtype {series.dtype}")
    return _object_values(series.to_numpy(dtype=object), name)


def frame_dtypes(frame: Any) -> set[Any]:
    """Of a pandas DataFrame. Its `dtypes` takes longer than scoring a hundred rows."""
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None)
    return set(frame.dtypes) if blocks is None else {block.dtype for block in blocks}


def is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def plain_frame_values(frame: Any) -> Array | None:
    """A pandas DataFrame in one step, if it is one and its columns allow that."""
    if not is_frame(frame):
        return None
    dtypes = frame_dtypes(frame)
    for dtype in dtypes:
        if not isinstance(dtype, np.dtype) or dtype.kind not in _REAL_KINDS:
            return None
    values: Array = frame.values if len(dtypes) == 1 else frame.to_numpy(precision_of(*dtypes))
    return values


def frames_line_up(a: Any, b: Any) -> bool:
    """Whether both are pandas DataFrames, with the same columns in the same order."""
    return is_frame(a) and is_frame(b) and a.columns.equals(b.columns)


def _table_values(table: Any, labels: list[Any], name: str) -> Array:
    columns = table_columns(table)
    values = np.empty((len(table), len(labels)), precision_of(*(c.dtype for c in columns)), "F")
    for position, (label, column) in enumerate(zip(labels, columns, strict=True)):
        values[:, position] = as_reals(column, f"column {label!r} of {name}")
    return values


def refuse_masked_or_sparse(value: Any, name: str) -> None:
    if hasattr(value, "nnz"):
        raise TypeError(f"{name} is sparse; pass {name}.toarray()")
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise TypeError(f"{name} is a masked array; pass {name}.filled(numpy.nan)")


def as_reals(value: Any, name: str) -> Array:
    """A plain array of booleans, integers or floats; None and pandas.NA become NaN."""
    if type(value) is not np.ndarray:
        values = plain_frame_values(value)
        if values is not None:
            return values
        if is_pandas(value) and value.ndim == 1:
            return _series_values(value, name)
        labels = column_names(value)
        if labels is not None:
            return _table_values(value, labels, name)
        if value is None:
            raise TypeError(f"{name} must hold real numbers, but is None")
        refuse_masked_or_sparse(value, name)
    array = np.asarray(value)
    if array.dtype.kind in _REAL_KINDS:
        return array
    if array.dtype.kind != "O":
        raise TypeError(f"{name} must hold real numbers, but has dtype {array.dtype}")
    return _object_values(array, name)


def as_floats(value: Any, name: str) -> Array:
    array = as_reals(value, name)
    return array.astype(precision_of(array.dtype), copy=False)


def as_dense_floats(value: Any, name: str, dtype: np.dtype[Any] | None = None) -> Array:
    """Aligned and in C order."""
    array = as_reals(value, name)
    array = np.asarray(array, dtype or precision_of(array.dtype), order="C")
    return array if array.flags.aligned else array.copy()


def check_parameter_names(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise TypeError(f"{owner} has no parameter {name!r}; it takes {takes}")


def as_parameters(
    owner: str, values: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """Floats and dense arrays for the engine, which checks their shapes and ranges."""
    check_parameter_names(owner, values, defaults)
    return {
        name: float(value) if type(value) in (float, int) else as_dense_floats(value, name)
        for name, value in values.items()
        if value is not None or defaults[name] is not None
    }


def listed(names: Sequence[Any], most: int = 8) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def column_order(
    given: list[Any] | None, wanted: tuple[Any, ...] | None, name: str
) -> list[int] | None:
    """Where each wanted column is, or None if they are in order or either side has no names."""
    if given is None or wanted is None or tuple(given) == wanted:
        return None
    counts, known = Counter(given), set(wanted)
    faults = {
        "missing": [label for label in wanted if label not in counts],
        "unexpected": [label for label in counts if label not in known],
        "repeated": [label for label, count in (counts | Counter(wanted)).items() if count > 1],
    }
    if any(faults.values()):
        details = "; ".join(f"{what} {listed(names)}" for what, names in faults.items() if names)
        raise ValueError(
            f"the columns of {name} do not match by name: {details}. An array goes by position"
        )
    positions = {label: position for position, label in enumerate(given)}
    return [positions[label] for label in wanted]


def check_two_dimensional(rows: Array, name: str) -> None:
    if rows.ndim != 2:
        hint = (
            "; for a single row, reshape it to (1, -1) or take table.iloc[[i]]"
            if rows.ndim == 1
            else ""
        )
        raise ValueError(f"{name} must be 2-D (n_rows, n_columns), got shape {rows.shape}{hint}")


def as_cells(X: Any, name: str) -> Array:
    """A 2-D array. Lists become objects, or the numbers beside a string would become text."""
    refuse_masked_or_sparse(X, name)
    cells = np.asarray(X, None if hasattr(X, "dtype") else object)
    check_two_dimensional(cells, name)
    return cells


def as_real_rows(X: Any, name: str, feature_names: tuple[Any, ...] | None = None) -> Array:
    """A 2-D array. A table's columns are put in the order of `feature_names`."""
    order = column_order(column_names(X), feature_names, name) if feature_names else None
    rows = as_reals(X, name)
    check_two_dimensional(rows, name)
    return rows if order is None else rows.T[order].T


def as_rows(X: Any, name: str, feature_names: tuple[Any, ...] | None = None) -> Array:
    if type(X) is np.ndarray and X.ndim == 2 and (X.dtype is FLOAT64 or X.dtype is FLOAT32):
        return X
    return as_floats(as_real_rows(X, name, feature_names), name)


def find_non_finite(rows: Array, name: str, feature_names: tuple[Any, ...] | None) -> str | None:
    """Words for the first NaN or infinity, if there is one."""
    if is_plainly_finite(rows):
        return None
    step = 1 + _VALUES_PER_BLOCK // max(rows.shape[1], 1)
    for start in range(0, len(rows), step):
        finite = np.isfinite(rows[start : start + step])
        if not finite.all():
            row, column = np.argwhere(~finite)[0] + (start, 0)
            value = "NaN" if np.isnan(rows[row, column]) else "infinity"
            label = repr(feature_names[column]) if feature_names else column
            return f"{name} holds {value} at row {row}, column {label}"
    return None
