"""Which input column lies behind each value of a stage."""

from collections.abc import Sequence
from typing import Any

from fasttf._inputs import Array
from fasttf.columns import OneHot, Select
from fasttf.containers import Concat, Sum
from fasttf.network import Network
from fasttf.stage import ColumnwiseStage, Origins, Stage


def origins(stages: Sequence[Stage], sources: list[Any], one_hot: dict[int, Array]) -> Origins:
    """None where several columns do. Notes the categories of those that are one-hot encoded."""
    for stage in stages:
        if isinstance(stage, Network):
            sources = origins(stage.layers, sources, one_hot)
        elif isinstance(stage, (Concat, Sum)):
            sources = [i for branch in stage.layers for i in origins([branch], sources, one_hot)]
            sources = sources if isinstance(stage, Concat) else [None] * stage.n_outputs
        elif isinstance(stage, Select):
            sources = [sources[i] for i in stage.columns]
        elif isinstance(stage, OneHot):
            columns = zip(sources, stage.categories, strict=True)
            one_hot.update((i, categories) for i, categories in columns if i is not None)
            sources = [i for i, n in zip(sources, stage.widths, strict=True) for _ in range(n)]
        elif not isinstance(stage, ColumnwiseStage):
            sources = [None] * stage.n_outputs
    return sources


def one_hot_columns(stage: Stage) -> dict[int, Array]:
    found: dict[int, Array] = {}
    origins([stage], list(range(stage.n_inputs)), found)
    return found
