"""The bands and regions of a fan-in unit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fasttf import analysis
from fasttf._inputs import as_floats
from fasttf._labels import factorized_labels
from fasttf._statistics import evenly
from fasttf._targets import checked_rows
from fasttf.analysis._columns import as_stage, check_unit, placed_layers
from fasttf.analysis._planes import REGIONS
from fasttf.plot._curves import output as draw_output
from fasttf.plot._style import axes_or_new, class_legend, colour, point_style

_MOST_POINTS, _MOST_MARKED = 5000, 12
_BLOCK_ROWS = 4096


def density(
    net: Any,
    X: Any,
    y: Any = None,
    unit: int = 0,
    layer: int = 0,
    gap: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """A jittered density plot: a dot for each row at its activity, and at a random height.

    The bands are those of all rows, and up to 5,000 rows are drawn. Any kind of layer will do.
    """
    stage = as_stage(net)
    layers, rows = placed_layers(stage), checked_rows(stage, X)
    check_unit(layer, len(layers), "layer")
    placed = layers[layer]
    check_unit(unit, placed.layer.n_units)
    blocks = np.array_split(rows, -(-len(rows) // _BLOCK_ROWS))
    activity = np.concatenate([placed.layer(placed.inputs(b))[:, unit].copy() for b in blocks])
    labels, means, counts = analysis.bands(activity, gap)
    classes, places = ([], 0 * labels) if y is None else factorized_labels(y, len(rows))

    axes: Axes = axes_or_new(ax)
    some = evenly(len(rows), _MOST_POINTS)
    drawn, places = activity[some], places[some]
    heights, size = np.random.default_rng(0).random(len(drawn)), 30 if len(drawn) < 200 else 8
    points = [
        axes.scatter(drawn[places == i], heights[places == i], size, alpha=0.8, **point_style(i))
        for i in range(max(len(classes), 1))
    ]
    if 1 < len(means) <= _MOST_MARKED:
        for band in range(len(means)):
            own = activity[labels == band]
            axes.axvspan(own.min() - gap / 4, own.max() + gap / 4, color="0.88", zorder=0)
        top = axes.secondary_xaxis("top")
        top.set_xticks(means, [f"{m:.2f}\n({n})" for m, n in zip(means, counts, strict=True)])
        top.set_xlabel("band mean (rows)")
    axes.set(xlabel=f"activity of {placed.layer.name} unit {unit}", ylabel="jitter", yticks=[])
    class_legend(axes, points, classes)
    return axes


def regions(
    output: str, x: Any = None, eps: float = 0.1, tol: float = 0.05, ax: Axes | None = None
) -> Axes:
    """The trigger, banding and zero regions over an output function's curve, for a range `x`."""
    reach = {"value_unit": 1.5, "sine": 2 * np.pi}.get(output, 5)
    ends = as_floats((-reach, reach) if x is None else x, "x")
    nets = np.linspace(ends.min(), ends.max(), 8001)
    labels = analysis.regions(output, nets, eps, tol)
    axes = draw_output(output, nets, False, ax)
    for label in np.unique(labels)[::-1]:
        axes.fill_between(
            nets,
            0,
            1,
            where=labels == label,
            transform=axes.get_xaxis_transform(),
            facecolor=("0.75", colour(5), colour(1))[label],
            alpha=0.35,
            label=f"{REGIONS[label]} region",
        )
    axes.set(xlabel="net input", ylabel="activity", xlim=(nets[0], nets[-1]))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return axes
