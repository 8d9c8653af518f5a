"""Walks over a network's layers with the rows that reach each."""

from collections.abc import Callable

import numpy as np

from fasttf._inputs import Array
from fasttf.containers import Container
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.stage import Stage


def layers_of(stage: Stage) -> list[Layer]:
    """In the order of their parameters. Heads are left out."""
    if isinstance(stage, Container):
        return [layer for child in stage.layers for layer in layers_of(child)]
    return [stage] if isinstance(stage, Layer) else []


def last_stage(stage: Stage) -> Stage:
    return last_stage(stage.layers[-1]) if isinstance(stage, Network) else stage


def map_layers(stage: Stage, rows: Array, replace: Callable[[Layer, Array], Layer]) -> Stage:
    """The tree with each layer replaced, given its input after the replacements before it."""
    if isinstance(stage, Layer):
        return replace(stage, rows)
    if not isinstance(stage, Container) or stage.dtype is None:
        return stage
    children = []
    for position, child in enumerate(stage.layers, 1):
        children.append(map_layers(child, rows, replace))
        if isinstance(stage, Network) and position < len(stage.layers):
            rows = children[-1](rows)
    rebuilt: Stage = stage._recipe()(layers=children)
    return rebuilt


def filled(rows: Array) -> Array:
    """In float64, with its column's mean for each NaN that a layer would leave out."""
    gaps = np.isnan(rows)
    if not gaps.any():
        return rows.astype(float)
    means = np.nansum(rows, axis=0, dtype=float) / np.maximum((~gaps).sum(axis=0), 1)
    return np.where(gaps, means, rows)


def are_constant(rows: Array) -> Array:
    """For each column, up to rounding."""
    return np.asarray(np.ptp(rows, axis=0) <= 8 * np.finfo(float).eps * np.abs(rows).max(axis=0))


def column_units(rows: Array) -> Array:
    """Each column's deviation, but 1 for a constant one, and for 0/1, which is best left alone."""
    is_indicator = ((rows == 0) | (rows == 1)).all(axis=0)
    return np.where(is_indicator | are_constant(rows), 1, rows.std(axis=0))


def evenly(n_rows: int, most: int) -> slice:
    """A sample from all through the rows."""
    return slice(None, None, -(-n_rows // most))
