"""Tables with categories that are not plain text, or with more columns than a model takes."""

import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fasttf
from fasttf.estimators import TransferClassifier
from tests.files.reference import saved
from tests.helpers import random_network

NUMBERS = pd.DataFrame({"a": np.arange(30.0), "b": np.arange(30) % 4})
Y = np.arange(30) // 10 == 1


def pipeline(X, *parts):
    steps = make_column_transformer(*parts, remainder="passthrough"), LogisticRegression()
    return make_pipeline(*steps).fit(X, Y)


def coder(*categories):
    return fasttf.Network([fasttf.Activation("identity", 1)], categories={0: categories})


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.array([2, 7, 2**53, 2**53 + 1]), [1, -1, -1, 2]),
        (np.float32([0.1, 2, np.nan]), [0, 1, np.nan]),
        (np.array([0.1, "2.0", True], object), [0, 1, 3]),
    ],
)
def test_numbers_stand_for_the_categories_that_spell_them(values, codes):
    net = coder("0.1", "2.0", str(2**53 + 1), "TRUE")
    assert_array_equal(net.encode(pd.DataFrame(values)).ravel(), codes)


@pytest.mark.parametrize("categories", [("1", "01"), ("1", "1,5")])
def test_numbers_are_refused_where_they_could_be_mistaken(categories):
    with pytest.raises(TypeError, match="takes categories that are text"):
        coder(*categories).encode(pd.DataFrame([1]))


@pytest.mark.parametrize("as_array", [False, True])
def test_booleans_with_gaps_convert(as_array):
    X = NUMBERS.assign(b=[True, False, None] * 10)
    X = X.to_numpy() if as_array else X
    model = pipeline(X, (OneHotEncoder(), [1]))
    assert_allclose(fasttf.convert(model).predict_proba(X), model.predict_proba(X), rtol=1e-9)


@pytest.mark.parametrize("lowest", [-1, 2], ids=["whole", "with gaps"])
def test_intervals_are_categories(lowest):
    X = NUMBERS.assign(a=pd.cut(NUMBERS.a, [lowest, 9, 19, 29]))
    model = pipeline(X, (OneHotEncoder(), ["a"]))
    net = fasttf.convert(model)
    assert "(9, 19]" in net.categories["a"]
    for rows in X, X[5:]:
        assert_allclose(net.predict_proba(rows), model.predict_proba(rows), rtol=1e-9)
    fitted = TransferClassifier([("tanh", 4)], random_state=0).fit(X, Y)
    assert_array_equal(fasttf.load(io.BytesIO(saved(fitted.network_))).predict(X[5:]), Y[5:])


@pytest.mark.parametrize("columns", [["b"], ["a", "b"]])
def test_a_column_transformer_ignores_other_columns(columns):
    model = pipeline(NUMBERS, (StandardScaler(), columns))
    wider, net = NUMBERS.assign(note="text").iloc[:, ::-1], fasttf.convert(model)
    for own in net, fasttf.load(io.BytesIO(saved(net))):
        assert_allclose(own.predict_proba(wider), model.predict_proba(wider), rtol=1e-9)
    with pytest.raises(ValueError, match="missing 'a'; unexpected 'note', 'A'"):
        net.predict(wider.rename(columns={"a": "A"}))


def test_estimators_refuse_other_columns_as_scikit_learns_do():
    model = TransferClassifier([("tanh", 2)], nominal=["b"], epochs=1).fit(NUMBERS, Y)
    with pytest.raises(ValueError, match="unexpected 'note'"):
        model.predict(NUMBERS.assign(note=0))


def test_lazy_probabilities_are_named_by_class_and_reach_parquet_as_text(tmp_path):
    net = random_network([2, 2], float, last="softmax", classes=[3, 5])
    shares = net.predict_proba(dd.from_pandas(NUMBERS, 2))
    assert list(shares) == [3, 5]
    shares.rename(columns=str).to_parquet(tmp_path)
    assert_array_equal(pd.read_parquet(tmp_path)[["3", "5"]], net.predict_proba(NUMBERS))
