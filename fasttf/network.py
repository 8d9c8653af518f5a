"""Stages joined in sequence or side by side."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttf._inputs import Array
from fasttf.layer import Layer
from fasttf.stage import Stage


def _as_stages(layers: Iterable[Stage]) -> tuple[Stage, ...]:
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


def _agreed_names(*candidates: tuple[str, ...] | None) -> tuple[str, ...] | None:
    known = {names for names in candidates if names is not None}
    if len(known) > 1:
        raise ValueError("stages that take the same input have different feature_names")
    return next(iter(known), None)


def _last_layer_name(stage: Stage) -> str | None:
    if isinstance(stage, Network):
        return _last_layer_name(stage.layers[-1])
    return stage.name if isinstance(stage, Layer) else None


def _as_python(name: Any) -> Any:
    return name.item() if isinstance(name, np.generic) else name


def _as_classes(labels: Any) -> Array:
    classes = np.array(labels)
    if classes.dtype.kind == "U" and not all(isinstance(label, str) for label in labels):
        classes = np.array(labels, object)  # or the numbers among them would become text
    if classes.ndim != 1 or len(set(classes.tolist())) < len(classes):
        raise ValueError(f"classes must be a list of different labels, got {labels!r:.80}")
    classes.flags.writeable = False
    return classes


def _choose_decision(last: Stage, n_classes: int, multilabel: bool) -> str:
    if multilabel or (last.n_outputs == 1 and n_classes in (1, 2)):
        if _last_layer_name(last) != "logistic":
            raise ValueError("a binary or multilabel classifier must end in a logistic layer")
        if not multilabel:
            return "binary"
    if n_classes != last.n_outputs:
        raise ValueError(f"there are {n_classes} classes, but {last.n_outputs} outputs")
    return "multilabel" if multilabel else "argmax"


def _drop_single_column(values: Array) -> Array:
    return values.ravel() if values.shape[1] == 1 else values


class _Container(Stage):
    __slots__ = ("_feature_names", "_layers")
    _feature_names: tuple[str, ...] | None
    _layers: tuple[Stage, ...]

    @property
    def layers(self) -> tuple[Stage, ...]:
        return self._layers

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self._feature_names

    def astype(self, dtype: DTypeLike) -> Any:
        return self._recipe()(layers=[stage.astype(dtype) for stage in self._layers])

    def _new_gradients(self, arrays: list[Array]) -> list[Any]:
        return [stage._new_gradients(arrays) for stage in self._layers]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self._layers)})"


class Concat(_Container):
    """Stages that take the same input, with their outputs side by side."""

    __slots__ = ()

    def __init__(self, layers: Iterable[Stage]) -> None:
        stages = _as_stages(layers)
        self._build_container(stages, True, None)
        self._layers = stages
        self._feature_names = _agreed_names(*(stage.feature_names for stage in stages))

    def _recipe(self) -> "partial[Concat]":
        return partial(type(self), layers=self._layers)


class Network(_Container):
    """Stages in sequence. `net(X)` gives the last one's values, (n_rows, n_outputs).

    `classes` makes it a classifier, with one output for each class or one logistic output for two.
    With `multilabel`, each output is a logistic unit that decides on its own class. With
    `feature_names`, the columns of a table are matched by name.
    """

    __slots__ = ("_classes", "_decision", "_has_probabilities")

    def __init__(
        self,
        layers: Iterable[Stage],
        *,
        classes: Any = None,
        multilabel: bool = False,
        feature_names: Iterable[str] | None = None,
    ) -> None:
        stages = _as_stages(layers)
        decision = None
        if classes is not None:
            classes = _as_classes(classes)
            decision = _choose_decision(stages[-1], len(classes), multilabel)
        elif multilabel:
            raise ValueError("multilabel needs classes")
        names = None if feature_names is None else tuple(map(_as_python, feature_names))
        if names is not None and not len(names) == len(set(names)) == stages[0].n_inputs:
            raise ValueError(f"feature_names must be {stages[0].n_inputs} different names")

        self._build_container(stages, False, decision)
        self._layers = stages
        self._feature_names = _agreed_names(names, stages[0].feature_names)
        self._classes: Array | None = classes
        self._decision = decision
        self._has_probabilities = decision is not None and (
            decision != "argmax" or _last_layer_name(self) == "softmax"
        )

    @property
    def classes_(self) -> Array | None:
        """A classifier's labels, in the order of predict_proba's columns."""
        return None if self._classes is None else self._classes.view()

    @property
    def multilabel(self) -> bool:
        return self._decision == "multilabel"

    def predict(self, X: Any) -> Array:
        """Labels (n_rows,), a multilabel indicator matrix, or a regressor's values.

        A single output gives shape (n_rows,). Like the other prediction methods, and unlike
        `net(X)`, it raises ValueError for a row that holds or leads to NaN or infinity.
        """
        if self._classes is None:
            return _drop_single_column(self._predictions(X))
        indices = self._label_indices(X)
        if self._decision == "multilabel":
            return indices
        # Clipping serves a model that was fitted on a single class.
        return self._classes.take(indices.ravel(), mode="clip")

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, (n_rows, n_classes)."""
        if not self._has_probabilities:
            raise ValueError(
                "predict_proba needs classes, and softmax, one logistic unit or multilabel "
                "logistic units as the last layer"
            )
        return self._probabilities(X)

    def decision_function(self, X: Any) -> Array:
        """A classifier's scores: the logits of its probabilities, or else its last values.

        A single output gives shape (n_rows,).
        """
        if self._classes is None:
            raise ValueError("decision_function needs a network with classes")
        scores = self._scores(X) if self._has_probabilities else self._predictions(X)
        return _drop_single_column(scores)

    def _recipe(self) -> "partial[Network]":
        return partial(
            type(self),
            layers=self._layers,
            classes=self._classes,
            multilabel=self.multilabel,
            feature_names=self._feature_names,
        )
