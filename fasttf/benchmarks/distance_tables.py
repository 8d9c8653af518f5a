"""The distance measurements, for a terminal."""

from typing import Any

from rich.console import Console

from fasttf.benchmarks.distances import CASES, DTYPES, N_ROWS, WIDTHS
from fasttf.benchmarks.records import figures_table, select


def _speedup_text(speedup: float | None) -> str:
    return "" if speedup is None else f"{speedup:.{int(speedup < 10)}f}x"


def show(results: dict[str, Any], console: Console) -> None:
    machine, records = results["machine"], results["distances"]
    has_peer = any(record["speedup_over_scipy"] for record in records)
    console.print(
        f"{machine['cpu']}, {machine['isa']} kernels, one thread. Median ns for each pair in a "
        f"cdist of {N_ROWS:,} x {N_ROWS:,} rows of d features, or of fewer where a call would be "
        "slow. "
        + (
            "Beside it is the speed-up over SciPy, which always computes in float64, and last the "
            "worst difference from SciPy as a share of the largest distance.\n"
            if has_peer
            else "Install SciPy to see the speed-up over it.\n"
        )
    )
    for dtype in DTYPES:
        headers = [header for d in WIDTHS for header in (f"d={d}", "")]
        table = figures_table(dtype, "", *headers, "differs")
        for label in CASES:
            by_width = select(records, "features", metric=label, dtype=dtype).values()
            cells = []
            for record in by_width:
                speedup = record["speedup_over_scipy"]
                cells += [f"{record['ns_per_pair']:.2f}", _speedup_text(speedup)]
            differences = [record["worst_relative_difference"] for record in by_width]
            table.add_row(label, *cells, "" if None in differences else f"{max(differences):.0e}")
        console.print(table)
