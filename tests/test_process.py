"""fasttf as a guest in a process: imports, locales, kernel sets and forks."""

import textwrap

import pytest

from fasttf._core import engine
from tests.helpers import run, run_python


def test_import_brings_in_numpy_alone():
    code = """
        import sys
        before = set(sys.modules)
        import fasttf
        assert "numpy.random" not in sys.modules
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


@pytest.mark.parametrize("order", ["fasttf torch sklearn.cluster", "sklearn.cluster torch fasttf"])
def test_beside_libraries_that_bring_their_own_openmp(order, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.delenv("KMP_DUPLICATE_LIB_OK", raising=False)
    code = """
        import importlib, sys
        import numpy as np

        X = np.linspace(-1, 1, 200_000).reshape(-1, 4)
        uses = {
            "fasttf": lambda ours: np.allclose(ours.outputs.tanh(X), np.tanh(X)),
            "torch": lambda torch: np.allclose(torch.tensor(X).tanh().numpy(), np.tanh(X)),
            "sklearn.cluster": lambda cluster: cluster.KMeans(2).fit(X).labels_.max() == 1,
        }
        print(all(uses[name](importlib.import_module(name)) for name in sys.argv[1:] * 2))
    """
    assert run_python(code, *order.split()).stdout == "True\n"


def test_model_files_in_a_locale_with_a_decimal_comma(tmp_path):
    letters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "letters").write_text(f"<code_set_name> ASCII\nCHARMAP\n{letters}END CHARMAP\n")
    numbers = 'decimal_point ","\nthousands_sep "."\ngrouping 3;3'
    (tmp_path / "numbers").write_text(f"LC_NUMERIC\n{numbers}\nEND LC_NUMERIC\n")
    # It fails for the categories that are left out, but writes this one.
    run("sh", "-c", "localedef -c -f ./letters -i ./numbers ./comma || true", cwd=tmp_path)
    code = """
        import locale, numpy as np, fasttf
        from tests.files.reference import SAMPLES, saved

        def work():
            models = [fasttf.load(path) for path in SAMPLES]
            models.append(fasttf.Network([fasttf.Layer("logistic", 3, 1, 0)], classes=[0.5, 1e4]))
            return [(saved(m), m(np.ones((1, m.n_inputs))).tolist()) for m in models]

        expected = work()
        locale.setlocale(locale.LC_NUMERIC, "comma")
        print(locale.str(0.5), work() == expected)
    """
    assert run_python(code, LOCPATH=str(tmp_path)).stdout == "0,5 True\n"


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
        time.sleep(0.02)  # the call next looks for Ctrl-C once the interpreter is gone
    """
    assert run_python(code, check=False).returncode == 0
