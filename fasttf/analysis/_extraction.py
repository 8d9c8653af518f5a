"""From bicentral units to rules in the user's own columns."""

import math
from typing import Any

import numpy as np

from fasttf._catalogue import BOX_LAYERS
from fasttf._inputs import Array
from fasttf._origins import origins
from fasttf._targets import class_indices
from fasttf.analysis._boxes import rules_fire, window_rules
from fasttf.analysis._columns import Columns, Placed, as_stage, find_layers
from fasttf.analysis._conditions import Interval
from fasttf.analysis._edges import cut, with_better_edges
from fasttf.analysis._pruning import Draft, Pruner
from fasttf.analysis._rule_set import Condition, Rule, RuleSet, Test, deciders, passes
from fasttf.network import Network

_DEFAULTS_TRIED = 3
_EDGE_ROUNDS = 3


def _interval(
    columns: Columns, position: int, values: Array, are_in: Array, gaps_pass: bool
) -> Interval | None:
    """`values` are the column's distinct ones, in order."""
    known = ~np.isnan(values)
    inside, lower, upper = np.flatnonzero(are_in & known), math.inf, -math.inf
    if are_in.all():
        return None
    if len(inside):
        first, last = inside[0], inside[-1]
        lower, upper = -math.inf, math.inf
        if first > 0:
            lower = cut(columns, values[first], values[first - 1])
        if last + 1 < known.sum():
            upper = cut(columns, values[last], values[last + 1])
    return Interval(columns.name(position), lower, upper, gaps_pass, not known.all())


def _boxes(columns: Columns, placed: Placed) -> list[list[Test]]:
    """Each unit's conditions. A value meets one if the stages take it inside the unit's windows."""
    rows, layer = columns.rows, placed.layer
    sources = origins(placed.before, list(range(rows.shape[1])), {})
    if None in sources:
        raise ValueError(
            f"rules need the {layer.name} layer to come first, after no more than the choosing, "
            "filling, scaling and one-hot encoding of columns"
        )
    gaps = np.where([i in columns.nominal for i in range(rows.shape[1])], rows[:1], np.nan)
    inputs = placed.inputs(np.vstack([rows, gaps]))
    lower, upper = window_rules(layer.params["t"], layer.params["b"])
    boxes: list[list[Test]] = [[] for _ in range(layer.n_units)]
    features_of: dict[Any, list[int]] = {}
    for feature, position in enumerate(sources):
        features_of.setdefault(position, []).append(feature)
    for position, own in sorted(features_of.items()):
        values, examples = np.unique(rows[:, position], return_index=True)
        fires = rules_fire(inputs[np.ix_([*examples, -1], own)], lower[:, own], upper[:, own])
        for box, are_in, gaps_pass in zip(boxes, fires[:-1].T, fires[-1].tolist(), strict=True):
            condition: Condition | None = None
            if position not in columns.nominal:
                condition = _interval(columns, position, values, are_in, gaps_pass)
            elif not are_in.all():
                condition = columns.among(position, values, are_in)
            box += [(position, condition)] if condition else []
    return boxes


def _failures(net: Network, tests: list[Test], rows: Array) -> dict[Test, Array]:
    return {test: np.packbits(~passes(net, test, rows)) for test in tests}


def _drafts(net: Network, boxes: list[list[Test]], rows: Array, y: Array) -> tuple[Any, Array]:
    """The boxes that hold rows, with their commonest class and the purest first; and other rows."""
    ranked, is_left = [], np.ones(len(rows), bool)
    for box in filter(None, boxes):
        failures = _failures(net, box, rows)
        fires = np.unpackbits(np.bitwise_or.reduce([*failures.values()]), count=len(rows)) == 0
        if fires.any():
            counts = np.bincount(y[fires])
            rank = -counts.max() / counts.sum(), -counts.max()
            ranked.append((rank, Draft(int(counts.argmax()), failures)))
            is_left &= ~fires
    return [draft for _, draft in sorted(ranked, key=lambda pair: pair[0])], is_left


def rules(net: Any, X: Any, y: Any = None, cost: float | None = 1) -> RuleSet:
    """IF-THEN rules from the boxes of a classifier's bicentral units. Print them, or predict.

    Without `y`, the network's own answers are taken as right. A condition or a rule stays, and
    an interval's edge moves, only if that saves more than `cost` errors on X. None changes nothing.
    """
    stage = as_stage(net)
    layers = find_layers(stage, BOX_LAYERS, "rules")
    if not isinstance(stage, Network) or stage.classes_ is None or stage.multilabel:
        raise ValueError("rules need a classifier: a Network with classes, and one for each row")
    if cost is not None and not 0 <= cost < math.inf:
        raise ValueError(f"cost must be None, or finite and not negative, got {cost}")
    columns, classes = Columns(stage, X), stage.classes_
    rows = np.asfortranarray(columns.rows)
    answers = stage._label_indices(columns.rows).ravel()
    truth = answers if y is None else class_indices(y, classes, len(rows))
    firsts = [placed for placed in layers if not any(s.dtype for s in placed.before)] or layers
    boxes = [box for placed in firsts for box in _boxes(columns, placed)]
    drafts, is_left = _drafts(stage, boxes, rows, truth)

    counts = [np.bincount(own, minlength=len(classes)) for own in (truth, truth[is_left])]
    defaults = np.lexsort(counts)[::-1][:_DEFAULTS_TRIED].tolist()
    default, kept = defaults[0], [(draft.label, list(draft.failures)) for draft in drafts]
    if cost is not None:
        runs = {default: Pruner(drafts, default, truth, cost).run() for default in defaults}
        default = min(runs, key=lambda default: (runs[default][0], len(runs[default][1])))
        kept = runs[default][1]
        for _ in range(_EDGE_ROUNDS):
            moved = with_better_edges(stage, columns, rows, truth, kept, default, cost)
            if moved == kept:
                break
            drafts = [Draft(label, _failures(stage, own, rows)) for label, own in moved]
            kept = Pruner(drafts, default, truth, cost).run()[1]

    tests = tuple(tuple(own) for _, own in kept)
    owners, labels = deciders(stage, tests, rows), np.array([*(i for i, _ in kept), default])
    are_right = labels[owners] == truth
    sizes, hits = (np.bincount(owners, w, len(labels)).tolist() for w in (None, are_right))
    found = [
        Rule(tuple(c for _, c in own), label, size, size / len(rows), hit / (size or math.nan))
        for own, label, size, hit in zip(
            [*tests, ()], classes[labels].tolist(), sizes, hits, strict=True
        )
    ]
    accuracy, agreement = float(are_right.mean()), float(np.mean(labels[owners] == answers))
    return RuleSet(tuple(found[:-1]), found[-1], accuracy, agreement, stage, tests, classes[labels])
