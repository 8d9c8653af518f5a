"""What a table file is to its readers: names, and batches of rows."""

import difflib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from fasttf._inputs import Array, listed
from fasttf._tables.pipes import Pipe


class Layout(NamedTuple):
    """How a text file is written."""

    separator: str | None = None
    encoding: str = "utf-8"
    skip: int = 0
    has_header: bool = True
    decimal_comma: bool = False
    multiline: bool = False


class Batch(NamedTuple):
    columns: dict[int, Any]
    """Arrow arrays, by their position in the file."""
    rows: Array
    """The number by which the user finds each row."""


def tidy(text: str) -> str:
    """After a separator and a space, quotes reach us as part of the text."""
    text = unicodedata.normalize("NFC", text.strip())
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", tidy(text)).split()).casefold()


class Source(NamedTuple):
    names: list[str]
    """The positions as text, if the file has none."""
    is_named: bool
    is_text: bool
    read: Reader
    decimal_comma: bool = False
    pipe: Pipe | None = None

    @property
    def row_word(self) -> str:
        return "line" if self.is_text else "row"

    def where(self, batch: Batch, index: int, position: int | None) -> str:
        row = f"{self.row_word} {batch.rows[index]}"
        return row if position is None else f"{row}, column {self.names[position]!r}"

    def find(self, wanted: Sequence[str], needed_by: str) -> list[int]:
        """Case and spaces count only where they tell two columns apart."""
        alike: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            alike.setdefault(folded(name), []).append(position)
        found = [alike.get(folded(name), []) for name in wanted]
        for name, own in zip(wanted, found, strict=True):
            if len([i for i in own if self.names[i] == name] or own) > 1:
                raise ValueError(f"the table has more than one column {name!r}")
        positions = [
            next((i for i in own if self.names[i] == name), own[0]) if own else -1
            for name, own in zip(wanted, found, strict=True)
        ]
        lacking = [name for name, i in zip(wanted, positions, strict=True) if i < 0]
        if lacking:
            hint = self.header_hint if len(lacking) == len(wanted) else ""
            if near := difflib.get_close_matches(folded(lacking[0]), alike, 1):
                nearest = self.names[alike[near[0]][0]]
                hint = f"; the nearest to {lacking[0]!r} is {nearest!r:.60}{hint}"
            raise ValueError(
                f"{needed_by} {listed(lacking)}, but the table's columns are "
                f"{listed([name[:60] for name in self.names])}{hint}"
            )
        return positions

    @property
    def header_hint(self) -> str:
        if not (self.is_text and self.is_named):
            return ""
        return (
            ". If that is a title above the header, pass --skip 1 (or more lines); if the file "
            "has no header, --no-header; if it is split wrongly, --separator"
        )


Reader = Callable[[Sequence[int]], Iterator[Batch]]
