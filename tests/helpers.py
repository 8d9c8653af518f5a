import itertools
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import fasttf

ROOT = Path(__file__).parent.parent
GOLDEN = json.loads((ROOT / "tests" / "golden.json").read_text())


def golden_cases(section, name, dtype=np.float64):
    """(args, kwargs, expected), where strings such as "nan" have become numbers."""
    cases = GOLDEN[section][name]
    assert cases
    for case in cases:
        with np.errstate(over="ignore"):
            args = [np.array(arg, float).astype(dtype) for arg in case["args"]]
        yield args, case["kwargs"], np.array(case["expected"], float)


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    nan = np.isnan(expected)
    np.testing.assert_array_equal(np.isnan(actual), nan)
    assert actual[~nan].tobytes() == expected[~nan].tobytes()


def random_layer(name, n_inputs, n_units, dtype, seed=0, **options):
    bias = np.random.default_rng(seed).normal(size=n_units)
    return fasttf.Layer(name, n_inputs, n_units, seed, dtype, bias=bias, **options)


def random_network(widths, dtype, hidden="tanh", last="linear", **keywords):
    names = [hidden] * (len(widths) - 2) + [last]
    shapes = zip(names, itertools.pairwise(widths), strict=True)
    layers = [random_layer(name, *shape, dtype, seed) for seed, (name, shape) in enumerate(shapes)]
    return fasttf.Network(layers, **keywords)


def unaligned(array):
    buffer = bytearray(array.nbytes + 1)
    copy = np.frombuffer(buffer, array.dtype, offset=1).reshape(array.shape)
    copy[...] = array
    return copy


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


# Each gives an equal 2-D array, laid out differently.
LAYOUTS = {
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "padded rows": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "reversed columns": lambda X: X[:, ::-1].copy()[:, ::-1],
    "reversed rows": lambda X: X[::-1].copy()[::-1],
    "Fortran": np.asfortranarray,
    "padded Fortran": lambda X: np.asfortranarray(np.vstack([X, X]))[: len(X)],
    "unaligned": unaligned,
    "read-only": read_only,
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
}


def run(*command, cwd, **environment):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path} | environment
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_python(code, *arguments, check=True, **environment):
    """Runs code in a new interpreter, with no thread limits but those given."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("OMP_")}
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *arguments],
        env=inherited | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0 or not check, result.stderr
    return result


MEASURE_GROWTH = """
    import re, sys
    import numpy as np
    import fasttf

    def peak_megabytes():
        return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024

    fasttf.set_num_threads(2)
    exec(sys.argv[1])
    before = peak_megabytes()
    exec(sys.argv[2])
    print(peak_megabytes() - before)
"""


def megabytes_grown(setup, work):
    """How far `work` raises the peak memory of a new interpreter that has run `setup`."""
    return float(run_python(MEASURE_GROWTH, textwrap.dedent(setup), work).stdout)
