"""The results of training and of comparing functions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fasttf.plot._style import axes_or_new, colour, line_style, literal
from fasttf.training import History

_MEASURES = {
    "score": "held-out score, with its standard error",
    "fit_seconds": "seconds to fit",
    "rows_per_second": "rows predicted in a second",
    "n_units": "units",
    "n_parameters": "parameters",
}


def history(run: Any, ax: Axes | None = None) -> Axes:
    """The losses in the History of `fasttf.train`, or of a fitted estimator."""
    run = getattr(run, "history_", run)
    if not isinstance(run, History) or not run.loss:
        raise ValueError("this needs the history of a run of at least one epoch")
    axes: Axes = axes_or_new(ax)
    for index, (name, losses) in enumerate(
        {"training": run.loss, "validation": run.validation_loss}.items()
    ):
        if losses:
            marker = "." if len(losses) < 30 else ""
            epochs = np.arange(len(losses)) + 1
            axes.plot(epochs, losses, label=name, marker=marker, **line_style(index))
    if run.validation_loss and run.best_epoch is not None:
        axes.axvline(run.best_epoch + 1, color="0.4", linestyle=":", label="best epoch")
    is_wide = 0 < 20 * min(run.loss) < max(run.loss)
    axes.set(xlabel="epoch", ylabel="loss", yscale="log" if is_wide else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend()
    return axes


def comparison(results: Any, measure: str = "score", ax: Axes | None = None) -> Axes:
    """One field of the results of `fasttf.estimators.compare`, or of a DataFrame of them."""
    if measure not in _MEASURES:
        raise ValueError(f"measure must be one of {', '.join(_MEASURES)}, got {measure!r}")
    records = list(results.itertuples() if hasattr(results, "itertuples") else results)
    values = np.array([getattr(record, measure) for record in records], float)
    axes: Axes = axes_or_new(ax)
    places = np.arange(len(records))
    if measure == "score":
        errors = [record.standard_error for record in records]
        axes.errorbar(values, places, xerr=errors, fmt="o", color=colour(0), capsize=3)
    else:
        axes.barh(places, values, color=colour(0))
    names = [literal(r.function) + " (diverged)" * bool(np.isnan(r.score)) for r in records]
    axes.set_yticks(places, names)
    axes.set(xlabel=_MEASURES[measure], ylim=(len(records) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="x", alpha=0.3)
    return axes
