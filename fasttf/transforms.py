"""Input transforms that let plain units draw curved borders, as functions and as network stages.

All compute in the precision of their input.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, ClassVar

from fasttf._core import engine
from fasttf._inputs import Array, as_parameters, as_rows, find_non_finite
from fasttf.stage import Stage, checked_count

__all__ = [
    "CircularInput",
    "FunctionalLink",
    "MinkowskiSphere",
    "circular_input",
    "functional_link",
    "minkowski_sphere",
]


class _Transform(Stage):
    __slots__ = ()
    _DEFAULTS: ClassVar[dict[str, Any]] = {}

    @property
    def options(self) -> dict[str, Any]:
        stored = self._options()
        return {
            name: type(usual)(stored.get(name, usual)) for name, usual in self._DEFAULTS.items()
        }

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"{type(self).__name__}({self.n_inputs}{options})"


class FunctionalLink(_Transform, stored=True):
    """The stage for `functional_link`."""

    __slots__ = ()
    _DEFAULTS: ClassVar[dict[str, Any]] = {"degree": 2, "harmonics": 0, "outputs": ()}

    def __init__(
        self, n_inputs: int, degree: int = 2, harmonics: int = 0, outputs: Iterable[str] = ()
    ) -> None:
        names = (outputs,) if isinstance(outputs, str) else tuple(outputs)
        if not all(isinstance(name, str) for name in names):
            raise TypeError(f"outputs must be names of output functions, got {names!r}")
        counts = {
            "n_inputs": checked_count(n_inputs, "n_inputs"),
            "degree": checked_count(degree, "degree"),
            "harmonics": checked_count(harmonics, "harmonics", 0),
        }
        self._create("FunctionalLink", counts, {"outputs": names})


class CircularInput(_Transform, stored=True):
    """The stage for `circular_input`."""

    __slots__ = ()

    def __init__(self, n_inputs: int) -> None:
        self._create("CircularInput", {"n_inputs": checked_count(n_inputs, "n_inputs")})


class MinkowskiSphere(_Transform, stored=True):
    """The stage for `minkowski_sphere`."""

    __slots__ = ()
    _DEFAULTS: ClassVar[dict[str, Any]] = {"p": 2.0, "radius": 1.0}

    def __init__(self, n_inputs: int, p: float = 2, radius: float = 1) -> None:
        if radius is None:
            raise TypeError("radius must be a number; MinkowskiSphere.fit takes it from data")
        values = as_parameters("MinkowskiSphere", {"p": p, "radius": radius}, self._DEFAULTS)
        self._create("MinkowskiSphere", values | {"n_inputs": checked_count(n_inputs, "n_inputs")})

    @classmethod
    def fit(cls, X: Any, p: float = 2) -> MinkowskiSphere:
        """The sphere whose radius is the largest p-norm of a row of X, or 1 if that is 0."""
        rows = as_rows(X, "X")
        radius = engine.largest_norm(rows, p)
        if not math.isfinite(radius):
            problem = find_non_finite(rows, "X", None) or "a row's norm overflows"
            raise ValueError(f"fitting the radius needs finite data, but {problem}")
        return cls(rows.shape[1], p, radius or 1)


@lru_cache(32)
def _kept(kind: type[_Transform], isa: str, *counts: int) -> _Transform:
    """Building a stage takes longer than transforming a hundred rows."""
    return kind(*counts)


def functional_link(
    X: Any, degree: int = 2, harmonics: int = 0, outputs: Iterable[str] = ()
) -> Array:
    """All monomials of degree 1 to `degree`, in the order of scikit-learn's PolynomialFeatures.

    Then come `sin(k * pi * X)` and `cos(k * pi * X)` for k = 1 to `harmonics`, and a block for each
    output function named in `outputs`, at its defaults.
    """
    rows = as_rows(X, "X")
    if type(degree) is type(harmonics) is int and type(outputs) is tuple and not outputs:
        return _kept(FunctionalLink, engine.current_isa(), rows.shape[1], degree, harmonics)(rows)
    return FunctionalLink(rows.shape[1], degree, harmonics, outputs)(rows)


def circular_input(X: Any) -> Array:
    """X, and then each row's `sum(x^2)`."""
    rows = as_rows(X, "X")
    return _kept(CircularInput, engine.current_isa(), rows.shape[1])(rows)


def minkowski_sphere(X: Any, p: float = 2, radius: float | None = None) -> Array:
    """`x / R`, and then the column that gives the row a p-norm of 1.

    R is `radius`, or the row's own norm if that is more. By default the radius is fitted to X.
    """
    rows = as_rows(X, "X")
    if radius is None:
        return MinkowskiSphere.fit(rows, p)(rows)
    return MinkowskiSphere(rows.shape[1], p, radius)(rows)
