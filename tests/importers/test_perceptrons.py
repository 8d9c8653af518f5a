"""Converted multilayer perceptrons against their source."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fasttf

pytestmark = [
    pytest.mark.usefixtures("isa"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]

RAW, WINE = load_wine(return_X_y=True)
X = StandardScaler().fit_transform(RAW)
SETTINGS = {"hidden_layer_sizes": (20, 7), "max_iter": 30, "learning_rate_init": 0.01}
TARGETS = {
    "three classes": WINE,
    "small integers": np.array([7, -1], np.int8)[WINE % 2],
    "strings": np.array(["no", "yes"])[WINE % 2],
    "objects": np.array(["x", "yy", "z"], object)[WINE],
    "booleans": WINE == 1,
    "one class": np.full(len(WINE), 4),
    "multilabel": (X[:, :4] > 0).astype(int),
    "two labels": (X[:, :2] > 0).astype(int),
    "one real": X[:, 0] * X[:, 1],
    "two reals": X[:, :2] ** 2,
}


def mlp(kind=MLPClassifier, **settings):
    return kind(random_state=0, **SETTINGS | settings)


@cache
def fitted(target, activation, dtype):
    kind = MLPRegressor if "real" in target else MLPClassifier
    return mlp(kind, activation=activation).fit(X.astype(dtype), TARGETS[target])


def assert_answers_alike(net, model, rows):
    for method in ("predict", "predict_proba"):
        if hasattr(model, method):
            ours, theirs = getattr(net, method)(rows), getattr(model, method)(rows)
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            if theirs.dtype.kind == "f":
                tolerance = 100 * np.finfo(theirs.dtype).eps
                np.testing.assert_allclose(ours, theirs, tolerance, tolerance)
            else:
                assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize("target", TARGETS)
def test_mlp(target, activation, dtype):
    model = fitted(target, activation, dtype)
    net = fasttf.convert(model)
    for rows in (X.astype(dtype), X[:1].astype(dtype)):
        assert_answers_alike(net, model, rows)
        assert_answers_alike(pickle.loads(pickle.dumps(net)), model, rows)


def test_poisson_loss_and_no_hidden_layer():
    model = mlp(MLPRegressor, loss="poisson", hidden_layer_sizes=()).fit(X, WINE)
    assert_answers_alike(fasttf.convert(model), model, X)


def test_a_model_fitted_in_parts():
    model = mlp().partial_fit(X[:50], WINE[:50], classes=[2, 0, 1])
    assert_answers_alike(fasttf.convert(model), model, X)


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [MinMaxScaler((-2, 3)), StandardScaler(with_mean=False)],
        [MinMaxScaler(), StandardScaler(with_std=False)],
        [MinMaxScaler(clip=True), StandardScaler(with_mean=False, with_std=False)],
        ["passthrough", make_pipeline(MinMaxScaler(), StandardScaler()), None],
    ],
    ids=range(5),
)
def test_pipeline(steps, dtype):
    rows = np.column_stack([RAW, np.full(len(RAW), 3)]).astype(dtype)
    model = Pipeline([(str(i), step) for i, step in enumerate([*steps, mlp()])])
    model.fit(rows[::2], WINE[::2])
    assert_answers_alike(fasttf.convert(model), model, rows)


def test_column_names_carry_over():
    frame = pd.DataFrame(RAW).add_prefix("c")
    model = make_pipeline(StandardScaler(), mlp()).fit(frame, WINE)
    net = fasttf.convert(model)
    assert net.feature_names == tuple(frame.columns)
    assert np.array_equal(net.predict(frame.iloc[:, ::-1]), model.predict(frame))


def test_narrowing_keeps_a_timestamp():
    rows = np.column_stack([1.7e9 + X[:, 0], X[:, 1:]])
    model = make_pipeline(StandardScaler(), mlp()).fit(rows, WINE)
    probabilities = fasttf.convert(model, dtype="float32").predict_proba(rows)
    assert probabilities.dtype == np.float32
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), atol=1e-5)


def test_the_network_does_not_follow_later_training():
    model = mlp().fit(X, WINE)
    net, before = fasttf.convert(model), model.predict_proba(X)
    model.partial_fit(X, WINE[::-1])
    np.testing.assert_allclose(net.predict_proba(X), before, atol=1e-13)


class CustomMLP(MLPClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (DecisionTreeClassifier(), "DecisionTreeClassifier"),
        (make_pipeline(KernelPCA(3), mlp()), "KernelPCA"),
        (mlp(CustomMLP), "CustomMLP"),
    ],
)
def test_what_is_not_modelled_is_named(model, name):
    with pytest.raises(TypeError, match=f"cannot convert {name}"):
        fasttf.convert(model.fit(X, WINE))


def test_other_refusals():
    with pytest.raises(NotFittedError):
        fasttf.convert(mlp())
    with pytest.raises(TypeError, match="cannot convert dict"):
        fasttf.convert({})
    with pytest.raises(ValueError, match="float32 or float64"):
        fasttf.convert(fitted("strings", "relu", np.float64), dtype="int8")
