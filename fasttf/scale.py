"""The stage that scales each column."""

from typing import Any

from fasttf._inputs import Array, as_dense_floats, as_parameters
from fasttf.stage import ColumnwiseStage


class Scale(ColumnwiseStage, stored=True):
    """`(x - center) * factor + shift`, then clipped to `clip=(low, high)` if that is given.

    At least one of the three has a value for each column, and the others may be scalars. The
    arithmetic is in the input's precision, so a float64 timestamp keeps its digits on its way into
    float32 layers.
    """

    __slots__ = ()

    def __init__(
        self,
        center: Any = 0.0,
        factor: Any = 1.0,
        shift: Any = 0.0,
        clip: tuple[float, float] | None = None,
    ) -> None:
        given = {"center": center, "factor": factor, "shift": shift}
        values = as_parameters("Scale", given, dict.fromkeys(given, 0))
        if clip is not None:
            values["clip"] = as_dense_floats(clip, "clip")
            if values["clip"].shape != (2,):
                raise ValueError(f"clip must be (low, high), got {clip!r}")
        self._create("Scale", values)

    @property
    def params(self) -> dict[str, Array]:
        """center, factor and shift as read-only float64 arrays."""
        return self._arrays()

    @property
    def clip(self) -> tuple[float, float] | None:
        bounds = self._options().get("clip")
        return None if bounds is None else tuple(bounds.tolist())

    def __repr__(self) -> str:
        return f"<Scale of {self.n_inputs} columns>"
