"""Output functions and their derivatives."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fasttf import outputs
from fasttf._catalogue import OUTPUTS, look_up
from fasttf._inputs import Array, as_floats
from fasttf.plot._style import axes_or_new, colour, line_style

_ACROSS_UNITS = "softmax", "log_softmax"
_POINTS = 801


def _curves(name: str, x: Array, parameters: dict[str, Any]) -> tuple[Array, Array]:
    if name not in _ACROSS_UNITS:
        return getattr(outputs, name)(x, **parameters), outputs.derivative(name, x, **parameters)
    rows = np.column_stack([x, np.zeros_like(x)])
    first = np.broadcast_to([1.0, 0.0], rows.shape)
    values, slopes = getattr(outputs, name)(rows), outputs.derivative(name, rows, g=first)
    return values[:, 0], slopes[:, 0]


def output(
    names: str | Iterable[str],
    x: Any = (-4, 4),
    derivative: bool = True,
    ax: Axes | None = None,
    **parameters: Any,
) -> Axes:
    """One or several output functions over `x`, a range or the points themselves.

    softmax and log_softmax are drawn for the first of two units, the other's input being 0.
    """
    listed = [names] if isinstance(names, str) else names
    kinds = [look_up(OUTPUTS, name, "output function") for name in listed]
    points = as_floats(x, "x").ravel()
    points = np.linspace(points[0], points[1], _POINTS) if len(points) == 2 else points
    curves = [_curves(kind.name, points, parameters) for kind in kinds]
    axes: Axes = axes_or_new(ax)
    for index, (kind, (values, slopes)) in enumerate(zip(kinds, curves, strict=True)):
        if not derivative:
            axes.plot(points, values, label=kind.name, **line_style(index))
            continue
        axes.plot(points, values, color=colour(index), label=kind.name)
        own = colour(index if len(kinds) > 1 else 1)
        axes.plot(points, slopes, "--", color=own, linewidth=1.2, label=f"{kind.name}, derivative")
    axes.set(xlabel="x", ylabel="value and derivative" if derivative else "value")
    axes.grid(alpha=0.3)
    axes.legend()
    return axes
