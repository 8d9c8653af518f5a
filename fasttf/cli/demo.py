"""Fit scikit-learn's MLP on its digits, convert it, and compare answers and speed."""

import time
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
from rich import box
from rich.table import Column, Table

import fasttf
from fasttf._extras import require
from fasttf._inputs import Array
from fasttf._timing import cpu_name, format_seconds, time_in_turns
from fasttf.cli._console import plain_console

_BATCH_ROWS = 50_000
_TOLERANCE = 1e-12


def _fit() -> tuple[Any, Array, float]:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, y = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    model = make_pipeline(StandardScaler(), MLPClassifier(max_iter=500, random_state=0))
    return model.fit(X_train, y_train), X, model.score(X_test, y_test)


def _seconds_for(model: Any, rows: Array) -> float:
    time.sleep(0.2)  # the other library's idle threads spin for a while before they sleep
    return time_in_turns({"call": partial(model.predict_proba, rows)}, 5)["call"].seconds


def _speed_table(model: Any, net: fasttf.Network, X: Array) -> Table:
    headers = (Column(name, justify="right") for name in ("scikit-learn", "fasttf", "speed-up"))
    table = Table("predict_proba", *headers, box=box.SIMPLE_HEAD)
    for rows in (np.resize(X, (_BATCH_ROWS, X.shape[1])), X[:1]):
        turns = [[_seconds_for(contender, rows) for contender in (model, net)] for _ in range(3)]
        theirs, ours = np.median(turns, axis=0)
        if len(rows) == 1:
            cells = ["latency, one row", format_seconds(theirs), format_seconds(ours)]
        else:
            rates = [f"{len(rows) / seconds:,.0f} rows/s" for seconds in (theirs, ours)]
            cells = [f"throughput, {len(rows):,} rows", *rates]
        table.add_row(*cells, f"{theirs / ours:.1f}x")
    return table


def run(_: Namespace) -> None:
    console = plain_console()
    require("sklearn", "sklearn")
    from threadpoolctl import threadpool_limits

    info = fasttf.build_info()
    console.print(f"{cpu_name()}, {info['isa']} kernels, threads for each side: {info['threads']}")
    with threadpool_limits(info["threads"]):
        model, X, accuracy = _fit()
        console.print(f"Fitted a 64-100-10 MLP on the digits: {accuracy:.1%} on held-out rows.")
        net = fasttf.convert(model)
        difference = np.abs(net.predict_proba(X) - model.predict_proba(X)).max()
        if difference > _TOLERANCE or not np.array_equal(net.predict(X), model.predict(X)):
            raise ValueError(f"the answers differ; probabilities by up to {difference:.1e}")
        console.print(
            f"The answers agree: all {len(X):,} labels, and probabilities within {difference:.1e}."
        )
        console.print(_speed_table(model, net, X))
