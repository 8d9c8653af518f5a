"""Stages made of other stages, and the two that set them side by side."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttf._inputs import Array
from fasttf._schema import Schema
from fasttf.stage import Origins, Stage, restored


def as_stages(layers: Iterable[Stage]) -> tuple[Stage, ...]:
    if isinstance(layers, Stage):
        raise TypeError("layers must be a list of stages; put a single one in brackets")
    stages = tuple(layers)
    if not stages:
        raise ValueError("layers must hold at least one stage")
    for position, stage in enumerate(stages):
        if not isinstance(stage, Stage):
            raise TypeError(
                f"stage {position} is a {type(stage).__name__}, "
                "not a Layer, Scale, Concat or Network"
            )
    return stages


class Container(Stage):
    __slots__ = ("_layers", "_misfit", "_schema")
    _layers: tuple[Stage, ...]
    _schema: Schema
    _misfit: str | None

    @property
    def layers(self) -> tuple[Stage, ...]:
        return self._layers

    @property
    def categories(self) -> dict[Any, tuple[str, ...]]:
        """For each column of text, by name or else by position: its categories in code order."""
        schema = self._schema
        return {schema.label(position): tuple(codes) for position, codes in schema.codes.items()}

    @property
    def unused_columns(self) -> tuple[Any, ...]:
        """Those that are never read, and that a table may lack."""
        return tuple(map(self._schema.label, sorted(self._schema.unused)))

    def astype(self, dtype: DTypeLike) -> Any:
        return self._recipe()(layers=[stage.astype(dtype) for stage in self._layers])

    def _new_gradients(self, arrays: list[Array]) -> list[Any]:
        return [stage._new_gradients(arrays) for stage in self._layers]

    def _walk(self) -> Iterator[Stage]:
        yield self
        for stage in self._layers:
            yield from stage._walk()

    def _restore(self) -> None:
        self._layers = tuple(map(restored, self._children()))
        firsts = self._layers if isinstance(self, _Branches) else self._layers[:1]
        selects = any(stage._schema.selects for stage in firsts)
        self._schema = Schema.from_options(self._options(), self.n_inputs)._replace(selects=selects)
        self._misfit = None

    def _recipe(self) -> partial[Any]:
        constructor: Any = type(self)
        return partial(constructor, layers=self._layers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self._layers)})"


class _Branches(Container):
    __slots__ = ()

    def _join(self, kind: str, layers: Iterable[Stage]) -> None:
        stages = as_stages(layers)
        same_width = (stage for stage in stages if stage.n_inputs == stages[0].n_inputs)
        schema = Schema.shared_by([stage._schema for stage in same_width])
        numbers, texts, misfit = schema.as_options(stages[0].n_inputs)
        self._create(kind, numbers, texts, stages)
        self._layers, self._schema, self._misfit = stages, schema, misfit


class Concat(_Branches, stored=True):
    """Stages that take the same input, with their outputs side by side."""

    __slots__ = ()

    def __init__(self, layers: Iterable[Stage]) -> None:
        self._join("Concat", layers)

    def _trace(self, row: Array, origins: Origins) -> Origins:
        return [origin for stage in self._layers for origin in stage._trace(row, origins)]


class Sum(_Branches, stored=True):
    """Stages that take the same input, with their outputs added."""

    __slots__ = ()

    def __init__(self, layers: Iterable[Stage]) -> None:
        self._join("Sum", layers)

    def _trace(self, row: Array, origins: Origins) -> Origins:
        for stage in self._layers:
            if np.isnan(stage(row)).any():
                return stage._trace(row, origins)
        return [None] * self.n_outputs
