"""Runs the suite on one thread and on two, and writes the ratio table of docs/performance.md.

Any arguments go to pytest, such as `-k outputs`; the table is then printed and not written.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import threadpoolctl

import fasttf
from fasttf.benchmarks.timing import cpu_name, format_seconds

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "performance.md"
THREAD_COUNTS = (1, 2)
PEERS = (
    "numpy",
    "scipy",
    "scikit-learn",
    "torch",
    "onnxruntime",
    "openvino",
    "jax",
    "faiss-cpu",
    "numkong",
)


def blas_kernels():
    return {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}


def run_suite(n_threads, arguments):
    """The best seconds by workload and contender."""
    limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    # JAX has no thread setting, and sizes its pool from the affinity mask.
    cpus = sorted(os.sched_getaffinity(0))[:n_threads]
    # faiss ships an older OpenBLAS, which falls back to SSE on CPUs newer than itself.
    same_blas = {"OPENBLAS_CORETYPE": min(blas_kernels())} if blas_kernels() else {}
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = "-q -Wdefault --benchmark-quiet --benchmark-warmup=off --benchmark-max-time=0.1"
        options += " --benchmark-min-time=0.0005 --benchmark-disable-gc --benchmark-min-rounds=2"
        command = [sys.executable, "-m", "pytest", "bench", *options.split(), *arguments]
        subprocess.run(
            [*command, f"--benchmark-json={report}"],
            env=os.environ | same_blas | dict.fromkeys(limits, str(n_threads)),
            preexec_fn=lambda: os.sched_setaffinity(0, cpus),
            cwd=ROOT,
            check=True,
        )
        runs = json.loads(report.read_text())["benchmarks"]
    best = defaultdict(dict)
    for run in runs:
        times, contender = best[run["group"]], run["extra_info"]["contender"]
        times[contender] = min(
            run["stats"]["min"] / run["extra_info"]["share"], times.get(contender, float("inf"))
        )
    return best


def cells(times):
    ours = times["fasttf"]
    rival = min(times.keys() - {"fasttf"}, key=times.get)
    ratio = times[rival] / ours
    return [format_seconds(ours), f"{rival} {format_seconds(times[rival])}", f"**{ratio:.2f}**"]


def describe_setup():
    info = fasttf.build_info()
    return (
        f"{cpu_name()}, `{info['isa']}` kernels, {info['compiler']}. "
        f"{', '.join(f'{name} {version(name)}' for name in PEERS)}. "
        f"OpenBLAS kernels: {', '.join(sorted(blas_kernels())) or 'none'}."
    )


def make_table(one, two):
    lines = [
        "| Work | One thread | Best other | Ratio | Two threads | Best other | Ratio | Gain |",
        "|---|--:|--:|--:|--:|--:|--:|--:|",
    ]
    for work in one:
        gain = one[work]["fasttf"] / two[work]["fasttf"]
        row = [work, *cells(one[work]), *cells(two[work]), f"{gain:.2f}"]
        lines.append(f"| {' | '.join(row)} |")
    return "\n".join([describe_setup(), "", *lines])


def main(arguments):
    table = make_table(*(run_suite(n_threads, arguments) for n_threads in THREAD_COUNTS))
    print(table)
    if not arguments:
        marked = re.compile(r"(?<=<!-- ratios -->\n).*(?=<!-- end of ratios -->)", re.DOTALL)
        PAGE.write_text(marked.sub(lambda _: table + "\n", PAGE.read_text()))


if __name__ == "__main__":
    main(sys.argv[1:])
