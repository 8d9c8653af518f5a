"""The codes of a nominal column. A model keeps its categories as text, whatever they once were."""

import re
import sys
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from fasttf._inputs import Array, factorize, is_real_type

UNSEEN = -1
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_TRUTHS = {"false": "0", "true": "1"}


def is_interval(value: Any) -> bool:
    """As pandas.cut gives."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Interval)


def category_text(value: Any) -> str | None:
    """None for a value that is kept as a number, or not at all."""
    if is_interval(value):  # whose whole ends become floats in a column with gaps
        return re.sub(r"\.0(?=[,)\]])", "", str(value))
    return str(value) if isinstance(value, str) else None


def _number(text: str) -> Decimal | None:
    text = _TRUTHS.get(text.lower(), text)
    return Decimal(text) if re.fullmatch(NUMBER, text) else None


def encoded(column: Any, codes: Mapping[str, int], name: str) -> Array:
    """NaN for a gap. Numbers stand for categories if those all spell different numbers."""
    values, places = factorize(column)
    keys: list[Any] = list(map(category_text, values))
    known: Mapping[Any, int] = codes
    if None in keys:
        numbers = {_number(text): code for text, code in codes.items()}
        takes_numbers = None not in numbers and len(numbers) == len(codes)
        is_narrow = str(column.dtype).lower() == "float32"  # in which 0.1 is still 0.1
        for place, value in enumerate(values):
            if keys[place] is not None:
                continue
            if not (takes_numbers and is_real_type(type(value))):
                raise TypeError(f"{name} takes categories that are text, but holds {value!r:.60}")
            keys[place] = _number(str(np.float32(value) if is_narrow else value))
        known = {**codes, **numbers}
    return np.array([*(known.get(key, UNSEEN) for key in keys), np.nan])[places]
