"""Units and decisions over the plane of two input columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D

from fasttf._inputs import Array, listed
from fasttf._statistics import evenly
from fasttf._targets import class_indices
from fasttf.analysis._columns import Columns, as_stage, check_unit
from fasttf.analysis._conditions import column_text
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.plot._examples import example_unit
from fasttf.plot._style import axes_or_new, class_legend, colour, literal, point_style
from fasttf.stage import Stage

Limits = Sequence[Any] | None
_MOST_POINTS = 5000


class _Plane(NamedTuple):
    x: Array
    y: Array
    rows: Array
    """Encoded, for each point of the grid."""
    points: Array
    labels: dict[str, str]


def _typical(values: Array, is_nominal: bool) -> float:
    known = values[~np.isnan(values)]
    if not len(known):
        return np.nan
    distinct, counts = np.unique(known, return_counts=True)
    return float(distinct[counts.argmax()] if is_nominal else np.median(known))


def _span(values: Array) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.06 * (high - low) or 1
    return low - margin, high + margin


def _plane(stage: Stage, X: Any, chosen: Any, limits: Limits, steps: int) -> _Plane:
    """The other columns are held at their median, or their commonest category."""
    columns = Columns(stage, np.zeros((1, stage.n_inputs)) if X is None else X)
    numeric = [i for i in columns.used if i not in columns.nominal]
    pair = numeric[:2] if chosen is None else [columns.position(column) for column in chosen]
    if not len(pair) == len(set(pair).intersection(numeric)) == 2:
        usable = listed([columns.name(i) for i in numeric]) or "none"
        raise ValueError(f"this needs two different numeric columns, and the model has {usable}")
    points = columns.rows[:, pair].astype(float)
    if limits is None:
        limits = (-3, 3) if X is None else [_span(values) for values in points.T]
    if np.shape(limits) not in ((2,), (2, 2)):
        raise ValueError("limits must be (low, high), or such a pair for each column")
    x, y = np.meshgrid(*(np.linspace(a, b, steps) for a, b in np.broadcast_to(limits, (2, 2))))
    typical = [_typical(values, i in columns.nominal) for i, values in enumerate(columns.rows.T)]
    rows = np.tile(np.array(typical, columns.rows.dtype), (x.size, 1))
    rows[:, pair] = np.column_stack([x.ravel(), y.ravel()])
    names = (literal(column_text(columns.name(i))) for i in pair)
    return _Plane(x, y, rows, points, dict(zip(("xlabel", "ylabel"), names, strict=True)))


def _heights(
    model: Any, unit: int, X: Any, columns: Any, limits: Limits, steps: int
) -> tuple[_Plane, Array, str]:
    stage = example_unit(model) if isinstance(model, str) else as_stage(model)
    check_unit(unit, stage.n_outputs)
    plane = _plane(stage, X, columns, limits, steps)
    heights = [stage(rows)[:, unit].copy() for rows in np.split(plane.rows, steps)]
    return plane, np.array(heights), stage.name if isinstance(stage, Layer) else f"output {unit}"


def contours(
    model: Any,
    unit: int = 0,
    X: Any = None,
    columns: Sequence[Any] | None = None,
    limits: Limits = None,
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """One unit of a layer, one output of a network, or a kind of layer by its name.

    Two `columns`, by default the first numeric ones, run over their range in X or over `limits`,
    and the others stay at what is typical of X. Without X those are -3 to 3, and 0.
    """
    plane, heights, title = _heights(model, unit, X, columns, limits, 241)
    axes: Axes = axes_or_new(ax)
    filled = axes.contourf(plane.x, plane.y, heights, 10, cmap="viridis")
    if colorbar:
        axes.figure.colorbar(filled, ax=axes, label="activity")
    axes.set(title=title, **plane.labels)
    axes.set_box_aspect(1)
    return axes


def surface(
    model: Any,
    unit: int = 0,
    X: Any = None,
    columns: Sequence[Any] | None = None,
    limits: Limits = None,
    ax: Any = None,
) -> Any:
    """As `contours`, on axes with projection="3d"."""
    if ax is not None and not hasattr(ax, "plot_surface"):
        raise ValueError("a surface needs axes that were made with projection='3d'")
    plane, heights, title = _heights(model, unit, X, columns, limits, 61)
    axes = axes_or_new(ax, projection="3d")
    axes.plot_surface(plane.x, plane.y, heights, cmap="viridis", rcount=61, ccount=61, linewidth=0)
    axes.set(title=title, zlabel="activity", **plane.labels)
    axes.set_box_aspect(None, zoom=0.85)  # or the last label falls off the figure
    axes.locator_params(nbins=4)
    return axes


def borders(
    net: Any,
    X: Any,
    y: Any = None,
    columns: Sequence[Any] | None = None,
    limits: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """A classifier's regions over two columns, as in `contours`, and the rows of X by class."""
    stage = as_stage(net)
    if not isinstance(stage, Network) or stage.classes_ is None or stage.multilabel:
        raise ValueError("borders need a classifier with one class for each row; try contours")
    plane, classes = _plane(stage, X, columns, limits, 300), stage.classes_
    decided = stage._label_indices(plane.rows).reshape(plane.x.shape)
    truth = stage._label_indices(X) if y is None else class_indices(y, classes, len(plane.points))
    axes: Axes = axes_or_new(ax)
    shades = ListedColormap([colour(i) for i in range(len(classes))])
    extent = plane.x[0, 0], plane.x[0, -1], plane.y[0, 0], plane.y[-1, 0]
    scale: dict[str, Any] = {"vmin": -0.5, "vmax": len(classes) - 0.5, "interpolation": "nearest"}
    axes.imshow(decided, shades, aspect="auto", alpha=0.2, origin="lower", extent=extent, **scale)
    some = evenly(len(truth), _MOST_POINTS)
    for index in range(len(classes)):
        if 0 < np.count_nonzero(decided == index) < decided.size:
            axes.contour(plane.x, plane.y, decided == index, [0.5], colors="0.25", linewidths=0.7)
        across, up = plane.points[some][truth.ravel()[some] == index].T
        axes.scatter(across, up, 22, edgecolors="white", linewidths=0.3, **point_style(index))
    axes.set(xlim=extent[:2], ylim=extent[2:], **plane.labels)
    marks = [Line2D([], [], linestyle="", **point_style(i)) for i in range(len(classes))]
    class_legend(axes, marks, classes.tolist())
    return axes
