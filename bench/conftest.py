"""Timing beside the peers. `python -m bench` runs this suite once for each thread count."""

import itertools
import os
import time

import numpy as np
import pytest

THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))
TURNS = int(os.environ.get("BENCH_TURNS", "3"))

# Long enough for the previous contender's spinning threads to go to sleep.
SETTLING_SECONDS = 0.15


def pytest_generate_tests(metafunc):
    """Each workload gives every contender a turn, several times over, so noise falls on all."""
    contenders = metafunc.function.contenders
    turns = range(getattr(metafunc.module, "TURNS", TURNS))
    cases = itertools.product(metafunc.function.workloads, turns, contenders)
    metafunc.parametrize(("workload", "turn", "contender"), list(cases), ids=str)


def contest(workloads, contenders):
    def mark(test):
        test.workloads, test.contenders = list(workloads), list(contenders)
        return test

    return mark


@pytest.fixture
def race(benchmark, workload, turn, contender):
    """Times a call, once it has given the expected answer. It may do a `share` of the work."""

    def run(call, expected=None, tolerance=0.0, share=1):
        answer = call()
        if expected is not None:
            np.testing.assert_allclose(np.asarray(answer), expected, rtol=tolerance, atol=tolerance)
        benchmark.group = workload
        benchmark.extra_info.update(contender=contender, share=share)
        time.sleep(SETTLING_SECONDS)
        benchmark(call)

    return run
