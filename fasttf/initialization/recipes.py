"""For each kind of layer, arrays with which its units respond to the rows and differ."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fasttf._catalogue import LAYERS
from fasttf._inputs import Array
from fasttf._statistics import column_units, evenly
from fasttf.distance import kneighbors
from fasttf.layer import Layer

Arrays = dict[str, Any]
type Generator = np.random.Generator  # lazily, or `import fasttf` would take half as long again

# The deviation of a fan-in unit's activation, where 1 would be too wide or too narrow for it.
_GAINS = {"logistic": 2, "value_unit": 0.4, "exp": 0.3, "power": 0.5, "softmax": 1.5}

# A width over the reach, where 0.7 would be too wide or too narrow.
_WIDTHS = {
    **dict.fromkeys(("radial", "radial_power", "thin_plate"), 1.0),
    **dict.fromkeys(("inverse_multiquadric", "normalized_gaussian", "rational_quadratic"), 0.5),
    **dict.fromkeys(("matern12", "matern32", "matern52", "g3", "multivariate_lorentzian"), 0.5),
    **dict.fromkeys(("distance_sigmoid", "circular"), 0.4),
}
_CONE_HEIGHT = 2.86
_REACH_ROWS = 512


@dataclass
class Site:
    """A layer with the rows that reach it."""

    layer: Layer
    rows: Array
    generator: Generator
    place_centers: Callable[[Array, int], Array]
    has_local_widths: bool

    @property
    def few_rows(self) -> Array:
        return self.rows[evenly(len(self.rows), _REACH_ROWS)]

    @cached_property
    def units(self) -> Array:
        return column_units(self.rows)

    @cached_property
    def centers(self) -> Array:
        has_widths = self.layer.params.get("b", np.empty(0)).ndim == 2
        units = self.units if has_widths else 1
        return self.place_centers(self.rows / units, self.layer.n_units) * units

    def reach(self, units: Any = 1) -> Array:
        """A centre's root mean square distance to the rows, or twice that to its two neighbours."""
        options, centers = self.layer.options, self.centers / units
        metric, parameters = options.get("metric", "euclidean"), options.get("metric_params") or {}
        if self.has_local_widths and len(centers) > 2:
            distances = (
                2 * kneighbors(centers, centers, 2, metric, exclude_self=True, **parameters)[0].T
            )
        else:
            ruler = Layer.from_params("radial", t=centers, metric=metric, metric_params=parameters)
            distances = ruler(self.few_rows / units)
        reach: Array = np.sqrt(np.square(np.nan_to_num(distances)).mean(axis=0))
        return np.where(reach > 0, reach, reach.max() or 1)

    def width(self, units: Any = 1) -> Array:
        return np.asarray(_WIDTHS.get(self.layer.name, 0.7) * self.reach(units))

    def normal(self, deviation: float = 1) -> Array:
        """For each unit and feature, so that a sum over the features has this deviation."""
        m, d = self.layer.n_units, self.layer.n_inputs
        return self.generator.normal(0, deviation / math.sqrt(d), (m, d))

    def some_rows(self) -> Array:
        return self.rows[self.generator.integers(len(self.rows), size=self.layer.n_units)]


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.sum(a * b, axis=1))


def _planes(site: Site) -> Arrays:
    """Through points halfway from the mean to a row."""
    w, sample = site.normal() / site.units, site.few_rows
    spreads = Layer.from_params("linear", w=w)(sample).std(axis=0)
    gain = _GAINS.get(LAYERS[site.layer.name].output, 1)
    w *= gain / (math.sqrt(np.square(spreads).mean()) or 1)
    return {"w": w, "bias": -_dot(w, (site.some_rows() + site.rows.mean(axis=0)) / 2)}


def _gaussian_ratio(site: Site) -> Arrays:
    return {
        "t": _planes(site)["w"] * site.units**2,
        "b": np.tile(2 * site.units, (site.layer.n_units, 1)),
    }


def _distance(site: Site) -> Arrays:
    width = site.width()
    return {
        "t": site.centers,
        "b": 1 / width if site.layer.name == "thin_plate" else width,
        "bias": 2,
    }


def _ellipsoid(site: Site) -> Arrays:
    b = np.outer(site.width(site.units), site.units)
    return {"t": site.centers, "b": b}


def _full_form(site: Site) -> Arrays:
    inverses = _ellipsoid(site)["b"] ** -2
    return {"t": site.centers, "Q": inverses[:, :, None] * np.eye(site.layer.n_inputs)}


def _bars(site: Site) -> Arrays:
    b = np.tile(1.5 * site.units, (site.layer.n_units, 1))
    return {"t": site.centers, "b": b, "v": site.normal(3)}


def _hinges(site: Site) -> Arrays:
    """Two features to a unit, with knots that leave most rows on their open side."""
    m, d = site.layer.n_units, site.layer.n_inputs
    direction, places = np.zeros((m, d)), np.arange(m)
    direction[places, site.generator.integers(d, size=m)] = site.generator.choice([-1, 1], m)
    direction[places, np.resize(site.generator.permutation(d), m)] = site.generator.choice(
        [-1, 1], m
    )
    return {"t": site.some_rows() - direction * site.units, "direction": direction}


def _circular(site: Site) -> Arrays:
    """The distance_sigmoid unit, multiplied out."""
    curvature, t = site.width() ** -2 / 2, site.centers
    return {"w": 2 * t * curvature[:, None], "w_sq": -curvature, "bias": 2 - curvature * _dot(t, t)}


def _mixed(site: Site) -> Arrays:
    units = site.units if "b" in site.layer.params else 1
    t, reach, w = site.centers, site.reach(units), site.normal() / site.units
    common = {"t": t, "b": np.broadcast_to(units, t.shape)}
    if site.layer.name == "conical":
        return common | {"w": w, "omega": -_CONE_HEIGHT / reach, "bias": _CONE_HEIGHT}
    common |= {"w": w / 2, "bias": -_dot(w, t) / 2, "beta": 2 / reach**2}
    alphas = {"gauss_lorentz_linear": 1.4 / reach, "gauss_lorentz_quadratic": 1.0}
    return common | {"alpha": alphas.get(site.layer.name, -0.25)}


def _windows(site: Site) -> Arrays:
    """A product of d windows covers typical rows only if width times slope grows as log(d)."""
    layer, t = site.layer, site.centers.copy()
    units, k = np.tile(site.units, (layer.n_units, 1)), site.normal() / site.units
    if "k" in layer.params:
        t[:, -1], units[:, -1] = _dot(k, t), 1
    half_width = 1 if "v" in layer.params else math.log(4 * layer.n_inputs) / 2
    slopes = dict.fromkeys(("s", "s_left", "s_right"), np.log(2 / units))
    return slopes | {"t": t, "b": np.log(half_width * units), "k": k, "v": site.normal(3)}


_BY_FAMILY: dict[str, Callable[[Site], Arrays]] = {
    "fan-in": _planes,
    "distance": _distance,
    "ellipsoid": _ellipsoid,
    "per-feature": _bars,
    "mixed": _mixed,
    "window": _windows,
}
_BY_NAME: dict[str, Callable[[Site], Arrays]] = {
    "gaussian_ratio": _gaussian_ratio,
    "polarization_sigmoid": _planes,
    "mahalanobis_gaussian": _full_form,
    "lorentzian_product": _ellipsoid,
    "tensor_product": _hinges,
    "circular": _circular,
}


def with_arrays(layer: Layer, arrays: Arrays) -> Layer:
    """Those that are not given take their defaults, in the shape that the layer has them."""
    defaults = LAYERS[layer.name].arrays
    chosen = {
        name: np.broadcast_to(arrays.get(name, defaults[name]), old.shape)  # type: ignore[arg-type]
        for name, old in layer.params.items()
    }
    return layer.from_params(layer.name, layer.dtype, **chosen, **layer.options)


def hidden_layer(site: Site) -> Layer:
    recipe = _BY_NAME.get(site.layer.name) or _BY_FAMILY[LAYERS[site.layer.name].family]
    return with_arrays(site.layer, recipe(site))


def head(site: Site, mean_targets: Array | None) -> Layer:
    """Small weights, and biases that give the targets' means."""
    output, rows = LAYERS[site.layer.name].output, site.rows
    w = site.normal(_GAINS["value_unit"] if output == "value_unit" else 1)
    w /= max(math.sqrt(rows.var(axis=0).mean()), 1)
    bias = np.zeros(len(w))
    if mean_targets is not None:
        shares = np.clip(mean_targets, 1e-3, 1 - 1e-3)
        inverses = {"softmax": np.log(shares), "logistic": np.log(shares / (1 - shares))}
        bias = (inverses | {"identity": mean_targets}).get(output, bias)
    return with_arrays(site.layer, {"w": w, "bias": bias - _dot(w, rows.mean(axis=0))})
