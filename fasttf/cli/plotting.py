"""Draw a layer or an output function of the catalogue."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from fasttf._catalogue import LAYERS, OUTPUTS, as_name, look_up
from fasttf.cli._files import check_picture, save_picture


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="any name that `fasttf list` prints")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="a .png, .svg or .pdf file"
    )


def run(arguments: Namespace) -> None:
    name = as_name(arguments.name)
    kind: Any = look_up({**OUTPUTS, **LAYERS}, name, "layer or output function")
    check_picture(arguments.output)
    from matplotlib.figure import Figure

    from fasttf import plot

    n_panels = (name in OUTPUTS) + 2 * (name in LAYERS)
    figure = Figure((4.6 * n_panels + 0.6, 4.4), layout="constrained")
    if name in OUTPUTS:
        plot.output(name, ax=figure.add_subplot(1, n_panels, 1))
    if name in LAYERS:
        plot.contours(name, ax=figure.add_subplot(1, n_panels, n_panels - 1)).set_title("")
        room = figure.add_subplot(1, n_panels, n_panels, projection="3d")
        plot.surface(name, ax=room).set_title("")
    figure.suptitle(f"{name}: {kind.formula}", wrap=True)
    save_picture(figure, arguments.output)
