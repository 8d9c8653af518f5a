"""Runs a sweep in one process for each kernel set and thread count, and sums it up."""

import json
import statistics
import subprocess
from collections import defaultdict

from bench.pages import markdown
from bench.processes import run_module
from bench.sweep.plan import FAMILIES, environment_for, family_of, setting_of
from fasttf._timing import format_seconds

NOISE = 0.85  # a ratio below this is a loss
PUBLISHED_SEED, PUBLISHED_COUNT = 91, 520


def run(seed, numbers, setting=None, environment=None):
    """The results, the worst first. One that no peer could answer has no ratio, and comes last."""
    groups, results = defaultdict(list), []
    for number in numbers:
        groups[setting or setting_of(seed, number)].append(number)
    for (isa, n_threads), own in groups.items():
        command = ["bench.sweep.worker", str(seed), *map(str, own)]
        variables = environment_for(isa) | (environment or {})
        try:
            lines = run_module(command, n_threads, variables, stdout=subprocess.PIPE).stdout
        except subprocess.CalledProcessError as failure:
            print(f"Workload {own[len(failure.stdout.splitlines())]} failed, after these:")
            print(*map(describe, results), sep="\n")
            raise
        for result in map(json.loads, lines.splitlines()):
            times = result["seconds"]
            rival = min(times.keys() - {"fasttf"}, key=times.get, default=None)
            ratio = rival and times[rival] / times["fasttf"]
            results.append(
                result | {"isa": isa, "threads": n_threads, "rival": rival, "ratio": ratio}
            )
    return sorted(results, key=lambda result: result["ratio"] or float("inf"))


def describe(result):
    times, rival = result["seconds"], result["rival"]
    beside = f"{rival} {format_seconds(times[rival])}" if rival else "no peer"
    differing = f"; wrong: {', '.join(result['differing'])}" if result["differing"] else ""
    return (
        f"{result['ratio'] or 0:6.2f} #{result['number']} {family_of(result['number'])}: "
        f"{result['title']}, {result['isa']} x{result['threads']}: "
        f"{format_seconds(times['fasttf'])}, {beside}{differing}"
    )


def summary(results):
    groups = {name: [] for name in FAMILIES.values()}
    by_setting = defaultdict(list)
    ratios = [result["ratio"] for result in results if result["ratio"]]
    for result in results[: len(ratios)]:
        groups[FAMILIES[family_of(result["number"])]].append(result["ratio"])
        by_setting[f"On `{result['isa']}`"].append(result["ratio"])
        by_setting[["One thread", "Two threads"][result["threads"] - 1]].append(result["ratio"])
    rows = [
        [
            name,
            str(len(own)),
            f"**{statistics.geometric_mean(own):.2f}**",
            f"{min(own):.2f}",
            str(sum(ratio < NOISE for ratio in own)),
        ]
        for name, own in [*groups.items(), *sorted(by_setting.items()), ("All", ratios)]
        if own
    ]
    return markdown(["Workloads", "Count", "Geometric mean", "Worst", f"Below {NOISE}"], rows)


def published():
    results = run(PUBLISHED_SEED, range(PUBLISHED_COUNT))
    print(*map(describe, results), sep="\n")
    return summary(results)
