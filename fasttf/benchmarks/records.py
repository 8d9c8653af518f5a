"""What the benchmarks' results and reports share."""

from typing import Any

from rich import box
from rich.table import Table

from fasttf._runtime import build_info
from fasttf._timing import cpu_name

Record = dict[str, Any]


def this_machine() -> Record:
    return {"cpu": cpu_name(), **build_info()}


def figure_title(subject: str, results: Record) -> str:
    machine = results["machine"]
    return f"{subject} on one thread of {machine['cpu']} ({machine['isa']} kernels)"


def select(records: list[Record], by: str = "function", **wanted: Any) -> dict[Any, Record]:
    """The records of one case, keyed by one of their fields."""
    return {r[by]: r for r in records if all(r[key] == wanted[key] for key in wanted)}


def figures_table(title: str, *headers: str) -> Table:
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=0)
    for position, header in enumerate(headers):
        table.add_column(header, justify="right" if position else "left", no_wrap=True)
    return table
