"""The stages that take a raw table to standardized numbers and indicators."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttf._codes import category_text
from fasttf._inputs import MISSING, as_reals, factorize, is_real_type
from fasttf._mixed_table import Table
from fasttf._statistics import are_constant, column_units
from fasttf.columns import Impute, OneHot, Select
from fasttf.containers import Concat
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import Stage

# A column of identifiers must not make a column for each row.
MOST_CATEGORIES = 256


def _number_stages(table: Table, columns: list[int], imputes: bool) -> list[Stage]:
    centers, factors, means = np.zeros((3, len(columns)))
    for place, column in enumerate(columns):
        values = table.numbers(column)
        known = values[~np.isnan(values), None]
        means[place] = known.mean()
        # Nothing can be learnt of a constant column, so its later values must not matter.
        factors[place] = 0 if are_constant(known)[0] else 1 / column_units(known)[0]
        centers[place] = 0 if np.isin(known, (0, 1)).all() else means[place]
    return [*([Impute(means)] if imputes else []), Scale(centers, factors)]


def _categories(table: Table, column: int) -> tuple[list[str] | None, list[float]]:
    """The commonest as texts, unless they are numbers, and what the stages see of each."""
    values, places = factorize(table.columns[column])
    counts = np.bincount(places[places != MISSING], minlength=len(values))
    texts = list(map(category_text, values))
    is_text = None not in texts
    if not is_text and not all(is_real_type(type(v)) and abs(v) <= 2**53 for v in values):
        raise TypeError(
            f"{table.describe(column)} must hold either text or numbers throughout; "
            "convert it, as with .astype(str)"
        )
    names: list[Any] = texts if is_text else values
    kept = sorted(names[i] for i in np.argsort(-counts, kind="stable")[:MOST_CATEGORIES])
    gap = [math.nan] * bool((places == MISSING).any())
    return (kept, [*range(len(kept)), *gap]) if is_text else (None, [*kept, *gap])


def _selected(width: int, columns: list[int], stages: list[Stage]) -> Stage:
    return Network([*([] if len(columns) == width else [Select(width, columns)]), *stages])


def preparation(X: Any, nominal: Sequence[Any] | None, imputes: bool) -> tuple[Network, Any]:
    """Also gives the table's precision. A column with no values at all is left unused."""
    table = Table(X, "X")
    width = len(table.columns)
    is_nominal = table.nominal_positions(nominal)
    empty = [i for i, column in enumerate(table.columns) if _is_empty(column)]
    numbers = [i for i in range(width) if i not in is_nominal and i not in empty]
    found = {i: _categories(table, i) for i in sorted(is_nominal.difference(empty))}
    if not numbers and not found:
        raise ValueError("X has no column with any values")

    branches = []
    if numbers:
        branches.append(_selected(width, numbers, _number_stages(table, numbers, imputes)))
    if found:
        coding = OneHot([seen for _, seen in found.values()], "ignore")
        branches.append(_selected(width, list(found), [coding]))
    label = (table.labels or range(width)).__getitem__
    network = Network(
        [branches[0] if len(branches) == 1 else Concat(branches)],
        feature_names=table.labels,
        categories={label(i): texts for i, (texts, _) in found.items() if texts},
        unused_columns=map(label, empty),
    )
    return network, table.precision(numbers)


def _is_empty(column: Any) -> bool:
    if column.dtype.kind in "iuf":
        return bool(np.isnan(as_reals(column, "X")).all())
    return not factorize(column)[0]
