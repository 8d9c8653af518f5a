"""Shortens a list of rules greedily, to lower its errors plus the cost of its conditions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttf._inputs import Array


@dataclass
class Draft:
    label: int
    failures: dict[Any, Array]
    """For each condition, the rows that fail it, as packed bits."""


class Pruner:
    def __init__(self, drafts: list[Draft], default: int, y: Array, cost: float) -> None:
        self._y, self._cost = y, cost
        self._conditions = [list(draft.failures.items()) for draft in drafts]
        self._labels = np.array([*(draft.label for draft in drafts), default])
        self._alive = list(range(len(drafts)))
        # The number of conditions that a row fails, and the sum of their indices: if there is just
        # one, that names it.
        self._n_failed, self._failed_sum = np.zeros((2, len(drafts) + 1, len(y)), np.int32)
        self._kept = [np.ones(len(own), bool) for own in self._conditions]
        for rule, own in enumerate(self._conditions):
            for index in range(len(own)):
                self._count(rule, index, 1)
        self._owners = self._first_firing(0, np.arange(len(y)))
        self._moves: dict[int, tuple[float, int | None]] = {}

    def _count(self, rule: int, index: int, sign: int) -> None:
        fails = np.unpackbits(self._conditions[rule][index][1], count=len(self._y)).astype(np.int32)
        self._n_failed[rule] += sign * fails
        self._failed_sum[rule] += sign * index * fails

    def _first_firing(self, start: int, rows: Array) -> Array:
        rules = np.array([*(rule for rule in self._alive if rule >= start), len(self._kept)])
        return np.asarray(rules[(self._n_failed[np.ix_(rules, rows)] == 0).argmax(axis=0)])

    def _added_errors(self, rows: Array, owners: Any) -> Array:
        y, before = self._y[rows], self._labels[self._owners[rows]]
        return np.asarray((self._labels[owners] != y).astype(int) - (before != y))

    def _best_move(self, rule: int) -> tuple[float, int | None]:
        """The change in the total, and the condition to drop or None for the whole rule."""
        kept, owned = self._kept[rule], np.flatnonzero(self._owners == rule)
        errors = self._added_errors(owned, self._first_firing(rule + 1, owned)).sum()
        whole = errors - self._cost * kept.sum()
        near = np.flatnonzero((self._n_failed[rule] == 1) & (self._owners > rule))
        added = np.bincount(self._failed_sum[rule, near], self._added_errors(near, rule), len(kept))
        changes = np.where(kept, added - self._cost, np.inf)
        if kept.sum() == 1 or whole <= changes.min():
            return whole, None
        return changes.min(), int(changes.argmin())

    def _apply(self, rule: int, index: int | None) -> None:
        if index is None:
            self._alive.remove(rule)
            moved = np.flatnonzero(self._owners == rule)
        else:
            self._kept[rule][index] = False
            self._count(rule, index, -1)
            moved = np.flatnonzero((self._n_failed[rule] == 0) & (self._owners > rule))
        self._owners[moved] = self._first_firing(rule, moved)
        # An earlier rule's move depends on which rule would take its rows over.
        later = {other: move for other, move in self._moves.items() if other > rule}
        self._moves = {} if len(moved) else later

    def run(self) -> tuple[float, list[tuple[int, list[Any]]]]:
        """The total that is left, and each rule's label and conditions."""
        while self._alive:
            for rule in set(self._alive).difference(self._moves):
                self._moves[rule] = self._best_move(rule)
            rule = min(reversed(self._alive), key=lambda rule: self._moves[rule][0])
            change, index = self._moves[rule]
            if change > 0:
                break
            self._apply(rule, index)
        rules = [
            (
                int(self._labels[i]),
                [self._conditions[i][j][0] for j in np.flatnonzero(self._kept[i])],
            )
            for i in self._alive
        ]
        errors = np.count_nonzero(self._labels[self._owners] != self._y)
        return errors + self._cost * sum(len(tests) for _, tests in rules), rules
