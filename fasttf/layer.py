"""One layer of units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttf._catalogue import LAYERS, LayerKind, frozen_options, look_up
from fasttf._inputs import Array, as_parameters, float_dtype, precision_of
from fasttf.distance._named import NamedGeometry
from fasttf.stage import Stage, checked_count

_METRIC = "metric."


def _drawn(array: str, m: int, d: int, generator: np.random.Generator) -> Any:
    """A start for an array that has no default, at which units respond to standardized rows."""
    if array == "direction":
        return generator.choice([-1, 1], (m, d)) * (generator.random((m, d)) < 2 / (d + 2))
    if array == "Q":
        return np.broadcast_to(np.eye(d) / d, (m, d, d))
    constants = {"w_sq": -1 / d, "omega": -(d**-0.5), "alpha": 0.25 / d, "beta": 1 / d}
    return constants[array] if array in constants else generator.normal(0, d**-0.5, (m, d))


def _split_metric(given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    parameters = given.pop("metric_params", None)
    if parameters is None:
        parameters = {}
    if not isinstance(given.get("metric", ""), str):
        raise ValueError(f"a layer's metric must be a name, got {given['metric']!r}")
    if not isinstance(parameters, Mapping):
        raise TypeError(f"metric_params must be a dictionary, got {type(parameters).__name__}")
    geometry = NamedGeometry(given.pop("metric", "euclidean"), dict(parameters))
    return geometry.name, geometry.parameters


class Layer(Stage, stored=True):
    """A layer of one kind from `fasttf.catalogue()`; call it on rows (n_rows, n_inputs).

    Weights and centres are drawn from a normal distribution with variance 1 / n_inputs, and the
    other arrays take their defaults. `options` are the kind's, such as `s=2.0`.
    """

    __slots__ = ()

    def __init__(
        self,
        name: str,
        n_inputs: int,
        n_units: int,
        seed: int | np.random.Generator | None = None,
        dtype: DTypeLike = "float64",
        **options: Any,
    ) -> None:
        kind = look_up(LAYERS, name, "layer")
        shape = checked_count(n_units, "n_units"), checked_count(n_inputs, "n_inputs")
        generator = np.random.default_rng(seed)
        leading = next(iter(kind.arrays))
        if leading in options:
            raise TypeError(f"Layer() draws {leading} itself; pass yours to Layer.from_params")
        for array, default in kind.arrays.items():
            if default is None and array not in options and array not in kind.optional_arrays:
                options[array] = _drawn(array, *shape, generator)
        self._build(kind, dtype, options)

    @classmethod
    def from_params(cls, name: str, dtype: DTypeLike | None = None, **values: Any) -> Layer:
        """A layer from copies of its arrays, and its options. A scalar fills a whole array.

        Without `dtype` it is float32 if all the arrays are, and otherwise float64.
        """
        layer = cls.__new__(cls)
        layer._build(look_up(LAYERS, name, "layer"), dtype, values)
        return layer

    def _build(self, kind: LayerKind, dtype: DTypeLike | None, given: dict[str, Any]) -> None:
        missing = given.pop("missing", "propagate")
        if missing not in ("propagate", "marginalize"):
            raise ValueError(f"missing must be 'propagate' or 'marginalize', got {missing!r}")
        metric, metric_params = _split_metric(given) if "metric" in kind.options else (None, {})
        values = as_parameters(kind.name, given, kind.arrays | kind.options)
        if dtype is None:
            arrays = [values[name] for name in kind.arrays if np.ndim(values.get(name, 0)) > 0]
            dtype = precision_of(*(array.dtype for array in arrays))
        texts = {"dtype": float_dtype(dtype).name}
        texts |= {"metric": metric} if metric else {}
        texts |= {"missing": missing} if missing == "marginalize" else {}
        values |= {_METRIC + name: value for name, value in metric_params.items()}
        self._create(kind.name, values, texts)

    @property
    def name(self) -> str:
        return self._kind

    @property
    def n_units(self) -> int:
        return self.n_outputs

    @property
    def params(self) -> dict[str, Array]:
        """The arrays by name, read-only."""
        return self._arrays()

    @property
    def options(self) -> dict[str, Any]:
        stored = self._options()
        options = frozen_options(stored, LAYERS[self.name].options)
        if "metric_params" in options:
            options["metric_params"] = {
                name.removeprefix(_METRIC): np.array(value) if np.ndim(value) else value
                for name, value in stored.items()
                if name.startswith(_METRIC)
            } or None
        return options

    def astype(self, dtype: DTypeLike) -> Layer:
        if float_dtype(dtype) == self.dtype:
            return self
        return self.from_params(self.name, dtype, **self.params, **self.options)

    def _new_gradients(self, arrays: list[Array]) -> dict[str, Array]:
        gradients = {name: np.empty_like(array) for name, array in self.params.items()}
        arrays += gradients.values()
        gradients.pop("direction", None)
        return gradients

    def __repr__(self) -> str:
        options = "".join(
            f", {name}={value!r}"
            for name, value in self.options.items()
            if value != LAYERS[self.name].options[name]
        )
        shape = f"{self.n_inputs}, {self.n_units}"
        return f"Layer({self.name!r}, {shape}, dtype={str(self.dtype)!r}{options})"
