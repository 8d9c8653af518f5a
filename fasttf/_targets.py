"""Labels, targets and weights as the arrays that a loss takes."""

import math
from typing import Any

import numpy as np

from fasttf._inputs import Array, as_floats, find_non_finite
from fasttf._labels import check_length, factorized_labels
from fasttf.stage import Stage


def class_indices(y: Any, classes: Array, n_rows: int) -> Array:
    values, places = factorized_labels(y, n_rows)
    indices = {label: index for index, label in enumerate(classes.tolist())}
    for value in values:
        if value not in indices:
            raise ValueError(f"y holds {value!r:.60}, which is not one of the network's classes")
    return np.array([indices[value] for value in values], np.int32)[places]


def read_targets(net: Stage, y: Any, n_rows: int) -> Array:
    """A matrix with a column for each output, or for each row the index of the output that is 1."""
    classes, width = getattr(net, "classes_", None), net.n_outputs
    if classes is not None and not getattr(net, "multilabel", False):
        if width not in (1, len(classes)):
            raise ValueError(f"{width} outputs cannot be fitted to {len(classes)} classes")
        targets = class_indices(y, classes, n_rows)
        targets = targets[:, None].astype(float) if width == 1 else targets
    else:
        targets = as_floats(y, "y")
        if targets.ndim == 1 and width > 1:
            if not np.isin(targets, np.arange(width)).all():
                raise ValueError(f"y must have {width} columns, or list indices below {width}")
            targets = targets.astype(np.int32)
        elif targets.ndim and targets.size == len(targets) * width:
            targets = targets.reshape(-1, width)
            if problem := find_non_finite(targets, "y", None):
                raise ValueError(problem)
        else:
            raise ValueError(f"y must have {width} values for each row, got shape {targets.shape}")
    check_length(targets, n_rows)
    return targets


def as_matrix(targets: Array, width: int) -> Array:
    return targets if targets.ndim == 2 else (targets[:, None] == np.arange(width)).astype(float)


def as_labels(targets: Array) -> Array | None:
    """Each row's class, if the targets are indices or one column of 0s and 1s."""
    is_binary = targets.shape[1:] == (1,) and np.isin(targets, (0, 1)).all()
    return targets.ravel() if targets.ndim == 1 or is_binary else None


def read_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight").astype(float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise ValueError("sample_weight must be finite and not negative")
    if not weights.any():
        raise ValueError("sample_weight must not be all zero")
    return weights


def checked_rows(net: Stage, X: Any) -> Array:
    """Encoded rows that the network takes: finite, but for gaps that it deals with."""
    rows = net.encode(X)
    if not len(rows):
        raise ValueError("X has no rows")
    if find_non_finite(rows, "X", None):
        net._predictions(X)
    return rows


def held_out_rows(
    targets: Array, share: float, generator: np.random.Generator
) -> tuple[Array, Array]:
    """The rows to fit on, and that share of others. Each class gives its part."""
    order, n_held = generator.permutation(len(targets)), math.ceil(share * len(targets))
    if n_held == len(order):
        raise ValueError(f"holding out {share} leaves none of the {n_held} rows to train on")
    if (labels := as_labels(targets)) is not None:
        order = order[np.argsort(labels[order], kind="stable")]
    held = ((np.arange(n_held) + 0.5) * len(order) / n_held).astype(int)
    return np.delete(order, held), order[held]
