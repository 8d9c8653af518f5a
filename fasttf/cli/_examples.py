"""The options that say what to learn from a table, and the examples that follow from them."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import Any

from fasttf._inputs import Array, listed
from fasttf.cli._messages import tell
from fasttf.cli._signals import ending_on_signals
from fasttf.cli._table_options import (
    TABLE_HELP,
    add_layout_arguments,
    count,
    open_data,
    table_path,
    whole_number,
)


def add_example_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=table_path, help=TABLE_HELP)
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add(
        "--task",
        choices=["classification", "regression"],
        help="default: classification for text, or for a few different whole numbers",
    )
    repeated: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN"}
    add("--nominal", **repeated, help="take this column's cells as categories; may be repeated")
    add("--ignore", **repeated, help="leave this column out; may be repeated")
    add("--dtype", choices=["float32", "float64"], help="default: float64; float32 is faster")
    add("--epochs", type=count, metavar="N", help="default: suits the number of rows")
    add("--seed", type=whole_number, default=0, metavar="N", help="default: 0")
    add("--json", action="store_true", help="print the report as JSON")
    add_layout_arguments(parser)


def read_examples(arguments: Namespace) -> tuple[Any, Array, bool]:
    """The inputs, the targets, and whether those are classes."""
    from fasttf._tables import examples
    from fasttf.estimators.comparison import is_classification

    with open_data(arguments) as source, ending_on_signals():
        X, y, notes = examples.read_examples(
            source, arguments.target, arguments.nominal, arguments.ignore, arguments.task
        )
    tell(notes)
    classifies = is_classification(y, arguments.task)
    if classifies and y.dtype.kind == "f":
        if abs(y).max() >= 2**53:
            raise ValueError("these class numbers are too long; name the target with --nominal")
        y = y.astype(int)
    counts = Counter(y.tolist() if classifies else ())
    if len(y) > 20 and 2 * len(counts) > len(y):
        raise ValueError(
            f"most values of {arguments.target!r} differ, so they are no classes; if they are "
            "meant as numbers, --task regression finds the cell at fault"
        )
    if rare := [label for label, count in counts.items() if count == 1]:
        tell([f"classes with a single row, which may be typos: {listed(rare)}"])
    return X, y, classifies
