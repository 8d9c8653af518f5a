"""Draws the README's picture from the tables in performance.md. Run it after `make bench`."""

import re
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fasttf._colours import COLOURS

DOCS = Path(__file__).parent
TABLES = {
    "outputs": "Output functions",
    "networks": "Dense networks",
    "converted": "Kernel machines",
    "layers": "Other layers",
    "training": "Training",
    "distances": "Distances",
}

# These rows measure against a limit or against fasttf itself, and not against another library.
YARDSTICKS = "np.copyto", "its FMAs", "fasttf", "our "


def ratios_in(page, table):
    """The first ratio of each row, which is that for one thread."""
    text = re.search(rf"<!-- {table} -->\n(.*?)<!-- end", page, re.DOTALL)[1]
    rows = re.findall(r"^\|[^|]*\|[^|]*\| ([^|]*)\| \*\*([\d.]+)\*\*", text, re.MULTILINE)
    return np.array([float(ratio) for peer, ratio in rows if not peer.startswith(YARDSTICKS)])


def main(path=DOCS / "pictures" / "speed.png"):
    page, figure = (DOCS / "performance.md").read_text(), Figure((8, 3), layout="constrained")
    axes = figure.subplots()
    for place, table in enumerate(TABLES):
        ratios = np.sort(ratios_in(page, table))
        heights = place + np.resize([0, -0.2, 0.2], len(ratios))  # so that near ones stay apart
        axes.scatter(ratios, heights, 22, np.where(ratios < 1, COLOURS[4], COLOURS[0]), alpha=0.8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="times as fast as the best other library timed, on one thread")
    axes.set_title("Each dot is one workload", loc="left")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(TABLES)), TABLES.values())
    axes.invert_yaxis()
    axes.grid(axis="x", which="both", alpha=0.2)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
