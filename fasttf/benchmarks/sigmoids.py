"""Times the survey's sigmoids against one another and against a scalar libm logistic."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from fasttf._core import engine
from fasttf._inputs import FLOAT32, FLOAT64, Array
from fasttf._runtime import using_threads
from fasttf._timing import Timing, time_in_turns
from fasttf.benchmarks import exact
from fasttf.benchmarks.records import Record, select, this_machine
from fasttf.layer import Layer
from fasttf.network import Network

Calls = dict[str, Callable[[], object]]

SCALAR_LOGISTIC = "scalar logistic"
CACHE_BYTES, MEMORY_BYTES = 8 << 10, 64 << 20
NETWORK_WIDTHS, NETWORK_ROWS = (16, 64, 64, 1), 4800
ERROR_INPUTS = 1000
CLAIMED_FACTOR = 2  # the low end of the survey's "factor of 2-3"

_SCALAR_LOOPS = {
    "value": {SCALAR_LOGISTIC: "logistic", "scalar s1": "s1", "scalar s2": "s2"},
    "derivative": {SCALAR_LOGISTIC: "logistic_derivative"},
}
_PLACES = {"cache": (CACHE_BYTES, 100, 25), "memory": (MEMORY_BYTES, 1, 5)}  # repeats, turns


def _aligned(values: Array) -> Array:
    """A copy that starts on a cache line, so that no run is luckier than another."""
    spare = np.empty(values.size + 64, values.dtype)
    start = -spare.ctypes.data % 64 // values.itemsize
    spare[start : start + values.size] = values
    return spare[start : start + values.size]


def _array_calls(quantity: str, x: Array, y: Array, repeats: int) -> Calls:
    calls: Calls = {}
    for name in exact.FORMULAS:
        output = engine.Output(name, {}, quantity == "derivative")
        if repeats == 1:
            calls[name] = partial(output.map, x, y)
        else:
            calls[name] = partial(engine.repeat_output, output, x, y, repeats)
    for name, loop in _SCALAR_LOOPS[quantity].items():
        calls[name] = partial(engine.repeat_scalar_loop, loop, x, y, repeats)
    return calls


def _formula(name: str, quantity: str) -> exact.Formula:
    return exact.FORMULAS[name.removeprefix("scalar ")][quantity == "derivative"]


def _worst_errors(quantity: str, dtype: np.dtype[Any]) -> dict[str, float]:
    rng = np.random.default_rng(0)
    x = (rng.uniform(-1, 1, ERROR_INPUTS) * 10 ** rng.uniform(-1, 1, ERROR_INPUTS)).astype(dtype)
    y = np.empty_like(x)
    errors = {}
    for name, call in _array_calls(quantity, x, y, 1).items():
        call()
        errors[name] = exact.worst_ulp(_formula(name, quantity), x, y)
    return errors


def _compared(timings: dict[str, Timing], unit: str, count: int) -> Iterator[Record]:
    for name, timing in timings.items():
        yield {
            "function": name,
            unit: timing.seconds / count * 1e9,
            "spread": timing.spread,
            "speedup_over_scalar_logistic": timings[SCALAR_LOGISTIC].seconds / timing.seconds,
            "speedup_over_vector_logistic": timings["logistic"].seconds / timing.seconds,
        }


def _measure_arrays(dtype: np.dtype[Any]) -> Iterator[Record]:
    errors = {quantity: _worst_errors(quantity, dtype) for quantity in _SCALAR_LOOPS}
    for place, (n_bytes, repeats, turns) in _PLACES.items():
        x = _aligned(3 * np.random.default_rng(0).standard_normal(n_bytes // dtype.itemsize, dtype))
        y = _aligned(x)
        for quantity in _SCALAR_LOOPS:
            timings = time_in_turns(_array_calls(quantity, x, y, repeats), turns)
            for record in _compared(timings, "ns_per_value", x.size * repeats):
                worst = errors[quantity][record["function"]]
                case = {"dtype": dtype.name, "quantity": quantity, "place": place}
                yield case | record | {"worst_ulp": worst}


def _layers(hidden: str, dtype: np.dtype[Any]) -> list[Layer]:
    shapes = list(itertools.pairwise(NETWORK_WIDTHS))
    return [
        Layer(hidden if seed < len(shapes) - 1 else "linear", d, m, seed, dtype)
        for seed, (d, m) in enumerate(shapes)
    ]


def _score_with_scalar_logistic(linear: list[Layer], X: Array) -> Array:
    """Our matrix products around the scalar loop, in blocks that stay in cache."""
    blocks = []
    for values in np.array_split(X, 1 + len(X) // 480):
        for layer in linear[:-1]:
            values = layer(values)
            engine.repeat_scalar_loop("logistic", values, values, 1)
        blocks.append(linear[-1](values))
    return np.concatenate(blocks)


def _measure_networks(dtype: np.dtype[Any]) -> Iterator[Record]:
    X = np.random.default_rng(0).standard_normal((NETWORK_ROWS, NETWORK_WIDTHS[0]), dtype)
    linear = _layers("linear", dtype)
    networks: dict[str, Callable[[Array], Array]] = {
        name: Network(_layers(name, dtype)) for name in exact.FORMULAS
    }
    networks[SCALAR_LOGISTIC] = partial(_score_with_scalar_logistic, linear)
    timings = time_in_turns({name: partial(net, X) for name, net in networks.items()}, 25)
    weights, rows = [layer.params for layer in linear], X[:8]
    for record in _compared(timings, "ns_per_row", NETWORK_ROWS):
        name = record["function"]
        error = exact.worst_network_error(
            _formula(name, "value"), weights, rows, networks[name](rows)
        )
        yield {"dtype": dtype.name} | record | {"worst_absolute_error": error}


def _judge_claim(arrays: list[Record], networks: list[Record], dtype: str) -> Iterator[Record]:
    """s1 and s2 against the logistic, always like for like: scalar to scalar, vector to vector."""
    cache = select(arrays, dtype=dtype, quantity="value", place="cache")
    memory = select(arrays, dtype=dtype, quantity="value", place="memory")
    settings = {
        "scalar code": (cache, "scalar ", "speedup_over_scalar_logistic"),
        "vector code in cache": (cache, "", "speedup_over_vector_logistic"),
        "vector code from memory": (memory, "", "speedup_over_vector_logistic"),
        "a whole network": (select(networks, dtype=dtype), "", "speedup_over_vector_logistic"),
    }
    for setting, (records, prefix, speedup) in settings.items():
        for name in ("s1", "s2"):
            factor = records[prefix + name][speedup]
            case = {"dtype": dtype, "setting": setting, "function": name}
            yield case | {"factor": factor, "holds": factor >= CLAIMED_FACTOR}


def measure() -> dict[str, Any]:
    """Every figure, on one thread, ready to be saved as JSON."""
    dtypes = (FLOAT32, FLOAT64)
    with using_threads(1):
        arrays = [record for dtype in dtypes for record in _measure_arrays(dtype)]
        networks = [record for dtype in dtypes for record in _measure_networks(dtype)]
        machine = this_machine()
    claim = [record for dtype in dtypes for record in _judge_claim(arrays, networks, dtype.name)]
    return {"machine": machine, "arrays": arrays, "networks": networks, "claim": claim}
