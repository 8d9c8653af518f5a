"""Print the catalogue of layers and output functions."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from fasttf._catalogue import OUTPUTS, catalogue


def _table(title: str, *headers: str) -> Table:
    columns = (Column(header, no_wrap=header == "Name", overflow="fold") for header in headers)
    return Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=0)


def _defaults(parameters: Mapping[str, Any]) -> str:
    return ", ".join(
        name if value is None else f"{name}={value}".replace(".0", "")
        for name, value in parameters.items()
    )


def run(_: Namespace, console: Console) -> None:
    layers = _table("Layers", "Name", "Family", "Eq", "Arrays", "Count", "Reach", "Sep", "Sym")
    for kind in catalogue():
        taxonomy = kind.parameter_count, kind.reach, kind.separable, kind.symmetry
        layers.add_row(kind.name, kind.family, kind.equation, _defaults(kind.arrays), *taxonomy)
    console.print(layers)
    console.print(
        "Count: parameters per unit, for d inputs. Reach: L local, NL not. Sep: separable. "
        "Sym: S symmetric, A antisymmetric, N neither. Eq: in Duch & Jankowski's survey, or in "
        "McCaughan, Medler & Dawson (MMD).\n"
    )
    functions = _table("Output functions", "Name", "Eq", "Parameters", "Value")
    for output in OUTPUTS.values():
        functions.add_row(
            output.name, output.equation, _defaults(output.parameters), output.formula
        )
    console.print(functions)
