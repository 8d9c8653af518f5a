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


def _as_layer(kernel: str, epsilon: float) -> tuple[str, float, dict[str, float]]:
    """The layer, the factor by which SciPy's kernel is larger, and the layer's options."""
    b = 1 / epsilon
    kernels: dict[str, tuple[str, float, dict[str, float]]] = {
        "linear": ("radial", -1, {"b": b}),
        "thin_plate_spline": ("thin_plate", 1, {"b": epsilon}),
        "cubic": ("radial_power", 1, {"b": b, "p": 3}),
        "quintic": ("radial_power", -1, {"b": b, "p": 5}),
        "multiquadric": ("multiquadric", -epsilon, {"b": b}),
        "inverse_multiquadric": ("inverse_multiquadric", b, {"b": b}),
        "inverse_quadratic": ("g3", 1, {"b": b}),
        "gaussian": ("gaussian", 1, {"b": b}),
    }
    if kernel not in kernels:
        raise TypeError(f"cannot convert RBFInterpolator with the kernel {kernel!r}")
    return kernels[kernel]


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
    dtype = dtype or FLOAT64
    weights, tail = np.split(np.asarray(model._coeffs), [len(model.y)])
    degrees = np.asarray(model.powers).sum(axis=1)
    name, factor, options = _as_layer(model.kernel, abs(model.epsilon))
    centers, constant = np.asarray(model.y), tail[degrees == 0].sum(axis=0)
    terms = [Expansion(centers, factor * weights.T, constant, dtype).radial(name, **options)]
    if degrees.any():
        terms.append(_tail(model, tail, int(degrees.max()), dtype))
    is_complex = np.dtype(model.d_dtype).kind == "c"
    network = Network(added(terms), output_shape=model.d_shape, complex_output=is_complex)
    return Translation(network, FLOAT64, lambda rows: {"predict": model(rows)})
