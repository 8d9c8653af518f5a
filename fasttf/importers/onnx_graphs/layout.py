"""The operators that move, choose or retype values without computing new ones."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from fasttf._inputs import Array
from fasttf.columns import Select
from fasttf.containers import Concat
from fasttf.importers.chain import forked
from fasttf.importers.onnx_graphs.graph import PRECISIONS, type_name
from fasttf.importers.onnx_graphs.values import (
    Context,
    Labels,
    Result,
    Rows,
    Sizes,
    as_matrix,
    constant,
    matrix,
    rows,
)


def _cast(context: Context, x: Any, *, to: int, saturate: int = 1, round_mode: str = "up") -> Any:
    if isinstance(x, Labels):
        if (to == TensorProto.STRING) != (x.classes.dtype.kind == "U"):
            raise ValueError(f"it casts labels to {type_name(to)}")
        if to == TensorProto.STRING or x.is_multilabel:
            return x
        return replace(x, classes=x.classes.astype(helper.tensor_dtype_to_np_dtype(to)))
    if to not in PRECISIONS:
        raise ValueError(f"it casts to the data type {type_name(to)}")
    context.has_narrow_steps |= to == TensorProto.FLOAT
    return x


def _dropout(
    _: Context, x: Any, rate: Any = None, training: Any = None, *, ratio: float = 0, seed: int = 0
) -> Any:
    if training is not None and constant(training).any():
        raise ValueError("in training_mode it is random")
    return x


def _shape(context: Context, x: Any, *, start: int = 0, end: int | None = None) -> Sizes:
    return Sizes(np.array([context.batch, *rows(x).shape], np.int64)[start:end])


def _reshaped(context: Context, x: Any, new_shape: Callable[[list[int]], list[int]]) -> Any:
    if isinstance(x, Labels):
        return x
    lengths, size = new_shape([context.batch, *rows(x).shape]), context.batch * x.chain.width
    known = math.prod(length for length in lengths if length != -1)
    lengths = [size // max(known, 1) if length == -1 else length for length in lengths]
    if math.prod(lengths) == size and min(lengths, default=1) > 0:
        if lengths[:1] == [context.batch]:
            return Rows(x.chain, tuple(lengths[1:]))
        # skl2onnx ends a regressor with several outputs this way.
        if lengths in ([size], [size, 1]) or size == 1:
            return Result(x.chain)
    raise ValueError("its new shape mixes rows")


def _reshape(context: Context, x: Any, shape: Any, *, allowzero: int = 0) -> Any:
    wanted = (shape.values if isinstance(shape, Sizes) else constant(shape)).tolist()
    return _reshaped(
        context, x, lambda old: [n if n or allowzero else old[i] for i, n in enumerate(wanted)]
    )


def _flatten(context: Context, x: Any, *, axis: int = 1) -> Any:
    return _reshaped(context, x, lambda old: [math.prod(old[:axis]), math.prod(old[axis:])])


def _squeeze(context: Context, x: Any, listed: Any = None, *, axes: Any = None) -> Any:
    axes = axes if listed is None else constant(listed).tolist()

    def new_shape(old: list[int]) -> list[int]:
        if axes is None:
            return [length for length in old if length != 1]
        return list(np.delete(old, axes).tolist())

    return _reshaped(context, x, new_shape)


def _unsqueeze(context: Context, x: Any, listed: Any = None, *, axes: Any = ()) -> Any:
    axes = tuple(axes if listed is None else constant(listed).ravel().tolist())
    return _reshaped(
        context, x, lambda old: list(np.expand_dims(np.broadcast_to(0, old), axes).shape)
    )


def selected(x: Rows, positions: Array) -> Rows:
    is_whole = np.array_equal(positions.ravel(), x.positions().ravel())
    chain = x.chain if is_whole else x.chain.then(Select(x.chain.width, positions.ravel()))
    return Rows(chain, positions.shape)


def looked_up(table: Any, labels: Labels) -> Labels:
    if constant(table).ndim != 1 or labels.is_multilabel:
        raise ValueError("it must look one label up in a list")
    return replace(labels, classes=np.array(table[labels.classes].tolist()))


def _gather(_: Context, x: Any, indices: Any, *, axis: int = 0) -> Rows | Labels:
    if isinstance(indices, Labels):
        return looked_up(x, indices)
    return selected(x, rows(x).positions().take(constant(indices), x.axis(axis)))


def _transpose(_: Context, x: Any, *, perm: Any = None) -> Rows:
    if not perm or perm[0] != 0:
        raise ValueError("it mixes rows")
    return selected(x, rows(x).positions().transpose([x.axis(axis) for axis in perm[1:]]))


def _concat(_: Context, first: Any, *others: Any, axis: int) -> Rows:
    rows(first).axis(axis)
    return as_matrix(forked(Concat, [matrix(x) for x in (first, *others)]))


def _arg_max(
    _: Context, x: Any, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Labels:
    rows(x).axis(axis)
    if select_last_index:
        raise ValueError("with select_last_index it breaks ties the other way")
    return Labels(matrix(x), np.arange(x.chain.width))


OPERATORS: dict[str, Callable[..., Any]] = {
    "ArgMax": _arg_max,
    "Cast": _cast,
    "Concat": _concat,
    "Dropout": _dropout,
    "Flatten": _flatten,
    "Gather": _gather,
    "Identity": lambda _, x: x,
    "Reshape": _reshape,
    "Shape": _shape,
    "Squeeze": _squeeze,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}
