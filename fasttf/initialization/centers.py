"""Where local units go."""

import numpy as np

from fasttf._inputs import Array
from fasttf.distance import kneighbors

_ROUNDS = 12


def _first_of(order: Array, rows: Array, count: int, generator: np.random.Generator) -> Array:
    """The first rows in that order that differ. If those run out, the rest lie between them."""
    firsts: dict[bytes, int] = {}
    for index in order:
        firsts.setdefault(rows[index].tobytes(), index)
        if len(firsts) == count:
            break
    chosen = rows[list(firsts.values())]
    start, end = chosen[generator.integers(len(chosen), size=(2, count - len(chosen)))]
    return np.vstack([chosen, start + generator.random((len(start), 1)) * (end - start)])


def class_samples(
    rows: Array, labels: Array | None, count: int, generator: np.random.Generator
) -> Array:
    """Random rows, from each class in turn."""
    order = generator.permutation(len(rows))
    if labels is not None:
        by_class = order[np.argsort(labels[order], kind="stable")]
        turns = np.arange(len(rows)) - np.searchsorted(labels[by_class], labels[by_class])
        order = by_class[np.argsort(turns, kind="stable")]
    return _first_of(order, rows, count, generator)


def k_means(rows: Array, count: int, generator: np.random.Generator) -> Array:
    centers, owners = class_samples(rows, None, count, generator), None
    for _ in range(_ROUNDS if count < len(rows) else 0):
        earlier, owners = owners, kneighbors(rows, centers, 1)[1].ravel()
        if earlier is not None and (earlier == owners).all():
            break
        order = np.argsort(owners, kind="stable")
        taken, firsts, sizes = np.unique(owners[order], return_index=True, return_counts=True)
        centers[taken] = np.add.reduceat(rows[order], firsts) / sizes[:, None]
    return centers
