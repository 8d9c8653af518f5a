"""Linear models, the steps that prepare columns, and the comparison that guards a conversion."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import linear_model as lm
from sklearn import preprocessing as pp
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC, LinearSVR

import fasttf
from fasttf.importers.scikit_learn.dense import DENSE_MODELS
from tests.importers.parity import FOUR, REAL, TARGETS, TWO, UNSEEN, X, assert_parity

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore::FutureWarning")


@pytest.mark.parametrize("kind", [k for k in DENSE_MODELS if "MLP" not in k.__name__], ids=repr)
def test_every_linear_model(kind):
    if hasattr(kind, "decision_function"):
        assert_parity(kind().fit(X, TWO))
        assert_parity(kind().fit(X, FOUR))
    else:
        assert_parity(kind().fit(X, TARGETS["two"] if "Task" in kind.__name__ else abs(REAL)))


@pytest.mark.parametrize("target", ["column", "two"])
@pytest.mark.parametrize("kind", [lm.LinearRegression, lm.Ridge, lm.Lasso])
def test_shapes_of_targets(kind, target):
    assert_parity(kind(fit_intercept=target == "two").fit(X, TARGETS[target]))


@pytest.mark.parametrize("y", [TWO, FOUR], ids=["two", "four"])
@pytest.mark.parametrize("loss", ["log_loss", "modified_huber"])
def test_probabilities_of_one_against_the_rest(loss, y, isa):
    assert_parity(lm.SGDClassifier(loss, alpha=0.1, random_state=0).fit(X, y))


def test_an_earlier_scikit_learn_is_refused(monkeypatch):
    model = lm.Ridge().fit(X, REAL)
    monkeypatch.setattr(sklearn, "__version__", "1.9.1")
    with pytest.raises(ImportError, match=r"1\.10 or later, not 1\.9\.1"):
        fasttf.convert(model, check=False)


def test_other_linear_cases(dtype):
    rows, tolerance = X.astype(dtype), 100 * np.finfo(dtype).eps
    model = lm.LogisticRegression().fit(rows, FOUR)
    assert assert_parity(model, rows, tolerance).dtype == dtype
    assert_parity(lm.RidgeClassifier().fit(X, (X[:, :3] > 0).astype(int)))
    assert_parity(LinearSVC(fit_intercept=False).fit(X, TWO).sparsify(), np.zeros((1, 7)))
    assert_parity(lm.TweedieRegressor(power=0).fit(X, REAL))


def clipping_max_abs_scaler():
    if "clip" in pp.MaxAbsScaler().get_params():
        return pp.MaxAbsScaler(clip=True)
    return pytest.param(None, marks=pytest.mark.skip(reason="this MaxAbsScaler has no clip"))


@pytest.mark.parametrize(
    "step",
    [
        pp.RobustScaler(),
        pp.RobustScaler(with_centering=False, unit_variance=True),
        pp.RobustScaler(with_scaling=False),
        pp.MaxAbsScaler(),
        clipping_max_abs_scaler(),
        pp.StandardScaler(copy=False),
        PCA(4),
        PCA(5, whiten=True),
    ],
    ids=repr,
)
def test_steps_on_numbers(step):
    wide = np.array([1, 10, 0.01, 1, 5, 1, 1])
    model = make_pipeline(step, SVC()).fit(X * wide + 2, FOUR)
    net = fasttf.convert(model)
    assert np.array_equal(net.predict(UNSEEN * wide + 2), model.predict(UNSEEN * wide + 2))
    alone = fasttf.convert(step)(UNSEEN * 3)
    np.testing.assert_allclose(alone, step.transform(UNSEEN * 3), 1e-9, 1e-9)


def test_whitening_directions_of_no_variance(rng):
    """The rows leave the plane of those fitted, on which the results are only rounding errors."""
    step, rows = PCA(whiten=True).fit(X), rng.normal(size=(50, 7))
    np.testing.assert_allclose(fasttf.convert(step, X=rows)(rows), step.transform(rows), 1e-9, 1e-9)


def test_a_float32_step_before_a_float64_machine():
    assert_parity(make_pipeline(PCA(4), SVC()).fit(X.astype("f"), TWO), tolerance=1e-6)


def with_gaps(rows, mark):
    return np.where(np.random.default_rng(0).random(rows.shape) < [0, 1, *[0.2] * 5], mark, rows)


@pytest.mark.parametrize("mark", [np.nan, -1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"strategy": "median", "add_indicator": True},
        {"strategy": "constant", "fill_value": 2, "keep_empty_features": True},
        {"strategy": "most_frequent", "keep_empty_features": True, "add_indicator": True},
    ],
    ids=str,
)
def test_imputers(options, mark):
    model = make_pipeline(SimpleImputer(missing_values=mark, **options), pp.StandardScaler(), SVC())
    assert_parity(model.fit(with_gaps(X, mark), FOUR), with_gaps(UNSEEN, mark))


def table(seed, colours=("red", "green", "blue", "teal", "grey")):
    rng = np.random.default_rng(seed)
    shares = np.arange(len(colours), 0, -1) ** 3
    frame = pd.DataFrame(
        {
            "id": [f"row {i}" for i in range(300)],
            "age": rng.normal(40, 12, 300),
            "colour": rng.choice(colours, 300, p=shares / shares.sum()),
            "grade": rng.choice([3, 5, 8], 300),
            "owner": rng.random(300) < 0.5,
            "time": 1.7e9 + rng.normal(0, 100, 300),
        }
    )
    frame.loc[rng.random(300) < 0.1, "age"] = np.nan
    frame.loc[rng.random(300) < 0.1, "colour"] = np.nan
    return frame


TABLE, LATER = table(0), table(1)
WITH_PINK = table(2, ("pink", "red", "teal"))
Y = (TABLE.colour == "red") + (TABLE.age > 45) * 1


@pytest.mark.parametrize("drop", [None, "first", "if_binary", ["red", 5, True]], ids=str)
@pytest.mark.parametrize("rare", [{}, {"min_frequency": 40}, {"max_categories": 3}], ids=str)
@pytest.mark.parametrize("unknown", ["error", "ignore", "infrequent_if_exist", "warn"])
def test_one_hot_encoders(unknown, rare, drop):
    columns = ["colour", "grade", "owner"]
    drop = None if isinstance(drop, list) and rare else drop
    encoder = pp.OneHotEncoder(handle_unknown=unknown, drop=drop, **rare).fit(TABLE[columns])
    rows = LATER if unknown == "error" else WITH_PINK.replace({"grade": {8: 9}})
    assert_parity(encoder, rows[columns], 0)


def preparation(**options):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), pp.StandardScaler())
    filled = SimpleImputer(strategy="constant")
    return ColumnTransformer(
        [
            ("numbers", numbers, ["time", "age"]),
            ("words", make_pipeline(filled, pp.OneHotEncoder(handle_unknown="ignore")), ["colour"]),
            ("again", pp.OneHotEncoder(handle_unknown="ignore"), [2, 3]),
            ("kept", "passthrough", make_column_selector(dtype_include=bool)),
            ("none", pp.MinMaxScaler(), []),
        ],
        **options,
    )


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(preparation(), SVC()),
        make_pipeline(preparation(sparse_threshold=1), lm.LogisticRegression()),
        make_pipeline(preparation(transformer_weights={"words": 2}), PCA(5), LinearSVR()),
        CalibratedClassifierCV(make_pipeline(preparation(), SVC()), cv=3),
    ],
    ids=range(4),
)
def test_mixed_tables(model, isa):
    net = assert_parity(model.fit(TABLE, Y), WITH_PINK, 1e-9)
    assert (net.unused_columns, list(net.categories)) == (("id",), ["colour"])
    shuffled = WITH_PINK.iloc[:, ::-1].drop(columns="id")
    assert np.array_equal(net.predict(shuffled), net.predict(WITH_PINK))
    assert_parity(model, LATER, 1e-4, "float32")


def test_an_array_of_objects_and_a_remainder():
    cells = TABLE[["colour", "grade", "time"]].to_numpy()
    cells[pd.isna(cells)] = None
    steps = make_column_transformer((pp.OneHotEncoder(), [-3]), remainder=pp.StandardScaler())
    assert_parity(make_pipeline(steps, lm.Ridge()).fit(cells, Y), cells, 1e-9)


def test_a_column_that_was_empty_may_later_hold_text():
    empty = TABLE.assign(colour=pd.Series([np.nan] * 300, dtype=object))
    encoder = pp.OneHotEncoder(handle_unknown="ignore").fit(empty[["colour", "grade"]])
    assert_parity(encoder, LATER[["colour", "grade"]], 0)


def test_an_unknown_category_is_named_where_the_source_refuses_it():
    steps = make_column_transformer((pp.OneHotEncoder(), ["colour", "grade"]))
    net = fasttf.convert(make_pipeline(steps, SVC()).fit(TABLE, Y))
    with pytest.raises(ValueError, match=r"unknown category 'pink' at row \d+, column 'colour'"):
        net.predict(WITH_PINK)
    with pytest.raises(ValueError, match=r"unknown category 4\.0 at row 0, column 'grade'"):
        net.predict(LATER.assign(grade=4))


@pytest.mark.parametrize(
    ("step", "rows", "message"),
    [
        (pp.FunctionTransformer(np.sin), X, "FunctionTransformer with a function"),
        (make_column_transformer((pp.Normalizer(), [0, 1])), X, "Normalizer"),
        (pp.OneHotEncoder(), [[None], [np.nan], ["a"]], "both None and NaN"),
        (pp.OneHotEncoder(), [[2**60], [2**60 + 1]], "no text or exact float"),
    ],
)
def test_refusals(step, rows, message):
    with pytest.raises(TypeError, match=message):
        fasttf.convert(step.fit(rows))


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_a_source_that_answers_otherwise_is_caught(method):
    model = lm.LogisticRegression().fit(X, FOUR)
    usual = getattr(model, method)
    changed = {"predict": lambda rows: 3 - usual(rows)}
    setattr(model, method, changed.get(method, lambda rows: usual(rows) * (1 + 1e-4)))
    with pytest.raises(ValueError, match="does not match its source"):
        fasttf.convert(model)


def test_the_users_rows_can_be_the_probes():
    model = lm.Ridge().fit(X, REAL)
    usual = model.predict
    model.predict = lambda rows: usual(rows) + (rows[:, 0] > 50)
    assert fasttf.convert(model).n_inputs == 7
    with pytest.raises(ValueError, match="differ on 1 of 2 probe rows"):
        fasttf.convert(model, X=np.array([[0] * 7, [99] * 7]))
    mixed = make_pipeline(preparation(), SVC()).fit(TABLE, Y)
    assert fasttf.convert(mixed, X=WITH_PINK).n_inputs == 6


@pytest.mark.parametrize("numbers", [[1, 2, 3], [0, 1, 2], [True, False, True], [0.5, 0.1, 7]])
@pytest.mark.parametrize(
    "imputer",
    [
        {"fill_value": "missing"},
        {"fill_value": "?", "missing_values": "a"},
        {"fill_value": 0, "missing_values": -1},
    ],
    ids=str,
)
def test_one_imputer_over_text_and_numbers(imputer, numbers):
    gap = "c" if "missing_values" in imputer else None
    frame = pd.DataFrame({"s": np.tile(["a", "b", gap, "a"], 15), "k": np.tile(numbers, 20)})
    steps = SimpleImputer(strategy="constant", **imputer), pp.OneHotEncoder(handle_unknown="ignore")
    assert_parity(make_pipeline(*steps, SVC()).fit(frame, np.tile([0, 1, 1, 0], 15)), frame)


def imputed_and_encoded(cells, **imputer):
    frame = pd.DataFrame({"s": pd.Series(cells * 15, dtype=object), "k": [1, 2, 3] * 20})
    steps = SimpleImputer(**imputer), pp.OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(*steps, SVC()).fit(frame, [0, 1, 1, 0] * 15), frame


@pytest.mark.parametrize("cells", [["a", "b", None, "a"], [1, 2, None, 1]], ids=str)
@pytest.mark.parametrize("mark", [np.nan, None, pd.NA], ids=str)
def test_none_as_the_gap_before_an_imputer(mark, cells):
    fill = "?" if "a" in cells else 0
    model, frame = imputed_and_encoded(
        cells, strategy="constant", fill_value=fill, missing_values=mark
    )
    assert_parity(model, frame)


@pytest.mark.parametrize(
    ("cells", "strategy"),
    [(["a", np.nan, None, "a"], "constant"), (["a", "b", None, "a"], "most_frequent")],
)
def test_none_and_nan_cannot_lead_to_different_categories(cells, strategy):
    with pytest.raises(TypeError, match="fills NaN but not None"):
        fasttf.convert(imputed_and_encoded(cells, strategy=strategy)[0])


def test_float64_categories_in_a_float32_model():
    frame = pd.DataFrame(
        {"size": X[:, 0].astype("f"), "dose": np.array([0.1, 0.2, 0.3, 0.4])[FOUR]}
    )
    steps = make_column_transformer(
        (pp.OneHotEncoder(dtype="f"), ["dose"]), remainder="passthrough"
    )
    model = make_pipeline(steps, lm.LogisticRegression()).fit(frame, TWO)
    assert assert_parity(model, frame, 1e-6).dtype == np.float32


def test_float32_keeps_probabilities_whose_logistics_all_underflow():
    model = lm.SGDClassifier("log_loss", alpha=0.1, random_state=0).fit(X, FOUR)
    model.intercept_ -= 200
    assert_parity(model, tolerance=1e-4, dtype="float32")


def test_the_check_can_be_skipped():
    model = lm.Ridge().fit(X, REAL)
    model.predict = lambda rows: rows[:, 0]
    assert fasttf.convert(model, check=False).n_inputs == 7
    with pytest.raises(TypeError, match="the class Ridge"):
        fasttf.convert(lm.Ridge)
