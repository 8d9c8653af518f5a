"""A rate so high that the units leave the data, though the loss stays finite."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine

from fasttf.estimators import TransferClassifier, TransferRegressor
from fasttf.training import DivergenceError


@pytest.mark.parametrize("name", ["gaussian", "conical", "bicentral"])
@pytest.mark.parametrize(
    ("kind", "load"), [(TransferClassifier, load_wine), (TransferRegressor, load_diabetes)]
)
def test_a_run_that_ends_at_chance_has_diverged(kind, load, name):
    with pytest.raises(
        DivergenceError, match=r"nearly the same answer\. Try a lower learning_rate"
    ):
        kind([(name, 16)], learning_rate=10, random_state=0).fit(*load(return_X_y=True))


def test_a_run_that_overshoots_and_recovers_has_not():
    X, y = load_wine(return_X_y=True)
    model = TransferClassifier([("relu", 16)], learning_rate=3, random_state=0).fit(X, y)
    assert model.history_.loss[0] > 10
    assert model.score(X, y) > 0.95


def test_nor_has_one_that_rightly_finds_nothing(rng):
    X, y = rng.normal(size=(500, 3)), rng.normal(size=500)
    model = TransferRegressor([("tanh", 4)], learning_rate=0.01, weight_decay=1, random_state=0)
    assert np.var(model.fit(X, y).predict(X)) < 1e-3
