"""The sigmoid measurements, as a picture."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fasttf._colours import COLOURS
from fasttf.benchmarks.exact import FORMULAS
from fasttf.benchmarks.records import Record, figure_title, select
from fasttf.benchmarks.sigmoid_tables import DTYPES, NETWORK
from fasttf.benchmarks.sigmoids import SCALAR_LOGISTIC

_COLOURS = dict(zip(("value", "derivative"), COLOURS[:2], strict=True))


def _draw_bars(axes: Axes, series: dict[str, dict[str, Record]], unit: str, title: str) -> None:
    height = 0.8 / len(series)
    for position, (quantity, records) in enumerate(series.items()):
        times = np.array([records[name][unit] for name in FORMULAS])
        errors = times * [records[name]["spread"] / 2 for name in FORMULAS]
        offsets = np.arange(len(FORMULAS)) + (position - (len(series) - 1) / 2) * height
        axes.barh(offsets, times, height, xerr=errors, color=_COLOURS[quantity], label=quantity)
    axes.set_yticks(range(len(FORMULAS)), list(FORMULAS))
    axes.invert_yaxis()
    axes.set_title(title)
    scalar = series["value"][SCALAR_LOGISTIC][unit]
    axes.set_xlabel(f"{unit.replace('_', ' ')} (scalar libm logistic: {scalar:.3g})")


def draw(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(12, 7), layout="constrained")
    for dtype, (cache, memory, network) in zip(DTYPES, figure.subplots(2, 3), strict=True):
        for axes, place, words in ((cache, "cache", "in"), (memory, "memory", "from")):
            series = {
                quantity: select(results["arrays"], dtype=dtype, place=place, quantity=quantity)
                for quantity in _COLOURS
            }
            _draw_bars(axes, series, "ns_per_value", f"{dtype}, {words} {place}")
        series = {"value": select(results["networks"], dtype=dtype)}
        _draw_bars(network, series, "ns_per_row", f"{dtype}, in a {NETWORK} network")
    figure.axes[0].legend(loc="lower right")
    figure.suptitle(figure_title("Sigmoids", results))
    return figure
