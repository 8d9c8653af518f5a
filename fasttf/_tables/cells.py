"""Cells as numbers or as text, however a gap is spelled."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttf._codes import NUMBER
from fasttf._inputs import Array
from fasttf._tables.arrow import from_numbers, from_texts, to_mask, to_numbers
from fasttf._tables.source import Batch, Source, folded

TEXT_GAPS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", r"\n"})

# These would be categories in a column of text.
_NUMBER_GAPS = TEXT_GAPS | {"none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "n.a.", "missing"}
_SPELLINGS = {"^true$": "1", "^false$": "0", "\N{MINUS SIGN}": "-", r"^\+": ""}


def is_gap(text: str) -> bool:
    return folded(text) in TEXT_GAPS


def is_numeric(cells: Any) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(test(cells.type) for test in tests)


def as_text(cells: Any, name: str) -> Any:
    if pa.types.is_boolean(cells.type):  # as Python spells them, and so a model's classes
        return pc.utf8_capitalize(cells.cast(pa.string()))
    try:
        return cells.cast(pa.string())
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:
        raise ValueError(f"column {name!r} holds {cells.type}, not numbers or text") from None


def parse_numbers(cells: Any, name: str, decimal_comma: bool) -> tuple[Array, Array]:
    """The values, with NaN for a gap, and the rows whose cells are neither."""
    if pa.types.is_duration(cells.type):  # whose counts are in whatever unit each file has
        raise ValueError(f"column {name!r} holds durations; make them numbers, such as seconds")
    if not is_numeric(cells):
        cells = as_text(cells, name)
    if is_numeric(cells) or not decimal_comma:
        with suppress(pa.ArrowInvalid):
            values = to_numbers(cells, np.float64, np.nan)
            return values, np.flatnonzero(np.isinf(values))
    texts = pc.utf8_lower(pc.utf8_trim(cells, ' \t\r\n"\N{NO-BREAK SPACE}'))
    if decimal_comma:  # a point is then a thousands mark or a slip, and is not guessed at
        texts = pc.replace_substring_regex(texts, r"\.(\d)", r" \1")
        texts = pc.replace_substring(texts, ",", ".")
    is_known = ~to_mask(pc.is_in(texts, value_set=from_texts([*_NUMBER_GAPS])), for_null=True)
    is_known &= to_mask(texts.is_valid())
    values, known = np.full(len(cells), np.nan), np.flatnonzero(is_known)
    texts = texts.filter(from_numbers(is_known))
    try:
        values[known] = to_numbers(texts, np.float64)
    except pa.ArrowInvalid:
        for spelling, plain in _SPELLINGS.items():
            texts = pc.replace_substring_regex(texts, spelling, plain)
        is_number = to_mask(pc.match_substring_regex(texts, f"^{NUMBER}$"))
        values[known[is_number]] = to_numbers(texts.filter(from_numbers(is_number)), np.float64)
    return values, np.flatnonzero(is_known & ~np.isfinite(values))


def bad_cell(source: Source, batch: Batch, index: int, position: int, hint: str = "") -> ValueError:
    text = str(batch.columns[position][int(index)].as_py())
    if source.decimal_comma and "." in text:
        hint = "; with --decimal-comma, a number has no point"
    elif source.is_text and re.fullmatch(r"[+-]?\d*,\d+([eE][+-]?\d+)?", text.strip()):
        hint = "; pass --decimal-comma if that is a decimal comma, or remove thousands marks"
    place = source.where(batch, index, position)
    return ValueError(f"{place}: {text[:60]!r} is not a finite number{hint}")


def read_numbers(source: Source, batch: Batch, position: int) -> Array:
    values, bad = parse_numbers(
        batch.columns[position], source.names[position], source.decimal_comma
    )
    if len(bad):
        raise bad_cell(source, batch, bad[0], position)
    return values
