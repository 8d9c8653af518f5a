"""The parameters that some metrics take from the rows, all sets of them taken together."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fasttf._core import engine
from fasttf._inputs import Array

_VALUES_PER_BLOCK = 1 << 18
_LEAST_SAFE_VARIANCE = 1e-290

# A column's variance over what is left of it after regressing on the others.
_LARGEST_VARIANCE_INFLATION = 1e13


def _totals(row_sets: Sequence[Array], center: Array, squares: bool = False) -> Array:
    totals = np.zeros(len(center))
    for rows in row_sets:
        engine.total_columns(rows, center, squares, totals)
    return totals


def _count(row_sets: Sequence[Array]) -> int:
    return sum(map(len, row_sets))


def _mean(row_sets: Sequence[Array]) -> Array:
    # Measured from one of the rows, so that a constant column's mean is exact.
    first: Array = next(rows for rows in row_sets if len(rows))[0].astype(np.float64)
    if not np.isfinite(first).all():
        return first
    return first + _totals(row_sets, first) / _count(row_sets)


def _variance(row_sets: Sequence[Array]) -> dict[str, Array]:
    variance = _totals(row_sets, _mean(row_sets), True) / max(_count(row_sets) - 1, 1)
    if variance.min(initial=1) < _LEAST_SAFE_VARIANCE:
        first = next(rows for rows in row_sets if len(rows))[0]
        for column in np.flatnonzero(variance < _LEAST_SAFE_VARIANCE):
            if any((rows[:, column] != first[column]).any() for rows in row_sets):
                raise ValueError(f"the variance of column {column} underflows; scale it up")
    return {"V": variance}


def _inverse_covariance(row_sets: Sequence[Array]) -> dict[str, Array]:
    n_rows, n_columns = _count(row_sets), row_sets[0].shape[1]
    if n_rows <= n_columns:
        raise ValueError(
            f"the covariance of {n_rows} rows of {n_columns} columns is singular; "
            f"mahalanobis needs at least {n_columns + 1} rows, or VI"
        )
    mean, scatter = _mean(row_sets), np.zeros((n_columns, n_columns))
    step = 256 + _VALUES_PER_BLOCK // max(n_columns, 1)
    with np.errstate(all="ignore"):
        for rows in row_sets:
            for start in range(0, len(rows), step):
                centered = rows[start : start + step] - mean
                scatter += centered.T @ centered
        if not np.isfinite(scatter).all():
            return {"VI": scatter}
        # As correlations, so that the units of the columns do not matter to the check.
        scales = 1 / np.sqrt(scatter.diagonal())
        scales = np.multiply.outer(scales, scales)
        try:
            inverse = np.linalg.inv(scatter * scales)
            if all(
                0 < value < _LARGEST_VARIANCE_INFLATION for value in inverse.diagonal().tolist()
            ):
                return {"VI": inverse * scales * (n_rows - 1), "_origin": mean}
        except np.linalg.LinAlgError:
            pass
    raise ValueError(
        "the covariance of the rows is singular: a column is constant, or a combination of others"
    )


# For each metric, the parameter and how to find it.
DEFAULTS: dict[str, tuple[str, Callable[[Sequence[Array]], dict[str, Any]]]] = {
    "seuclidean": ("V", _variance),
    "mahalanobis": ("VI", _inverse_covariance),
    "centered_cosine": ("mean", lambda row_sets: {"mean": _mean(row_sets)}),
    "chisquare": (
        "col_sums",
        lambda row_sets: {"col_sums": _totals(row_sets, np.zeros(row_sets[0].shape[1]))},
    ),
}
