"""What every node of a network's tree has in common."""

import math
import operator
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from fasttf._core import engine
from fasttf._dask import map_rows
from fasttf._inputs import Array, as_floats, as_real_rows, float_dtype
from fasttf._schema import Schema

File = str | bytes | os.PathLike[Any] | IO[bytes]

# For each value of a row, the input column that it comes from, if that is just one.
Origins = list[int | None]


class NonFiniteRow(ValueError):
    """A row that holds or leads to NaN or infinity, and the column to blame if there is one."""

    def __init__(self, message: str, row: int = 0, column: int | None = None) -> None:
        super().__init__(message)
        self.row, self.column = row, column


def checked_count(value: int, name: str, least: int = 1) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, got {value!r:.60}")
    if not least <= operator.index(value) <= engine.MAX_WIDTH:
        raise ValueError(f"{name} must be {least} to {engine.MAX_WIDTH}, got {value}")
    return operator.index(value)


class Stage(engine.Model):
    """An immutable map from rows (n_rows, n_inputs) to rows (n_rows, n_outputs)."""

    __slots__ = ("__weakref__",)
    _classes_by_kind: ClassVar[dict[str, type[Stage]]] = {}

    def __init_subclass__(cls, stored: bool = False) -> None:
        if stored:
            cls._classes_by_kind[cls.__name__] = cls

    @property
    def _schema(self) -> Schema:
        return Schema()

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The input columns' names, by which a table's columns are matched, if they are known."""
        return self._schema.names

    def astype(self, dtype: DTypeLike) -> Stage:
        """A copy whose layers compute in `dtype`."""
        float_dtype(dtype)
        return self

    def encode(self, X: Any) -> Array:
        """X as the floats that C takes: its columns in order, and its categories as codes."""
        rows = as_floats(self._as_rows(X), "X")
        self(rows[:0])  # checks the width
        return rows

    def backward(self, X: Any, dY: Any) -> tuple[Array, Any]:
        """The gradients of `sum(dY * stage(X))`: dX, and those of the trainable arrays.

        A layer's are a dictionary like its `params`, and a container's a list like its `layers`.
        The columns of dX are in the stage's own order.
        """
        rows = self.encode(X)
        dtype = rows.dtype if self.dtype is None else self.dtype
        cotangents = as_real_rows(dY, "dY").astype(dtype, copy=False)
        if cotangents.shape != (len(rows), self.n_outputs):
            raise ValueError(
                f"dY must have shape {len(rows), self.n_outputs}, got {cotangents.shape}"
            )
        dX = np.empty(rows.shape, dtype)
        arrays: list[Array] = []
        gradients = self._new_gradients(arrays)
        self._backward(rows, cotangents, dX, arrays)
        return dX, gradients

    def jacobian(self, X: Any) -> Array:
        """d stage(X) / dX, as (n_rows, n_outputs, n_inputs)."""
        return self._jacobian(self.encode(X))

    def _new_gradients(self, arrays: list[Array]) -> Any:
        """Room for the gradients, nested as `backward` gives them and also added to `arrays`."""
        return {}

    # ---- Files and pickles ----

    def save(self, file: File) -> None:
        """Writes a .ftf model to a path, atomically, or to a binary file object."""
        for stage in self._walk():
            if stage._misfit:
                raise TypeError(
                    f"cannot save the label {stage._misfit}: a model file holds labels and column "
                    "names that are text, numbers, booleans, None or NumPy dates"
                )
        if isinstance(file, (str, bytes, os.PathLike)):
            engine.save_file(self, os.fspath(file))
        else:
            file.write(engine.encode(self))

    @property
    def _misfit(self) -> str | None:
        """A label of this stage's own that no file can hold."""
        return None

    def _walk(self) -> Iterator[Stage]:
        yield self

    def _restore(self) -> None:
        """Takes what Python keeps beside the engine from a stage that was loaded."""

    def _recipe(self) -> partial[Any] | None:
        """The call that builds a container again from its parts."""
        return None

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        stored = self._classes_by_kind.values()
        recipe = self._recipe()
        # The parts still go as files, but pickle itself must carry subclasses and odd labels.
        if recipe and any(stage._misfit or type(stage) not in stored for stage in self._walk()):
            return recipe, ()
        return _unpickled, (engine.encode(self), type(self))

    def __deepcopy__(self, memo: object) -> Stage:
        return self

    # ---- Input ----

    def _call_lazily(self, X: Any, out: Array | None) -> Any:
        if out is not None:
            raise ValueError("out cannot be used with Dask")
        return map_rows(self.__call__, X)

    def _as_rows(self, X: Any) -> Array:
        return self._schema.read(X, self.n_inputs)

    def _trace(self, row: Array, origins: Origins) -> Origins:
        """The origins of this stage's values for one row; for a NaN, the column to blame."""
        values = zip(row[0].tolist(), origins, strict=True)
        return [next((i for value, i in values if math.isnan(value)), None)] * self.n_outputs

    def _refuse_row(self, X: Any, rows: Array, index: int) -> NonFiniteRow:
        row = as_floats(rows[index : index + 1], "X")
        suspects: Origins = [*np.flatnonzero(np.isinf(row)).tolist()]
        if not suspects:
            origins = self._trace(row, list(range(self.n_inputs)))
            suspects = [origins[i] for i in np.flatnonzero(np.isnan(self(row)))]
        column = next((column for column in suspects if column is not None), None)
        if column is None:
            precision = self.dtype or row.dtype
            message = f"row {index} of X makes the model give NaN or overflow {precision}"
            return NonFiniteRow(message, index)
        value = row[0, column].item()
        if column in self._schema.codes and rows is not X:
            value = np.asarray(self._schema.columns_of(X, self.n_inputs)[column], object)[index]
        what = f"the unknown category {value!r:.60}"
        if not np.isfinite(row[0, column]):
            what = "NaN" if np.isnan(row[0, column]) else "infinity"
        message = f"X holds {what} at row {index}, column {self._schema.label(column)!r}"
        return NonFiniteRow(message, index, column)


class ColumnwiseStage(Stage):
    """One whose every value comes from the same column of its input."""

    __slots__ = ()

    def _trace(self, row: Array, origins: Origins) -> Origins:
        return origins


def restored(model: engine.Model, cls: type[Stage] | None = None) -> Any:
    kinds = Stage._classes_by_kind
    cls = cls or kinds.get(model._kind, kinds["Layer"])
    stage = cls.__new__(cls)
    stage._share(model)
    stage._restore()
    return stage


def _unpickled(data: bytes, cls: type[Stage]) -> Any:
    return restored(engine.decode(data), cls)


def load(file: File) -> Any:
    """The network, or other stage, in a .ftf file given by path or as a binary file object.

    A file that is damaged, cut short or from a newer version raises ValueError. Files hold no code.
    """
    if isinstance(file, (str, bytes, os.PathLike)):
        model = engine.load_file(os.fspath(file))
    else:
        model = engine.decode(file.read())
    try:
        return restored(model)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"the model file cannot be used: {error}") from None
