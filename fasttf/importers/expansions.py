"""Weighted sums of kernels as stages: a layer with a unit for each centre, then a linear one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttf._inputs import FLOAT32, Array
from fasttf.containers import Sum
from fasttf.importers.translation import Precision
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import Stage
from fasttf.transforms import MinkowskiSphere


def joined(stages: list[Stage]) -> Stage:
    return stages[0] if len(stages) == 1 else Network(stages)


def added(terms: list[list[Stage]]) -> list[Stage]:
    return terms[0] if len(terms) == 1 else [Sum(map(joined, terms))]


@dataclass
class Expansion:
    """weights @ kernel(centers, x) + bias, with weights (n_outputs, n_centers)."""

    centers: Array
    weights: Array
    bias: Any
    dtype: Precision
    typical_inputs: dict[Stage, Array] = field(default_factory=dict)

    def _linear(self, weights: Array) -> Stage:
        return Layer.from_params("linear", self.dtype, w=weights, bias=self.bias)

    def constant(self, value: float = 1) -> list[Stage]:
        bias = self.bias + value * self.weights.sum(axis=1)
        w = np.zeros((len(self.weights), self.centers.shape[1]))
        return [Layer.from_params("linear", self.dtype, w=w, bias=bias)]

    def radial(self, name: str, factor: Any = None, **options: Any) -> list[Stage]:
        """A distance layer, on columns that are first multiplied by `factor`."""
        if not len(self.centers):
            return self.constant()
        centers, scaling = self.centers, []
        # Centred first, so that float32 spends its digits on the differences.
        origin = centers.mean(axis=0) * (self.dtype == FLOAT32)
        if factor is not None or self.dtype == FLOAT32:
            factor = 1.0 if factor is None else factor
            centers, scaling = (centers - origin) * factor, [Scale(origin, factor)]
        layer = Layer.from_params(name, self.dtype, t=centers, **options)
        return [*scaling, layer, self._linear(self.weights)]

    def of_products(self, name: str, factor: float, offset: float, **options: Any) -> list[Stage]:
        """The function `name` of factor * (center @ x) + offset."""
        if not len(self.centers):
            return self.constant()
        w = factor * self.centers
        layer = Layer.from_params(name, self.dtype, w=w, bias=offset, **options)
        self.typical_inputs[layer] = self.centers
        return [layer, self._linear(self.weights)]

    def linear(self) -> list[Stage]:
        layer = self._linear(self.weights @ self.centers)
        if len(self.centers):
            self.typical_inputs[layer] = self.centers
        return [layer]

    def cosine(self) -> list[Stage]:
        sphere = MinkowskiSphere(self.centers.shape[1], radius=1e-300)
        directions = sphere(self.centers)
        directions[:, -1] = 0  # the column that is 1 for a row of zeros
        return [sphere, self._linear(self.weights @ directions)]
