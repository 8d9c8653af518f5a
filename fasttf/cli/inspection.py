"""Show a model file's stages, shapes, columns and classes, and with data its bands or rules."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.tree import Tree

import fasttf
from fasttf.cli._console import plain_console
from fasttf.cli._files import load_model
from fasttf.cli._reports import print_json
from fasttf.cli._table_options import add_layout_arguments, table_path
from fasttf.containers import Container
from fasttf.stage import Stage

_MOST_SHOWN = 12


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a .ftf file")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    parser.add_argument("--data", type=Path, metavar="FILE", help="a table, for the bands or rules")
    parser.add_argument("--target", metavar="COLUMN", help="the column of --data with true classes")
    add_layout_arguments(parser)


def _settings(stage: Stage) -> dict[str, Any]:
    """Those that are one word or number."""
    stored = {} if isinstance(stage, Container) else stage._options()
    return {
        name: value if isinstance(value, str) or np.isfinite(value) else str(value)
        for name, value in stored.items()
        if isinstance(value, (str, float)) and not name.startswith("n_")
    }


def _describe_stage(stage: Stage) -> dict[str, Any]:
    return {
        "kind": stage._kind,
        "n_inputs": stage.n_inputs,
        "n_outputs": stage.n_outputs,
        "arrays": {name: array.shape for name, array in stage._arrays().items()},
        "options": _settings(stage),
        "layers": [_describe_stage(layer) for layer in getattr(stage, "layers", ())],
        "heads": {
            name: _describe_stage(head) for name, head in getattr(stage, "heads", {}).items()
        },
    }


def _describe(model: Stage) -> dict[str, Any]:
    schema, options = model._schema, model._options() if isinstance(model, Container) else {}
    layers = (stage for stage in model._walk() if isinstance(stage, fasttf.Layer))
    columns = [
        {
            "name": options["columns"][position] if schema.names else None,
            "categories": list(schema.codes.get(position, ())),
            "unused": position in schema.unused,
        }
        for position in range(model.n_inputs if any(schema) else 0)
    ]
    return {
        "dtype": model.dtype and model.dtype.name,
        "n_parameters": sum(array.size for layer in layers for array in layer.params.values()),
        "classes": options.get("classes"),
        "multilabel": getattr(model, "multilabel", False),
        "probabilities": model._has_probabilities,
        "columns": columns,
        "stage": _describe_stage(model),
    }


def _quoted(texts: Sequence[str]) -> str:
    """As repr, so that nothing in a name can steer the terminal."""
    more = f" and {len(texts) - _MOST_SHOWN} more" if len(texts) > _MOST_SHOWN else ""
    return ", ".join(map(repr, texts[:_MOST_SHOWN])) + more


def _tree(stage: dict[str, Any], role: str = "") -> Tree:
    shapes = (f"{name} {'x'.join(map(str, shape))}" for name, shape in stage["arrays"].items())
    options = (f"{name}={value}" for name, value in stage["options"].items())
    details = ascii(", ".join([*shapes, *options]))[1:-1]
    tree = Tree(f"{role}{stage['kind']} {stage['n_inputs']} -> {stage['n_outputs']}  {details}")
    tree.children += map(_tree, stage["layers"])
    tree.children += (_tree(head, f"for {name}: ") for name, head in stage["heads"].items())
    return tree


def run(arguments: Namespace) -> None:
    console = plain_console()
    model = load_model(arguments.model)
    facts, insights = _describe(model), {}
    if arguments.data:
        from fasttf.cli._insight import look_inside

        arguments.data = table_path(str(arguments.data))
        insights = look_inside(model, arguments)
    elif arguments.target:
        raise ValueError("--target needs --data")
    if arguments.json:
        print_json(facts | insights)
        return
    precision = facts["dtype"] or "the precision of its input"
    console.print(f"{facts['n_parameters']:,} parameters, in {precision}")
    console.print(_tree(facts["stage"]))
    if facts["classes"]:
        kind = "multilabel classes" if facts["multilabel"] else "classes"
        offers = "with" if facts["probabilities"] else "without"
        console.print(
            f"{len(facts['classes'])} {kind}, {offers} probabilities: {_quoted(facts['classes'])}"
        )
    if facts["columns"]:
        console.print("Columns:")
    for position, column in enumerate(facts["columns"]):
        name = "" if column["name"] is None else f" {column['name']!r}"
        content = _quoted(column["categories"]) or "numbers"
        console.print(f"{position:4}{name}: {'unused' if column['unused'] else content}")
    for insight in insights.values():
        print(f"\n{insight}")
