"""The distance measurements, as a picture."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fasttf._colours import COLOURS
from fasttf.benchmarks.distances import CASES, DTYPES, WIDTHS
from fasttf.benchmarks.records import figure_title, select


def draw(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(12, 8), layout="constrained")
    places = np.arange(len(CASES))
    for axes, d in zip(figure.subplots(1, len(WIDTHS), sharey=True), WIDTHS, strict=True):
        for dtype, colour, marker in zip(DTYPES, COLOURS[:2], "os", strict=True):
            records = select(results["distances"], "metric", features=d, dtype=dtype).values()
            times = [record["ns_per_pair"] for record in records]
            axes.plot(times, places, marker, color=colour, label=f"fasttf, {dtype}")
        scipy = [r["ns_per_pair"] * (r["speedup_over_scipy"] or np.nan) for r in records]
        if not np.isnan(scipy).all():
            axes.plot(scipy, places, "x", color="black", label="SciPy")
        axes.set(xscale="log", xlabel="ns per pair", title=f"{d} features")
        axes.set_yticks(places, list(CASES))
        axes.grid(alpha=0.3)
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(figure_title("Distances", results))
    return figure
