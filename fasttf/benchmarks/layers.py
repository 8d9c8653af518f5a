"""Times every kind of layer, forward and backward."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fasttf._catalogue import LayerKind, catalogue
from fasttf._runtime import using_threads
from fasttf._timing import time_in_turns
from fasttf.benchmarks.records import Record, this_machine
from fasttf.layer import Layer

# Features, units and rows.
SHAPES = [(16, 128, 4800), (128, 512, 240)]
DIRECTIONS = ("forward", "backward")
_TURNS = 3

# A matrix for each unit makes a wide row cost a hundred times as much.
_FEW_ROWS = {("mahalanobis_gaussian", 128): 48}


def shapes_of(name: str) -> list[tuple[int, int, int]]:
    return [(d, m, min(n, _FEW_ROWS.get((name, d), n))) for d, m, n in SHAPES]


def _measure_case(kind: LayerKind, d: int, m: int, n: int) -> Record:
    generator = np.random.default_rng(0)
    layer = Layer(kind.name, d, m, generator, "float32")
    X, dY = (generator.standard_normal((n, width), np.float32) for width in (d, m))
    calls: dict[str, Callable[[], object]] = {
        "forward": partial(layer, X),
        "backward": partial(layer.backward, X, dY),
    }
    record = {"layer": kind.name, "family": kind.family, "features": d, "units": m, "rows": n}
    for direction, timing in time_in_turns(calls, _TURNS).items():
        record |= {f"{direction}_seconds": timing.seconds, f"{direction}_spread": timing.spread}
    return record


def measure() -> dict[str, Any]:
    """Every figure, in float32 on one thread, ready to be saved as JSON."""
    with using_threads(1):
        records = [
            _measure_case(kind, *shape) for kind in catalogue() for shape in shapes_of(kind.name)
        ]
        return {"machine": this_machine(), "layers": records}


def microseconds_per_row(record: Record, direction: str) -> float:
    return float(1e6 * record[f"{direction}_seconds"] / record["rows"])


def widths_of(records: list[Record]) -> list[tuple[int, int]]:
    """The pairs of feature and unit counts that were measured."""
    return list(dict.fromkeys((record["features"], record["units"]) for record in records))
