"""What the engine needs to turn the first layer's windows into crisp boxes as it trains."""

import math
from typing import Any

import numpy as np

from fasttf._catalogue import BOX_LAYERS
from fasttf._inputs import Array
from fasttf._statistics import filled
from fasttf._trees import layers_of, map_layers
from fasttf.layer import Layer

_USUAL_PENALTY = 0.001


def penalty_of(crisp: bool | float) -> float:
    if not 0 <= crisp < math.inf:
        raise ValueError(f"crisp must be True, or a penalty that is not negative, got {crisp}")
    return _USUAL_PENALTY if isinstance(crisp, (bool, np.bool_)) and crisp else float(crisp)


def window_edges(trained: Any, rows: Array) -> Array:
    """A row for each side of each window, as in crispness.h."""
    firsts = layers_of(trained.layers[0])
    if not any(layer.name in BOX_LAYERS for layer in firsts):
        raise ValueError(f"crisp needs a first layer of {' or '.join(BOX_LAYERS)} units")
    edges, offset = [], 0

    def note(layer: Layer, inputs: Array) -> Layer:
        nonlocal offset
        places = {}
        for name, array in layer.params.items():
            places[name] = offset + np.arange(array.size).reshape(array.shape)
            offset += array.size
        if layer.name in BOX_LAYERS:
            known = filled(inputs)
            for side, name, end in (1, "s_left", known.min(0)), (-1, "s_right", known.max(0)):
                s = name if name in places else "s"
                fields = places["t"], places["b"], places[s], layer.params[s], side, end
                edges.append(np.stack(np.broadcast_arrays(*fields), axis=-1).reshape(-1, 6))
        return layer

    map_layers(trained.layers[0], rows, note)
    return np.vstack(edges).astype(float)
