"""Starts a process in which every contender has the same threads and cores."""

import os
import subprocess
import sys

import threadpoolctl

from bench.pages import ROOT


def blas_kernels():
    return {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}


def run_module(arguments, n_threads, variables=None, **options):
    limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    # JAX has no thread setting, and sizes its pool from the affinity mask.
    cpus = sorted(os.sched_getaffinity(0))[:n_threads]
    # faiss ships an older OpenBLAS, which falls back to SSE on CPUs newer than itself.
    same_blas = {"OPENBLAS_CORETYPE": min(blas_kernels())} if blas_kernels() else {}
    return subprocess.run(
        [sys.executable, "-m", *arguments],
        env=os.environ | same_blas | dict.fromkeys(limits, str(n_threads)) | (variables or {}),
        preexec_fn=lambda: os.sched_setaffinity(0, cpus),
        cwd=ROOT,
        check=True,
        **options,
    )
