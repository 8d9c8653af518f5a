"""Where a rule's intervals end. A window is half open at its edge, which need not be the border."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from fasttf._inputs import Array
from fasttf.analysis._columns import Columns
from fasttf.analysis._conditions import Interval
from fasttf.analysis._rule_set import Test, deciders, passes
from fasttf.network import Network

Rules = list[tuple[int, list[Test]]]


def cut(columns: Columns, last_in: float, first_out: float) -> float:
    """The number with the fewest digits near the middle that keeps two values apart."""
    inside, outside = columns.number(last_in), columns.number(first_out)
    middle, room = inside / 2 + outside / 2, abs(inside / 2 - outside / 2)
    coarsest = -math.floor(math.log10(room or 1)) - 18
    cuts = (round(middle, digits) + 0.0 for digits in range(max(coarsest, -307), coarsest + 21))
    found = next((cut for cut in cuts if abs(cut - middle) <= room * 0.6), inside)
    # Between neighbouring floats there is nothing else.
    return found if min(inside, outside) < columns.number(found) < max(inside, outside) else inside


def _better_count(gains: Array, count: int, cost: float) -> int:
    """How many of the values, some but not all, to take in instead of the first `count`."""
    totals = np.cumsum(gains[:-1])
    if count == len(gains) or totals.max() - totals[count - 1] <= cost:
        return count
    best = np.flatnonzero(totals == totals.max()) + 1
    return int(best[abs(best - count).argmin()])


def _moved(
    columns: Columns, interval: Interval, values: Array, gains: Array, cost: float
) -> Interval:
    """`gains` are the errors saved by taking in each of the column's distinct `values`."""
    for side, step in ("upper", 1), ("lower", -1):
        lower, upper = np.array([interval.lower, interval.upper], values.dtype)
        inside = np.flatnonzero((lower <= values) & (values <= upper))
        if not len(inside):
            break
        outward = slice(inside[::step][0], None, step)
        count = _better_count(gains[outward], len(inside), cost)
        if count != len(inside):
            edge = cut(columns, *values[outward][count - 1 : count + 1])
            interval = (
                replace(interval, upper=edge) if side == "upper" else replace(interval, lower=edge)
            )
    return interval


def with_better_edges(
    net: Network, columns: Columns, rows: Array, y: Array, rules: Rules, default: int, cost: float
) -> Rules:
    """Each edge in turn goes to the nearest place with fewest errors, if that saves over `cost`."""
    distinct = cache(lambda position: np.unique(rows[:, position], return_inverse=True))
    owners, fallback = deciders(net, [tests for _, tests in rules], rows), np.full(len(y), default)
    moved = [(label, list(tests)) for label, tests in rules]
    for index, (label, tests) in reversed(list(enumerate(moved))):
        gains = ((y == label).astype(int) - (y == fallback)) * (owners >= index)
        n_failed = sum(~passes(net, test, rows) for test in tests)
        for place, (position, condition) in enumerate(tests):
            if not isinstance(condition, Interval):
                continue
            n_failed -= ~passes(net, tests[place], rows)
            values, places = distinct(position)
            totals, known = np.bincount(places, gains * (n_failed == 0)), ~np.isnan(values)
            tests[place] = position, _moved(columns, condition, values[known], totals[known], cost)
            n_failed += ~passes(net, tests[place], rows)
        fallback[n_failed == 0] = label
    return moved
