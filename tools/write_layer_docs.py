"""Writes the tables of docs/layers.md from the catalogue. Run it after changing a kind of layer."""

import re
from pathlib import Path

import fasttf

PAGE = Path(__file__).parent.parent / "docs" / "layers.md"
MARKED = re.compile(r"(?<=<!-- catalogue -->\n).*(?=<!-- end of catalogue -->)", re.DOTALL)
HEADERS = "Name", "Eq", "One unit", "Arrays", "Options", "Count", "Reach", "Sep", "Sym"


def _setting(name, default):
    return f"`{name}={default:g}`" if isinstance(default, float) else f"`{name}={default!r}`"


def _cells(kind):
    arrays = [
        f"`{name}`" if default is None else _setting(name, default)
        for name, default in kind.arrays.items()
        if name not in kind.optional_arrays
    ]
    return [
        f"`{kind.name}`" + ("" if kind.source == "table 1" else "\\*"),
        kind.equation,
        f"`{kind.formula}`",
        ", ".join([*arrays, *(f"optional `{name}`" for name in kind.optional_arrays)]),
        ", ".join(_setting(*option) for option in kind.options.items()),
        kind.parameter_count,
        kind.reach,
        kind.separable,
        kind.symmetry,
    ]


def _row(cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _tables():
    kinds, lines = fasttf.catalogue(), []
    for family in dict.fromkeys(kind.family for kind in kinds):
        lines += ["", f"### {family.capitalize()} layers", ""]
        lines += [_row(HEADERS), "|---" * len(HEADERS) + "|"]
        lines += [_row(_cells(kind)) for kind in kinds if kind.family == family]
    return "\n".join([*lines, "", ""])


def current_page():
    return MARKED.sub(lambda _: _tables(), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_page())
