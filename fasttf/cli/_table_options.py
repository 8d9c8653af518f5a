"""The options that say how a table is written, and what to learn from it."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fasttf._inputs import Array, listed

if TYPE_CHECKING:
    from fasttf._tables.source import Source

TABLE_HELP = "a CSV, gzipped CSV, Parquet or .npy file, or - for standard input"
_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}


def table_path(text: str) -> Path | None:
    return None if text == "-" else Path(text)


def count(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"must be a whole number of at least {least}, got {text!r}")
    return int(text)


def whole_number(text: str) -> int:
    return count(text, 0)


def _separator(text: str) -> str:
    letter = _SEPARATORS.get(text.lower(), text)
    if len(letter.encode()) != 1 or letter in '"\r\n':
        raise ArgumentTypeError(f"must be one ASCII character, tab or space, got {text!r}")
    return letter


def add_layout_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("how a CSV file is written").add_argument
    add("--separator", type=_separator, metavar="CHAR", help="default: a comma, ;, | or tab")
    add("--encoding", default="utf-8", metavar="NAME", help="default: utf-8")
    add("--decimal-comma", action="store_true", help="numbers are written as 1,5")
    add("--skip", type=whole_number, default=0, metavar="N", help="lines above the header")
    add("--multiline", action="store_true", help="a quoted cell may hold lines that look like rows")
    add("--no-header", action="store_true", help="columns go by position, and are named from 0")


def open_data(arguments: Namespace) -> "AbstractContextManager[Source]":
    from fasttf._tables.files import open_table
    from fasttf._tables.source import Layout

    if arguments.data is None and sys.stdin.isatty():
        raise ValueError("name a table to read, or pipe one in")
    how = arguments.separator, arguments.encoding, arguments.skip, not arguments.no_header
    return open_table(arguments.data, Layout(*how, arguments.decimal_comma, arguments.multiline))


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

    with open_data(arguments) as source:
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


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        printable = "".join(letter if letter.isprintable() else " " for letter in note)
        print(f"fasttf: {printable}", file=sys.stderr)
