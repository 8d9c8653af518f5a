"""The start and the settings with which bicentral units each become a rule for one class."""

from typing import Any

import numpy as np

from fasttf._catalogue import BOX_LAYERS
from fasttf._inputs import Array
from fasttf._statistics import filled
from fasttf._trees import layers_of
from fasttf.distance import kneighbors
from fasttf.layer import Layer
from fasttf.network import Network

STEPS = 2000
SETTINGS: dict[str, Any] = {"noise": 0, "learning_rate": [0.02, 0.1], "weight_decay": 0.001}


def with_classes(core: Network, rows: Array, y: Array) -> Network:
    """Each unit speaks for the class of the row nearest to its centre."""
    *hidden, head = layers_of(core)
    if len(core.layers) != 2 or any(layer.name not in BOX_LAYERS for layer in hidden):
        raise ValueError(
            f"crisp needs one hidden layer of {' or '.join(BOX_LAYERS)} units, "
            "such as hidden=[('bicentral', 8)]"
        )
    centers = np.vstack([layer.params["t"] for layer in hidden]).astype(float)
    labels = y[kneighbors(centers, filled(rows), 1)[1].ravel()]
    w = [2 * labels - 1] if head.n_units == 1 else np.eye(head.n_units)[:, labels]
    return core._recipe()(layers=[core.layers[0], Layer.from_params(head.name, head.dtype, w=w)])
