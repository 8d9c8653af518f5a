"""Compiles fma_peak.c for the kernel set in use."""

import ctypes
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import fasttf

HERE = Path(__file__).parent
FLAGS = {
    "baseline": "-DFTF_VECTOR_BITS=128",
    "avx2": "-DFTF_VECTOR_BITS=256 -mavx2 -mfma",
    "avx512": "-DFTF_VECTOR_BITS=512 -mavx512f -mavx512dq -mfma",
}


def compiler_flags():
    flags = f"-O2 -fopenmp -DREAL_BITS=32 {FLAGS[fasttf.build_info()['isa']]}"
    return [*flags.split(), "-I", HERE.parent / "csrc"]


@cache
def load_loop():
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "fma_peak.so")
        command = ["cc", *compiler_flags(), "-shared", "-fPIC", HERE / "fma_peak.c"]
        subprocess.run([*command, "-o", library], check=True)
        return ctypes.CDLL(library).multiply_add


def arithmetic_alone(n_products, n_threads):
    return partial(load_loop(), ctypes.c_size_t(n_products), n_threads)
