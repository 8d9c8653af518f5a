"""Figures 26 to 29 of the survey: one row for each kind of bicentral unit."""

import matplotlib.pyplot as plt
import numpy as np

from fasttf import plot


def logs(**pairs):
    """Widths and slopes are stored as logarithms."""
    return {name: np.log([pair]) for name, pair in pairs.items()}


SHAPES = {
    "bicentral": {
        "soft": logs(b=[1, 1], s=[1.5, 1.5]),
        "steep": logs(b=[1.8, 1.2], s=[12, 12]),
        "a ridge": logs(b=[2.3, 0.4], s=[10, 3]),
    },
    "bicentral_two_slopes": {
        "one soft side": logs(s_left=[0.8, 8], s_right=[8, 8]),
        "a soft corner": logs(s_left=[1, 1], s_right=[10, 10]),
        "a channel": logs(s_left=[0.01, 8], s_right=[8, 8]),
    },
    "bicentral_rotated": {f"rotation {r}": {"rotation": r} for r in (-1, 0.3, 1)},
    "bicentral_rotated_two_slopes": {f"rotation {r}": {"rotation": r} for r in (-1, 0.3, 1)},
}

figure = plt.figure(figsize=(10, 12), layout="constrained")
for (name, shapes), row in zip(SHAPES.items(), figure.subfigures(4), strict=True):
    row.suptitle(name, fontweight="bold")
    panels = row.subplots(1, 3, subplot_kw={"projection": "3d"})
    for (title, arrays), axes in zip(shapes.items(), panels, strict=True):
        plot.surface(plot.example_unit(name, **arrays), ax=axes).set_title(title, y=0.95)
figure.savefig("bicentral_shapes.png", dpi=90)
