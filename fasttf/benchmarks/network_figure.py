"""The network measurements, as a picture."""

from typing import Any

from matplotlib.figure import Figure

from fasttf._colours import COLOURS
from fasttf.benchmarks.records import figure_title, select


def draw(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes, records = figure.subplots(), results["networks"]
    for n_rows, colour, marker in zip(select(records, "rows"), COLOURS[:2], "os", strict=True):
        cases = select(records, "model", rows=n_rows).values()
        names = [f"{case['model']}, beside {case['peer']}" for case in cases]
        label = "one row" if n_rows == 1 else f"{n_rows:,} rows"
        axes.plot([case["speedup"] for case in cases], names, marker, color=colour, label=label)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="times as fast")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.suptitle(figure_title("Predictions", results))
    return figure
