"""Rules from bicentral units, and the training that makes them crisp."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_iris

import fasttf
from fasttf import Layer, Network
from fasttf.analysis import Categories, Interval, rules
from fasttf.analysis._pruning import Draft, Pruner
from fasttf.estimators import TransferClassifier

IRIS = load_iris(as_frame=True)
X, SPECIES = IRIS.data, IRIS.target_names[IRIS.target]


def crisp(X, y, seed=0, name="bicentral", **settings):
    return TransferClassifier([(name, 8)], crisp=True, random_state=seed, **settings).fit(X, y)


@pytest.mark.parametrize("name", ["bicentral", "bicentral_two_slopes"])
def test_iris_has_short_rules(name):
    found = [rules(crisp(X, SPECIES, seed, name), X, SPECIES) for seed in range(10)]
    short = [r for r in found if len(r) <= 3 and all(len(rule.conditions) <= 2 for rule in r)]
    assert sum(r.accuracy >= 0.96 and r.agreement >= 0.95 for r in short) >= 9


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("low", "high"), [(2.2, 5.7), (3.5, 7.3)])
def test_edges_move_to_where_the_classes_part(low, high, dtype):
    rows = np.c_[np.arange(101) / 10, np.arange(101) % 3].astype(dtype)
    y = (rows[:, 0] > low + 0.05) & (rows[:, 0] < high + 0.05)
    window = Layer.from_params("bicentral", t=[[4.5, 1]], b=np.log([[1.55, 9]]), s=3)
    net = Network([window, Layer.from_params("logistic", w=[[9]], bias=-4)], classes=[False, True])
    (rule,) = rules(net, rows, y)
    ((column, lower, upper),) = [(c.column, c.lower, c.upper) for c in rule.conditions]
    assert (column, rule.precision, rule.count) == (0, 1, y.sum())
    assert_allclose([lower, upper], [low + 0.05, high + 0.05])
    for cost in 14, None:
        assert rules(net, rows, y, cost)[0].conditions[0].lower == 2.95


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_edge_parts_neighbouring_floats(sign, dtype):
    window = Layer.from_params("bicentral", t=[[0]], b=np.log([[0.2]]), s=3)
    net = Network([window, Layer.from_params("logistic", w=[[9]], bias=-4)], classes=[False, True])
    last = dtype(0.3)
    for _ in range(4):
        first_out = np.nextafter(last, dtype(1))
        sizes = np.repeat(np.array([0, 0.1, last, first_out, 1], dtype), [10, 10, 5, 30, 10])
        assert rules(net, sign * sizes[:, None], sizes <= last).accuracy == 1
        last = first_out


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_figures_are_those_of_the_rules_as_they_read(dtype):
    table = X.astype(dtype)
    model = crisp(table, SPECIES)
    found = pickle.loads(pickle.dumps(rules(model, table, SPECIES)))
    answers, is_left = np.full(len(X), found.default.label, object), np.ones(len(X), bool)
    for rule in found:
        tests = [X[c.column].between(c.lower, c.upper) for c in rule.conditions]
        own = is_left & np.all(tests, axis=0)
        answers[own], is_left = rule.label, is_left & ~own
        assert (rule.coverage, rule.precision) == (own.mean(), np.mean(SPECIES[own] == rule.label))
    assert_array_equal(found.predict(table.iloc[:, ::-1]), answers)
    assert found.accuracy == np.mean(answers == SPECIES)
    assert found.agreement == np.mean(answers == model.predict(table))


@pytest.mark.parametrize("missing", ["impute", "marginalize"])
def test_a_planted_rule_comes_back_in_the_tables_own_terms(missing):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "pressure": rng.integers(90, 111, 3000) * 1000.0,
            "valve": rng.choice(["open", "shut", "stuck", "leaking", "new"], 3000),
            "noise": np.where(rng.random(3000) < 0.1, np.nan, rng.normal(size=3000)),
            "shift": rng.choice(["day", "night"], 3000),
        }
    )
    alarm = (table.pressure > 102_000) & table.valve.isin(["shut", "stuck"])
    found = rules(crisp(table, alarm, missing=missing), table, alarm)
    # Either condition may be turned round, in a rule for the other class.
    pressure, valve = sorted(str(condition) for rule in found for condition in rule.conditions)
    assert pressure in ("pressure >= 102500", "pressure <= 102500")
    assert valve in ("valve in {shut, stuck}", "valve not in {shut, stuck}")
    assert found.accuracy == 1
    assert found.predict(table[:1].assign(pressure=2e5, valve="unheard of")).tolist() == [False]


@pytest.mark.parametrize(("fill", "passes"), [(0, True), (9, False)])
def test_a_gap_meets_a_condition_if_its_fill_does(fill, passes):
    box = Layer.from_params("bicentral", t=[[0]], b=0, s=5)
    head = Layer.from_params("logistic", w=[[10]], bias=-5)
    net = Network([fasttf.Impute([fill]), box, head], classes=["out", "in"])
    rows = np.array([[-3, -2, -0.5, 0.25, 2, 3, np.nan]]).T
    found = rules(net, rows, cost=None)
    assert found[0].conditions == (Interval(0, -1, 1, passes),)
    assert ("or missing" in str(found)) == passes
    assert_array_equal(found.predict(rows), net.predict(rows))


def test_numbers_that_stand_for_categories():
    rows = np.random.default_rng(0).integers(5, size=(600, 2))
    y = np.isin(rows[:, 1], [0, 3])
    found = rules(crisp(rows, y, nominal=[0, 1]), rows, y)
    assert found[0].conditions in [(Categories(1, (0, 3), flag),) for flag in (False, True)]
    assert found.accuracy == 1


@pytest.mark.parametrize("seed", range(20))
def test_no_deletion_improves_what_pruning_leaves(seed):
    rng = np.random.default_rng(seed)
    holds = rng.random((12, 300)) < 0.7
    y = np.where(rng.random(300) < 0.1, 2, holds[0] & holds[1] | holds[2] & holds[3] & holds[4])
    drafts = [
        Draft(int(rng.integers(3)), {i: np.packbits(~holds[i]) for i in rng.choice(12, 5, False)})
        for _ in range(6)
    ]

    def total(listed):
        answers = np.zeros(300, int)
        for label, tests in reversed(listed):
            answers[holds[tests].all(axis=0)] = label
        return np.count_nonzero(answers != y) + sum(len(tests) for _, tests in listed)

    reported, kept = Pruner(drafts, 0, y, 1).run()
    assert reported == total(kept) <= total([(d.label, list(d.failures)) for d in drafts])
    for place, (label, tests) in enumerate(kept):
        shorter = [[(label, [t for t in tests if t != i])] for i in tests if len(tests) > 1]
        for other in [[], *shorter]:
            assert total(kept[:place] + other + kept[place + 1 :]) > reported


def test_a_crisp_step_follows_the_penalty():
    rng = np.random.default_rng(0)
    rows, (t, b) = rng.normal(size=(20, 3)), rng.normal(0, 0.5, (2, 2, 3))
    layer = Layer.from_params("bicentral", t=t, b=b, s=-2)
    net = Network([layer, Layer.from_params("linear", w=[[0, 0]])])  # so the loss has no gradient
    step = {"optimizer": "sgd", "epochs": 1, "learning_rate": 1.0, "schedule": "constant"}
    moved = fasttf.train(net, rows, np.zeros(20), crisp=0.5, **step)[0].layers[0].params

    def penalty(t, b):
        depths = np.exp(b) + np.array([rows.min(axis=0) - t, t - rows.max(axis=0)])
        return 0.5 * (1 - expit(10 * math.exp(-2) * depths)).sum(axis=0)

    assert_allclose(moved["s"], -2 + math.log(10))
    assert_allclose(t - moved["t"], (penalty(t + 1e-6, b) - penalty(t - 1e-6, b)) / 2e-6, atol=1e-8)
    assert_allclose(b - moved["b"], (penalty(t, b + 1e-6) - penalty(t, b - 1e-6)) / 2e-6, atol=1e-8)


def test_refusals():
    box, head = Layer("bicentral", 4, 2), Layer("softmax", 2, 3)
    with pytest.raises(ValueError, match=r"bicentral, bicentral_two_slopes\. This network's are"):
        rules(Network([Layer("gaussian", 4, 2), head], classes=range(3)), X)
    with pytest.raises(ValueError, match="need a classifier"):
        rules(Network([box, head]), X)
    with pytest.raises(ValueError, match="to come first"):
        rules(Network([Layer("tanh", 4, 4), box, head], classes=range(3)), X)
    with pytest.raises(ValueError, match="not one of the network's classes"):
        rules(Network([box, head], classes=range(3)), X, SPECIES)
    with pytest.raises(ValueError, match=r"hidden=\[\('bicentral', 8\)\]"):
        TransferClassifier(crisp=True).fit(X, SPECIES)
    with pytest.raises(ValueError, match="first layer of bicentral"):
        fasttf.train(Layer("softmax", 4, 3), X, IRIS.target, crisp=True)
    with pytest.raises(ValueError, match="no noise or crisp"):
        fasttf.train(Network([box, head]), X, IRIS.target, optimizer="lbfgs", crisp=True)
