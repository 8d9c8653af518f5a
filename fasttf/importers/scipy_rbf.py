"""SciPy's RBFInterpolator."""

from collections import Counter
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.interpolate import RBFInterpolator

from fasttf._inputs import FLOAT64, Array
from fasttf.importers.expansions import Expansion, added
from fasttf.importers.translation import Precision, Translation
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import Stage
from fasttf.transforms import FunctionalLink

# The layer with b = 1, the sign of SciPy's kernel, and the layer's options.
_KERNELS: dict[str, tuple[str, int, dict[str, float]]] = {
    "linear": ("radial", -1, {}),
    "thin_plate_spline": ("thin_plate", 1, {}),
    "cubic": ("radial_power", 1, {"p": 3}),
    "quintic": ("radial_power", -1, {"p": 5}),
    "multiquadric": ("multiquadric", -1, {}),
    "inverse_multiquadric": ("inverse_multiquadric", 1, {}),
    "inverse_quadratic": ("g3", 1, {}),
    "gaussian": ("gaussian", 1, {}),
}


def _tail(model: Any, coefficients: Array, degree: int, dtype: Precision) -> list[Stage]:
    """The monomials of degree 1 and up."""
    width = model.y.shape[1]
    by_powers = dict(zip(map(tuple, model.powers.tolist()), coefficients, strict=True))
    monomials = (
        Counter(factors)
        for count in range(1, degree + 1)
        for factors in combinations_with_replacement(range(width), count)
    )
    w = [by_powers[tuple(powers[i] for i in range(width))] for powers in monomials]
    return [
        Scale(model._shift, 1 / model._scale),
        *([FunctionalLink(width, degree)] if degree > 1 else []),
        Layer.from_params("linear", dtype, w=np.transpose(w)),
    ]


def translate(model: Any, dtype: Precision | None) -> Translation:
    if type(model) is not RBFInterpolator:
        raise TypeError(f"cannot convert {type(model).__name__}: SciPy's must be RBFInterpolator")
    if model.neighbors is not None:
        raise TypeError(
            "cannot convert RBFInterpolator with neighbors: it fits anew for each row. "
            "Fit it with neighbors=None"
        )
    if model.kernel not in _KERNELS:
        raise TypeError(f"cannot convert RBFInterpolator with the kernel {model.kernel!r}")
    dtype = dtype or FLOAT64
    weights, tail = np.split(np.asarray(model._coeffs), [len(model.y)])
    degrees = np.asarray(model.powers).sum(axis=1)
    name, sign, options = _KERNELS[model.kernel]
    # On the coordinates, not the widths, since the weights were fitted to just that rounding.
    factor = None if model.epsilon == 1 else model.epsilon
    centers, constant = np.asarray(model.y), tail[degrees == 0].sum(axis=0)
    terms = [Expansion(centers, sign * weights.T, constant, dtype).radial(name, factor, **options)]
    if degrees.any():
        terms.append(_tail(model, tail, int(degrees.max()), dtype))
    is_complex = np.dtype(model.d_dtype).kind == "c"
    network = Network(added(terms), output_shape=model.d_shape, complex_output=is_complex)
    return Translation(network, FLOAT64, lambda rows: {"predict": model(rows)})
