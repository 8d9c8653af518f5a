"""The boxes that bicentral units tend to as their slopes grow."""

import math
from typing import Any

import numpy as np

from fasttf._inputs import Array, as_floats, as_rows


def window_rules(
    t: Any, b: Any, x_min: Any = -math.inf, x_max: Any = math.inf
) -> tuple[Array, Array]:
    """Each window's edges, `t - exp(b)` and `t + exp(b)`; infinite where they pass the range."""
    centers = as_floats(t, "t").astype(float)
    with np.errstate(over="ignore"):
        half_widths = np.exp(as_floats(b, "b").astype(float))
    lower, upper = centers - half_widths, centers + half_widths
    return (
        np.where(lower <= as_floats(x_min, "x_min"), -np.inf, lower),
        np.where(upper >= as_floats(x_max, "x_max"), np.inf, upper),
    )


def rules_fire(X: Any, lower: Any, upper: Any) -> Array:
    """For each row and box, whether `lower <= x <= upper` holds for every known feature."""
    rows, lows, highs = as_rows(X, "X"), as_rows(lower, "lower"), as_rows(upper, "upper")
    if not lows.shape == highs.shape == (len(lows), rows.shape[1]):
        raise ValueError(
            f"lower and upper must both have shape (n_rules, {rows.shape[1]}), "
            f"got {lows.shape} and {highs.shape}"
        )
    columns, fails = np.asfortranarray(rows, float).T, np.zeros((len(lows), len(rows)), bool)
    for rule, feature in np.argwhere(lows > -np.inf):
        fails[rule] |= columns[feature] < lows[rule, feature]
    for rule, feature in np.argwhere(highs < np.inf):
        fails[rule] |= columns[feature] > highs[rule, feature]
    return np.logical_not(fails).T
