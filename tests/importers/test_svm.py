"""Support vector machines, and calibration around classifiers."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM

import fasttf
from fasttf.voting import Coupling, Shares, Votes
from tests.helpers import assert_same_bits
from tests.importers.parity import FOUR, REAL, TWO, UNSEEN, X, assert_parity

pytestmark = [
    pytest.mark.usefixtures("isa"),
    pytest.mark.filterwarnings("ignore:The `probability`:FutureWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]
kernels = pytest.mark.parametrize(
    "kernel",
    [
        {"kernel": "rbf"},
        {"kernel": "rbf", "gamma": "auto"},
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 3, "coef0": 0.5},
        {"kernel": "poly", "degree": 2, "gamma": 0.1},
        {"kernel": "sigmoid", "gamma": 0.02, "coef0": -0.3},
    ],
    ids=str,
)
targets = pytest.mark.parametrize("y", [TWO, FOUR * -3], ids=["two", "four"])


@kernels
@targets
@pytest.mark.parametrize("kind", [SVC, partial(NuSVC, nu=0.8)], ids=["SVC", "NuSVC"])
def test_classifiers(kind, y, kernel):
    assert_parity(kind(probability=True, random_state=0, **kernel).fit(X, y), tolerance=1e-10)


@kernels
@pytest.mark.parametrize("kind", [SVR, NuSVR, OneClassSVM])
def test_machines_with_one_output(kind, kernel):
    assert_parity(kind(**kernel).fit(X, REAL), tolerance=1e-10)


@targets
@pytest.mark.parametrize("options", [{"decision_function_shape": "ovo"}, {"break_ties": True}])
def test_shapes_and_ties(options, y):
    net = assert_parity(SVC(**options).fit(X, y))
    with pytest.raises(ValueError, match="predict_proba needs"):
        net.predict_proba(X)


@pytest.mark.parametrize(("break_ties", "label"), [(False, 0), (True, 2)])
def test_one_vote_each(break_ties, label):
    rows = [[0, 0], [1, 3], [4, 0], [6, 2], [2, 6], [5, 6]]
    model = SVC(kernel="linear", break_ties=break_ties).fit(rows, [0, 0, 1, 1, 2, 2])
    assert assert_parity(model, [[3.45, 3.7]]).predict([[3.45, 3.7]]) == label


def test_ties_cannot_be_broken_between_pairs():
    model = SVC(break_ties=True, decision_function_shape="ovo").fit(X, FOUR)
    with pytest.raises((TypeError, ValueError), match="break_ties"):
        fasttf.convert(model, check=False)


@targets
def test_the_probabilities_of_far_rows_are_clipped(y):
    model, far = SVC(kernel="linear", probability=True, random_state=0).fit(X, y), UNSEEN * 100
    shares = assert_parity(model, far, 1e-10).predict_proba(far)
    np.testing.assert_allclose(shares, model.predict_proba(far), 1e-6)


def test_labels_come_from_votes_and_not_from_probabilities():
    net = assert_parity(SVC(probability=True, random_state=0).fit(X, FOUR))
    assert (net.predict(UNSEEN) != net.predict_proba(UNSEEN).argmax(axis=1)).any()


def test_exactly_zero_means_the_second_class():
    model = SVC(kernel="linear").fit([[-1], [1]], [7, 9])
    assert assert_parity(model, [[0], [-1]]).predict([[0]]) == 9
    assert Votes(3)([[0, 0, 0]]).tolist() == [[0, 1, 2]]
    assert Votes(3, graded=True)([[0, 0, 0]]).tolist() == [[2, 1, 0]]


@targets
def test_a_sparse_fit(y):
    assert_parity(SVC().fit(sparse.csr_matrix(X * (X > 0)), y))


@pytest.mark.parametrize("model", [SVR(epsilon=100), SVR(gamma=0), SVR(kernel="poly", degree=0)])
def test_constant_machines(model):
    assert_parity(model.fit(X, REAL))


def test_many_classes_and_vectors(rng):
    rows = rng.normal(size=(900, 3))
    model = SVC(probability=True, random_state=0).fit(
        rows, np.digitize(rows[:, 0], np.r_[-2:2:0.2])
    )
    assert_parity(model, rng.normal(size=(99, 3)))
    assert_parity(SVR(epsilon=0.01).fit(rows, np.sin(rows.sum(1) * 3)), rng.normal(size=(99, 3)))


def test_float32_far_from_the_origin():
    model = SVC().fit(X + 1e6, FOUR)
    net = fasttf.convert(model, "float32")
    assert net(UNSEEN + 1e6).dtype == np.float32
    assert np.array_equal(net.predict(UNSEEN + 1e6), fasttf.convert(model).predict(UNSEEN + 1e6))


@pytest.mark.parametrize("stage", [Votes(5), Votes(5, True), Coupling(5), Shares(10)], ids=repr)
def test_a_tally_keeps_rows_apart(stage, dtype, rng):
    values = rng.random((70, 10)).astype(dtype) ** 4
    values[3, 2] = np.nan
    results = stage(values)
    assert_same_bits(results, np.vstack([stage(values[[i]]) for i in range(70)]))
    assert np.flatnonzero(np.isnan(results).any(axis=1)).tolist() == [3]
    with pytest.raises(ValueError, match="has no gradient"):
        stage.jacobian(values)


@targets
@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize(
    "base",
    [
        SVC(),
        SVC(probability=True, random_state=0),
        make_pipeline(StandardScaler(), NuSVC(kernel="poly")),
        LinearSVC(),
        LogisticRegression(),
        MLPClassifier((5,), max_iter=5, random_state=0),
    ],
    ids=lambda base: type(base).__name__,
)
def test_calibration(base, ensemble, y):
    assert_parity(CalibratedClassifierCV(base, cv=3, ensemble=ensemble).fit(X, y))


@pytest.mark.filterwarnings("ignore:The least populated class", "ignore:Number of classes")
def test_calibration_of_a_frozen_model_and_of_folds_that_lack_a_class():
    assert_parity(CalibratedClassifierCV(FrozenEstimator(SVC().fit(X, FOUR))).fit(X, FOUR))
    y = np.where(np.arange(len(X)) < 10, 1, FOUR * 2)
    folds = list(KFold(2).split(X))
    assert_parity(CalibratedClassifierCV(SVC(), cv=folds).fit(X, y))


def test_searches_convert_as_their_best_estimator():
    grid = {"svc__C": [0.1, 10]}
    pipeline = make_pipeline(StandardScaler(), SVC())
    assert_parity(GridSearchCV(pipeline, grid, cv=2).fit(X, FOUR))
    assert_parity(RandomizedSearchCV(pipeline, grid, n_iter=2, cv=2).fit(X, TWO))
    with pytest.raises(TypeError, match="refit=False"):
        fasttf.convert(GridSearchCV(pipeline, grid, cv=2, refit=False).fit(X, FOUR))


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (SVC(kernel="precomputed"), X @ X.T, "kernel='precomputed'"),
        (SVR(kernel="precomputed"), X @ X.T, "kernel='precomputed'"),
        (SVC(kernel=lambda a, b: a @ b.T), X, "callable kernel"),
        (CalibratedClassifierCV(SVC(), method="isotonic"), X, "isotonic"),
    ],
)
def test_refusals(model, rows, message):
    with pytest.raises(TypeError, match=message):
        fasttf.convert(model.fit(rows, FOUR))


@pytest.mark.parametrize("name", ["_gamma", "_probA", "_probB"])
def test_a_missing_private_attribute_is_an_error(name):
    model = SVC(probability=True).fit(X, FOUR)
    delattr(model, name)
    with pytest.raises(AttributeError, match=name):
        fasttf.convert(model)
