"""The kernel set and the threads in use."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fasttf._core import engine

_requested_threads: int | None = None


def set_num_threads(n: int | None) -> None:
    """Use up to n threads in every later call from any thread, whatever the environment says.

    None restores the default: the least of OpenMP's limit (which OMP_NUM_THREADS and threadpoolctl
    set), the affinity mask and the cgroup quota. A build without OpenMP always uses one thread.
    """
    global _requested_threads
    if n is not None and not 1 <= operator.index(n) <= engine.MAX_THREADS:
        raise ValueError(f"the number of threads must be 1 to {engine.MAX_THREADS}, got {n}")
    engine.set_num_threads(n or 0)
    _requested_threads = n


@contextmanager
def using_threads(n: int) -> Iterator[None]:
    earlier = _requested_threads
    set_num_threads(n)
    try:
        yield
    finally:
        set_num_threads(earlier)


def on_one_thread(function: Callable[[Any], Any], argument: Any) -> Any:
    """For a task of a pool that has a thread for each core already."""
    before = engine.stay_on_this_thread(True)
    try:
        return function(argument)
    finally:
        engine.stay_on_this_thread(before)


def build_info() -> dict[str, Any]:
    """The kernel set in use, those this CPU can run, the threads of a large call, and the build."""
    return {
        "isa": engine.current_isa(),
        "available_isas": engine.available_isas(),
        "threads": engine.max_threads(),
        "openmp": engine.HAS_OPENMP,
        "compiler": engine.COMPILER,
    }
