"""Holds a converted network to its source's answers."""

import warnings
from typing import Any

import numpy as np

from fasttf._inputs import FLOAT32, FLOAT64, Array
from fasttf.importers.probes import N_PROBES, make_probes, nudged
from fasttf.importers.translation import Translation

# Of the spread of an output's values, beyond what the source's own rounding explains.
_WIDE_TOLERANCE, _NARROW_TOLERANCE = 1e-8, 1e-3

# In float32 a value beside a threshold may fall on its other side, which moves a vote or a label.
_NARROW_OUTLIERS = 0.05


def _probe_rows(translation: Translation, X: Any) -> Array:
    network = translation.network
    if X is not None:
        rows = network.encode(X[: 8 * N_PROBES])
    else:
        rows = make_probes(network, translation.typical_inputs)
    rows = rows.astype(translation.precision)
    # Without the rows that the model refuses, such as a gap in a column that one branch scales.
    exact = network.astype(translation.precision)
    rows = rows[np.isfinite(exact(rows)).all(axis=1) & ~np.isinf(rows).any(axis=1)]
    if not len(rows):
        raise ValueError("the model refuses every probe row; pass some rows that it takes as X")
    return rows


def _as_matrix(values: Any) -> Array:
    matrix = np.ascontiguousarray(values).reshape(len(values), -1)
    return matrix.view(matrix.real.dtype).astype(float)


def _inner_rounding(translation: Translation, method: str, rows: Array) -> Any:
    """What float32 costs a source that computes in it, which nudges miss on a flat output."""
    if translation.precision != FLOAT32:
        return 0
    narrow, wide = (
        _as_matrix(getattr(translation.network.astype(dtype), method)(rows.astype(dtype)))
        for dtype in (FLOAT32, FLOAT64)
    )
    return np.abs(narrow - wide)


def _compare_values(
    ours: Array, theirs: Array, shaken: Array, inner: Any, is_narrow: bool, are_shares: bool
) -> tuple[Array, str]:
    """Which rows differ, and by how much."""
    ours, theirs, shaken = map(_as_matrix, (ours, theirs, shaken))
    spread = 1 if are_shares else np.abs(theirs - theirs.mean(axis=0)).max(axis=0)
    # A high quantile, so that a step in the function is not taken for noise.
    noise = np.quantile(np.maximum(np.abs(shaken - theirs), inner), 0.9, axis=0)
    rounding = np.finfo(np.float32 if is_narrow else np.float64).eps * np.abs(theirs).max(axis=0)
    allowed = (_NARROW_TOLERANCE if is_narrow else _WIDE_TOLERANCE) * spread
    errors = np.abs(ours - theirs)
    fine = errors <= allowed + 32 * noise + 8 * rounding
    size = f"by up to {errors.max():.3g}, on values up to {np.abs(theirs).max():.3g}"
    return ~fine.all(axis=1), size


def _find_mismatch(translation: Translation, rows: Array) -> str | None:
    network, ask = translation.network, translation.ask_source
    assert ask is not None
    is_narrow = translation.has_narrow_steps or FLOAT32 in (translation.precision, network.dtype)
    shaken = ask(nudged(network, rows))
    for method, answer in ask(rows).items():
        name = "values" if method == "__call__" else f"answers to {method}"
        try:
            ours, theirs = getattr(network, method)(rows), np.asarray(answer)
        except ValueError as error:
            return f"it has no {name}: {error}"
        if ours.shape != theirs.shape:
            return f"its {name} have shape {ours.shape}, not {theirs.shape}"
        if method == "predict" and network.classes_ is not None:
            differs = (ours != theirs) & (theirs == np.asarray(shaken[method]))
            wrong, size = differs.reshape(len(rows), -1).any(axis=1), "in their labels"
        else:
            are_shares = method == "predict_proba"
            inner = _inner_rounding(translation, method, rows)
            wrong, size = _compare_values(
                ours, theirs, shaken[method], inner, is_narrow, are_shares
            )
        if wrong.mean() > (_NARROW_OUTLIERS if is_narrow else 0):
            return f"its {name} differ on {wrong.sum()} of {len(rows)} probe rows, {size}"
    return None


def compare(translation: Translation, X: Any) -> None:
    if translation.ask_source is None:
        return
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about rows that the user never gave
        mismatch = _find_mismatch(translation, _probe_rows(translation, X))
    if mismatch:
        is_narrowed = translation.network.dtype == FLOAT32 != translation.precision
        advice = ". The model is too ill-conditioned for float32; keep float64" * is_narrowed
        raise ValueError(f"the converted network does not match its source: {mismatch}{advice}")
