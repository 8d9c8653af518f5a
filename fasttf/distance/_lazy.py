"""Distances and neighbours of queries that are a Dask array or DataFrame."""

from typing import Any

from fasttf._core.engine import is_lazy
from fasttf.distance._defaults import DEFAULTS
from fasttf.distance._geometry import geometry_of


def check_lazy(stored: Any, metric: Any, parameters: dict[str, Any], **unusable: Any) -> None:
    """Each block of queries must get the answers that it would get among all the others."""
    if is_lazy(stored):
        raise TypeError("only the first set of rows may be lazy; compute the second")
    for name, is_given in unusable.items():
        if is_given:
            raise ValueError(f"{name} cannot be used with Dask")
    name = getattr(geometry_of(metric, dict(parameters)), "name", "")
    if name in DEFAULTS and parameters.get(DEFAULTS[name][0]) is None:
        raise ValueError(
            f"with Dask, {name} needs {DEFAULTS[name][0]}, whose default comes from all the rows"
        )
