"""Statements about the user's columns, in their names, units and categories."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


def shown(value: Any) -> str:
    """Text with control characters is quoted, so that a terminal does not act on them."""
    if value is None:
        return "missing"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value) if str(value).isprintable() and str(value).strip() else repr(value)


def column_text(column: Any) -> str:
    return f"x[{column}]" if isinstance(column, int) else shown(column)


def all_of(conditions: Iterable[Any]) -> str:
    return " AND ".join(map(str, conditions))


@dataclass(frozen=True)
class Interval:
    """`lower <= column <= upper`."""

    column: Any
    lower: float = -math.inf
    upper: float = math.inf
    or_missing: bool = False
    """Whether a row with a gap there meets it."""
    mentions_missing: bool = True

    def __str__(self) -> str:
        name, lower, upper = column_text(self.column), shown(self.lower), shown(self.upper)
        if self.lower > self.upper:
            return f"{name} is missing"
        if (self.lower, self.upper) == (-math.inf, math.inf):
            return f"{name} is not missing"
        text = f"{name} = {lower}" if self.lower == self.upper else f"{lower} <= {name} <= {upper}"
        if math.isinf(self.lower) or math.isinf(self.upper):
            text = f"{name} <= {upper}" if math.isinf(self.lower) else f"{name} >= {lower}"
        return f"({text} or missing)" if self.or_missing and self.mentions_missing else text


@dataclass(frozen=True)
class Categories:
    """The column is one of `values`, or with `excluded` none of them. None stands for a gap."""

    column: Any
    values: tuple[Any, ...]
    excluded: bool = False

    def __str__(self) -> str:
        listed = ", ".join(map(shown, self.values))
        if len(self.values) == 1:
            return f"{column_text(self.column)} is {'not ' * self.excluded}{listed}"
        return f"{column_text(self.column)} {'not ' * self.excluded}in {{{listed}}}"


@dataclass(frozen=True)
class Tie:
    """`second = slope * first + intercept`. Each is a column, or Categories as 0 or 1."""

    first: Any
    second: Any
    slope: float
    intercept: float

    def __str__(self) -> str:
        if isinstance(self.first, Categories) and isinstance(self.second, Categories):
            return f"({self.second} exactly {'when' if self.slope > 0 else 'unless'} {self.first})"
        first, second = (
            f"[{side}]" if isinstance(side, Categories) else column_text(side)
            for side in (self.first, self.second)
        )
        term = first if abs(self.slope) == 1 else f"{shown(abs(self.slope))} * {first}"
        if not self.intercept:
            return f"{second} = {'-' * (self.slope < 0)}{term}"
        return f"{second} = {shown(self.intercept)} {'-' if self.slope < 0 else '+'} {term}"
