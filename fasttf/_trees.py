"""Walks over a network's layers with the rows that reach each."""

from collections.abc import Callable

from fasttf._inputs import Array
from fasttf.containers import Container
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.stage import Stage


def layers_of(stage: Stage) -> list[Layer]:
    """In the order of their parameters. Heads are left out."""
    if isinstance(stage, Container):
        return [layer for child in stage.layers for layer in layers_of(child)]
    return [stage] if isinstance(stage, Layer) else []


def last_stage(stage: Stage) -> Stage:
    return last_stage(stage.layers[-1]) if isinstance(stage, Network) else stage


def map_layers(stage: Stage, rows: Array, replace: Callable[[Layer, Array], Layer]) -> Stage:
    """The tree with each layer replaced, given its input after the replacements before it."""
    if isinstance(stage, Layer):
        return replace(stage, rows)
    if not isinstance(stage, Container) or stage.dtype is None:
        return stage
    children = []
    for position, child in enumerate(stage.layers, 1):
        children.append(map_layers(child, rows, replace))
        if isinstance(stage, Network) and position < len(stage.layers):
            rows = children[-1](rows)
    rebuilt: Stage = stage._recipe()(layers=children)
    return rebuilt
