"""Times one workload's contenders in turns."""

import time

import numpy as np

from bench.conftest import THREADS
from fasttf.benchmarks.timing import time_calls

TURNS, SECONDS_PER_SAMPLE = 5, 2e-3
HOPELESS = 3  # a peer this many times slower than another is not timed again
TOLERANCES = {"float32": 2e-3, "float64": 1e-7}


def wait_for_idle_threads():
    """Or the last contender's spinning pool would hold a core."""
    for _ in range(100 * (THREADS > 1)):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def sample_of(answer):
    first = np.asarray(answer[0] if isinstance(answer, tuple) else answer)
    return first.flat[:: 1 + first.size // 997].astype(float)


def agrees(answer, expected, dtype):
    """In nearly every value, since rounding may carry one across a step."""
    largest = abs(expected[np.isfinite(expected)]).max(initial=0)
    room = TOLERANCES[dtype.name] * largest + np.finfo(dtype).smallest_normal
    if answer.shape != expected.shape:
        return False
    return np.isclose(answer, expected, 0, room, equal_nan=True).mean() >= 0.97


def race(workload, dtype):
    """The best seconds of fasttf and of the peers that give its answer, and the other peers."""
    calls = {"fasttf": workload.call} | {name: peer() for name, peer in workload.peers.items()}
    answers, best = {}, {}
    for name, call in calls.items():
        wait_for_idle_threads()
        answer = call()
        answers[name] = sample_of(answer) if workload.has_answer else np.zeros(1)
        del answer
        best[name] = min(time_calls(call, 1) for _ in range(2))
    differing = [name for name in calls if not agrees(answers[name], answers["fasttf"], dtype)]
    peers = [name for name in workload.peers if name not in differing]
    in_reach = HOPELESS * min(map(best.get, peers), default=0)
    contenders = ["fasttf", *(name for name in peers if best[name] <= in_reach)]
    for _ in range(TURNS):
        for name in contenders:
            wait_for_idle_threads()
            count = 1 + int(SECONDS_PER_SAMPLE / best[name])
            calls[name]()
            best[name] = min(best[name], time_calls(calls[name], count))
    return {name: best[name] for name in contenders}, differing
