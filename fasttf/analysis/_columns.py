"""The user's table as a network reads it, and the way from it to each layer."""

import math
import operator
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from fasttf._inputs import Array, column_names
from fasttf._origins import one_hot_columns
from fasttf._schema import position_of
from fasttf._targets import checked_rows
from fasttf._trees import layers_of
from fasttf.analysis._conditions import Categories
from fasttf.containers import Container
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.stage import Stage


class Placed(NamedTuple):
    layer: Layer
    before: tuple[Stage, ...]
    """The stages that take an encoded row to the layer."""
    position: int
    """Among all the network's layers."""

    def inputs(self, rows: Array) -> Array:
        return Network(self.before)(rows) if self.before else rows


def _paths(stage: Stage, before: tuple[Stage, ...]) -> Iterator[tuple[Layer, tuple[Stage, ...]]]:
    if isinstance(stage, Layer):
        yield stage, before
    elif isinstance(stage, Container):
        for i, child in enumerate(stage.layers):
            yield from _paths(child, before + stage.layers[:i] * isinstance(stage, Network))


def as_stage(model: Any) -> Stage:
    """A fitted estimator stands for its network."""
    net = getattr(model, "network_", model)
    if not isinstance(net, Stage):
        raise TypeError(
            f"net must be a fasttf Network, Layer or fitted estimator, got {type(model).__name__}"
        )
    return net


def check_unit(index: int, count: int, name: str = "unit") -> None:
    if not 0 <= operator.index(index) < count:
        raise ValueError(f"{name} must be from 0 to {count - 1}, got {index}")


def placed_layers(net: Stage) -> list[Placed]:
    return [Placed(*path, position) for position, path in enumerate(_paths(net, ()))]


def find_layers(net: Stage, names: Collection[str], wanted: str) -> list[Placed]:
    """Those of these kinds. The last layer counts only if no other does."""
    found = [placed for placed in placed_layers(net) if placed.layer.name in names]
    if not found:
        own = ", ".join(dict.fromkeys(layer.name for layer in layers_of(net))) or "none"
        raise ValueError(
            f"only these layers give {wanted}: {', '.join(names)}. This network's are: {own}"
        )
    last = len(layers_of(net)) - 1
    ends = found[-1].position == last and any(stage.dtype for stage in found[-1].before)
    return found[:-1] if ends and len(found) > 1 else found


class Columns:
    def __init__(self, net: Stage, X: Any) -> None:
        self.rows, self._schema = checked_rows(net, X), net._schema
        self.used = [i for i in range(net.n_inputs) if i not in self._schema.unused]
        self.nominal = {*self._schema.codes, *one_hot_columns(net)}
        self._names = list(self._schema.names or column_names(X) or range(net.n_inputs))

    def name(self, position: int) -> Any:
        return self._names[position]

    def position(self, column: Any) -> int:
        return position_of(column, tuple(self._names), len(self._names), "columns")

    def number(self, value: Any) -> float:
        """A float32 is given the few digits that it was written with."""
        return float(str(self.rows.dtype.type(value)))

    def category(self, position: int, code: float) -> Any:
        if math.isnan(code):
            return None
        texts = list(self._schema.codes.get(position, ()))
        if not texts:
            return self.number(code)
        return texts[int(code)] if 0 <= code < len(texts) else "(another)"

    def among(self, position: int, codes: Array, are_in: Array) -> Categories:
        """The shorter of two ways to say so, given all the column's codes."""
        is_unseen = (codes < 0) & (position in self._schema.codes)
        # Categories that the network has not met have no names, so they must go unsaid.
        excluded = bool(are_in[is_unseen][0] if is_unseen.any() else 2 * are_in.sum() > len(codes))
        values = (self.category(position, code) for code in codes[are_in != excluded])
        return Categories(self.name(position), tuple(values), excluded)


def equals(values: Array, code: float) -> Array:
    return np.isnan(values) if math.isnan(code) else np.asarray(values == code)
