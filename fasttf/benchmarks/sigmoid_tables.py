"""The sigmoid measurements, for a terminal."""

import itertools
from typing import Any

from rich.console import Console
from rich.table import Table

from fasttf.benchmarks import sigmoids
from fasttf.benchmarks.records import Record, figures_table, select

DTYPES = ("float32", "float64")
NETWORK = "-".join(map(str, sigmoids.NETWORK_WIDTHS))


def _speed_cells(record: Record, unit: str) -> list[str]:
    return [
        f"{record[unit]:{'.3g' if record[unit] < 100 else ',.0f'}} ±{record['spread'] / 2:3.0%}",
        f"{record['speedup_over_scalar_logistic']:.1f}x",
        f"{record['speedup_over_vector_logistic']:.2f}x",
    ]


def _array_table(records: list[Record], dtype: str, quantity: str) -> Table:
    speedups = ("over\nscalar", "over\nvector")
    headers = ("", "worst\nULP", "in cache,\nns/value", *speedups, "from memory,\nns/value")
    table = figures_table(f"{dtype} {quantity}s", *headers, *speedups)
    case = {"dtype": dtype, "quantity": quantity}
    from_memory = select(records, place="memory", **case)
    for name, record in select(records, place="cache", **case).items():
        table.add_row(
            name,
            f"{record['worst_ulp']:.1f}" if record["worst_ulp"] < 1e3 else ">1000",
            *_speed_cells(record, "ns_per_value"),
            *_speed_cells(from_memory[name], "ns_per_value"),
        )
    return table


def _network_table(records: list[Record], dtype: str) -> Table:
    headers = ("", "worst error", "ns/row", "over scalar", "over vector")
    table = figures_table(f"{dtype}, inside a {NETWORK} network", *headers)
    for name, record in select(records, dtype=dtype).items():
        error = f"{record['worst_absolute_error']:.1e}"
        table.add_row(name, error, *_speed_cells(record, "ns_per_row"))
    return table


def _claim_table(claim: list[Record]) -> Table:
    cases = list(itertools.product(DTYPES, ("s1", "s2")))
    title = 'Are s1 and s2 faster than the logistic by the survey\'s "factor of 2-3"?'
    table = figures_table(title, "", *(f" {name}, {dtype}" for dtype, name in cases))
    for setting in dict.fromkeys(record["setting"] for record in claim):
        records = [select(claim, setting=setting, dtype=dtype)[name] for dtype, name in cases]
        answers = [f"{'yes' if r['holds'] else 'no'}, {r['factor']:.2f}x" for r in records]
        table.add_row(setting, *answers)
    return table


def show(results: dict[str, Any], console: Console) -> None:
    machine = results["machine"]
    console.print(
        f"{machine['cpu']}, {machine['isa']} kernels, one thread. Times are medians, ± half the "
        'interquartile range. "Over scalar" is the speed-up over a plain C loop on libm\'s exp, '
        'and "over vector" over our own logistic. Errors are the worst of '
        f"{sigmoids.ERROR_INPUTS:,} inputs within ±10; the derivative of erf magnifies the "
        "rounding of x^2.\n"
    )
    for dtype, quantity in itertools.product(DTYPES, ("value", "derivative")):
        console.print(_array_table(results["arrays"], dtype, quantity))
    for dtype in DTYPES:
        console.print(_network_table(results["networks"], dtype))
    console.print(_claim_table(results["claim"]))
