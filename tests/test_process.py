"""fasttf as a guest in a process: imports, kernel sets, forks and memory."""

import textwrap

import pytest

from fasttf._core import engine
from tests.helpers import megabytes_grown, run_python


def test_import_brings_in_numpy_alone():
    code = """
        import sys
        before = set(sys.modules)
        import fasttf
        new = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*sorted(n for n in new - sys.stdlib_module_names if "cython" not in n))
    """
    assert run_python(code).stdout.split() == ["fasttf", "numpy"]


def test_subnormals_survive_import_and_use():
    code = """
        import sys, fasttf
        fasttf.Layer("tanh", 64, 64)([[1] * 64] * 10_000)
        print(sys.float_info.min / 4 > 0)
    """
    assert run_python(code).stdout == "True\n"


SHOW_ISA = "import fasttf; print(fasttf.build_info()['isa'])"


@pytest.mark.parametrize("name", engine.available_isas())
def test_a_kernel_set_can_be_forced(name):
    assert run_python(SHOW_ISA, FASTTF_ISA=name.upper()).stdout == name + "\n"


def test_the_fastest_kernel_set_is_the_default():
    assert run_python(SHOW_ISA, FASTTF_ISA="").stdout == engine.available_isas()[-1] + "\n"


@pytest.mark.parametrize("name", sorted({"avx2", "avx512", "sve"} - set(engine.available_isas())))
def test_a_kernel_set_that_cannot_run_is_an_error(name):
    result = run_python(SHOW_ISA, check=False, FASTTF_ISA=name)
    assert result.returncode == 1
    assert f"FASTTF_ISA={name} is not a kernel set that this CPU can run" in result.stderr


FORK = """
    import ctypes, ctypes.util, os, signal, sys
    import numpy as np

    def ours():
        import fasttf
        fasttf.set_num_threads(2)
        X = np.linspace(-1, 1, 64 * 20_000).reshape(-1, 64)
        layer = fasttf.Layer("tanh", 64, 64, seed=0)
        assert np.allclose(layer(X), np.tanh(np.einsum("nd,md->nm", X, layer.params["w"])))

    def another_library():
        gomp = ctypes.CDLL(ctypes.util.find_library("gomp"), ctypes.RTLD_GLOBAL)
        gomp.GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)

    def nothing():
        pass

    in_parent, in_child = (globals()[name] for name in sys.argv[1:])
    in_parent()
    if os.fork() == 0:
        signal.alarm(30)
        in_child()
        os._exit(0)
    print(os.wait()[1])
    in_parent()
"""


@pytest.mark.parametrize(
    ("in_parent", "in_child"),
    [
        ("ours", "ours"),
        ("another_library", "ours"),
        ("ours", "another_library"),
        ("nothing", "ours"),
    ],
)
def test_a_forked_child_finishes(in_parent, in_child):
    assert run_python(FORK, in_parent, in_child).stdout == "0\n"


def test_a_fork_between_import_and_first_use():
    code = "import fasttf\n" + textwrap.dedent(FORK)
    assert run_python(code, "another_library", "ours").stdout == "0\n"


def test_memory_follows_the_output():
    setup = """
        layers = [fasttf.Layer("s1", 4, 10_000, 0, "f"), fasttf.Layer("linear", 10_000, 1, 0, "f")]
        X = np.ones((100_000, 4))
    """
    assert megabytes_grown(setup, "fasttf.Network(layers)(X)") < 10


def test_calls_and_failures_leak_nothing():
    setup = """
        def work(repeats):
            for _ in range(repeats):
                layer = fasttf.Layer.from_params("multistep", w=np.ones((9, 3)))
                net = fasttf.Network([fasttf.Scale([1, 2, 3]), fasttf.Concat([layer, layer])])
                net([[1, 2, 3]]), layer.params, fasttf.outputs.multistep([1, 2])
                try:
                    fasttf.Layer.from_params("multistep", w=np.ones((9, 3)), bias=np.nan)
                except ValueError:
                    pass
        work(1000)
    """
    assert megabytes_grown(setup, "work(40_000)") < 1


def test_integer_rows_are_not_converted_whole():
    setup = "layer, X = fasttf.Layer('s1', 784, 1), np.ones((50_000, 784), np.uint8)"
    assert megabytes_grown(setup, "layer(X)") < 20


def test_exit_while_a_daemon_thread_is_in_a_call():
    code = """
        import ctypes, threading, time
        import numpy as np
        import fasttf

        # Keeps the process alive after the interpreter is gone, as C libraries' own exits may.
        libc = ctypes.CDLL(None)
        getattr(libc, "__cxa_atexit")(libc.usleep, ctypes.c_void_p(400_000), None)
        net = fasttf.Network([fasttf.Layer("s1", 8, 4000), fasttf.Layer("s1", 4000, 1)])
        X = np.broadcast_to(np.ones(8), (10**8, 8))
        threading.Thread(target=net, args=(X,), daemon=True).start()
        time.sleep(0.1)
    """
    assert run_python(code, check=False).returncode == 0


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
