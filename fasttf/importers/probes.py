"""Makes up rows like those that a network was fitted on, by working backward from its layers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fasttf._inputs import Array
from fasttf.columns import Impute, OneHot, Select
from fasttf.containers import Concat, Container
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import Stage

N_PROBES = 128

# How firmly a column's values are wanted, where branches disagree.
FREE, NUMBERS, CATEGORIES = range(3)


class Probes(NamedTuple):
    rows: Array
    claims: Array


class _Maker:
    def __init__(self, typical_inputs: Mapping[Stage, Array]) -> None:
        self.typical_inputs, self.rng = typical_inputs, np.random.default_rng(0)

    def normal(self, width: int, claim: int = FREE) -> Probes:
        return Probes(self.rng.normal(size=(N_PROBES, width)), np.full(width, claim))

    def among(self, rows: Array) -> Probes:
        start, end = rows[self.rng.integers(len(rows), size=(2, N_PROBES))]
        blends = start + self.rng.uniform(0, 0.4, (N_PROBES, 1)) * (end - start)
        # Never on a centre, where a source that expands its squares has few digits left.
        spreads = rows.std(axis=0) if len(rows) > 1 else 1
        return Probes(
            blends + 0.05 * spreads * self.rng.normal(size=blends.shape),
            np.full(rows.shape[1], NUMBERS),
        )

    def for_layer(self, layer: Layer, wanted: Probes) -> Probes:
        arrays = layer.params
        if layer in self.typical_inputs or "t" in arrays:
            return self.among(self.typical_inputs.get(layer, arrays.get("t", np.empty(0))))
        if layer.name == "linear" and wanted.claims.any():
            # Exact for orthogonal rows, such as principal components.
            w = arrays["w"].astype(float)
            squares = np.square(w).sum(axis=1)
            shares = (wanted.rows - arrays["bias"]) / np.where(squares > 0, squares, np.inf)
            return Probes(shares @ w, np.full(layer.n_inputs, NUMBERS))
        return self.normal(layer.n_inputs)

    def for_categories(self, stage: OneHot) -> Probes:
        probes = self.normal(stage.n_inputs)
        for column, known in enumerate(stage.categories):
            probes.rows[:, column] = np.nan_to_num(
                self.rng.choice(known, N_PROBES), nan=np.nan, posinf=0
            )
            # A single one may only mark missing values, which other branches then say more about.
            probes.claims[column] = CATEGORIES if len(known) > 1 else FREE
        return probes

    def for_branches(self, stage: Container, wanted: Probes) -> Probes:
        merged, first = None, 0
        for branch in stage.layers:
            part = slice(first, first + branch.n_outputs)
            own = self.for_stage(branch, Probes(wanted.rows[:, part], wanted.claims[part]))
            merged = own if merged is None else _firmer(merged, own)
            first += branch.n_outputs if isinstance(stage, Concat) else 0
        assert merged is not None
        return merged

    def for_stage(self, stage: Stage, wanted: Probes) -> Probes:
        """Inputs for which the stage gives about the wanted values."""
        if isinstance(stage, Network):
            for layer in reversed(stage.layers):
                wanted = self.for_stage(layer, wanted)
            return wanted
        if isinstance(stage, Container):
            return self.for_branches(stage, wanted)
        if isinstance(stage, Layer):
            return self.for_layer(stage, wanted)
        if isinstance(stage, OneHot):
            return self.for_categories(stage)
        if isinstance(stage, Select):
            probes = Probes(np.zeros((N_PROBES, stage.n_inputs)), np.full(stage.n_inputs, -1))
            probes.rows[:, stage.columns], probes.claims[stage.columns] = wanted
            return probes
        if isinstance(stage, Scale):
            center, factor, shift = stage.params.values()
            rows = (wanted.rows - shift) / np.where(factor != 0, factor, np.inf) + center
            return Probes(rows, np.maximum(wanted.claims, NUMBERS))
        if isinstance(stage, Impute):
            marks = stage.params["missing"]
            gaps = (self.rng.random(wanted.rows.shape) < 0.1) & ~np.isinf(marks)
            rows = np.where(gaps, marks, wanted.rows)
            return Probes(rows, np.maximum(wanted.claims, NUMBERS))
        return self.normal(stage.n_inputs)


def _firmer(first: Probes, second: Probes) -> Probes:
    wins = second.claims > first.claims
    return Probes(np.where(wins, second.rows, first.rows), np.maximum(first.claims, second.claims))


def make_probes(network: Network, typical_inputs: Mapping[Stage, Array]) -> Array:
    maker = _Maker(typical_inputs)
    return maker.for_stage(network, maker.normal(network.n_outputs)).rows


def exact_values(network: Network) -> Array:
    """The categories and the marks of gaps."""
    lists = [
        np.concatenate(stage.categories) if isinstance(stage, OneHot) else stage.params["missing"]
        for stage in network._walk()
        if isinstance(stage, (OneHot, Impute))
    ]
    return np.concatenate([[], *lists])


def nudged(network: Network, rows: Array) -> Array:
    """The rows moved by a few units in the last place, but for their exact values."""
    steps = np.random.default_rng(0).choice([-2, -1, 1, 2], rows.shape) * np.finfo(rows.dtype).eps
    moved = (rows * (1 + steps)).astype(rows.dtype)
    stays = np.isin(rows, exact_values(network).astype(rows.dtype))
    stays[:, list(network._schema.codes)] = True
    return np.where(stays, rows, moved)
