"""Holds a converted network to its source's answers, and a narrowed one to the wide one's."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fasttf._inputs import FLOAT32, FLOAT64, Array
from fasttf.importers.probes import N_PROBES, exact_values, make_probes, nudged
from fasttf.importers.translation import Translation
from fasttf.network import Network

# Of the spread of an output's values, beyond what the source's own rounding explains.
_TOLERANCE = {FLOAT64: 1e-6, FLOAT32: 1e-3}

# A value beside a threshold may fall on its other side, which moves a vote or a label.
_OUTLIERS = {FLOAT64: 0.01, FLOAT32: 0.05}

# What float32 may cost, with no outliers. Coupled probabilities stop within 0.005 of their limit.
_NARROWED_VALUES, _NARROWED_SCORES, _NARROWED_PROBABILITIES = 1e-3, 1e-4, 0.01


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about rows that the user never gave
        yield


def probe_rows(translation: Translation, X: Any) -> Array:
    network = translation.network
    with _quietly():
        if X is not None:
            rows = network.encode(X[: 8 * N_PROBES])
        else:
            rows = make_probes(network, translation.typical_inputs)
        categories = exact_values(network)
        if np.array_equal(categories.astype(translation.precision), categories, equal_nan=True):
            rows = rows.astype(translation.precision)
    # Without the rows that the model refuses, such as a gap in a column that one branch scales.
    rows = rows[np.isfinite(network(rows)).all(axis=1) & ~np.isinf(rows).any(axis=1)]
    if not len(rows):
        which = "probe row; pass some that it takes as X" if X is None else "row of X"
        raise ValueError(f"the model refuses every {which}")
    return rows


def _as_matrix(values: Any) -> Array:
    matrix = np.ascontiguousarray(values).reshape(len(values), -1)
    return matrix.view(matrix.real.dtype).astype(float)


def _spread(values: Array) -> Array:
    return np.asarray(np.abs(values - values.mean(axis=0)).max(axis=0))


def _describe_errors(errors: Array, values: Array) -> str:
    return f"by up to {errors.max():.3g}, on values up to {np.abs(values).max():.3g}"


def _inner_rounding(translation: Translation, method: str, rows: Array) -> Any:
    """What sums that cancel cost the source, judged by what they cost the network in float32."""
    try:
        narrow, wide = (
            _as_matrix(getattr(translation.network.astype(dtype), method)(rows))
            for dtype in (FLOAT32, FLOAT64)
        )
    except ValueError:  # it is beyond float32's range
        return 0
    gaps = np.nan_to_num(np.abs(narrow - wide), posinf=0)
    if translation.precision == FLOAT32:
        return np.quantile(gaps, 0.9, axis=0)
    return gaps.max(axis=0) * np.finfo(FLOAT64).eps / np.finfo(FLOAT32).eps


def _find_mismatch(translation: Translation, rows: Array) -> str | None:
    network, ask = translation.network, translation.ask_source
    assert ask is not None
    precision = FLOAT32 if translation.has_narrow_steps else translation.precision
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
            size = "in their labels"
        else:
            ours, theirs = _as_matrix(ours), _as_matrix(theirs)
            # A high quantile, so that a step in the function is not taken for noise.
            noise = np.quantile(np.abs(_as_matrix(shaken[method]) - theirs), 0.9, axis=0)
            noise += _inner_rounding(translation, method, rows)
            noise += np.finfo(precision).eps * np.abs(theirs).max(axis=0)
            spread = 1 if method == "predict_proba" else _spread(theirs)
            errors = np.abs(ours - theirs)
            differs = ~(errors <= _TOLERANCE[precision] * spread + 32 * noise)
            size = _describe_errors(errors, theirs)
        wrong = differs.reshape(len(rows), -1).any(axis=1)
        if wrong.mean() > _OUTLIERS[precision]:
            return f"its {name} differ on {wrong.sum()} of {len(rows)} probe rows, {size}"
    return None


def compare_with_source(translation: Translation, rows: Array) -> None:
    with _quietly():
        mismatch = translation.ask_source and _find_mismatch(translation, rows)
    if mismatch:
        raise ValueError(f"the converted network does not match its source: {mismatch}")


def _find_loss(wide: Network, narrow: Network, rows: Array) -> str | None:
    values = wide(rows)
    errors = np.abs(narrow(rows) - values)
    rounding = 8 * np.finfo(FLOAT32).eps * np.abs(values).max(axis=0)
    tolerance = _NARROWED_VALUES if wide.classes_ is None else _NARROWED_SCORES
    if not (errors <= tolerance * _spread(values) + rounding).all():
        return f"its values move {_describe_errors(errors, values)}"
    if wide._has_probabilities:
        error = np.abs(narrow.predict_proba(rows) - wide.predict_proba(rows)).max()
        if error > _NARROWED_PROBABILITIES:
            return f"its probabilities move by up to {error:.3g}"
    if wide.classes_ is not None:
        moved = (narrow.predict(rows) != wide.predict(rows)).reshape(len(rows), -1).any(axis=1)
        if moved.sum() > 1:  # which may be a tie
            return f"{moved.sum()} of {len(rows)} probe rows get another label"
    return None


def compare_precisions(wide: Network, narrow: Network, rows: Array) -> None:
    with _quietly():
        loss = _find_loss(wide, narrow, rows)
    if loss:
        raise ValueError(f"the model is too ill-conditioned for float32, so keep float64: {loss}")
