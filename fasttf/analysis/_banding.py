"""Finds the bands of every hidden value unit."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fasttf._inputs import Array
from fasttf._labels import factorized_labels
from fasttf.analysis import _planes
from fasttf.analysis._band_report import Band, BandReport, UnitBands
from fasttf.analysis._columns import Columns, Placed, as_stage, find_layers
from fasttf.analysis._definite import DefiniteFeatures
from fasttf.layer import Layer
from fasttf.network import Network

_UNITS_AT_ONCE = 32
_FEW_BANDS = 48


def activities(placed: Placed, rows: Array) -> Iterator[Array]:
    """Each unit's, contiguous."""
    layer = placed.layer
    for first in range(0, layer.n_units, _UNITS_AT_ONCE):
        own = {name: array[first : first + _UNITS_AT_ONCE] for name, array in layer.params.items()}
        some = Network([*placed.before, Layer.from_params(layer.name, layer.dtype, **own)])
        yield from some(rows, np.empty((len(rows), some.n_outputs), layer.dtype, "F")).T


def _members(activity: Array, lows: Array, starts: Array) -> Iterator[Array]:
    """The rows of each band."""
    if len(lows) > _FEW_BANDS:
        yield from np.split(np.argsort(activity, kind="stable"), starts[1:])
        return
    is_left = np.ones(len(activity), bool)
    for low in lows[1:]:
        is_higher = activity >= low
        yield np.flatnonzero(is_left ^ is_higher)
        is_left = is_higher
    yield np.flatnonzero(is_left)


class _Survey:
    def __init__(self, columns: Columns, y: Any, gap: float, eps: float, tol: float) -> None:
        self._gap, self._eps, self._tol = gap, eps, tol
        self._definite = DefiniteFeatures(columns)
        self._classes: list[Any] = []
        if y is not None:
            self._classes, labels = factorized_labels(y, len(columns.rows))
            self._labels = labels.astype(np.min_scalar_type(len(self._classes)))

    def _class_counts(self, members: Array) -> dict[Any, int]:
        if not self._classes:
            return {}
        labels = self._labels.take(members)
        if len(self._classes) <= 8:  # much faster than bincount
            counts = np.array([np.count_nonzero(labels == i) for i in range(len(self._classes))])
        else:
            counts = np.bincount(labels)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return {self._classes[i]: int(counts[i]) for i in order}

    def unit(self, placed: Placed, unit: int, activity: Array) -> UnitBands:
        output, params = placed.layer.name, placed.layer.params
        w, bias = params["w"][unit], params["bias"][unit]

        def planes(level: float) -> tuple[float, float]:
            if not w.any() or math.isinf(level):
                return (-math.inf, math.inf) if w.any() else (math.nan, math.nan)
            low, high = _planes.band_planes(output, level, w, bias)[0].tolist()
            return low, high

        ordered = np.sort(activity)
        if np.isnan(ordered[-1]):
            raise ValueError(f"row {np.isnan(activity).argmax()} of X gives unit {unit} NaN")
        starts = _planes.band_starts(ordered, self._gap)
        edges = _planes.region_edges(output, self._eps, self._tol)
        means = np.clip(_planes.band_means(ordered, starts), -1, 1).tolist()
        bands = (
            Band(
                mean,
                float(ordered[start]),
                float(ordered[start + len(members) - 1]),
                len(members),
                self._class_counts(members),
                planes(mean),
                _planes.REGIONS[np.searchsorted(edges, mean, "right")],
                self._definite.within(members),
            )
            for mean, start, members in zip(
                means, starts, _members(activity, ordered[starts], starts), strict=True
            )
        )
        firsts = np.searchsorted(ordered, np.array(edges, ordered.dtype))
        counts = np.diff([0, *firsts, len(ordered)]).tolist()
        return UnitBands(
            placed.position,
            unit,
            output,
            tuple(bands),
            planes(1)[0],
            dict(zip(_planes.REGIONS, counts, strict=True)),
            dict(zip(_planes.REGIONS[1:], map(planes, edges), strict=True)),
        )


def banding(
    net: Any, X: Any, y: Any = None, gap: float = 0.05, eps: float = 0.1, tol: float = 0.05
) -> BandReport:
    """The bands that the rows of X make in each hidden value_unit, lorentzian or sine unit.

    Print the report, or index it by unit. `y` gives the rows' classes, `gap` is as in `bands`, and
    `eps` and `tol` are as in `regions`.
    """
    stage = as_stage(net)
    layers = find_layers(stage, _planes.PEAKED, "bands")
    columns = Columns(stage, X)
    survey = _Survey(columns, y, gap, eps, tol)
    return BandReport(
        tuple(
            survey.unit(placed, unit, activity)
            for placed in layers
            for unit, activity in enumerate(activities(placed, columns.rows))
        )
    )
