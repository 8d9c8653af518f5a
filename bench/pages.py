"""Writes tables into the marked sections of the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def markdown(header, rows):
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_section(page, name, text):
    marked = re.compile(f"(?<=<!-- {name} -->\n).*(?=<!-- end of {name} -->)", re.DOTALL)
    page.write_text(marked.sub(lambda _: text, page.read_text()))
    print(text, flush=True)
