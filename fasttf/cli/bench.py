"""Measure speed and accuracy on this CPU."""

import importlib
import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rich.console import Console

from fasttf.benchmarks import (
    distance_tables,
    distances,
    layer_tables,
    layers,
    network_tables,
    networks,
    sigmoid_tables,
    sigmoids,
)
from fasttf.cli._console import plain_console
from fasttf.cli._files import check_destination, check_picture, save_picture, writing_to

# How to measure, how to show, and the module that draws, which alone needs matplotlib.
_SUITES = {
    "sigmoids": (sigmoids.measure, sigmoid_tables.show, "fasttf.benchmarks.sigmoid_figure"),
    "distances": (distances.measure, distance_tables.show, "fasttf.benchmarks.distance_figure"),
    "layers": (layers.measure, layer_tables.show, "fasttf.benchmarks.layer_figure"),
    "networks": (networks.measure, network_tables.show, "fasttf.benchmarks.network_figure"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "suite", nargs="?", default="sigmoids", choices=list(_SUITES), help="what to measure"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every figure")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw them, as .png, .svg or .pdf"
    )


def _check_destinations(json_path: Path | None, plot_path: Path | None) -> None:
    """Before measuring, so that a slip does not cost the whole run."""
    if json_path:
        check_destination(json_path)
    if plot_path:
        check_picture(plot_path)
        if json_path and json_path.resolve() == plot_path.resolve():
            raise ValueError("--json and --plot name the same file")


def run(arguments: Namespace) -> None:
    console = plain_console()
    _check_destinations(arguments.json, arguments.plot)
    messages = Console(stderr=True)
    if messages.is_terminal:
        # No spinner: its thread would run while the clock does.
        messages.print("Measuring, for up to a minute. Other busy programs will disturb it.")
    measure, show, drawing = _SUITES[arguments.suite]
    results = measure()
    if arguments.json:
        with writing_to(arguments.json) as stream:
            stream.write(json.dumps(results, indent=2).encode() + b"\n")
    show(results, console)
    if arguments.plot:
        save_picture(importlib.import_module(drawing).draw(results), arguments.plot)
