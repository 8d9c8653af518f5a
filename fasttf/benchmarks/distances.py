"""Times every metric, beside SciPy where that is installed and has the metric."""

import importlib.util
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fasttf._inputs import Array
from fasttf._runtime import using_threads
from fasttf._timing import time_calls, time_in_turns
from fasttf.benchmarks.records import Record, this_machine
from fasttf.distance import METRIC_NAMES, cdist

N_ROWS, WIDTHS = 2000, (8, 64, 512)
DTYPES = ("float64", "float32")
_TURNS = 3

# Rows are added until a call takes this long.
_SECONDS_PER_CALL = 0.02

_ON_TRUTHS = {"hamming", "dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}
_NOT_IN_SCIPY = {"quadratic", "canberra_abs_sum", "centered_cosine", "chisquare", "kendall"}
CASES: dict[str, tuple[str, dict[str, float]]] = {
    **{name: (name, {}) for name in METRIC_NAMES if name != "minkowski"},
    **{f"minkowski p={p}": ("minkowski", {"p": p}) for p in (3, 1.5, 2.7)},
}


def _given_parameters(name: str, d: int) -> dict[str, Array]:
    """None is left to default, so that fewer rows do not change the answers."""
    near_identity = np.eye(d) + 0.5 / d
    by_metric: dict[str, dict[str, Array]] = {
        "seuclidean": {"V": np.linspace(1, 2, d)},
        "mahalanobis": {"VI": near_identity},
        "quadratic": {"Q": near_identity},
        "centered_cosine": {"mean": np.full(d, 0.5)},
        "chisquare": {"col_sums": np.linspace(1, 2, d)},
    }
    return by_metric.get(name, {})


def _shortened(function: Callable[..., Array], XA: Array, XB: Array) -> partial[Array]:
    for n in (8, 24, 72, 240, 720, N_ROWS):
        call = partial(function, XA[:n], XB[:n])
        if time_calls(call, 1) > _SECONDS_PER_CALL:
            break
    return call


def _measure_case(label: str, d: int, peer: Callable[..., Array] | None) -> list[Record]:
    name, options = CASES[label]
    keywords: dict[str, Any] = {"metric": name, **options, **_given_parameters(name, d)}
    XA, XB = np.random.default_rng(0).random((2, N_ROWS, d), np.float32)
    if name in _ON_TRUTHS:
        XA, XB = XA.round(), XB.round()
    ours = partial(cdist, **keywords)
    calls = {dtype: _shortened(ours, XA.astype(dtype), XB.astype(dtype)) for dtype in DTYPES}
    if peer and name not in _NOT_IN_SCIPY:
        calls["SciPy"] = _shortened(partial(peer, **keywords), XA.astype(float), XB.astype(float))
    timings = time_in_turns(calls, _TURNS)
    nanoseconds = {
        key: 1e9 * timings[key].seconds / (len(call.args[0]) * len(call.args[1]))
        for key, call in calls.items()
    }

    records = []
    for dtype in DTYPES:
        record: Record = {"metric": label, "features": d, "dtype": dtype}
        record |= {"ns_per_pair": nanoseconds[dtype], "spread": timings[dtype].spread}
        record |= {"speedup_over_scipy": None, "worst_relative_difference": None}
        if "SciPy" in calls:
            expected = calls["SciPy"]()
            found = ours(*(rows.astype(dtype) for rows in calls["SciPy"].args))
            record["speedup_over_scipy"] = nanoseconds["SciPy"] / nanoseconds[dtype]
            worst = np.nanmax(abs(found - expected)) / np.nanmax(abs(expected))
            record["worst_relative_difference"] = float(worst)
        records.append(record)
    return records


def measure() -> dict[str, Any]:
    """Every figure, on one thread, ready to be saved as JSON."""
    has_scipy = importlib.util.find_spec("scipy") is not None
    peer = importlib.import_module("scipy.spatial.distance").cdist if has_scipy else None
    with using_threads(1):
        cases = itertools.product(CASES, WIDTHS)
        records = [record for label, d in cases for record in _measure_case(label, d, peer)]
        return {"machine": this_machine(), "distances": records}
