"""What distance matrices and searches need from a metric of either sort."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from fasttf._core import engine
from fasttf._inputs import Array
from fasttf.distance._named import NamedGeometry
from fasttf.distance.heterogeneous import HeterogeneousMetric, MixedGeometry


class Geometry(Protocol):
    def read(self, X: Any, name: str, remember: bool = True) -> Array:
        """X as the engine's rows. Only if `remember` may it change how later rows are read."""

    def read_all(self, tables: dict[str, Any]) -> list[Array]:
        """The same for tables by their names, if no others will follow."""

    def check_searchable(self, rows: Array, name: str) -> None: ...

    def settle(self, row_sets: Sequence[Array]) -> bool:
        """Fixes the parameters that default to statistics of the rows, if it can."""

    def metric(self, dtype: np.dtype[Any]) -> engine.Metric: ...


def geometry_of(metric: Any, parameters: dict[str, Any]) -> Geometry:
    if not isinstance(metric, HeterogeneousMetric):
        return NamedGeometry(metric, parameters)
    if parameters:
        raise TypeError(f"give {', '.join(parameters)} to HeterogeneousMetric itself")
    return MixedGeometry(metric)
