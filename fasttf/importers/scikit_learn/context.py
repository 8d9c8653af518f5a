"""What the steps of one model share while they are translated."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttf._codes import category_text
from fasttf._inputs import Array, is_missing, is_real_type
from fasttf.importers.expansions import Expansion
from fasttf.importers.translation import Precision
from fasttf.stage import Origins, Stage


def dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float)


def refusal(estimator: Any, reason: str) -> TypeError:
    return TypeError(f"cannot convert {type(estimator).__name__} {reason}")


# For text in a column of numbers, or a number in one of text. No row that is accepted holds it.
NEVER = math.inf


@dataclass
class Context:
    dtype: Precision
    typical_inputs: dict[Stage, Array] = field(default_factory=dict)
    has_narrow_steps: bool = False

    # By the position of an input column. Origins say which a step's columns still are.
    codes: dict[int, dict[str, int]] = field(default_factory=dict)
    originals: dict[tuple[str, int], Any] = field(default_factory=dict)  # of each category's text
    objects: set[int] = field(default_factory=set)  # which an encoder takes in no other dtype
    gaps_as_none: set[int] = field(default_factory=set)
    used: set[int] = field(default_factory=set)
    encoded_texts: set[int] = field(default_factory=set)
    texts: set[int] | None = None  # the same, from an earlier translation
    encoded_nones: set[int] = field(default_factory=set)  # where None is a category
    nones: set[int] = field(default_factory=set)  # the same, from an earlier translation
    nan_fills: dict[int, Any] = field(default_factory=dict)  # left out, since gaps there are None

    def consume(self, origins: Origins, n_outputs: int = 0) -> Origins:
        """For a step that computes with its columns, so that its own are new."""
        self.used.update(origin for origin in origins if origin is not None)
        return [None] * n_outputs

    def as_number(self, estimator: Any, origin: int | None, value: Any) -> float:
        """How a category or a mark for gaps appears in an encoded row."""
        if is_missing(value):
            self.gaps_as_none.update([origin] if value is None and origin is not None else [])
            return math.nan
        text = category_text(value)
        if self.texts is not None and (text is not None) != (origin in self.texts):
            return NEVER
        if text is not None and origin is not None:
            self.originals[text, origin] = value
            codes = self.codes.setdefault(origin, {})
            return codes.setdefault(text, len(codes))
        is_inexact = isinstance(value, (int, np.integer)) and abs(int(value)) > 2**53
        if is_inexact or not is_real_type(type(value)):
            raise refusal(estimator, f"with the value {value!r:.60}: it is no text or exact float")
        return float(value)

    def expansion(self, centers: Any, weights: Any, bias: Any = 0.0) -> Expansion:
        return Expansion(dense(centers), dense(weights), bias, self.dtype, self.typical_inputs)
