"""The options that say where a table is, and how it is written."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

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


def open_data(arguments: Namespace) -> AbstractContextManager[Source]:
    from fasttf._tables.files import open_table
    from fasttf._tables.source import Layout

    if arguments.data is None and sys.stdin.isatty():
        raise ValueError("name a table to read, or pipe one in")
    how = arguments.separator, arguments.encoding, arguments.skip, not arguments.no_header
    return open_table(arguments.data, Layout(*how, arguments.decimal_comma, arguments.multiline))
