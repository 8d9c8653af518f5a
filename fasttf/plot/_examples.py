"""A unit of each kind on two inputs, with arrays that show what is particular to it."""

import math
from typing import Any

import numpy as np

from fasttf._catalogue import LAYERS, look_up
from fasttf.layer import Layer

_TILT = [[0.5, 0.25]]
_BY_FAMILY: dict[str, dict[str, Any]] = {
    "fan-in": {"w": [[1, 0.6]]},
    "distance": {"b": 1.5, "bias": 2, "w": [[1, 0.6]]},
    "ellipsoid": {"b": [[2, 1]]},
    "per-feature": {"b": [[1.3, 0.8]]},
    "mixed": {"w": _TILT, "alpha": 1, "beta": 0.3},
    "window": {
        "b": np.log([[1.7, 1.1]]),
        "s": math.log(4),
        "s_left": np.log([[1, 6]]),
        "s_right": np.log([[6, 2]]),
        "rotation": [[0.7]],
        "k": [[0.7, 1]],
    },
}
_BY_NAME: dict[str, dict[str, Any]] = {
    "value_unit": {"w": [[0.4, 0.24]]},
    "exp": {"w": _TILT},
    "softmax": {"w": [[1.5, 1], [-2, 0], [0, -2]]},
    "log_softmax": {"w": [[1.5, 1], [-2, 0], [0, -2]]},
    "gaussian_ratio": {"t": _TILT},
    "normalized_gaussian": {"t": [[0, 0], [2, 1], [-2, 1], [0, -2.5]]},
    "distance_sigmoid": {"b": 0.7},
    "thin_plate": {"b": 0.35},
    "polarization_sigmoid": {"bias": 0},
    "mahalanobis_gaussian": {"Q": [[[0.6, -0.4], [-0.4, 0.6]]]},
    "tensor_product": {"t": [[-1, -1]], "direction": [[1, 1]]},
    "circular": {"w_sq": -0.8, "bias": 2},
    "conical": {"w": [[1, 0.5]], "omega": -2.2, "bias": 3},
    "exp_quadratic": {"alpha": 0.7},
    "semi_bicentral": {"beta": [[0.4, 1]], "alpha": 0},
    "semi_bicentral_rotated": {"r": [[-0.5, -1]]},
}


def example_unit(name: str, **settings: Any) -> Layer:
    """A layer whose first unit shows well from -3 to 3. `settings` are arrays or options."""
    kind = look_up(LAYERS, name, "layer")
    usual = {"t": [[0, 0]]} | _BY_FAMILY[kind.family] | _BY_NAME.get(name, {})
    arrays = {array: value for array, value in usual.items() if array in kind.arrays}
    return Layer.from_params(name, **arrays | settings)
