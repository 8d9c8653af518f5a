"""The layer measurements, for a terminal."""

from typing import Any

from rich.console import Console

from fasttf.benchmarks.layers import DIRECTIONS, microseconds_per_row, widths_of
from fasttf.benchmarks.records import Record, figures_table, select


def _cells(record: Record) -> list[str]:
    forward, backward = (microseconds_per_row(record, direction) for direction in DIRECTIONS)
    return [f"{forward:.2f}", f"{backward:.2f}", f"{backward / forward:.1f}x"]


def show(results: dict[str, Any], console: Console) -> None:
    machine, records = results["machine"], results["layers"]
    console.print(
        f"{machine['cpu']}, {machine['isa']} kernels, float32, one thread. Median us for each row: "
        "forward, under the counts of features and units, then backward (the gradients for X and "
        "every array), then backward over forward.\n"
    )
    headers = [header for d, m in widths_of(records) for header in (f"{d} to {m}", "back", "")]
    for family in select(records, "family"):
        table = figures_table(f"{family.capitalize()} layers", "", *headers)
        for name in select(records, "layer", family=family):
            by_width = select(records, "features", layer=name).values()
            table.add_row(name, *(cell for record in by_width for cell in _cells(record)))
        console.print(table)
