"""The last layer's weights in one step, by ridge regression (Eq 74 of the survey)."""

from collections.abc import Callable, Iterator

import numpy as np

from fasttf._inputs import Array
from fasttf._targets import as_matrix
from fasttf.layer import Layer

_VALUES_PER_BLOCK = 1 << 21
_MOST_UNITS = 1 << 15


def solve_head(
    head: Layer,
    hidden: Callable[[Array], Array],
    rows: Array,
    targets: Array,
    weights: Array | None,
    ridge: float,
) -> Layer:
    """Minimizes the summed squared error plus ridge * sum(w^2). The bias goes free."""
    m, k = head.n_inputs, head.n_units
    if m > _MOST_UNITS:
        raise ValueError(f"a ridge solve takes at most {_MOST_UNITS} units, not {m}")
    shares = np.ones(len(rows)) if weights is None else weights

    def blocks() -> Iterator[tuple[Array, Array]]:
        step = max(_VALUES_PER_BLOCK // (m + k), 256)
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            both = np.hstack([hidden(rows[part]), as_matrix(targets[part], k)], dtype=float)
            yield both, shares[part, None]

    # Centred before they are multiplied, since wide units are all nearly the same constant.
    totals = ((both * share).sum(axis=0) for both, share in blocks())
    means: Array = sum(totals, np.zeros(m + k)) / shares.sum()
    products = np.zeros((m + k, m + k))
    for both, share in blocks():
        centred = (both - means) * np.sqrt(share)
        products += centred.T @ centred
    gram = products[:m, :m] + ridge * np.eye(m)
    if not np.isfinite(gram).all():
        raise ValueError("the hidden units give NaN or infinity on X")
    is_regular = ridge > 1e-12 * np.trace(gram)
    w = (
        np.linalg.solve(gram, products[:m, m:])
        if is_regular
        else np.linalg.lstsq(gram, products[:m, m:])[0]
    )
    return head.from_params(head.name, head.dtype, w=w.T, bias=means[m:] - means[:m] @ w)
