"""Fit a network to a table, and save it. A fifth of the rows is first held out for a score."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from fasttf._catalogue import LAYERS, as_name
from fasttf._extras import require
from fasttf._inputs import listed
from fasttf._targets import held_out_rows
from fasttf.cli import _table_options as options
from fasttf.cli._console import plain_console
from fasttf.cli._examples import add_example_arguments, read_examples
from fasttf.cli._files import check_destination
from fasttf.cli._reports import print_json


def _layer(text: str) -> tuple[str, int]:
    name, _, size = as_name(text).partition(":")
    if name not in LAYERS or not size:
        raise ArgumentTypeError(f"{text!r} is not NAME:UNITS with a layer from `fasttf list`")
    return name, options.count(size)


def _hidden(text: str) -> list[Any]:
    return [[_layer(part) for part in stage.split("+")] for stage in text.split(",")]


def add_arguments(parser: ArgumentParser) -> None:
    add_example_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the .ftf file to write")
    add(
        "--hidden",
        type=_hidden,
        action="extend",
        metavar="NAME:UNITS",
        help="such as bicentral:32; a comma stacks layers, and + sets them side by side. "
        "Default: conical:128 for classes, and gelu:128 for numbers",
    )
    add("--crisp", action="store_true", help="train bicentral units, by default 8, to give rules")
    add(
        "--holdout",
        type=float,
        default=0.2,
        metavar="SHARE",
        help="of the rows, for the score; the saved network is then fitted again on all. 0 skips "
        "the score. Default: 0.2",
    )


def _estimator(arguments: Namespace, classifies: bool) -> Any:
    from fasttf.estimators import TransferClassifier, TransferRegressor

    settings = {"epochs": arguments.epochs, "dtype": arguments.dtype}
    settings |= {"random_state": arguments.seed, "verbose": sys.stderr.isatty()}
    if arguments.crisp:
        if not classifies:
            raise ValueError("--crisp is for classification")
        settings |= {"crisp": True, "hidden": [("bicentral", 8)]}
    settings |= {"hidden": arguments.hidden} if arguments.hidden else {}
    return (TransferClassifier if classifies else TransferRegressor)(**settings)


def _held_out_score(model: Any, X: Any, y: Any, arguments: Namespace, classifies: bool) -> Any:
    from fasttf.estimators.comparison import score_with_error

    labels = np.unique(y, return_inverse=True)[1] if classifies else y[:, None]
    fitting, held = held_out_rows(labels, arguments.holdout, np.random.default_rng(arguments.seed))
    answers = model.fit(X.take(fitting), y[fitting]).predict(X.take(held))
    score, error = score_with_error(y[held], answers, classifies)
    measure = "accuracy" if classifies else "R^2"
    return {"measure": measure, "score": score, "standard_error": error, "n_rows": len(held)}


def run(arguments: Namespace) -> None:
    console = plain_console()
    require("sklearn", "sklearn")
    check_destination(arguments.output, arguments.data)
    if not 0 <= arguments.holdout < 1:
        raise ValueError(f"--holdout must be at least 0 and below 1, got {arguments.holdout}")
    X, y, classifies = read_examples(arguments)
    model = _estimator(arguments, classifies)
    held = _held_out_score(model, X, y, arguments, classifies) if arguments.holdout else None
    network = model.fit(X, y).network_
    network.save(arguments.output)

    nominal = list(network.categories)
    numeric = [name for name in X.column_names if name not in (*nominal, *network.unused_columns)]
    report: dict[str, Any] = {
        "task": "classification" if classifies else "regression",
        "n_rows": len(y),
        "numeric_columns": numeric,
        "nominal_columns": nominal,
        "empty_columns": list(network.unused_columns),
        "classes": network.classes_.tolist() if classifies else None,
        "held_out": held,
        "model": str(arguments.output),
    }
    if arguments.json:
        print_json(report)
        return
    task = f"Classification into {listed(report['classes'])}" if classifies else "Regression"
    lines = [f"{task}, from {len(y):,} rows"]
    lines += [
        f"{kind} columns: {listed(own)}"
        for kind, own in (
            ("Numeric", numeric),
            ("Nominal", nominal),
            ("Empty", network.unused_columns),
        )
        if own
    ]
    if held:
        figures = f"{held['score']:.4f} +- {held['standard_error']:.4f}"
        lines.append(f"Held-out {held['measure']}: {figures} on {held['n_rows']:,} rows")
    lines.append(f"Wrote {str(arguments.output)!r}, fitted on all rows")
    console.print("\n".join(lines), soft_wrap=True)
