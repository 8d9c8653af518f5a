"""An estimator's `hidden` setting as stages."""

from typing import Any

from numpy.typing import DTypeLike

from fasttf._catalogue import LAYERS, look_up
from fasttf.containers import Concat
from fasttf.layer import Layer
from fasttf.stage import Stage

# Their gradient is 0 everywhere.
STEP_LIKE = "step", "sign", "multistep"


def _is_layer(item: Any) -> bool:
    return isinstance(item, (tuple, list)) and len(item) in (2, 3) and isinstance(item[0], str)


def _layer(item: Any, width: int, dtype: DTypeLike, marginalizes: bool) -> Layer:
    if not _is_layer(item):
        raise ValueError(
            "hidden must list (name, n_units) or (name, n_units, options), or lists of those to "
            f"stand side by side, but holds {item!r:.60}"
        )
    name, n_units, options = item[0], item[1], dict(*item[2:])
    if marginalizes:
        if "missing" not in look_up(LAYERS, name, "layer").options:
            able = ", ".join(kind.name for kind in LAYERS.values() if "missing" in kind.options)
            raise ValueError(f"missing='marginalize' needs a first layer of {able}; not {name}")
        options["missing"] = "marginalize"
    return Layer(name, width, n_units, 0, dtype, **options)


def hidden_stages(hidden: Any, width: int, dtype: DTypeLike, marginalizes: bool) -> list[Stage]:
    stages: list[Stage] = []
    if marginalizes and not hidden:
        raise ValueError("missing='marginalize' needs a hidden layer")
    for item in [hidden] if _is_layer(hidden) or not isinstance(hidden, (tuple, list)) else hidden:
        branches = item if isinstance(item, (tuple, list)) and not _is_layer(item) else [item]
        layers = [_layer(branch, width, dtype, marginalizes and not stages) for branch in branches]
        stages.append(layers[0] if len(layers) == 1 else Concat(layers))
        width = stages[-1].n_outputs
    return stages
