"""The parameters that some metrics take from the rows, all sets of them taken together."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fasttf._core import engine
from fasttf._inputs import Array

_VALUES_PER_BLOCK = 1 << 18
_LEAST_SAFE_VARIANCE = 1e-290

# A column's variance over what is left of it after regressing on the others.
_LARGEST_VARIANCE_INFLATION = 1e13


def _count(row_sets: Sequence[Array]) -> int:
    return sum(map(len, row_sets))


def _column_sums(row_sets: Sequence[Array]) -> dict[str, Array]:
    return {"col_sums": engine.column_moments(row_sets, False)[0] * _count(row_sets)}


def _variance(row_sets: Sequence[Array]) -> dict[str, Array]:
    variance = engine.column_moments(row_sets, True)[1]
    if min(variance.tolist(), default=1) < _LEAST_SAFE_VARIANCE:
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
    mean, variance = engine.column_moments(row_sets, True)
    if not np.isfinite(variance).all():
        return {"VI": variance}
    correlation = np.zeros((n_columns, n_columns))
    step = 256 + _VALUES_PER_BLOCK // max(n_columns, 1)
    if variance.all():
        # As correlations, so that the units of the columns do not matter to the check.
        scales = variance**-0.5
        for rows in row_sets:
            for start in range(0, len(rows), step):
                standard = (rows[start : start + step] - mean) * scales
                correlation += np.dot(standard.T, standard)
        with suppress(np.linalg.LinAlgError):
            inverse = np.linalg.inv(correlation / (n_rows - 1))
            inflations = inverse.diagonal().tolist()
            if all(0 < value < _LARGEST_VARIANCE_INFLATION for value in inflations):
                return {"VI": inverse * scales * scales[:, None], "_origin": mean}
    raise ValueError(
        "the covariance of the rows is singular: a column is constant, or a combination of others"
    )


# For each metric, the parameter and how to find it.
DEFAULTS: dict[str, tuple[str, Callable[[Sequence[Array]], dict[str, Any]]]] = {
    "seuclidean": ("V", _variance),
    "mahalanobis": ("VI", _inverse_covariance),
    "centered_cosine": (
        "mean",
        lambda row_sets: {"mean": engine.column_moments(row_sets, False)[0]},
    ),
    "chisquare": ("col_sums", _column_sums),
}
