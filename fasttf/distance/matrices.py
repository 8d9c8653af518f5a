"""Whole distance matrices."""

from functools import partial
from typing import Any

import numpy as np

from fasttf._core import engine
from fasttf._dask import map_rows_to_array
from fasttf._inputs import Array, frames_line_up, plain_frame_values, precision_of
from fasttf.distance._geometry import Geometry, geometry_of
from fasttf.distance._lazy import check_lazy


def _settled(geometry: Geometry, *row_sets: Array) -> tuple[engine.Metric, bool]:
    """The metric and whether it is defined. If not, a stand-in still checks and shapes `out`."""
    dtype = precision_of(*(rows.dtype for rows in row_sets))
    if geometry.settle(row_sets):
        return geometry.metric(dtype), True
    return engine.Metric("sqeuclidean", dtype, row_sets[0].shape[1], {}), False


def _unless_undefined(distances: Array, is_defined: bool) -> Array:
    if not is_defined:
        distances.fill(np.nan)
    return distances


def cdist(
    XA: Any, XB: Any, metric: Any = "euclidean", *, out: Array | None = None, **parameters: Any
) -> Array:
    """The distance from each row of XA (nA, d) to each row of XB (nB, d), as (nA, nB).

    `metric` is one of METRIC_NAMES, with its parameters as keywords, or a fitted
    HeterogeneousMetric. Two float32 inputs give float32, and anything else float64.
    """
    distances = engine.plain_cdist(
        XA, XB, metric, out, parameters, plain_frame_values, frames_line_up
    )
    if distances is not None:
        return distances
    if engine.is_lazy(XA):
        check_lazy(XB, metric, parameters, out=out is not None)
        lazy: Array = map_rows_to_array(partial(cdist, XB=XB, metric=metric, **parameters), XA)
        return lazy
    geometry = geometry_of(metric, parameters)
    a, b = geometry.read_all({"XA": XA, "XB": XB})
    kernel, is_defined = _settled(geometry, a, b)
    return _unless_undefined(kernel.cdist(a, b, out), is_defined)


def pdist(
    X: Any, metric: Any = "euclidean", *, out: Array | None = None, **parameters: Any
) -> Array:
    """The distances between the rows i < j of X (n, d), in order, as (n * (n - 1) // 2,).

    The arguments are those of `cdist`.
    """
    distances = engine.plain_pdist(X, metric, out, parameters, plain_frame_values)
    if distances is not None:
        return distances
    geometry = geometry_of(metric, parameters)
    (rows,) = geometry.read_all({"X": X})
    kernel, is_defined = _settled(geometry, rows)
    return _unless_undefined(kernel.pdist(rows, out), is_defined)
