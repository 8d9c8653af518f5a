"""Builds and runs latency.c against the packaged library."""

import subprocess
import tempfile
from pathlib import Path

import fasttf
from bench.fma_peak import HERE, compiler_flags
from fasttf._timing import format_seconds


def measure():
    """The header and rows of a table."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "latency")
        library = ["-I", fasttf.get_include(), fasttf.get_library(), "-lm"]
        # The plain loop gets this CPU's instructions too.
        command = ["cc", *compiler_flags(), HERE / "latency.c", *library, "-o", program]
        subprocess.run(command, check=True)
        lines = subprocess.check_output([program, Path(folder, "model.ftf")], text=True)
    found = {name: rest for name, *rest in map(str.split, lines.splitlines())}
    clock = float(found["clock"][0])
    times = {name: [1e-9 * (float(t) - clock) for t in both] for name, both in found.items()}
    times["budget"] = [2 * times["fmas"][0] / 1000 + 100e-9]

    def row(work, ours, beside, theirs):
        median, other = times[ours][0], times[theirs][0]
        cells = *map(format_seconds, times[ours]), f"{beside} {format_seconds(other)}"
        return [work, *cells, f"**{other / median:.2f}**"]

    return ["Work", "p50", "p99", "Beside, at p50", "Ratio"], [
        row("Logistic 16-64-64-1, 1 row", "row", "twice its FMAs plus 100 ns,", "budget"),
        row("tanh 8-16-16-1, 64 rows", "block", "plain C loops with libm", "plain"),
        row("Loading 100 MB", "load", "reading it into new memory", "read"),
        row("The same", "load", "reading it into memory in use", "reread"),
    ]
