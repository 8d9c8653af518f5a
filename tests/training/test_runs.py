"""A run as its user sees it: settings, history, stopping, and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttf import Impute, Layer, Network, OneHot, Scale, initialize, train
from fasttf.training import DivergenceError
from tests.files.reference import saved
from tests.helpers import random_network, run_python

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
Y = np.sin(X[:, 0]) + 0.5 * RNG.normal(size=120)
NET = random_network((3, 40, 1), float)


def mean_loss(net, rows, y):
    return np.square(net.predict(rows) - y).mean() / 2


def test_the_network_keeps_everything_but_its_arrays():
    table = pd.DataFrame({"colour": ["red", "blue", None] * 20})
    y = np.array(["x", "y", "z"] * 20)
    layers = [
        OneHot([[0, 1, np.nan]]),
        Layer("s1", 3, 5, 0, "float32", s=2),
        Layer("softmax", 5, 3, 0, "float32"),
    ]
    net = Network(
        layers,
        classes=["z", "y", "x"],
        feature_names=["colour"],
        categories={"colour": ["red", "blue"]},
    )
    before = saved(net)
    trained, history = train(initialize(net, table, y), table, y)
    assert_array_equal(trained.predict(table), y)
    assert (trained.dtype, trained.layers[1].options, saved(net)) == (np.float32, {"s": 2}, before)
    assert len(history.loss) == len(history.seconds) == 100
    assert_allclose(history.rate_factor, (1 + np.cos(np.pi * np.arange(100) / 100)) / 2)


def test_rates_by_layer_and_by_array():
    net = Network([Scale(np.zeros(3)), Layer("gaussian", 3, 4, 0, b=1.3), Layer("linear", 4, 1, 0)])
    trained = train(net, X, Y, epochs=2, learning_rate=[None, {"b": 0}, 0])[0]
    same = [
        np.array_equal(old.params[name], new.params[name])
        for old, new in zip(net.layers[1:], trained.layers[1:], strict=True)
        for name in old.params
    ]
    assert same == [False, True, True, True]


def test_a_weight_of_two_is_a_row_twice():
    settings = {"epochs": 5, "batch_size": 1000}
    weighted = train(
        NET, X, Y, sample_weight=[2] * 20 + [0] * 20 + [1] * 80, learning_rate=0.01, **settings
    )
    rows = np.r_[:20, :20, 40:120]
    repeated = train(NET, X[rows], Y[rows], learning_rate=0.01, **settings)
    assert_allclose(weighted[0](X), repeated[0](X), atol=1e-12)


@pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
def test_early_stopping_restores_the_best_epoch(optimizer):
    held = X[30:], Y[30:]
    trained, history = train(NET, X[:30], Y[:30], None, optimizer, 999, validation=held, patience=7)
    assert history.stopped_early
    assert history.best_epoch == np.argmin(history.validation_loss) == len(history.loss) - 8
    assert_allclose(mean_loss(trained, *held), min(history.validation_loss), 1e-12)


def test_a_share_of_the_rows_can_be_held_out():
    history = train(NET, X, Y, epochs=1, validation=0.25, learning_rate=0)[1]
    assert_allclose(
        0.75 * history.loss[0] + 0.25 * history.validation_loss[0], mean_loss(NET, X, Y)
    )


@pytest.mark.parametrize(("epochs", "batch_size"), [(50, 10), (1, 120)])
def test_divergence_says_what_to_try_and_keeps_the_best(epochs, batch_size, dtype):
    with pytest.raises(DivergenceError, match="Try a lower learning_rate") as caught:
        train(NET.astype(dtype), X, Y, None, "sgd", epochs, batch_size, learning_rate=1e6)
    error = pickle.loads(pickle.dumps(caught.value))
    assert mean_loss(error.network, X, Y) <= mean_loss(NET, X, Y) * 1.001


@pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
def test_ctrl_c_is_answered_and_keeps_the_best(optimizer):
    code = """
        import signal, sys, time, numpy as np, scipy.optimize, fasttf
        from tests.helpers import random_network
        X = np.random.default_rng(0).normal(size=(5000, 8))
        y, net = np.sin(X.sum(1)), random_network((8, 64, 1), float)
        fasttf.train(net, X, y, optimizer=sys.argv[1], epochs=1)  # so that nothing is left to load
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        start = time.monotonic()
        try:
            fasttf.train(net, X, y, optimizer=sys.argv[1], epochs=10**8)
        except KeyboardInterrupt as stop:
            errors = [np.square(model.predict(X) - y).mean() for model in (stop.network, net)]
            print(time.monotonic() - start < 5, errors[0] < errors[1], len(stop.history.loss) > 0)
    """
    assert run_python(code, optimizer).stdout.split() == ["True"] * 3


@pytest.mark.parametrize("name", ["radial", "gaussian", "thin_plate", "conical"])
def test_rows_on_the_centres_leave_every_weight_finite(name, isa, dtype):
    hidden = Layer(name, X.shape[1], 9, 0, dtype)
    hidden = Layer.from_params(name, dtype, **hidden.params | {"t": X[:9]})
    net, history = train(Network([hidden, Layer("linear", 9, 1, 0, dtype)]), X[:9], X[:9, 0])
    assert all(np.isfinite(a).all() for layer in net.layers for a in layer.params.values())
    assert history.loss[-1] < history.loss[0]


def test_the_progress_bar_goes_to_standard_error(capsys):
    train(NET, X, Y, epochs=3)
    assert capsys.readouterr() == ("", "")
    train(NET, X, Y, epochs=3, progress=True)
    shown = capsys.readouterr()
    assert (shown.out, "100%" in shown.err, "loss" in shown.err) == ("", True, True)


def test_gaps_are_imputed_or_left_out():
    rows = np.where(RNG.random(X.shape) < 0.2, np.nan, X)
    for first in (
        [Impute([0] * 3), Layer("tanh", 3, 8)],
        [Layer("bicentral", 3, 8, missing="marginalize")],
    ):
        history = train(initialize(Network([*first, Layer("linear", 8, 1)]), rows, Y), rows, Y)[1]
        assert history.loss[-1] < 0.7 * history.loss[0]
    with pytest.raises(ValueError, match="NaN at row"):
        train(NET, rows, Y)


CLASSIFIER = random_network((3, 2), float, last="softmax", classes=["a", "b"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y[:5]}, "120 rows, but y has 5"),
        ({"y": Y * np.nan}, "y holds NaN"),
        ({"y": X}, "1 values for each row"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"X": X[:, :2]}, "2 columns"),
        ({"y": Y * 1e200}, "before any training"),
        ({"loss": "hinge"}, "loss must be"),
        ({"loss": "value_unit"}, "needs value_unit"),
        ({"loss": "cross_entropy"}, "from 0 to 1"),
        ({"net": Layer("tanh", 3, 1), "loss": "cross_entropy"}, "ends in tanh"),
        ({"net": Scale(np.zeros(3))}, "no layer to train"),
        ({"net": CLASSIFIER, "y": ["a", "c"] * 60}, "'c', which is not one of"),
        ({"net": CLASSIFIER, "y": ["a", None] * 60}, "no label at row 1"),
        ({"net": CLASSIFIER.layers[0], "y": X[:, :2] > 0, "loss": "cross_entropy"}, "add up to 1"),
        ({"optimizer": "rmsprop"}, "optimizer must be"),
        ({"optimizer": "lbfgs", "noise": 1}, "no noise"),
        ({"epochs": 0}, "epochs must be"),
        ({"learning_rate": -1}, "not negative"),
        ({"learning_rate": [1]}, "an entry for each"),
        ({"weight_decay": {"t": 1}}, "names 't'"),
        ({"schedule": "warm"}, "schedule must be"),
        ({"sample_weight": -np.ones(120)}, "not negative"),
        ({"sample_weight": np.zeros(120)}, "all zero"),
        ({"validation": 1.5}, "validation must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        train(**{"net": NET, "X": X, "y": Y} | arguments)
