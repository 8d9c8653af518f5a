"""A banding report on 1,000,000 rows and 32 value units, beside a sort of its activities."""

from functools import cache, partial

import numpy as np

import fasttf
from bench.conftest import contest

TURNS = 2
WORKLOADS = {
    f"{inputs}, {dtype}": (inputs, dtype)
    for inputs in ("16 normal inputs", "16 binary inputs", "16 binary inputs, every unit banded")
    for dtype in ("float32", "float64")
}


@cache
def problem(inputs, dtype):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(1_000_000, 16)), rng.normal(0, 0.25, (32, 16))
    X = X > 0 if "binary" in inputs else X
    if "banded" in inputs:  # each unit reads three inputs, as in parity
        signs = rng.permuted(np.tile([1, -1, 1] + [0] * 13, (32, 1)), axis=1)
        w = 0.47 * signs + w / 500
    layer = fasttf.Layer.from_params("value_unit", dtype, w=w)
    return layer, X.astype(dtype), rng.integers(2, size=len(X))


@contest(WORKLOADS, ["fasttf", "sort"])
def test_banding(race, workload, contender):
    layer, X, y = problem(*WORKLOADS[workload])
    if contender == "fasttf":
        race(partial(fasttf.analysis.banding, layer, X, y))
    else:
        activities = layer(X).T.copy()
        race(lambda: [np.sort(activity)[0] for activity in activities])
