"""How many threads run, and calls from several at once."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import fasttf
from fasttf._core import engine
from fasttf.distance import cdist, kneighbors, pdist
from tests.calls import make_calls
from tests.helpers import assert_same_bits, random_network, run_python

N_CPUS = min(len(os.sched_getaffinity(0)), engine.cgroup_cpu_limit(""))
COUNT_NEW_THREADS = """
    import os, sys
    import numpy as np
    import fasttf
    exec(sys.argv[1])
    before = len(os.listdir("/proc/self/task"))
    layer = fasttf.Layer("tanh", 64, 64)
    layer(np.ones((1, 64))), fasttf.outputs.tanh(np.ones(100))
    assert len(os.listdir("/proc/self/task")) == before, "a small call started threads"
    layer(np.ones((100_000, 64)))
    print(len(os.listdir("/proc/self/task")) - before + 1, fasttf.build_info()["threads"])
"""


@pytest.mark.parametrize(
    ("setup", "environment", "expected"),
    [
        ("", {}, N_CPUS),
        ("", {"OMP_NUM_THREADS": "1"}, 1),
        ("", {"OMP_NUM_THREADS": "999"}, N_CPUS),
        ("", {"OMP_PROC_BIND": "true"}, N_CPUS),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", {}, 1),
        ("import threadpoolctl; threadpoolctl.threadpool_limits(1)", {}, 1),
        ("fasttf.set_num_threads(3)", {"OMP_NUM_THREADS": "1"}, 3),
        ("fasttf.set_num_threads(3); fasttf.set_num_threads(None)", {}, N_CPUS),
    ],
)
def test_thread_count(setup, environment, expected):
    counts = run_python(COUNT_NEW_THREADS, setup, **environment).stdout.split()
    assert counts == [str(expected)] * 2


def test_our_limit_leaves_other_libraries_alone():
    before = threadpoolctl.threadpool_info()
    fasttf.set_num_threads(1)
    fasttf.outputs.tanh(np.ones(1_000_000))
    assert threadpoolctl.threadpool_info() == before
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(fasttf.build_info).result()["threads"] == 1


@pytest.mark.parametrize(("n", "error"), [(0, ValueError), (5000, ValueError), (1.5, TypeError)])
def test_bad_thread_counts(n, error):
    with pytest.raises(error):
        fasttf.set_num_threads(n)


V2 = "30 25 0:26 / /cg rw - cgroup2 cgroup2 rw"
V1 = "31 25 0:27 {} /cg rw shared:9 - cgroup cgroup rw,cpu,cpuacct"
V1_PERIOD = {"cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("mount", "groups", "files", "expected"),
    [
        (V2, "0::/", {"cpu.max": "100000 100000"}, 1),
        (V2, "0::/a/b", {"a/b/cpu.max": "250000 100000"}, 3),
        (V2, "0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, 1),
        (V2, "0::/a", {"a/cpu.max": "max 100000"}, None),
        (V1.format("/"), "3:cpuset:/\n2:cpu,cpuacct:/", {"cpu.cfs_quota_us": "-1"}, None),
        (V1.format("/pod"), "2:cpu,cpuacct:/pod", {"cpu.cfs_quota_us": "200000"} | V1_PERIOD, 2),
        ("", "", {}, None),
    ],
)
def test_cgroup_quota(tmp_path, mount, groups, files, expected):
    files = {f"cg/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/mountinfo": mount, "proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert engine.cgroup_cpu_limit(str(tmp_path)) == (expected or 2**31 - 1)


def test_eight_threads_share_a_model(isa, rng):
    net = random_network((20, 300, 40, 3), np.float32)
    batches = [rng.normal(size=(rng.integers(1, 2000), 20)) for _ in range(64)]
    with ThreadPoolExecutor(8) as pool:
        for X, result in zip(batches, pool.map(net, batches), strict=True):
            assert_same_bits(result, net(X))


def test_eight_threads_make_every_kind_of_call_on_shared_objects(isa, tmp_path):
    calls, twins = (make_calls(100, tmp_path)[0] for _ in range(2))
    start = threading.Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        for name, call in calls.items():
            for _, result in pool.map(lambda call: (start.wait(), call()), [call] * 8):
                np.testing.assert_equal(result, twins[name](), name)


def test_a_wide_layer_needs_little_stack(isa):
    net, X = random_network((8, 4096, 4096, 5), np.float32, last="softmax"), np.ones((13, 8))
    earlier = threading.stack_size(128 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert_same_bits(pool.submit(net, X).result(), net(X))
            assert_same_bits(pool.submit(net.jacobian, X[:1]).result(), net.jacobian(X[:1]))
    finally:
        threading.stack_size(earlier)


@pytest.mark.parametrize(
    "call", [random_network((64, 64), float), fasttf.outputs.erf, lambda X: cdist(X, X[:50])]
)
def test_the_gil_is_released(call):
    X, finished, ran_meanwhile = np.ones((20_000, 64)), threading.Event(), []
    worker = threading.Thread(
        target=lambda: (any(call(X) is None or ran_meanwhile for _ in range(200)), finished.set())
    )
    # With so long an interval, this thread only runs again if the worker lets go by itself.
    earlier = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        worker.start()
        ran_meanwhile.append(not finished.is_set())
        worker.join()
    finally:
        sys.setswitchinterval(earlier)
    assert ran_meanwhile == [True]


def endless(shape, strides=None):
    """A huge array in almost no memory."""
    return np.lib.stride_tricks.as_strided(np.ones(64), shape, strides or [0] * len(shape))


WIDE = random_network((64, 2000, 2000, 1), np.float64)
SQUARE = WIDE.layers[1]
RISING = np.linspace(1, 2, 2000 * 2000).reshape(2000, -1)
ENDLESS_CALLS = {
    "network": lambda: WIDE(endless((10**7, 64))),
    "one row's Jacobian": lambda: fasttf.Network([SQUARE] * 40).jacobian(np.ones((1, 2000))),
    "matrix": lambda: cdist(*[endless((10**6, 64))] * 2, "canberra", out=endless((10**6,) * 2)),
    "search": lambda: kneighbors(*[endless((10**6, 4))] * 2, 1, "minkowski", p=2.7),
    "pairs redone": lambda: pdist(RISING * 1e-200, "minkowski", p=2.7),
    "one long loop": lambda: fasttf.outputs.erf(endless((10**12,)), out=endless((10**12,))),
}


def run_with_an_alarm(call):
    """The alarm has Ctrl-C's handler, and needs no thread that could start late."""
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize("call", ENDLESS_CALLS)
def test_ctrl_c_stops_a_long_call(call, n_threads):
    fasttf.set_num_threads(n_threads)
    before = WIDE(np.ones((3, 64)))
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        run_with_an_alarm(ENDLESS_CALLS[call])
    assert time.monotonic() - start < 10  # left alone, each takes a minute or far more
    assert_same_bits(WIDE(np.ones((3, 64))), before)
