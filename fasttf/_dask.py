"""Lazy results for the rows of a Dask array or DataFrame."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fasttf._inputs import Array
from fasttf._runtime import on_one_thread


def _one_partition(rows: Any, function: Callable[[Any], Array], labels: Any) -> Any:
    import pandas

    values = on_one_thread(function, rows)
    if values.ndim == 1:
        # From the classes, since no rows would give another type than some do.
        dtype = None if labels is None else pandas.Series(labels).dtype
        return pandas.Series(values, rows.index, dtype, name="prediction")
    if values.ndim > 2:
        raise ValueError("a DataFrame cannot hold these predictions; pass X.to_dask_array()")
    return pandas.DataFrame(values, rows.index, labels)


def _shared(function: Callable[[Any], Any]) -> Any:
    """One item of the graph that every task refers to, so that a worker fetches it once."""
    import dask

    return dask.delayed(function, f"fasttf-model-{os.urandom(16).hex()}", traverse=False)


def _no_rows(X: Any) -> Any:
    """With X's columns. A call on them makes the checks at once, and shows the result's shape."""
    if X.ndim != 2:
        raise ValueError(f"X must be 2-D (n_rows, n_columns), but has {X.ndim} dimensions")
    if not hasattr(X, "columns") and np.isnan(X.shape[1]):
        raise ValueError("the number of columns of X is unknown; call X.compute_chunk_sizes()")
    return X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]), X.dtype)


def _blocks(function: Callable[[Any], Any], X: Any, like: Array) -> Any:
    import dask.array

    sizes = dict(enumerate(like.shape[1:], 2))
    index = (0, *sizes)
    settings = {"new_axes": sizes, "meta": like, "concatenate": True, "token": "fasttf"}
    rows = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
    return dask.array.blockwise(
        on_one_thread, index, _shared(function), None, rows, (0, 1), **settings
    )


def map_rows(function: Callable[[Any], Array], X: Any, labels: Any = None) -> Any:
    """An array for an array, and a Series or a DataFrame with its index for a DataFrame."""
    if not hasattr(X, "columns"):
        return _blocks(function, X, function(_no_rows(X)))
    like = _one_partition(_no_rows(X), function, labels)
    return X.map_partitions(
        _one_partition, _shared(function), labels, meta=like, enforce_metadata=False
    )


def _paired(function: Callable[[Any], tuple[Array, Array]], rows: Any) -> Array:
    first, second = function(rows)
    pairs = np.empty(first.shape, [("first", first.dtype), ("second", second.dtype)])
    pairs["first"], pairs["second"] = first, second
    return pairs


def map_rows_to_array(function: Callable[[Any], Array], X: Any) -> Any:
    like = function(_no_rows(X))
    if not hasattr(X, "columns"):
        return _blocks(function, X, like)
    import dask
    import dask.array

    shared, shape = _shared(function), (np.nan, *like.shape[1:])
    blocks = (dask.delayed(on_one_thread)(shared, part) for part in X.to_delayed())
    return dask.array.concatenate([dask.array.from_delayed(b, shape, meta=like) for b in blocks])


def map_rows_to_pair(function: Callable[[Any], tuple[Array, Array]], X: Any) -> tuple[Any, Any]:
    pairs = map_rows_to_array(partial(_paired, function), X)
    return pairs["first"], pairs["second"]
