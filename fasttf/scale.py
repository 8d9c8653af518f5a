"""The stage that scales each column."""

import math
from functools import partial
from typing import Any

from fasttf._inputs import Array, as_floats, as_parameters
from fasttf.stage import Stage


class Scale(Stage):
    """`(x - center) * factor + shift`, then clipped to `clip=(low, high)` if that is given.

    At least one of the three has a value for each column, and the others may be scalars. The
    arithmetic is in the input's precision, so a float64 timestamp keeps its digits on its way into
    float32 layers.
    """

    __slots__ = ("_clip",)

    def __init__(
        self,
        center: Any = 0.0,
        factor: Any = 1.0,
        shift: Any = 0.0,
        clip: tuple[float, float] | None = None,
    ) -> None:
        bounds = as_floats((-math.inf, math.inf) if clip is None else clip, "clip")
        if bounds.shape != (2,):
            raise ValueError(f"clip must be (low, high), got {clip!r}")
        low, high = bounds.tolist()
        given = {"center": center, "factor": factor, "shift": shift}
        self._build_scale(as_parameters("Scale", given, dict.fromkeys(given, 0)), low, high)
        self._clip = None if clip is None else (low, high)

    @property
    def params(self) -> dict[str, Array]:
        """center, factor and shift as read-only float64 arrays."""
        return self._arrays()

    @property
    def clip(self) -> tuple[float, float] | None:
        return self._clip

    def _recipe(self) -> "partial[Scale]":
        return partial(type(self), **self.params, clip=self._clip)

    def __repr__(self) -> str:
        return f"<Scale of {self.n_inputs} columns>"
