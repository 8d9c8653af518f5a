"""What an edge of a graph may carry, besides a constant array."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttf._inputs import Array
from fasttf.importers.chain import Chain
from fasttf.importers.translation import Precision


@dataclass(frozen=True)
class Rows:
    """A tensor with the rows on its first axis. The chain gives each row flattened."""

    chain: Chain
    shape: tuple[int, ...]
    """Of one row."""

    def through(self, chain: Chain) -> Rows:
        return replace(self, chain=chain)

    def axis(self, axis: int) -> int:
        """The position in `shape` of one of the tensor's axes."""
        rank = len(self.shape) + 1
        if not -rank <= axis < rank:
            raise ValueError(f"its input has no axis {axis}")
        if axis % rank == 0:
            raise ValueError(f"along axis {axis} it mixes rows")
        return axis % rank - 1

    def positions(self) -> Array:
        """The chain's column for each element of a row."""
        return np.arange(self.chain.width).reshape(self.shape)

    def per_column(self, value: Any) -> Array:
        values = constant(value)
        try:
            return np.broadcast_to(values, (1, *self.shape)).astype(float).ravel()
        except ValueError:
            raise ValueError(
                f"its constant of shape {values.shape} does not apply alike to rows of {self.shape}"
            ) from None


@dataclass(frozen=True)
class Result:
    """Rows in a form that only an output may have: by label, or run together."""

    chain: Chain
    classes: Array | None = None


@dataclass(frozen=True)
class Labels:
    """The class with the largest score or, if multilabel, whether each score is over a half."""

    scores: Chain
    classes: Array
    is_multilabel: bool = False


@dataclass(frozen=True)
class Sizes:
    """A constant that depends on the number of rows, and so may only serve as a shape."""

    values: Array


@dataclass(frozen=True)
class Part:
    """The value of an operator that has no stage, except as part of a larger formula."""

    operator: str
    chain: Chain
    threshold: float = 0


@dataclass
class Context:
    opset: int
    batch: int
    epsilon: float
    """The relative spacing of the constants as they were written."""
    precision: Precision
    has_narrow_steps: bool = False

    def agree(self, written: Any, exact: Any) -> bool:
        """Whether constants are those of a formula, but for their rounding."""
        if np.shape(written) != np.shape(exact):
            return False
        is_close = np.allclose(written, exact, rtol=2 * self.epsilon, atol=0)
        self.has_narrow_steps |= is_close and not np.allclose(written, exact, rtol=1e-14, atol=0)
        return is_close


def _misplaced(value: Any, wanted: str) -> ValueError:
    if isinstance(value, Part):
        return ValueError(f"{value.operator} converts only within a normalization or a softplus")
    kinds = {
        Rows: "values that depend on the input",
        Result: "rows that have been labelled or mixed",
        Labels: "labels",
        Sizes: "the number of rows",
        type(None): "nothing",
    }
    return ValueError(f"it is given {kinds.get(type(value), 'a constant')} in place of {wanted}")


def rows(value: Any) -> Rows:
    if not isinstance(value, Rows):
        raise _misplaced(value, "rows")
    return value


def matrix(value: Any) -> Chain:
    """The chain of a tensor that has just rows and columns."""
    if len(rows(value).shape) != 1:
        raise ValueError(f"it takes a matrix, but each row has shape {value.shape}")
    return rows(value).chain


def as_matrix(chain: Chain) -> Rows:
    return Rows(chain, (chain.width,))


def constant(value: Any) -> Array:
    if not isinstance(value, np.ndarray):
        raise _misplaced(value, "a constant")
    return value
