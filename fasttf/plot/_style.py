"""What all the pictures share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from fasttf._colours import COLOURS
from fasttf.analysis._conditions import shown

_MARKERS, _DASHES = "os^DvPX<>*p", ("-", "--", "-.", ":")
_MOST_IN_LEGEND = 30


def axes_or_new(ax: Axes | None, **settings: Any) -> Any:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # which picks a window system, so only when it is needed

    return pyplot.figure(layout="constrained").add_subplot(**settings)


def literal(value: Any) -> str:
    """Matplotlib takes what lies between dollar signs for a formula."""
    return shown(value).replace("$", r"\$")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def line_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)]}


def point_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "marker": _MARKERS[index % len(_MARKERS)]}


def class_legend(ax: Axes, points: Sequence[Any], labels: Sequence[Any]) -> None:
    """Beside the axes, where it hides no point."""
    if 0 < len(labels) <= _MOST_IN_LEGEND:
        texts, ncols = list(map(literal, labels)), len(labels) // 16 + 1
        ax.legend(points, texts, loc="upper left", bbox_to_anchor=(1, 1), ncols=ncols)
