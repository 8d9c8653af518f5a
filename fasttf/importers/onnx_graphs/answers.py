"""Makes a regressor or a classifier of a graph's outputs."""

from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from fasttf.containers import Concat
from fasttf.importers.chain import Chain, Fork, is_function, split
from fasttf.importers.expansions import joined
from fasttf.importers.onnx_graphs.formulas import Formula, read
from fasttf.importers.onnx_graphs.values import Labels, Part, Result, Rows
from fasttf.importers.translation import Precision
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.stage import Stage
from fasttf.voting import Shares


def _unpaired(chain: Chain) -> Chain:
    """p in place of [1 - p, p], for one logistic unit p."""
    fork, p = chain.last, chain.without_last(bool(chain.steps))
    if isinstance(fork, Fork) and fork.kind is Concat and is_function(p.last, "logistic"):
        pair = [Formula(Polynomial([1, -1])), Formula(Polynomial([0, 1]))]
        if p.width == 1 and [read(branch) for branch in fork.branches] == pair:
            return p
    return chain


def _as_one_logistic_unit(stages: list[Stage], tail: Chain) -> list[Stage] | None:
    """For a binary model that is written as the logistic function of the scores [-s, s]."""
    last, steps = stages[-1], [step for step in tail.steps if not isinstance(step, Shares)]
    is_pair = isinstance(last, Layer) and (last.name, last.n_units) == ("linear", 2)
    if is_pair and len(steps) == 1 and is_function(steps[0], "logistic"):
        assert isinstance(last, Layer)
        if all(np.array_equal(-first, second) for first, second in last.params.values()):
            second_unit = {name: array[1:] for name, array in last.params.items()}
            return [*stages[:-1], Layer.from_params("logistic", last.dtype, **second_unit)]
    return None


def _classifier(labels: Labels, values: Chain, dtype: Precision) -> tuple[Network, str]:
    """Also the method that gives the values."""
    classes, scores, values = labels.classes, _unpaired(labels.scores), _unpaired(values)
    trunk, (to_scores, to_values) = split([scores, values])
    if not to_scores.steps:
        is_softmax = len(to_values.steps) <= 1 and is_function(values.last, "softmax")
        is_binary = values.width == 1 and is_function(values.last, "logistic")
        if is_softmax or (not to_values.steps and (is_binary or labels.is_multilabel)):
            stages = values.stages(dtype)
            network = Network(stages, classes=classes, multilabel=labels.is_multilabel)
            return network, "predict_proba"
        if binary := _as_one_logistic_unit(trunk.stages(dtype), to_values):
            return Network(binary, classes=classes), "predict_proba"
    are_shares = is_function(values.last, "logistic", "softmax") or isinstance(values.last, Shares)
    method = "predict_proba" if are_shares and values.width == scores.width else "decision_function"
    tails = {"predict": to_scores, method: to_values}
    heads = {
        name: joined(tail.stages(dtype))
        for name, tail in tails.items()
        # Without a head, the network would look for the logits of a softmax.
        if tail.steps or name == "predict_proba" or is_function(trunk.last, "softmax", "logistic")
    }
    stages = trunk.stages(dtype)
    return Network(stages, classes=classes, multilabel=labels.is_multilabel, heads=heads), method


def as_network(outputs: dict[str, Any], dtype: Precision) -> tuple[Network, dict[str, str]]:
    """Also the name of the output that each of the network's methods stands for."""
    for name, value in outputs.items():
        if not isinstance(value, (Rows, Result, Labels)):
            why = f"comes from {value.operator}" if isinstance(value, Part) else "is a constant"
            raise TypeError(f"cannot convert the output {name!r}: it {why}")
    label_names = [name for name, value in outputs.items() if isinstance(value, Labels)]
    value_names = [name for name in outputs if name not in label_names]
    if not outputs or len(label_names) > 1 or len(value_names) > 1:
        raise TypeError(
            f"cannot convert a graph with the outputs {list(outputs)!r:.200}: "
            "there may be one of values and one of labels"
        )
    methods = {"predict": label_names[0]} if label_names else {}
    labels = outputs[label_names[0]] if label_names else None
    if not value_names:
        assert labels is not None
        return _classifier(labels, labels.scores, dtype)[0], methods

    values = outputs[value_names[0]]
    if isinstance(values, Result) and values.classes is not None:
        labels = labels or Labels(values.chain, values.classes)
        if labels.classes.tolist() != values.classes.tolist():
            raise TypeError("cannot convert a ZipMap whose labels are not the predicted ones")
    if labels:
        network, method = _classifier(labels, values.chain, dtype)
        return network, methods | {method: value_names[0]}
    shape = values.shape if isinstance(values, Rows) and len(values.shape) > 1 else None
    return Network(values.chain.stages(dtype), output_shape=shape), {"__call__": value_names[0]}
