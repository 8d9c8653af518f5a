"""Imports and includes follow the levels of docs/architecture.md."""

import ast
import graphlib
import re

import pytest

from tests.helpers import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text()


def depths_in(folder):
    """The row of the folder's table that names each of its parts."""
    table = re.search(rf"^\| In `{folder}/`.*\n.*\n((\|.*\n)+)", PAGE, re.MULTILINE)[1]
    cells = [row.split("|")[1] for row in table.splitlines()]
    return {name: i for i, cell in enumerate(cells) for name in re.findall(r"`(\w+)", cell)}


def parts_of(folder, pattern):
    """Each file, after the name of its part."""
    paths = sorted((ROOT / folder).rglob(pattern))
    return [(path.relative_to(ROOT / folder).parts[0].partition(".")[0], path) for path in paths]


def imported_by(path):
    """Also inside functions. What the package itself gives counts as its __init__."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = [*(prefix + alias.name).split("."), ""]
                if package == "fasttf":
                    yield part if part in depths_in("fasttf") else "__init__"


def python_uses():
    for part, path in parts_of("fasttf", "*.py"):
        # The command is a user of the package, which in turn gathers all the rest.
        if not part.startswith("__"):
            used = set(imported_by(path)) - ({"__init__"} if part == "cli" else set())
            yield part, path, used


def c_uses():
    for part, path in parts_of("csrc", "*.[ch]"):
        names = re.findall(r'#include "(\w+)', path.read_text())
        yield part, path, {"include" if name == "fasttf" else name for name in names}


@pytest.mark.parametrize(("folder", "uses"), [("fasttf", python_uses), ("csrc", c_uses)])
def test_each_level_uses_only_those_below(folder, uses):
    depths, graph = depths_in(folder), graphlib.TopologicalSorter()
    for part, path, used in uses():
        assert part in depths, f"docs/architecture.md gives {part} no level"
        above = {name for name in used if depths.get(name, -1) < depths[part]}
        assert not above, f"{path} uses {above}"
        graph.add(part, *used - {part})
    graph.prepare()  # which refuses a circle
    assert all(list((ROOT / folder).glob(f"{name}*")) for name in depths)
