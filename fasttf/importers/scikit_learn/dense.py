"""Linear models and multilayer perceptrons."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model, neural_network, svm

from fasttf._catalogue import LAYERS
from fasttf._inputs import FLOAT32
from fasttf.activation import Activation
from fasttf.importers.expansions import joined
from fasttf.importers.scikit_learn.context import Context, dense, refusal
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import Stage
from fasttf.voting import Shares

_REGRESSORS = """
    ARDRegression BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lars LarsCV Lasso LassoCV
    LassoLars LassoLarsCV LassoLarsIC LinearRegression MultiTaskElasticNet MultiTaskElasticNetCV
    MultiTaskLasso MultiTaskLassoCV OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV
    QuantileRegressor Ridge RidgeCV SGDRegressor TheilSenRegressor
"""
_GENERALIZED = "GammaRegressor PoissonRegressor TweedieRegressor"
_CLASSIFIERS = """
    LogisticRegression LogisticRegressionCV Perceptron RidgeClassifier RidgeClassifierCV
    SGDClassifier
"""
_INVERSE_LINKS = {"IdentityLink": "linear", "LogLink": "exp"}


def _weights(model: Any, context: Context, name: str = "linear") -> Layer:
    w = np.atleast_2d(dense(model.coef_))
    bias = np.broadcast_to(np.ravel(model.intercept_), len(w))
    return Layer.from_params(name, context.dtype, w=w, bias=bias)


def _regressor(model: Any, context: Context) -> Network:
    return Network([_weights(model, context)], output_shape=model.coef_.shape[:-1])


def _generalized(model: Any, context: Context) -> Network:
    link = type(model._base_loss.link).__name__
    if link not in _INVERSE_LINKS:
        raise refusal(model, f"with the link {link}")
    return Network([_weights(model, context, _INVERSE_LINKS[link])])


def _probabilities(model: Any, width: int, context: Context) -> Stage:
    is_one_against_rest = width == 1 or type(model) is linear_model.SGDClassifier
    if not is_one_against_rest:
        return Activation("softmax", width)
    if getattr(model, "loss", None) == "modified_huber":
        each = Activation("semilinear", width)
    elif width > 1 and context.dtype == FLOAT32 != model.coef_.dtype:
        # From logarithms, down to where the source's logistic underflows rather than float32's.
        flip, least = np.full(width, -1), -math.log(sys.float_info.max)
        logarithms = [
            Scale(factor=flip),
            Activation("softplus", width),
            Scale(factor=flip, clip=(least, 0)),
        ]
        return Network([*logarithms, Activation("softmax", width)])
    else:
        each = Activation("logistic", width)
    return joined([each, Shares(width)] if width > 1 else [each])


def _classifier(model: Any, context: Context) -> Network:
    layer = _weights(model, context)
    is_ridge = type(model) in (linear_model.RidgeClassifier, linear_model.RidgeClassifierCV)
    multilabel = is_ridge and model._label_binarizer.y_type_.startswith("multilabel")
    heads: dict[str, Stage] = {}
    if multilabel or layer.n_units == 1:
        heads["predict"] = Activation("step", layer.n_units)
    if hasattr(model, "predict_proba"):
        heads["predict_proba"] = _probabilities(model, layer.n_units, context)
    return Network([layer], classes=model.classes_, multilabel=multilabel, heads=heads)


def _perceptron_layers(mlp: Any, context: Context) -> list[Stage]:
    activations = [mlp.activation] * (len(mlp.coefs_) - 1) + [mlp.out_activation_]
    names = ["linear" if name == "identity" else name for name in activations]
    for name in set(names) - LAYERS.keys():
        raise refusal(mlp, f"with the activation {name!r}")
    return [
        Layer.from_params(name, context.dtype, w=weights.T, bias=bias)
        for name, weights, bias in zip(names, mlp.coefs_, mlp.intercepts_, strict=True)
    ]


def _perceptron_regressor(mlp: Any, context: Context) -> Network:
    return Network(_perceptron_layers(mlp, context))


def _perceptron_classifier(mlp: Any, context: Context) -> Network:
    multilabel = mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1
    return Network(_perceptron_layers(mlp, context), classes=mlp.classes_, multilabel=multilabel)


DENSE_MODELS: dict[type, Callable[[Any, Context], Network]] = {
    neural_network.MLPClassifier: _perceptron_classifier,
    neural_network.MLPRegressor: _perceptron_regressor,
    svm.LinearSVC: _classifier,
    svm.LinearSVR: _regressor,
} | {
    getattr(linear_model, name): translator
    for names, translator in (
        (_REGRESSORS, _regressor),
        (_GENERALIZED, _generalized),
        (_CLASSIFIERS, _classifier),
    )
    for name in names.split()
}
