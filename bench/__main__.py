"""Runs the suites and writes their ratio tables in docs/performance.md.

Arguments name the suites to run, such as `python -m bench outputs networks`; the default is all.
"""

import json
import sys
import tempfile
from collections import defaultdict
from importlib.metadata import distributions, version
from pathlib import Path

import fasttf
from bench import c_library, tables
from bench.pages import ROOT, markdown, write_section
from bench.processes import blas_kernels, run_module
from bench.sweep import report as sweep
from fasttf._timing import cpu_name, format_seconds

PAGE = ROOT / "docs" / "performance.md"
PEERS = (
    "numpy",
    "scipy",
    "scikit-learn",
    "scikit-learn-intelex",
    "torch",
    "onnxruntime",
    "openvino",
    "jax",
    "faiss-cpu",
    "numkong",
    "pykdtree",
)


def run_suite(suite, n_threads):
    """The best seconds by workload and contender."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = "-q -Wdefault --benchmark-quiet --benchmark-warmup=off --benchmark-max-time=0.1"
        options += " --benchmark-min-time=0.0005 --benchmark-disable-gc --benchmark-min-rounds=2"
        options += f" --benchmark-json={report}"
        run_module(["pytest", f"bench/test_{suite}.py", *options.split()], n_threads)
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
    installed = [name for name in PEERS if any(distributions(name=name))]
    return (
        f"{cpu_name()}, `{info['isa']}` kernels, {info['compiler']}. "
        f"{', '.join(f'{name} {version(name)}' for name in installed)}. "
        f"OpenBLAS kernels: {', '.join(sorted(blas_kernels())) or 'none'}."
    )


def threads_table(suite):
    one, two = run_suite(suite, 1), run_suite(suite, 2)
    beside = ["Best other", "Ratio"]
    rows = [
        [
            work,
            *cells(one[work]),
            *cells(two[work]),
            f"{one[work]['fasttf'] / two[work]['fasttf']:.2f}",
        ]
        for work in one
    ]
    return markdown(["Work", "One thread", *beside, "Two threads", *beside, "Gain"], rows)


def layers_table(suite):
    """One line for each layer and shape, since there are hundreds of contests."""
    rows = defaultdict(list)
    for work, times in run_suite(suite, 1).items():
        shape, _, contest = work.rpartition(", ")
        if contest == "backward beside forward":
            rows[shape].append(f"{times['fasttf'] / times['its forward pass']:.1f}")
        else:
            rows[shape] += cells(times)
    beside = ["Best other", "Ratio"]
    header = ["Layer", "Forward", *beside, "With backward", *beside, "Backward / forward"]
    return markdown(header, ([shape, *row] for shape, row in rows.items()))


TABLES = {
    "sweep": lambda _: sweep.published(),
    "outputs": threads_table,
    "networks": threads_table,
    "distances": threads_table,
    "layers": layers_table,
    "converted": threads_table,
    "training": threads_table,
    "analysis": threads_table,
    "tables": lambda _: markdown(*tables.measure()),
    "c": lambda _: markdown(*c_library.measure()),
}


def main(suites):
    if not set(suites) <= set(TABLES):
        sys.exit(f"the suites are {', '.join(TABLES)}")
    write_section(PAGE, "setup", describe_setup() + "\n")
    for suite in suites or TABLES:
        write_section(PAGE, suite, TABLES[suite](suite))


if __name__ == "__main__":
    main(sys.argv[1:])
