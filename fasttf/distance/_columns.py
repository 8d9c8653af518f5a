"""What a heterogeneous metric learns about each column, and how it writes it for the engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttf._inputs import MISSING, Array, factorize
from fasttf._mixed_table import Table

_SPREADS = 1e-300, 1e300


class Classes:
    """The training rows' labels."""

    def __init__(self, indices: Array, count: int) -> None:
        self.indices, self.count = indices, count

    def shares(self, entries: Array, n_entries: int) -> Array:
        """Each class's share of the rows at each entry; all 0 for an entry with no rows."""
        cells = entries.astype(np.intp) * self.count + self.indices
        counts = np.bincount(cells, minlength=n_entries * self.count).reshape(-1, self.count)
        shares: Array = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return shares


class Continuous:
    """Kept as it is, so that differences are exact; `weight` scales them."""

    def __init__(self, position: int, values: Array, metric: str) -> None:
        self.position, self.weight = position, 0.0
        known = values[~np.isnan(values)]
        # An empty column has no type to hold later rows to, and only vdm reads its values.
        self.is_ignored = not len(known) and metric != "vdm"
        if len(known) and known.max() > known.min():
            spread = float(known.max()) - float(known.min())
            if not _SPREADS[0] < spread < _SPREADS[1]:
                raise ValueError(f"column {position} spans {spread:g}, beyond 1e-300 to 1e300")
            if metric == "hvdm":
                spread *= 4 * np.std((known - known.min()) / spread)
            self.weight = 1 / spread

    def encode(self, table: Table, unseen: dict[Any, int]) -> Array:
        return (table.presence if self.is_ignored else table.numbers)(self.position)


def _is_text(values: Sequence[Any]) -> set[bool]:
    return {isinstance(value, str) for value in values}


class Compared:
    """A nominal column whose values are only equal or not."""

    def __init__(self, position: int, table: Table) -> None:
        self.position = position
        values = factorize(table.columns[position])[0]
        self.codes = {value: code for code, value in enumerate(values)}
        self._is_text = _is_text(values)

    @property
    def takes_numbers(self) -> bool:
        return self._is_text != {True}

    def _factorize(self, table: Table) -> tuple[list[Any], Array]:
        values, places = factorize(table.columns[self.position])
        if self._is_text and values and not self._is_text & _is_text(values):
            raise ValueError(
                f"{table.describe(self.position)} holds values like {values[0]!r}, "
                f"which can never equal fitted ones like {next(iter(self.codes))!r}"
            )
        return values, places

    def code_of(self, value: Any, unseen: dict[Any, int]) -> int:
        if value in self.codes:
            return self.codes[value]
        return unseen.setdefault(value, len(self.codes) + len(unseen))

    @property
    def missing_code(self) -> float:
        return np.nan

    def encode(self, table: Table, unseen: dict[Any, int]) -> Array:
        values, places = self._factorize(table)
        return np.array([*(self.code_of(v, unseen) for v in values), self.missing_code])[places]


class Categorical(Compared):
    """A nominal column whose values stand for their class probabilities.

    The entries are the fitted values, then any unseen one, then missing.
    """

    def __init__(self, position: int, table: Table, classes: Classes, missing_counts_one: bool):
        super().__init__(position, table)
        self.probabilities = classes.shares(self.encode(table, {}), len(self.codes) + 2)
        if missing_counts_one:
            self.probabilities[MISSING] = np.nan

    def code_of(self, value: Any, unseen: dict[Any, int]) -> int:
        return self.codes.get(value, len(self.codes))

    @property
    def missing_code(self) -> float:
        return len(self.codes) + 1


class Binned:
    """A continuous column whose bins stand for their class probabilities.

    The entries are an empty bin, the n_bins real ones, another empty bin, and missing.
    """

    def __init__(self, position: int, table: Table, classes: Classes, n_bins: int, blends: bool):
        self.position, self.n_bins, self.blends = position, n_bins, blends
        values = table.numbers(position)
        self.low = np.fmin.reduce(values, initial=np.inf)
        self.high = np.fmax.reduce(values, initial=-np.inf)
        self.probabilities = classes.shares(self._entries(values, blends=False), n_bins + 3)

    def _entries(self, values: Array, blends: bool) -> Array:
        if self.high <= self.low:
            places = np.ones_like(values)
        else:
            with np.errstate(over="ignore"):
                places = (values - self.low) / ((self.high - self.low) / self.n_bins)
            if blends:
                places = np.clip(places + 0.5, 0, self.n_bins + 1)
            else:
                inside = (values >= self.low) & (values <= self.high)
                places = np.where(inside, 1 + np.minimum(np.floor(places), self.n_bins - 1), 0)
        return np.where(np.isnan(values), self.n_bins + 2, places)

    def encode(self, table: Table, unseen: dict[Any, int]) -> Array:
        read = table.presence if self.high < self.low else table.numbers  # empty at fitting
        return self._entries(read(self.position), self.blends)
