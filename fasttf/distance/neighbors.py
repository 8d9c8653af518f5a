"""Exact nearest neighbours."""

import copy
import numbers
from functools import partial
from typing import Any

import numpy as np

from fasttf._core import engine
from fasttf._dask import map_rows_to_pair
from fasttf._inputs import Array, precision_of
from fasttf.distance._geometry import Geometry, geometry_of
from fasttf.distance._lazy import check_lazy


def _read(geometry: Geometry, X: Any, name: str, remember: bool = True) -> Array:
    rows = geometry.read(X, name, remember)
    geometry.check_searchable(rows, name)
    return rows


def _check_k(k: int, n_queries: int, n_stored: int, exclude_self: bool) -> None:
    if exclude_self and n_queries != n_stored:
        raise ValueError(
            "exclude_self needs the stored rows themselves as queries, "
            f"got {n_queries} queries for {n_stored} stored rows"
        )
    if type(k) is not int and not isinstance(k, numbers.Integral):
        raise TypeError(f"k must be a whole number, got {k!r}")
    if k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    if k > n_stored - exclude_self:
        others = " other than the query" if exclude_self else ""
        raise ValueError(
            f"k is {k}, but there are only {n_stored - exclude_self} stored rows{others}"
        )


def kneighbors(
    queries: Any,
    stored: Any,
    k: int = 5,
    metric: Any = "euclidean",
    *,
    exclude_self: bool = False,
    **parameters: Any,
) -> tuple[Array, Array]:
    """The distances to each query's k nearest stored rows, and their indices, both (n_queries, k).

    They are the first k of a stable sort of `cdist(queries, stored, metric, **parameters)`, which
    is never formed. With `exclude_self`, query i is stored row i and is not its own neighbour.
    """
    if engine.is_lazy(queries):
        check_lazy(stored, metric, parameters, exclude_self=exclude_self)
        search = partial(kneighbors, stored=stored, k=k, metric=metric, **parameters)
        return map_rows_to_pair(search, queries)
    geometry = geometry_of(metric, parameters)
    tables = {"queries": queries} if stored is queries else {"queries": queries, "stored": stored}
    row_sets = geometry.read_all(tables)
    for name, rows in zip(tables, row_sets, strict=True):
        geometry.check_searchable(rows, name)
    asked, rows = row_sets[0], row_sets[-1]
    _check_k(k, len(asked), len(rows), bool(exclude_self))
    geometry.settle([asked, rows])
    kernel = geometry.metric(precision_of(asked.dtype, rows.dtype))
    return engine.Stored(kernel, rows, len(asked)).kneighbors(asked, k, exclude_self)


class Index:
    """A copy of the stored rows, packed once for many small searches. Threads may share it.

    It takes the metrics of `cdist`. Parameters that default to statistics of the rows come from
    the stored rows alone.
    """

    def __init__(self, stored: Any, metric: Any = "euclidean", **parameters: Any) -> None:
        owned = {key: copy.deepcopy(value) for key, value in parameters.items()}
        self._geometry = geometry_of(metric, owned)
        self._rows = _read(self._geometry, stored, "stored").copy()
        if not len(self._rows):
            raise ValueError("an Index needs at least one stored row")
        self._geometry.settle([self._rows])
        self._packed: dict[np.dtype[Any], engine.Stored] = {}
        self._packed_as(precision_of(self._rows.dtype))

    def _packed_as(self, dtype: np.dtype[Any]) -> engine.Stored:
        if dtype not in self._packed:
            rows = np.asarray(self._rows)  # a pickle may come back as a memory map
            self._packed[dtype] = engine.Stored(self._geometry.metric(dtype), rows, None)
        return self._packed[dtype]

    def __len__(self) -> int:
        return len(self._rows)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_packed": {}}

    def kneighbors(
        self, queries: Any, k: int = 5, *, exclude_self: bool = False
    ) -> tuple[Array, Array]:
        """As `fasttf.distance.kneighbors` gives them."""
        if engine.is_lazy(queries):
            check_lazy(None, "euclidean", {}, exclude_self=exclude_self)
            return map_rows_to_pair(partial(self.kneighbors, k=k), queries)
        asked = _read(self._geometry, queries, "queries", remember=False)
        _check_k(k, len(asked), len(self), bool(exclude_self))
        packed = self._packed_as(precision_of(asked.dtype, self._rows.dtype))
        return packed.kneighbors(asked, k, exclude_self)
