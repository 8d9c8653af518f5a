"""The C library as its users get it: from CMake, and from the Python package."""

import ctypes
import re
import shutil
import sys
from ctypes import c_size_t, c_void_p

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fasttf
from fasttf._core import engine
from tests.files.reference import SAMPLES, saved
from tests.helpers import ROOT, assert_same_bits, random_network, run

HEADER = (ROOT / "csrc" / "include" / "fasttf.h").read_text()
FUNCTIONS = set(re.findall(r"^\w[\w *]*?\b(ftf_\w+)\(", HEADER, re.MULTILINE))
STRICT = "-Wall -Wextra -pedantic -Werror"
LABELS = "setosa\nvirginica\n"


@pytest.fixture(scope="module")
def build(c_build, tmp_path_factory):
    """A folder with the library installed in prefix/ after a move."""
    folder = tmp_path_factory.mktemp("c")
    run("cmake", "--install", c_build, "--strip", "--prefix", folder / "first", cwd=folder)
    (folder / "first").rename(folder / "prefix")
    return folder


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("use") / "examples")
    run(sys.executable, "make_model.py", cwd=folder)
    return folder


def shell(command, cwd, **environment):
    return run("sh", "-c", command, cwd=cwd, PYTHONPATH=str(ROOT), **environment)


def test_the_c_tests(c_build):
    lines = run(ROOT / "tests" / "c" / "run", c_build, c_build, cwd=ROOT).splitlines()
    for name in engine.available_isas():
        assert lines.count(f"{name} passed") == lines.count(f"{name} agrees") == 2


@pytest.mark.parametrize("isa", engine.available_isas())
def test_scoring_on_one_thread_never_allocates_locks_or_enters_openmp(c_build, tmp_path, isa):
    random_network((64, 600, 600, 3), np.float32).save(tmp_path / "wide.ftf")
    lines = run(c_build / "test_real_time", "wide.ftf", *SAMPLES, cwd=tmp_path, FASTTF_ISA=isa)
    assert lines.count("passed") == len(SAMPLES) + 1


def test_the_shared_library_is_small_and_exports_the_header_alone(build):
    library = build / "prefix" / "lib" / "libfasttf.so"
    assert library.stat().st_size < 3_000_000
    assert set(run("nm", "-D", "--defined-only", "-j", library, cwd=build).split()) == FUNCTIONS
    needed = re.findall(r"NEEDED.*\[([a-z]+)", run("readelf", "-d", library, cwd=build))
    assert set(needed) <= {"libc", "libm", "libgomp", "libomp", "libpthread", "ld"}


def test_the_packaged_archive_has_one_prefix_and_no_openmp():
    defined = run("nm", "-g", "--defined-only", "-j", fasttf.get_library(), cwd=ROOT).split()
    assert {name for name in defined if not name.startswith("ftf_")} == set()
    assert not re.search(r"(?i)\bg?omp_", run("nm", "-u", fasttf.get_library(), cwd=ROOT))


def test_the_library_has_no_way_to_print_or_to_end_the_process():
    needed = set(run("nm", "-u", "-j", fasttf.get_library(), cwd=ROOT).split())
    forbidden = r"_*(abort|exit|assert_fail|raise|v?f?printf|f?puts|perror|std(out|err))(_chk)?"
    assert "malloc" in needed
    assert not [name for name in needed if re.fullmatch(forbidden, name)]


def test_the_header_and_the_cython_declarations_agree():
    declared = (ROOT / "fasttf" / "c_library.pxd").read_text()
    assert set(re.findall(r"(ftf_\w+)\(", declared)) == FUNCTIONS
    assert f'#define FTF_VERSION "{fasttf.__version__}"' in HEADER


def test_find_package(build, examples):
    configure = f"cmake -S . -B built -G Ninja -DCMAKE_PREFIX_PATH={build}/prefix"
    shell(f"{configure} && cmake --build built", examples)
    assert shell("built/classify && built/from_arrays", examples) == LABELS + "0 1 1 0\n"


@pytest.mark.parametrize("static", ["", "--static"])
def test_pkg_config(static, build, examples):
    lib = build / "prefix" / "lib"
    command = f"cc {static} classify.c $(pkg-config {static} --cflags --libs fasttf) && ./a.out"
    paths = {"PKG_CONFIG_PATH": str(lib / "pkgconfig"), "LD_LIBRARY_PATH": str(lib)}
    assert shell(command, examples, **paths) == LABELS


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11 -x c++"])
def test_the_packaged_library(compiler, examples):
    flags = "-x none $(python -m fasttf config --cflags --libs)"
    assert shell(f"{compiler} {STRICT} classify.c {flags} && ./a.out", examples) == LABELS
    shell("python -m fasttf embed iris.ftf -o iris.h", examples)
    lines = shell(f"{compiler} {STRICT} embedded.c {flags} && ./a.out", examples).splitlines()
    rows = [[6, 2.8, 4.8, width] for width in (1.2, 1.8, 2.4)]
    expected = fasttf.load(examples / "iris.ftf").predict_proba(rows)[:, 2]
    assert_allclose([float(line.split()[-1]) for line in lines], expected, atol=0.006)


def test_the_sample_in_the_docs(examples):
    code = re.search(r"```c\n(.*?)```", (ROOT / "docs" / "c.md").read_text(), re.DOTALL)[1]
    (examples / "sample.c").write_text(code)
    command = f"cc {STRICT} sample.c $(python -m fasttf config --cflags --libs) && ./a.out"
    assert shell(command, examples) == "setosa: 1.00\n"


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_fortran(examples):
    command = "gfortran -std=f2008 classify.f90 $(python -m fasttf config --libs) && ./a.out"
    rows = [[5.1, 3.5, 1.4, 0.2], [6.5, 3.0, 5.8, 2.2]]
    expected = fasttf.load(examples / "iris.ftf").predict_proba(rows)
    assert_allclose(np.loadtxt(shell(command, examples).splitlines()), expected, atol=1e-6)


def test_cython(examples):
    shell("python build_scorer.py", examples)
    code = "import numpy, scorer; print(scorer.count_labels(b'iris.ftf', numpy.eye(4) * 9, 2))"
    labels = fasttf.load(examples / "iris.ftf").predict(np.eye(4) * 9)
    assert int(run(sys.executable, "-c", code, cwd=examples)) == sum(labels == "virginica") > 0


@pytest.fixture(scope="module", params=["shared", "packaged"])
def library(request, build):
    if request.param == "shared":
        return ctypes.CDLL(build / "prefix" / "lib" / "libfasttf.so")
    # The archive hides its symbols, so a table of their addresses stands in for the exports.
    names = sorted(FUNCTIONS)
    (build / "table.c").write_text(f"#include <fasttf.h>\nvoid *table[] = {{{', '.join(names)}}};")
    shell("cc -shared -fPIC table.c $(python -m fasttf config --cflags --libs) -o table.so", build)
    table = (c_void_p * len(names)).in_dll(ctypes.CDLL(build / "table.so"), "table")
    calls = map(ctypes.CFUNCTYPE(ctypes.c_int), table)
    return type("Library", (), dict(zip(names, map(staticmethod, calls), strict=True)))


def call(library, name, X, *arguments):
    """The function for X's dtype, with arrays by address and integers as sizes."""
    passed = [
        a.ctypes if isinstance(a, np.ndarray) else c_size_t(a) if isinstance(a, int) else a
        for a in arguments
    ]
    assert getattr(library, f"ftf_{name}_f{8 * X.itemsize}")(*passed) == 0


def test_c_and_python_give_the_same_bits(library, dtype, rng):
    wide = random_network((20, 700, 5), dtype, last="softmax", classes=range(5))
    for net in [wide, *map(fasttf.load, SAMPLES)]:
        X = rng.normal(size=(301, net.n_inputs)).astype(dtype)
        X[:, 1:3] = X[:, 1:3] > 0
        model, work, data = c_void_p(), c_void_p(), saved(net)
        assert library.ftf_model_load_memory(data, c_size_t(len(data)), ctypes.byref(model)) == 0
        assert library.ftf_workspace_create(model, 2, ctypes.byref(work)) == 0
        answers = {"forward": net(X), "jacobian": net.jacobian(X[:7])}
        if getattr(net, "classes_", None) is not None:
            answers["predict"] = net._label_indices(X)
            answers["predict_proba"] = net.predict_proba(X)
            answers["decision_function"] = net.decision_function(X)
        for name, expected in answers.items():
            found = np.empty(expected.shape, np.int64 if name == "predict" else dtype)
            call(library, name, X, model, work, X, len(found), found)
            with np.errstate(over="ignore"):
                assert_same_bits(found, expected.astype(found.dtype))
        library.ftf_workspace_free(work)
        library.ftf_model_free(model)


def test_outputs_and_distances_have_the_same_bits_too(library, dtype, rng):
    X = rng.normal(size=(90, 11)).astype(dtype)
    values, distances = np.empty_like(X), np.empty((90, 90), dtype)
    call(library, "output", X, b"s4", None, 0, X, X.size, values)
    assert_same_bits(values, fasttf.outputs.s4(X))
    call(library, "derivative", X, b"tanh", None, 0, X, X.size, values)
    assert_same_bits(values, fasttf.outputs.derivative("tanh", X))
    call(library, "cdist", X, b"canberra", None, 0, X, 90, X, 90, 11, distances)
    assert_same_bits(distances, fasttf.distance.cdist(X, X, "canberra"))

    index, nearest, rows = c_void_p(), np.empty((90, 4), dtype), np.empty((90, 4), np.int64)
    call(library, "index_create", X, b"cosine", None, 0, X, 90, 11, ctypes.byref(index))
    call(library, "kneighbors", X, index, X, 90, 4, nearest, rows)
    library.ftf_index_free(index)
    expected = fasttf.distance.kneighbors(X, X, 4, "cosine")
    assert_same_bits(nearest, expected[0])
    assert np.array_equal(rows, expected[1])
