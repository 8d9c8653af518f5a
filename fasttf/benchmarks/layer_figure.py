"""The layer measurements, as a picture."""

from typing import Any

from matplotlib.figure import Figure

from fasttf._colours import COLOURS
from fasttf.benchmarks.layers import DIRECTIONS, microseconds_per_row, widths_of
from fasttf.benchmarks.records import figure_title, select


def draw(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(10, 12), layout="constrained")
    widths = widths_of(results["layers"])
    for axes, (d, m) in zip(figure.subplots(1, len(widths), sharey=True), widths, strict=True):
        records = select(results["layers"], "layer", features=d)
        for direction, colour, marker in zip(DIRECTIONS, COLOURS[:2], "os", strict=True):
            times = [microseconds_per_row(record, direction) for record in records.values()]
            axes.plot(times, list(records), marker, color=colour, label=direction)
        axes.set(xscale="log", xlabel="us per row", title=f"{d} features to {m} units")
        axes.set_ylim(len(records), -1)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.suptitle(figure_title("float32 layers", results))
    return figure
