"""A learning rate and a weight decay for every array, and the schedule that scales the rates."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fasttf._catalogue import LAYERS
from fasttf._inputs import Array
from fasttf._statistics import column_units, evenly, filled
from fasttf._trees import layers_of, map_layers
from fasttf.containers import Container
from fasttf.layer import Layer
from fasttf.stage import Stage

# One number, numbers by the name of an array, or a list of such settings nested as the layers are.
type PerArray = float | Mapping[str, float] | Sequence[PerArray | None]
Schedule = Callable[[Array], Any]

SCHEDULES: dict[str, Schedule] = {
    "constant": np.ones_like,
    "cosine": lambda progress: (1 + np.cos(np.pi * progress)) / 2,
    "linear": lambda progress: 1 - progress,
}

_RATE, _HEAD_RATE = 0.01, 0.04
_COEFFICIENTS = "w_sq", "omega", "alpha", "beta", "Q"
_DECAYING = "w", "v"
_SAMPLE_ROWS = 256


def _by_layer(setting: Any, stage: Stage, name: str) -> Iterator[Any]:
    if not isinstance(setting, (list, tuple)):
        layers = layers_of(stage)
        for array in setting if isinstance(setting, Mapping) else ():
            if not any(array in layer.params for layer in layers):
                raise ValueError(f"{name} names {array!r}, which is no array of those layers")
        yield from [setting] * len(layers)
    elif isinstance(stage, Container) and len(setting) == len(stage.layers):
        for own, child in zip(setting, stage.layers, strict=True):
            yield from _by_layer(own, child, name)
    else:
        raise ValueError(f"a list as {name} must have an entry for each item of layers")


def _checked(value: Any, name: str) -> float:
    if isinstance(value, str):
        raise TypeError(f"{name} must be a number, got {value!r:.60}")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and not negative, got {value}")
    return float(value)


def _fitting_rates(layer: Layer, rows: Array, is_head: bool) -> dict[str, float]:
    """Adam moves each value by about its rate, so that should suit the value's scale."""
    rows = filled(rows)
    if is_head:
        spread = math.sqrt(rows.var(axis=0).mean() + np.square(rows.mean(axis=0)).mean() / 30)
        return {"w": _HEAD_RATE / max(spread, 0.01), "bias": _HEAD_RATE}
    unit = float(np.median(column_units(rows)))
    rates = {"w": _RATE / unit, "t": _RATE * unit}
    if LAYERS[layer.name].family == "window":
        # These move all the factors of a product the same way at once.
        rates |= dict.fromkeys(("alpha", "beta", "p", "r"), _RATE * min(1, 4 / layer.n_inputs))
    else:
        for name in layer.params.keys() & _COEFFICIENTS:
            size = math.sqrt(np.square(layer.params[name], dtype=float).mean())
            rates[name] = 2 * _RATE * size or _RATE / (layer.n_inputs * unit**2)
    return rates


def fitting_rates(trained: Stage, rows: Array) -> list[dict[str, float]]:
    """For each layer, from a sample of the rows that reach it."""
    rates: list[dict[str, float]] = []
    n_layers = len(layers_of(trained))

    def note(layer: Layer, own_rows: Array) -> Layer:
        is_head = 0 < len(rates) == n_layers - 1 and layer.params.keys() == {"w", "bias"}
        rates.append(_fitting_rates(layer, own_rows, is_head))
        return layer

    map_layers(trained, rows[evenly(len(rows), _SAMPLE_ROWS)], note)
    return rates


def array_rules(
    net: Stage, learning_rate: Any, weight_decay: Any, defaults: Callable[[], Sequence[Any]]
) -> Array:
    """A row of rate and decay for each array. `defaults` gives each layer's rates by name."""
    rates = list(_by_layer(learning_rate, net, "learning_rate"))
    decays = _by_layer(weight_decay, net, "weight_decay")
    is_complete = not any(rate is None or isinstance(rate, Mapping) for rate in rates)
    usual: Sequence[Any] = [{}] * len(rates) if is_complete else defaults()
    rules = []
    for layer, rate, decay, default in zip(layers_of(net), rates, decays, usual, strict=True):
        if rate is None or isinstance(rate, Mapping):
            rate = {**dict.fromkeys(layer.params, _RATE), **default, **(rate or {})}
        if not isinstance(decay, Mapping):
            decay = dict.fromkeys(_DECAYING, decay or 0)
        for name in layer.params:
            own = rate[name] if isinstance(rate, Mapping) else rate
            rules.append(
                (_checked(own, "learning_rate"), _checked(decay.get(name, 0), "weight_decay"))
            )
    return np.array(rules)


def rate_factors(schedule: str | Schedule, epoch: int, n_epochs: int, n_steps: int) -> Array:
    function = SCHEDULES.get(schedule) if isinstance(schedule, str) else schedule
    if not callable(function):
        raise ValueError(f"schedule must be {', '.join(SCHEDULES)} or a function, got {schedule!r}")
    progress = (epoch + np.arange(n_steps) / n_steps) / n_epochs
    factors = np.full(n_steps, function(progress), float)
    _checked(factors.min(), "the schedule's factor")
    return factors
