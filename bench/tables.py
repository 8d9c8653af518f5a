"""Whole commands beside scripts that do the same, and a Dask cluster beside one of its workers."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import dask.array as da
import duckdb
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait
from sklearn.neural_network import MLPClassifier

import fasttf
from fasttf._timing import format_seconds

N_ROWS, TURNS = 5_000_000, 3
NAMES = [f"x{i}" for i in range(16)]
PREDICT = "-m", "fasttf", "predict", "model.ftf"
SCRIPT = """
import pickle, pandas
model = pickle.load(open("model.pickle", "rb"))
labels = model.predict(pandas.read_csv("large.csv"))
pandas.DataFrame({"prediction": labels}).to_csv("theirs.csv", index=False)
"""
COMMANDS = {
    "large": [*PREDICT, "large.csv", "-o", "ours.csv"],
    "pandas and scikit-learn": ["-c", SCRIPT],
    "DuckDB's copy": ["-c", "import duckdb; duckdb.sql(\"COPY (FROM 'large.csv') TO 'copy.csv'\")"],
    "small": [*PREDICT, "small.csv"],
    "help": ["-m", "fasttf", "--help"],
    "importing NumPy": ["-c", "import numpy"],
}

# Linux counts the parent's memory in a child's peak, so the child reports its own.
PEAK = """
import re, sys
from fasttf.cli import main
assert main(["predict", "model.ftf", "-o", "/dev/null"]) == 0
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024)
"""


def prepare(folder):
    rng = np.random.default_rng(0)
    duckdb.execute("SET enable_progress_bar = false")
    table = pd.DataFrame(rng.normal(size=(N_ROWS, len(NAMES))).round(5), columns=NAMES)
    duckdb.from_df(table).write_csv(str(folder / "large.csv"))
    table[:10].to_csv(folder / "small.csv", index=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = MLPClassifier(max_iter=20, random_state=0).fit(table[:2000], table.x0[:2000] > 0)
    (folder / "model.pickle").write_bytes(pickle.dumps(model))
    fasttf.convert(model).save(folder / "model.ftf")


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_commands(folder):
    environment = {k: v for k, v in os.environ.items() if not k.endswith("NUM_THREADS")}
    times = {name: [] for name in COMMANDS}
    for _ in range(TURNS):
        for name, words in COMMANDS.items():
            start = time.perf_counter()
            settings = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL}
            subprocess.run([sys.executable, *words], check=True, **settings)
            times[name].append(time.perf_counter() - start)
    assert pd.read_csv(folder / "ours.csv").equals(pd.read_csv(folder / "theirs.csv"))
    return {name: min(own) for name, own in times.items()}


def peak_megabytes(folder, n_copies):
    feed = f'(head -1 large.csv; for _ in $(seq {n_copies}); do tail -n +2 large.csv; done) | "$@"'
    return int(
        subprocess.check_output(["sh", "-c", feed, "", sys.executable, "-c", PEAK], cwd=folder)
    )


def time_cluster():
    layers = [fasttf.Layer("gaussian", 32, 2048, 0), fasttf.Layer("linear", 2048, 1, 0)]
    net, times = fasttf.Network(layers), {}
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    for name, n_workers in [("cluster", 2), ("one worker", 1)] * TURNS:
        with LocalCluster(n_workers=n_workers, **settings) as cluster, Client(cluster):
            X = (
                da.random.default_rng(0)
                .normal(size=(2_000_000, 32), chunks=(100_000, 32))
                .persist()
            )
            wait([X, net.predict(X[::1000]).persist()])  # the workers have imported fasttf
            times[name] = min(seconds(net.predict(X).compute), times.get(name, np.inf))
    return times


def measure():
    with tempfile.TemporaryDirectory() as name:
        prepare(Path(name))
        times = time_commands(Path(name))
        peaks = [peak_megabytes(name, n_copies) for n_copies in (1, 10)]
    times |= time_cluster()
    large = f"`predict`, {N_ROWS:,} rows (peak {peaks[0]} MB, and {peaks[1]} MB at ten times that)"
    pairs = [
        (large, "large", "pandas and scikit-learn"),
        ("The same", "large", "DuckDB's copy"),
        ("`predict`, 10 rows", "small", "importing NumPy"),
        ("`--help`", "help", "importing NumPy"),
        ("Two Dask workers, 2,000,000 rows by 2,048 centres", "cluster", "one worker"),
    ]
    return ["Work", "Time", "Beside", "Ratio"], [
        [
            work,
            format_seconds(times[ours]),
            f"{other} {format_seconds(times[other])}",
            f"**{times[other] / times[ours]:.2f}**",
        ]
        for work, ours, other in pairs
    ]
