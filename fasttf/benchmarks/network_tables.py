"""The network measurements, for a terminal."""

from typing import Any

from rich.console import Console

from fasttf._timing import format_seconds
from fasttf.benchmarks.records import figures_table, select


def show(results: dict[str, Any], console: Console) -> None:
    machine, records = results["machine"], results["networks"]
    console.print(f"{machine['cpu']}, {machine['isa']} kernels, one thread. Median times.\n")
    for n_rows in select(records, "rows"):
        title = "One row" if n_rows == 1 else f"{n_rows:,} rows"
        table = figures_table(title, "", "", "fasttf", "Beside", "", "Speed-up", "Off by")
        for model, record in select(records, "model", rows=n_rows).items():
            table.add_row(
                model,
                record["dtype"],
                format_seconds(record["seconds"]),
                record["peer"],
                format_seconds(record["peer_seconds"]),
                f"{record['speedup']:.1f}x",
                f"{record['worst_difference']:.0e}",
            )
        console.print(table)
    if not results["peers_on_one_thread"]:
        console.print(
            "NumPy may have used more threads. With scikit-learn installed it is held to one, and "
            "converted models are measured too."
        )
