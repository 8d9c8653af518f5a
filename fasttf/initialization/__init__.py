"""Starting parameters from the data, for every family of units."""

import math
import numbers
from typing import Any

import numpy as np

from fasttf._inputs import Array
from fasttf._statistics import filled
from fasttf._targets import as_labels, as_matrix, checked_rows, read_targets, read_weights
from fasttf._trees import last_stage, layers_of, map_layers
from fasttf.initialization.centers import class_samples, k_means
from fasttf.initialization.recipes import Site, head, hidden_layer
from fasttf.initialization.ridge import solve_head
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.stage import Stage

__all__ = ["initialize"]

_SAMPLE_ROWS = 4096


def _check_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, got {value!r}")


def _solved(net: Any, rows: Array, targets: Array | None, weights: Any, ridge: float) -> Any:
    if not isinstance(ridge, numbers.Real) or not 0 <= ridge < math.inf:
        raise ValueError(f"ridge must be a number, finite and not negative, got {ridge}")
    last = net.layers[-1] if isinstance(net, Network) else None
    if targets is None or not isinstance(last, Layer) or last.name != "linear":
        raise ValueError("ridge needs y, and a Network that ends in a linear layer")
    if len(net.classes_ if net.classes_ is not None else ()) == 2 and last.n_units == 1:
        targets = 2 * targets - 1  # such an output decides by its sign
    hidden = Network(net.layers[:-1]) if len(net.layers) > 1 else np.asarray
    solved = solve_head(last, hidden, rows, targets, weights, ridge)
    return net._recipe()(layers=[*net.layers[:-1], solved])


def initialize(
    net: Stage,
    X: Any,
    y: Any = None,
    seed: int | np.random.Generator | None = 0,
    *,
    centers: str = "kmeans",
    widths: str = "spread",
    ridge: float | None = None,
    sample_weight: Any = None,
) -> Any:
    """A copy of `net` in which every layer has new arrays that suit the rows that reach it.

    `centers` come from "kmeans", or are "samples" of each class in turn. `widths` follow a centre's
    distance to the rows ("spread") or to its two nearest "neighbors". With `ridge`, the last layer,
    which must be linear, is solved for `y` with that penalty, so that no training is needed.
    """
    if not isinstance(net, Stage):
        raise TypeError(f"net must be a fasttf Network or Layer, got {type(net).__name__}")
    _check_choice("centers", centers, "kmeans", "samples")
    _check_choice("widths", widths, "spread", "neighbors")
    generator, rows = np.random.default_rng(seed), checked_rows(net, X)
    targets = None if y is None else read_targets(net, y, len(rows))
    weights, layers = read_weights(sample_weight, len(rows)), layers_of(net)

    counted = np.arange(len(rows)) if weights is None else np.flatnonzero(weights)
    n_wanted = max([_SAMPLE_ROWS, *(4 * layer.n_units for layer in layers)])
    sample = generator.permutation(counted)[:n_wanted]
    labels = means = None
    if targets is not None:
        own = targets[sample]
        labels = as_labels(own)
        if layers and last_stage(net) is layers[-1]:
            means = as_matrix(own, net.n_outputs).mean(axis=0)

    def place_centers(points: Array, count: int) -> Array:
        if centers == "samples":
            return class_samples(points, labels, count, generator)
        return k_means(points, count, generator)

    n_left = len(layers)

    def replace(layer: Layer, inputs: Array) -> Layer:
        nonlocal n_left
        n_left -= 1
        site = Site(layer, filled(inputs), generator, place_centers, widths == "neighbors")
        ends = n_left == 0 and (len(layers) > 1 or means is not None)
        is_head = ends and layer.params.keys() == {"w", "bias"}
        return head(site, means) if is_head else hidden_layer(site)

    started = map_layers(net, rows[sample], replace)
    return started if ridge is None else _solved(started, rows, targets, weights, ridge)
