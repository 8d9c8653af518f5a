"""scikit-learn's models. Types match exactly, since a subclass may predict differently."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import Stage

Translator = TypeVar("Translator")
Precision = np.dtype[Any] | None

_ACTIVATIONS = {
    "identity": "linear",
    "logistic": "logistic",
    "tanh": "tanh",
    "relu": "relu",
    "softmax": "softmax",
    "exp": "exp",
}


def _standard_scaler(scaler: Any) -> Stage:
    center = scaler.mean_ if scaler.with_mean else np.zeros(scaler.n_features_in_)
    return Scale(center=center, factor=1 / scaler.scale_ if scaler.with_std else 1.0)


def _min_max_scaler(scaler: Any) -> Stage:
    clip = scaler.feature_range if scaler.clip else None
    return Scale(factor=scaler.scale_, shift=scaler.min_, clip=clip)


def _mlp_layers(mlp: Any, dtype: Precision) -> list[Stage]:
    activations = [mlp.activation] * (len(mlp.coefs_) - 1) + [mlp.out_activation_]
    for activation in activations:
        if activation not in _ACTIVATIONS:
            raise TypeError(f"cannot convert {type(mlp).__name__} with activation {activation!r}")
    return [
        Layer.from_params(_ACTIVATIONS[activation], dtype, w=weights.T, bias=bias)
        for activation, weights, bias in zip(activations, mlp.coefs_, mlp.intercepts_, strict=True)
    ]


def _mlp_regressor(mlp: Any, dtype: Precision) -> Network:
    return Network(_mlp_layers(mlp, dtype))


def _mlp_classifier(mlp: Any, dtype: Precision) -> Network:
    multilabel = mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1
    return Network(_mlp_layers(mlp, dtype), classes=mlp.classes_, multilabel=multilabel)


_TRANSFORMERS: dict[type, Callable[[Any], Stage]] = {
    StandardScaler: _standard_scaler,
    MinMaxScaler: _min_max_scaler,
}
_PREDICTORS: dict[type, Callable[[Any, Precision], Network]] = {
    MLPClassifier: _mlp_classifier,
    MLPRegressor: _mlp_regressor,
}


def _steps(model: Any) -> Iterator[Any]:
    if type(model) is Pipeline:
        for _, step in model.steps:
            yield from _steps(step)
    elif model is not None and model != "passthrough":
        yield model


def _translator(step: Any, translators: Mapping[type, Translator], role: str) -> Translator:
    if type(step) not in translators:
        names = " or ".join(known.__name__ for known in translators)
        raise TypeError(f"cannot convert {type(step).__name__}: {role} must be {names}")
    check_is_fitted(step)
    return translators[type(step)]


def convert_estimator(model: Any, dtype: Precision) -> Network:
    steps = list(_steps(model)) or [model]
    *transformers, predictor = steps
    head = _translator(predictor, _PREDICTORS, "the predictor")(predictor, dtype)
    stages = [_translator(step, _TRANSFORMERS, "a transformer")(step) for step in transformers]
    return Network(
        [*stages, *head.layers],
        classes=head.classes_,
        multilabel=head.multilabel,
        feature_names=getattr(steps[0], "feature_names_in_", None),
    )
