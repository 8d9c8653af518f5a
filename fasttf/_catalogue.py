"""The catalogue as records."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fasttf._core import engine


class OutputKind(NamedTuple):
    name: str
    equation: str
    formula: str
    parameters: dict[str, Any]


class LayerKind(NamedTuple):
    """A kind of layer, with d inputs, in the terms of Duch & Jankowski's Table 1."""

    name: str
    family: str
    equation: str
    """Its number in the survey, or in McCaughan, Medler & Dawson if it starts with MMD."""
    formula: str
    output: str
    """The function in fasttf.outputs that is applied last."""
    arrays: dict[str, float | None]
    """The arrays and their defaults; None marks one that has none."""
    optional_arrays: tuple[str, ...]
    """Those with no default that may be left out all the same."""
    options: dict[str, Any]
    """Fixed values shared by the whole layer, and their defaults."""
    parameter_count: str
    """Per unit."""
    reach: str
    """L if it tends to 0 far away in every direction, NL if not."""
    separable: str
    symmetry: str
    """S symmetric, A antisymmetric up to an offset, N neither."""
    source: str
    """ "table 1", "papers" if it is elsewhere in them, or "imports" if other libraries need it."""


def _layer_kind(row: dict[str, Any]) -> LayerKind:
    if row.pop("takes_output_parameters"):
        parameters = OUTPUTS[row["output"]].parameters
        row["options"] |= {key: parameters[key] for key in parameters if key not in row["arrays"]}
    return LayerKind(**row)


OUTPUTS = {row["name"]: OutputKind(**row) for row in engine.output_rows()}
LAYERS = {row["name"]: _layer_kind(row) for row in engine.layer_rows()}

# Each of their units is a soft box, which training can sharpen and analysis can read as a rule.
BOX_LAYERS = "bicentral", "bicentral_two_slopes"

UNTRAINED_ARRAYS = ("direction",)


def catalogue() -> list[LayerKind]:
    """Every kind of layer."""
    return [
        kind._replace(arrays={**kind.arrays}, options={**kind.options}) for kind in LAYERS.values()
    ]


def as_name(typed: str) -> str:
    """The catalogue's spelling of a name from the command line."""
    return typed.strip().lower().replace("-", "_")


def look_up[Kind](kinds: Mapping[str, Kind], name: str, what: str) -> Kind:
    if not isinstance(name, str) or name not in kinds:
        raise ValueError(f"there is no {what} named {name!r}; choose from {', '.join(kinds)}")
    return kinds[name]


def frozen_options(stored: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Each option as it is stored or else its default, with lists as tuples."""
    options = {name: stored.get(name, default) for name, default in defaults.items()}
    return {
        name: tuple(np.asarray(value).tolist()) if np.ndim(value) else value
        for name, value in options.items()
    }
