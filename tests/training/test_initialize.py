"""Starts from the data, the ridge recipe, and the papers' small problems."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

import fasttf
from fasttf import Layer, Network, initialize, train

RAW, WINE = load_wine(return_X_y=True)
X = scale(RAW)
NAMES = [kind.name for kind in fasttf.catalogue()]


@pytest.mark.parametrize("name", NAMES)
def test_every_layer_learns_on_its_defaults(name, dtype):
    layers = [Layer(name, 13, 16, 0, dtype), Layer("softmax", 16, 3, 0, dtype)]
    trained = train(initialize(Network(layers, classes=range(3)), X, WINE), X, WINE)[0]
    assert np.mean(trained.predict(X) == WINE) > 0.9


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rows", [np.ones((5, 2)), RAW[:1], RAW[:, :1], RAW * 1e3], ids=range(4))
def test_any_rows_give_finite_units(name, rows):
    assert np.isfinite(initialize(Layer(name, rows.shape[1], 7), rows)(rows)).all()


@pytest.mark.parametrize("width", [2, 30, 500])
def test_windows_cover_typical_rows_in_any_dimension(width, rng):
    rows = rng.normal(size=(300, width)).astype("f")
    assert np.median(initialize(Layer("bicentral", width, 8, 0, "f"), rows)(rows)) > 0.01


def test_centres_and_widths(rng):
    means = np.array([[0, 0], [9, 0], [0, 9.0]])
    y = rng.choice(3, 300, p=[0.9, 0.05, 0.05])
    rows = means[y] + rng.normal(size=(300, 2))
    net = Network([Layer("gaussian", 2, 6), Layer("softmax", 6, 3)])
    t, b = initialize(net, rows, y).layers[0].params.values()
    owners = cdist(rows, t).argmin(axis=1)
    assert_allclose(t, [rows[owners == i].mean(axis=0) for i in range(6)], atol=0.1)
    assert_allclose(b, 0.7 * np.sqrt(cdist(rows, t, "sqeuclidean").mean(axis=0)))

    t, b = initialize(net, rows, y, centers="samples", widths="neighbors").layers[0].params.values()
    assert np.bincount(y[(cdist(t, rows) == 0).argmax(axis=1)]).tolist() == [2, 2, 2]
    assert_allclose(b, 1.4 * np.sqrt(np.sort(cdist(t, t, "sqeuclidean"))[:, 1:3].mean(axis=1)))


@pytest.mark.parametrize("name", ["gaussian", "step", "thin_plate"])
def test_the_ridge_recipe(name, rng):
    weights = rng.random(len(X))
    net = Network([Layer(name, 13, 40), Layer("linear", 40, 3)], classes=range(3))
    solved = initialize(net, X, WINE, ridge=0.1, sample_weight=weights)
    hidden = solved.layers[0](X)
    expected = Ridge(0.1).fit(hidden, np.eye(3)[WINE], weights).predict(hidden)
    assert_allclose(solved(X), expected, atol=1e-9)


def test_every_row_as_a_centre_interpolates():
    net = Network([Layer("gaussian", 13, 50), Layer("linear", 50, 1)])
    assert_allclose(
        initialize(net, X[:50], RAW[:50, 0], ridge=0).predict(X[:50]), RAW[:50, 0], 1e-8
    )
    with pytest.raises(ValueError, match="ends in a linear layer"):
        initialize(net.layers[0], X, ridge=1)


def test_one_hidden_value_unit_learns_three_parity():
    patterns = np.array(list(itertools.product([0, 1], repeat=3)))
    odd, n_solved = patterns.sum(axis=1) % 2, 0
    recipe = {"learning_rate": 0.1, "momentum": 0.9, "schedule": "constant"}
    for seed in range(100):
        draw = np.random.default_rng(seed).uniform
        net = Network([Layer.from_params("value_unit", w=draw(-0.3, 0.3, (1, d))) for d in (3, 1)])
        trained = train(net, patterns, odd, "value_unit", "sgd", 2000, 8, **recipe)[0]
        n_solved += abs(trained.predict(patterns) - odd).max() < 0.1
    assert n_solved >= 84  # three standard errors below the rate that bench/accuracy.py measures


def one_unit_accuracy(name, rows, inside):
    unit = train(initialize(Layer(name, 10, 1), rows), rows, inside, "cross_entropy", "lbfgs")[0]
    return np.mean((unit(rows).ravel() > 0.5) == inside)


def test_one_unit_separates_the_shape_of_its_own_kind(rng):
    rows = rng.uniform(-1, 1, (2000, 10))
    radii = np.linalg.norm(rows, axis=1)
    sphere, half_space = radii < np.median(radii), rows.sum(axis=1) > 0
    assert one_unit_accuracy("distance_sigmoid", rows, sphere) > 0.995
    assert one_unit_accuracy("logistic", rows, sphere) < 0.6
    assert one_unit_accuracy("logistic", rows, half_space) > 0.995
    # A half-space has no end, and wherever a local unit ends, it is wrong beyond.
    far = np.vstack([rows, rows * 1e6])
    local = initialize(Layer("distance_sigmoid", 10, 1), rows)
    local = train(local, rows, half_space, "cross_entropy", "lbfgs")[0]
    assert np.mean((local(far).ravel() > 0.5) == np.tile(half_space, 2)) < 0.76
