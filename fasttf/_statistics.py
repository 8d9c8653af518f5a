"""What fitting and analysis ask of a matrix of rows."""

import numpy as np

from fasttf._inputs import Array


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
