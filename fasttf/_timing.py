"""Timing that holds up on a noisy machine."""

import platform
import re
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

_SECONDS_PER_SAMPLE = 1e-3


class Timing(NamedTuple):
    seconds: float
    """The median for one call."""
    spread: float
    """The interquartile range, as a share of the median."""


def time_calls(call: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def time_in_turns[Key](calls: Mapping[Key, Callable[[], object]], turns: int) -> dict[Key, Timing]:
    """Gives every call a sample in each turn, so that a slow spell falls on all alike."""
    counts = {}
    for key, call in calls.items():
        call()
        counts[key] = 1 + int(_SECONDS_PER_SAMPLE / max(time_calls(call, 1), 1e-7))
    samples: dict[Key, list[float]] = {key: [] for key in calls}
    for _ in range(turns):
        for key, call in calls.items():
            samples[key].append(time_calls(call, counts[key]))
    timings = {}
    for key, seconds in samples.items():
        low, median, high = statistics.quantiles(seconds, n=4, method="inclusive")
        timings[key] = Timing(median, (high - low) / median)
    return timings


def format_seconds(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return found[1] if found else platform.processor() or platform.machine()
