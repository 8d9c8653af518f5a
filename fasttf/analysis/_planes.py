"""McCaughan, Medler & Dawson's geometry of fan-in units: bands, their planes, and regions."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fasttf import outputs
from fasttf._inputs import Array, as_floats


class Peaked(NamedTuple):
    """An output function that rises to 1 and falls again."""

    peak: float
    offset: Callable[[Array], Array]
    """How far from the peak the net input is, given the activity."""
    least: float


PEAKED = {
    "value_unit": Peaked(0, lambda a: np.sqrt(-np.log(a) / np.pi), 0),
    "lorentzian": Peaked(0, lambda a: np.sqrt((1 - a) / a), 0),
    "sine": Peaked(np.pi / 2, np.arccos, -1),
}
_TWO_SIDED = (
    *("step", "sign", "multistep", "semilinear", "logistic", "tanh", "arctan", "erf"),
    *("s1", "s2", "s3", "s4"),
)
REGIONS = "zero", "banding", "trigger"


def _peaked(output: str) -> Peaked:
    if output not in PEAKED:
        raise ValueError(f"{output!r} has no peak and so no bands; {', '.join(PEAKED)} do")
    return PEAKED[output]


def _finite(values: Any, name: str) -> Array:
    array = as_floats(values, name)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return array


def _weights(w: Any) -> Array:
    weights = np.atleast_2d(_finite(w, "w")).astype(float)
    if weights.ndim != 2:
        raise ValueError(f"w must have shape (n_units, n_inputs), got {weights.shape}")
    return weights


def _distances(nets: Array, w: Any, bias: Any) -> Array:
    norms = np.hypot.reduce(_weights(w), axis=1, initial=0)
    if not norms.all():
        raise ValueError(f"unit {norms.argmin()} has weights of 0, and so no planes")
    biases = _finite(bias, "bias")
    if any(len(own) not in (1, len(norms)) for own in (nets, biases.ravel())):
        raise ValueError(f"give one value, or one for each of the {len(norms)} units")
    return np.asarray((nets - biases.reshape(-1, 1)) / norms[:, None])


def trigger_feature(w: Any, x_min: Any = 0, x_max: Any = 1) -> Array:
    """The input that drives each monotonic unit hardest: x_max where w > 0, and else x_min."""
    return np.where(_weights(w) > 0, as_floats(x_max, "x_max"), as_floats(x_min, "x_min"))


def trigger_plane(output: str, w: Any, bias: Any = 0) -> Array:
    """The signed distance from the origin of each unit's plane of greatest activity."""
    return _distances(np.array([[_peaked(output).peak]]), w, bias).ravel()


def band_planes(output: str, activity: Any, w: Any, bias: Any = 0) -> Array:
    """The signed distances of each unit's two planes with this activity, the lower first."""
    shape, levels = _peaked(output), _finite(activity, "activity").astype(float).reshape(-1, 1)
    if (levels > 1).any() or (levels < shape.least).any():
        raise ValueError(f"the activity of {output} is from {shape.least} to 1")
    with np.errstate(divide="ignore", over="ignore"):  # an activity of 0 is infinitely far
        return _distances(shape.peak + shape.offset(levels) * [-1, 1], w, bias)


def region_edges(output: str, eps: float, tol: float) -> tuple[float, float]:
    """The least activities of the banding region and of the trigger region."""
    if not 0 < eps < 1 - tol <= 1:
        raise ValueError(f"regions need 0 < eps < 1 - tol <= 1, got eps={eps} and tol={tol}")
    return -math.inf if output == "sine" else eps, 1 - tol


def regions(output: str, net: Any, eps: float = 0.1, tol: float = 0.05) -> Array:
    """For each net input: 2 in the trigger region, 1 in the banding region and 0 in the zero one.

    The first has activities of at least 1 - tol, and the last, which sine lacks, those below eps.
    A sigmoid or threshold gives 2 where net > 0, and otherwise 0.
    """
    nets, edges = _finite(net, "net"), region_edges(output, eps, tol)
    if output in _TWO_SIDED:
        return np.where(nets > 0, REGIONS.index("trigger"), REGIONS.index("zero"))
    if output not in PEAKED:
        raise ValueError(f"{output!r} has no regions; {', '.join([*PEAKED, *_TWO_SIDED])} do")
    return np.asarray(np.searchsorted(edges, getattr(outputs, output)(nets), "right"))


def band_starts(ordered: Array, gap: float) -> Array:
    """Where each band begins in sorted activities."""
    if not 0 <= gap < math.inf:
        raise ValueError(f"gap must be finite and not negative, got {gap}")
    return np.append(0, np.flatnonzero(np.diff(ordered) > gap) + 1)


def band_means(ordered: Array, starts: Array) -> Array:
    parts = np.split(ordered, starts[1:])
    # Rounding must not take a mean outside its band, and perhaps outside the function's range.
    return np.array([min(max(part.mean(), part[0]), part[-1]) for part in parts], float)


def bands(activity: Any, gap: float = 0.05) -> tuple[Array, Array, Array]:
    """Cuts one unit's sorted activities wherever neighbours differ by more than `gap`.

    It gives each pattern's band, and then the bands' means and counts, the lowest band first.
    """
    values = _finite(activity, "activity")
    if not values.size or values.shape not in ((values.size,), (values.size, 1)):
        raise ValueError(f"activity must list one unit's values, got shape {values.shape}")
    ordered = np.sort(values.ravel())
    starts = band_starts(ordered, gap)
    labels = np.searchsorted(ordered[starts[1:]], values.ravel(), "right")
    return labels, band_means(ordered, starts), np.diff(starts, append=len(ordered))
