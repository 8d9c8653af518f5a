"""An ordered list of IF-THEN rules, which can predict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttf._inputs import Array
from fasttf._targets import checked_rows
from fasttf.analysis._boxes import rules_fire
from fasttf.analysis._conditions import Categories, Interval, all_of, shown
from fasttf.network import Network

Condition = Interval | Categories

# The position of a condition's column in an encoded row, and the condition.
Test = tuple[int, Condition]


def passes(net: Network, test: Test, rows: Array) -> Array:
    position, condition = test
    values = rows[:, position]
    if isinstance(condition, Interval):
        # In the rows' precision, or a float32 0.1 would be more than 0.1.
        with np.errstate(over="ignore"):
            lower, upper = np.array([condition.lower, condition.upper], values.dtype)
        is_inside = rules_fire(values[:, None], [[lower]], [[upper]])[:, 0]
        return np.where(np.isnan(values), condition.or_missing, is_inside)
    codes = net._schema.codes.get(position, {})
    listed = [codes.get(value, value) for value in condition.values if value is not None]
    is_gap = np.isnan(values) & (None in condition.values)
    return np.asarray(
        (np.isin(values, np.array(listed, values.dtype)) | is_gap) != condition.excluded
    )


def deciders(net: Network, tests: Sequence[Sequence[Test]], rows: Array) -> Array:
    """For each row, the first rule that fires, or the number of rules."""
    found = np.full(len(rows), len(tests))
    for index in reversed(range(len(tests))):
        found[np.all([passes(net, test, rows) for test in tests[index]], axis=0)] = index
    return found


@dataclass(frozen=True)
class Rule:
    """Conditions, the class that they give, and how the rule does on the rows that it decides."""

    conditions: tuple[Condition, ...]
    label: Any
    count: int
    """The rows that it decides: those that meet it and no rule before it."""
    coverage: float
    """Their share of all rows."""
    precision: float
    """The share of them that it gets right; NaN if there are none."""

    def __str__(self) -> str:
        start = f"IF {all_of(self.conditions)} THEN" if self.conditions else "ELSE"
        right = f", {self.precision:.1%} right" * bool(self.count)
        return f"{start} {shown(self.label)}  [covers {self.coverage:.1%}{right}]"


@dataclass(frozen=True, repr=False)
class RuleSet:
    """A sequence of rules, of which the first that fires decides. The default is not among them."""

    rules: tuple[Rule, ...]
    default: Rule
    accuracy: float
    agreement: float
    """The share of the rows on which the rules and the network give the same class."""
    _net: Network = field(compare=False)
    _tests: tuple[tuple[Test, ...], ...] = field(compare=False)
    _labels: Array = field(compare=False)

    @property
    def n_conditions(self) -> int:
        return sum(len(rule.conditions) for rule in self.rules)

    def predict(self, X: Any) -> Array:
        """The class of each row. X is as the network takes it."""
        rows = checked_rows(self._net, X) if len(X) else self._net.encode(X)
        return self._labels.take(deciders(self._net, self._tests, rows))

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: int) -> Rule:
        return self.rules[index]

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __repr__(self) -> str:
        summary = f"{self.accuracy:.2%} right, and {self.agreement:.2%} the same as the network."
        if self.agreement < 0.9:
            summary += " Training with crisp, or a lower cost, brings the two closer."
        return "\n".join([*map(str, self.rules), str(self.default), summary])
