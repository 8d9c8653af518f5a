"""Print the catalogue of layers and output functions."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.table import Column, Table

from fasttf._catalogue import OUTPUTS, LayerKind, catalogue
from fasttf.cli._console import plain_console


def _table(title: str, *headers: str) -> Table:
    columns = (Column(header, no_wrap=header == "Name", overflow="fold") for header in headers)
    return Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=0)


def _defaults(parameters: Mapping[str, Any]) -> str:
    return ", ".join(
        name if value is None else f"{name}={value}".replace(".0", "")
        for name, value in parameters.items()
    )


def _family_table(family: str, kinds: list[LayerKind]) -> Table:
    headers = "Name", "Eq", "Arrays", "Count", "Reach", "Sep", "Sym"
    table = _table(f"{family.capitalize()} layers", *headers)
    for kind in kinds:
        arrays = [f"[{name}]" if name in kind.optional_arrays else name for name in kind.arrays]
        taxonomy = kind.parameter_count, kind.reach, kind.separable, kind.symmetry
        table.add_row(kind.name, kind.equation, " ".join(arrays), *taxonomy)
    return table


def run(_: Namespace) -> None:
    console = plain_console()
    kinds = catalogue()
    for family in dict.fromkeys(kind.family for kind in kinds):
        console.print(_family_table(family, [kind for kind in kinds if kind.family == family]))
    console.print(
        "Arrays in brackets are optional. Count: parameters per unit, for d inputs. Reach: L "
        "local, NL not. Sep: separable. Sym: S symmetric, A antisymmetric, N neither. Eq: in Duch "
        "& Jankowski's survey, or in McCaughan, Medler & Dawson (MMD).\n"
    )
    functions = _table("Output functions", "Name", "Eq", "Parameters", "Value")
    for output in OUTPUTS.values():
        functions.add_row(
            output.name, output.equation, _defaults(output.parameters), output.formula
        )
    console.print(functions)
