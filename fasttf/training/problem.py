"""A network, a loss and examples, in the form that the engine trains."""

from typing import Any

import numpy as np

from fasttf._catalogue import LAYERS
from fasttf._core import engine
from fasttf._inputs import Array
from fasttf._targets import checked_rows, read_targets, read_weights
from fasttf._trees import last_stage
from fasttf.activation import Activation
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.stage import Stage, restored

_LOSSES = "squared", "cross_entropy", "value_unit"


def _last_output(net: Stage) -> str | None:
    last = last_stage(net)
    if isinstance(last, (Layer, Activation)):
        output = LAYERS[last.name].output if isinstance(last, Layer) else last.name
        if output == "logistic" and last.options.get("s", 1) != 1:
            return "a scaled logistic"
        return output
    return None


def _choose_loss(net: Stage, loss: str | None) -> tuple[str, bool]:
    """The engine's name for it, and whether it takes the last layer's activation."""
    output = _last_output(net)
    if loss is None:
        is_classifier = getattr(net, "classes_", None) is not None
        gives_logits = output in ("softmax", "log_softmax", "logistic", "identity")
        loss = "cross_entropy" if is_classifier and gives_logits else "squared"
    if loss not in _LOSSES:
        raise ValueError(f"loss must be one of {', '.join(_LOSSES)}, got {loss!r}")
    if loss == "squared":
        return loss, False
    if loss == "value_unit":
        if output != "value_unit":
            raise ValueError("the value_unit loss needs value_unit as the last layer")
        return loss, True
    if output in ("softmax", "log_softmax", "logistic"):
        return output.removeprefix("log_"), True
    if output not in ("identity", None):
        raise ValueError(
            "cross_entropy needs a last layer that ends in softmax or the logistic function, or "
            f"that gives logits as linear does; this one ends in {output}"
        )
    apart = net.n_outputs == 1 or getattr(net, "multilabel", False)
    return "logistic" if apart else "softmax", False


class Problem:
    """The stages before the first layer are fixed, so rows go through those just once."""

    def __init__(self, net: Stage, loss: str | None) -> None:
        if not isinstance(net, Stage):
            raise TypeError(f"net must be a fasttf Network or Layer, got {type(net).__name__}")
        if net.dtype is None:
            raise ValueError("the network has no layer to train")
        if not isinstance(getattr(net, "heads", {}).get("predict"), (Activation, type(None))):
            raise ValueError("a network that decides through votes or distances cannot be trained")
        self.net = net
        self.stages = net.layers if isinstance(net, Network) else (net,)
        self.n_fixed = next(i for i, stage in enumerate(self.stages) if stage.dtype is not None)
        self.trained = Network(self.stages[self.n_fixed :])
        self.loss, self.omits_last_output = _choose_loss(net, loss)

    def read(self, X: Any, y: Any, sample_weight: Any = None) -> list[Any]:
        """The rows that reach the first layer, their targets, and their weights or None."""
        rows = checked_rows(self.net, X)
        targets = read_targets(self.net, y, len(rows))
        if targets.ndim == 2 and self.loss != "squared":
            if targets.min() < 0 or targets.max() > 1:
                raise ValueError("this loss needs targets from 0 to 1")
            if self.loss == "softmax" and abs(targets.sum(axis=1) - 1).max() > 1e-4:
                raise ValueError("under softmax, each row's targets must add up to 1")
        if self.n_fixed:
            rows = Network(self.stages[: self.n_fixed])(rows)
        return [rows, targets, read_weights(sample_weight, len(rows))]

    def with_trained(self, model: engine.Model) -> Any:
        stages = [
            _like(old, new) for old, new in zip(self.trained.layers, model._children(), strict=True)
        ]
        if not isinstance(self.net, Network):
            return stages[0].astype(self.net.dtype)
        layers = [stage.astype(self.net.dtype) for stage in stages]
        return self.net._recipe()(layers=[*self.stages[: self.n_fixed], *layers])


def _like(old: Stage, new: engine.Model) -> Any:
    """The old stage, with the new one's arrays."""
    recipe = old._recipe()
    if old.dtype is None or recipe is None:
        return old if old.dtype is None else restored(new, type(old))
    return recipe(layers=list(map(_like, recipe.keywords["layers"], new._children(), strict=True)))


def as_examples(rows: Array, targets: Array, weights: Array | None, dtype: Any) -> engine.Examples:
    with np.errstate(over="ignore"):
        if weights is not None:
            if not weights.any():
                raise ValueError("the training or the validation rows all have a weight of zero")
            weights = (weights / weights.mean()).astype(dtype)
        targets = np.require(targets, dtype if targets.ndim == 2 else np.int32, ["C", "A"])
        return engine.Examples(np.require(rows, dtype, ["C", "A"]), targets, weights)
