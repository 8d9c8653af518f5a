"""The scikit-learn estimators, and the comparison of functions."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine, make_friedman1
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttf
from fasttf import estimators
from fasttf.distance import HeterogeneousMetric, cdist
from fasttf.estimators import NeighborsClassifier, TransferClassifier, TransferRegressor, compare
from tests.files.reference import saved
from tests.importers.test_pipelines import LATER, TABLE, WITH_PINK, Y

RAW, WINE = load_wine(return_X_y=True)
REASON = "batches, and the scaling of columns, see a repeated row and a weighted one differently"


@parametrize_with_checks(
    [
        TransferClassifier([("conical", 16)]),
        TransferClassifier([("step", 40)]),
        TransferRegressor([("tanh", 16)]),
        NeighborsClassifier(),
        NeighborsClassifier(3, "euclidean", weights="distance"),
        estimators.FunctionalLinkTransformer(harmonics=1),
        estimators.CircularInputTransformer(),
        estimators.MinkowskiSphereTransformer(),
    ],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": REASON},
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def from_file(network):
    return fasttf.load(io.BytesIO(saved(network)))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pd.DataFrame.to_numpy])
def test_raw_tables_go_in_and_the_saved_network_takes_them_too(convert):
    def table(frame):
        return convert(frame.drop(columns="id").assign(void=np.nan))

    labels = np.array(["low", "mid", "high"])
    model = TransferClassifier(random_state=0).fit(table(TABLE), labels[Y])
    assert model.score(table(LATER), labels[(LATER.colour == "red") + (LATER.age > 45) * 1]) > 0.93
    network = from_file(model.network_)
    assert_array_equal(
        network.predict_proba(table(WITH_PINK)), model.predict_proba(table(WITH_PINK))
    )
    assert len(network.unused_columns) == len(network.categories) == 1


def test_columns_go_by_name_and_numbers_may_be_nominal():
    model = TransferClassifier([("tanh", 4)], nominal=["grade"], random_state=0)
    model.fit(TABLE[["grade", "age"]], TABLE.grade == 5)
    assert model.network_.layers[1].n_inputs == 4
    assert_array_equal(model.predict(LATER[["age", "grade"]]), LATER.grade == 5)
    with pytest.raises(ValueError, match="missing 'age'"):
        model.predict(LATER[["grade"]])


def test_identifiers_do_not_make_a_column_for_each_row():
    model = TransferClassifier([("tanh", 2)], epochs=1).fit(TABLE[["id"]], Y)
    assert model.network_.layers[-2].n_inputs == 256


def test_a_regressor_scales_its_own_targets(dtype):
    X, y = make_friedman1(1500, 5, random_state=0)
    targets = np.column_stack([1e4 + 50 * y, -y / 1e3])
    model = TransferRegressor(random_state=0).fit((X[:1000] * 90).astype(dtype), targets[:1000])
    rows = (X[1000:] * 90).astype(dtype)
    assert model.score(rows, targets[1000:]) > 0.98
    assert model.predict(rows).dtype == dtype
    assert_array_equal(from_file(model.network_).predict(rows), model.predict(rows))


def test_hidden_layers_stack_and_stand_side_by_side():
    hidden = [[("gaussian", 5, {"metric": "cityblock"}), ("s2", 3)], ("tanh", 4)]
    model = TransferClassifier(hidden, random_state=0).fit(RAW, WINE)
    both, second, _ = model.network_.layers[-3:]
    assert (both.n_outputs, both.layers[0].options["metric"], second.name) == (
        8,
        "cityblock",
        "tanh",
    )
    assert model.score(RAW, WINE) > 0.97


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs", "ridge"])
@pytest.mark.parametrize("y", [WINE, WINE == 1], ids=["three", "two"])
def test_solvers(solver, y):
    model = TransferClassifier([("gaussian", 20)], solver=solver, epochs=200, random_state=0)
    assert model.fit(RAW, y).score(RAW, y) > 0.93
    assert hasattr(model, "predict_proba") == (solver != "ridge")


def test_marginalizing():
    rows = np.where(np.random.default_rng(0).random(RAW.shape) < 0.3, np.nan, RAW)
    model = TransferClassifier([("bicentral", 12)], missing="marginalize", random_state=0)
    assert model.fit(rows, WINE).score(RAW, WINE) > 0.93
    assert not any(isinstance(stage, fasttf.Impute) for stage in model.network_._walk())
    with pytest.raises(ValueError, match=r"needs a first layer of .*bicentral.*not conical"):
        TransferClassifier(missing="marginalize").fit(rows, WINE)


def test_class_weights_move_the_probabilities(rng):
    X, y = rng.normal(size=(2000, 1)), rng.random(2000) < 0.1
    model = TransferClassifier([("tanh", 2)], class_weight="balanced", random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X).mean(axis=0), 0.5, atol=0.03)


def test_an_interrupted_fit_leaves_a_usable_model(monkeypatch):
    def interrupt(note):
        raise KeyboardInterrupt

    monkeypatch.setattr("rich.progress.Progress.refresh", interrupt)
    model = TransferClassifier(verbose=True)
    with pytest.raises(KeyboardInterrupt):
        model.fit(RAW, WINE)
    assert model.predict(RAW).shape == WINE.shape


def test_in_a_pipeline_and_a_search():
    steps = make_pipeline(estimators.CircularInputTransformer(), TransferClassifier(random_state=0))
    grid = {"transferclassifier__hidden": [[("s1", 1)], [("bicentral", 8)]]}
    search = GridSearchCV(steps, grid, cv=3).fit(RAW, WINE)
    assert (search.best_index_, search.best_score_ > 0.95) == (1, True)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_neighbours_match_scikit_learn(weights):
    ours, theirs = (
        kind(5, metric="cityblock", weights=weights).fit(RAW[::2], WINE[::2]).predict_proba(RAW)
        for kind in (NeighborsClassifier, KNeighborsClassifier)
    )
    assert_allclose(ours, theirs, atol=1e-12)


def test_neighbours_in_a_mixed_table():
    rows, later = TABLE.drop(columns="id"), WITH_PINK.drop(columns="id")
    nearest = cdist(later, rows, HeterogeneousMetric("hvdm").fit(rows, Y)).argmin(axis=1)
    assert_array_equal(NeighborsClassifier().fit(rows, Y).predict(later), Y[nearest])
    assert NeighborsClassifier(class_weight={0: 0}).fit(rows, Y).predict(later).min() == 1


def test_compare_gives_each_function_the_same_folds_and_budget():
    functions = ["s1", "bicentral", ("gaussian", {"metric": "cityblock"}), "step"]
    results = compare(
        RAW, WINE, functions, n_parameters=500, cv=KFold(3, shuffle=True, random_state=1)
    )
    table = pd.DataFrame(results).set_index("function")
    assert table.score.is_monotonic_decreasing
    assert table.n_parameters.between(460, 500).all()
    assert (table.loc["s1", "n_units"], table.loc["bicentral", "n_units"]) == (29, 11)
    assert (table[["fit_seconds", "rows_per_second"]] > 0).all(axis=None)
    model = TransferClassifier([("s1", 29)], random_state=0)
    hits = cross_val_predict(model, RAW, WINE, cv=KFold(3, shuffle=True, random_state=1)) == WINE
    assert_allclose(table.loc["s1", "score":"standard_error"], [hits.mean(), hits.std() / 178**0.5])


def test_compare_tells_regression_from_classification():
    X, y = make_friedman1(300, 5, random_state=0)
    best, worst = compare(X, y.round(), ["linear", "tanh"], n_parameters=200, cv=2)
    assert (best.function, 0.6 < worst.score < 0.8 < best.score) == ("tanh", True)


@pytest.mark.parametrize("column", [[0.1, 0.1, np.nan], [0.3, 0.1 + 0.2], [100.0]], ids=str)
def test_a_constant_column_has_no_effect(column):
    X = np.column_stack([RAW, np.resize(column, len(RAW))])
    model = TransferClassifier(random_state=0).fit(X, WINE)
    assert model.score(X, WINE) > 0.98
    later = np.column_stack([RAW, np.full(len(RAW), 110)])
    assert_array_equal(model.predict_proba(later), model.predict_proba(X))


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "string", "category"])
def test_an_empty_column_of_any_type_is_not_used(dtype):
    table = pd.DataFrame(RAW).add_prefix("x").assign(empty=pd.Series([None] * 178, dtype=dtype))
    assert TransferClassifier(epochs=1).fit(table, WINE).network_.unused_columns == ("empty",)


@pytest.mark.parametrize("kind", [TransferClassifier, TransferRegressor])
def test_rows_of_no_weight_might_as_well_be_absent(kind):
    X, y = np.vstack([RAW, np.full((9, 13), -999)]), np.append(WINE, [2] * 9)
    weights, model = np.repeat([1, 0], [len(RAW), 9]), kind(epochs=3, random_state=0)
    expected = model.fit(RAW, WINE).network_(RAW)
    assert_allclose(model.fit(X, y, weights).network_(RAW), expected, rtol=1e-9)


def test_compare_takes_a_column_of_labels():
    scores = [compare(RAW, y, ["tanh"], n_parameters=200)[0].score for y in (WINE, WINE[:, None])]
    assert scores[0] == scores[1] > 0.9


def test_a_run_that_ends_far_worse_than_it_began_has_diverged():
    with pytest.raises(fasttf.training.DivergenceError):
        TransferClassifier(learning_rate=1e6, random_state=0).fit(RAW, WINE)
