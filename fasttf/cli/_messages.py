"""Standard error. It needs no rich, which would slow the start of every command."""

import sys
from collections.abc import Iterable


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        printable = "".join(letter if letter.isprintable() else " " for letter in note)
        print(f"fasttf: {printable}", file=sys.stderr)
