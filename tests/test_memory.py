"""Calls take memory in proportion to their results, give it back, and survive its running out."""

import json

import pytest

from tests.helpers import megabytes_grown, run_python


def test_memory_follows_the_output():
    setup = """
        layers = [fasttf.Layer("s1", 4, 10_000, 0, "f"), fasttf.Layer("linear", 10_000, 1, 0, "f")]
        X = np.ones((100_000, 4))
    """
    assert megabytes_grown(setup, "fasttf.Network(layers)(X)") < 10


def test_integer_rows_are_not_converted_whole():
    setup = "layer, X = fasttf.Layer('s1', 784, 1), np.ones((50_000, 784), np.uint8)"
    assert megabytes_grown(setup, "layer(X)") < 20


def test_a_search_forms_no_matrix():
    setup = "X = np.random.default_rng(0).normal(size=(30_000, 4))"
    assert megabytes_grown(setup, "fasttf.distance.kneighbors(X, X)") < 10


def test_thousands_of_categories_take_little_memory():
    setup = """
        X = np.random.default_rng(0).integers(0, 20_000, (20_000, 3))
        hvdm = fasttf.distance.HeterogeneousMetric("hvdm", [0, 1])
    """
    work = "fasttf.distance.kneighbors(X[:2000], X, 5, hvdm.fit(X, X[:, 2] % 5))"
    assert megabytes_grown(setup, work) < 30


COUNT_LEAKS = """
    import ctypes, gc, json, resource, sys
    from tests.calls import make_calls

    class Heap(ctypes.Structure):
        names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
        _fields_ = [(name, ctypes.c_size_t) for name in names.split()]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Heap

    def holdings():
        gc.collect()
        heap = mallinfo()
        references = sum(map(sys.getrefcount, [None, True, False, *shared]))
        resident = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        return heap.hblkhd + heap.uordblks, sys.getallocatedblocks(), references, resident

    calls, shared = make_calls(4, sys.argv[1])
    calls["control"] = lambda kept=[]: kept.append([shared[0], shared[0].copy()])
    found = {}
    for name, call in calls.items():
        count = 2000 if name in ("training", "load", "unpickle") else 32_500
        for repeats in (1100, count):  # the first round fills caches
            before = holdings()
            for _ in range(repeats):
                call()
        found[name] = [count, *(new - old for new, old in zip(holdings(), before))]
    print(json.dumps(found))
"""


def test_a_million_calls_leak_nothing(tmp_path):
    found = json.loads(run_python(COUNT_LEAKS, tmp_path).stdout)
    count, *leaks = found.pop("control")
    assert min(leaks) > count / 2, "a deliberate leak went unseen"
    assert sum(count for count, *_ in found.values()) >= 1_000_000
    for name, (count, heap_bytes, objects, references, _) in found.items():
        # The least leak is a block of 24 bytes, an object or a reference a call; caches vary a bit.
        assert max(heap_bytes / 24, objects, abs(references)) < count / 8, name
    assert sum(resident_bytes for *_, resident_bytes in found.values()) < 1 << 20


WITH_LITTLE_ROOM = """
    import contextlib, copy, itertools, json, resource, sys
    import numpy as np
    import fasttf
    from tests.calls import make_calls

    @contextlib.contextmanager
    def room_for(n_bytes):
        taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        earlier = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (taken + n_bytes, earlier[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_AS, earlier)
"""
RAISE_THE_LIMIT = """
    fasttf.set_num_threads(int(sys.argv[2]))
    np.setbufsize(16)  # NumPy crashes if a ufunc's own buffers cannot be had
    n_failures = {}
    for name, call in make_calls(1500, sys.argv[1])[0].items():
        expected = copy.copy(call())
        for step in itertools.count():
            with contextlib.suppress(MemoryError):
                with room_for(int(4096 * (1.3**step - 1))):
                    result = call()
                break
        np.testing.assert_equal(result, expected)
        n_failures[name] = step
    print(json.dumps(n_failures))
"""
# Every large block then comes from the system, and goes back to it at once.
NO_SPARE_HEAP = {"MALLOC_MMAP_THRESHOLD_": "4096", "MALLOC_TOP_PAD_": "0", "MALLOC_ARENA_MAX": "1"}


@pytest.mark.parametrize("n_threads", ["1", "2"])
def test_running_out_is_a_memory_error_and_harms_nothing(n_threads, tmp_path):
    result = run_python(WITH_LITTLE_ROOM + RAISE_THE_LIMIT, tmp_path, n_threads, **NO_SPARE_HEAP)
    n_failures = json.loads(result.stdout)
    for name in ("cdist", "search", "layer", "backward", "network", "jacobian", "training"):
        assert n_failures[name] > 0, name


@pytest.mark.parametrize("megabytes", ["1", "20"])
def test_a_call_makes_do_with_the_threads_that_can_start(megabytes):
    code = """
    layer, X = fasttf.Layer("tanh", 64, 64), np.linspace(-1, 1, 64 * 50_000).reshape(-1, 64)
    fasttf.set_num_threads(1)
    expected, out = layer(X), np.empty_like(X)
    fasttf.set_num_threads(16)
    with room_for((2 + int(sys.argv[1])) << 20):
        layer(X, out=out)
    print(np.array_equal(out, expected), np.array_equal(layer(X), expected))
    """
    assert run_python(WITH_LITTLE_ROOM + code, megabytes).stdout == "True True\n"
