"""Graphs from skl2onnx, against the estimators that they came from."""

import sys
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, SGDClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fasttf
from tests.importers.converting import assert_close, convert, kinds
from tests.importers.exporter import to_onnx

X, IRIS = load_iris(return_X_y=True)
MLP = {"hidden_layer_sizes": (7,), "max_iter": 20, "learning_rate_init": 0.03, "random_state": 0}
TARGETS = {
    "two integers": np.array([7, -1])[IRIS % 2],
    "two strings": np.array(["no", "sí"])[IRIS % 2],
    "three integers": IRIS + 10,
    "three strings": np.array(["c", "a", "b"])[IRIS],
}


def exported(estimator, y, dtype=np.float32, rows=X, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = clone(estimator).fit(rows, y)
        return model, to_onnx(model, rows[:1].astype(dtype), options=options or None)


def assert_same_classifier(network, model, dtype=np.float32):
    assert network.classes_.tolist() == model.classes_.tolist()
    assert network.predict(X).tolist() == model.predict(X).tolist()
    assert_close(network.predict_proba(X), model.predict_proba(X), dtype)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    ("estimator", "hidden"), [(MLPClassifier(**MLP), ["relu"]), (LogisticRegression(), [])]
)
def test_classifiers(estimator, hidden, zipmap, target, dtype):
    model, graph = exported(estimator, TARGETS[target], dtype, zipmap=zipmap)
    network = convert(graph)
    assert network.dtype == dtype
    assert kinds(network) == [*hidden, "logistic" if "two" in target else "softmax"]
    assert_same_classifier(network, model, dtype)


@pytest.mark.parametrize("estimator", [MLPClassifier(**MLP), LogisticRegression()])
def test_without_onnx_runtime(estimator, monkeypatch):
    model, graph = exported(estimator, TARGETS["two strings"])
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert_same_classifier(convert(graph), model)


def test_multilabel():
    model, graph = exported(MLPClassifier(**MLP), (IRIS[:, None] != [0, 1, 2]) * 1, zipmap=False)
    assert_same_classifier(convert(graph), model)


def test_a_logistic_function_that_is_spelt_out():
    estimator = SGDClassifier(loss="log_loss", alpha=0.1, random_state=0)
    model, graph = exported(estimator, TARGETS["two integers"])
    assert_same_classifier(convert(graph), model)


@pytest.mark.parametrize("target", ["two strings", "three integers"])
def test_scores_are_not_taken_for_probabilities(target):
    model, graph = exported(LinearSVC(), TARGETS[target])
    network = convert(graph)
    assert network.predict(X).tolist() == model.predict(X).tolist()
    assert_close(network.decision_function(X), model.decision_function(X))
    with pytest.raises(ValueError, match="predict_proba needs"):
        network.predict_proba(X)


@pytest.mark.parametrize("y", [IRIS, X[:, :2] ** 2], ids=["one output", "two outputs"])
@pytest.mark.parametrize("estimator", [MLPRegressor(activation="tanh", **MLP), LinearRegression()])
def test_regressors(estimator, y, dtype):
    model, graph = exported(estimator, y, dtype)
    assert_close(convert(graph).predict(X), model.predict(X), dtype)


@pytest.mark.parametrize(
    "step",
    [
        StandardScaler(),
        MinMaxScaler((-1, 2), clip=True),
        RobustScaler(),
        PCA(3),
        PCA(2, whiten=True),
        Normalizer("l1"),
        Normalizer("l2"),
        make_column_transformer((StandardScaler(), [3, 0]), ("passthrough", [1])),
    ],
    ids=lambda step: type(step).__name__,
)
def test_pipelines(step, dtype):
    model, graph = exported(make_pipeline(step, Ridge()), IRIS, dtype)
    assert_close(convert(graph).predict(X - 3), model.predict(X - 3), dtype)


@pytest.mark.parametrize("missing", [np.nan, -1.0])
def test_gaps_are_filled(missing, dtype):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.2, missing, X)
    steps = SimpleImputer(missing_values=missing), StandardScaler(), LogisticRegression()
    model, graph = exported(make_pipeline(*steps), IRIS, dtype, rows)
    network = convert(graph)
    assert kinds(network) == ["Impute", "Scale", "softmax"]
    # The fill is an attribute, and so float32 in either graph.
    assert_close(network.predict_proba(rows), model.predict_proba(rows))


def test_trees_are_refused():
    with pytest.raises(TypeError, match=r"^cannot convert 'TreeEnsembleClassifier'"):
        fasttf.convert(exported(DecisionTreeClassifier(), IRIS)[1])
