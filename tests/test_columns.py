"""Choosing, filling and encoding columns, and tables with text."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttf
from fasttf import Activation, Concat, Impute, Layer, Network, OneHot, Scale, Select, Sum
from tests.helpers import assert_same_bits

NAN = np.nan


@pytest.mark.parametrize("columns", [[2, 3, 4], [4, 0, 0], range(40)])
def test_select(columns, isa, dtype, rng):
    X = rng.normal(size=(70, 40)).astype(dtype)
    assert_same_bits(Select(40, columns)(X), X[:, list(columns)].copy())


@pytest.mark.parametrize("width", [1, 7, 35])
def test_impute(width, isa, dtype, rng):
    X = rng.choice([NAN, -1, 0.1, 2], (70, width)).astype(dtype)
    fill, marks = rng.normal(size=width), rng.choice([NAN, -1, 0.1], width)
    missing = np.where(np.isnan(marks), np.isnan(X), marks.astype(dtype) == X)
    stage = Impute(fill, marks)
    assert_same_bits(stage(X), np.where(missing, fill.astype(dtype), X))
    assert_array_equal(stage.backward(X, np.ones_like(X))[0], ~missing)


def test_one_hot(isa, dtype, rng):
    categories = [range(5), rng.permutation(30) * 1.5 - 9, [NAN, 3], [NAN]]
    X = np.stack([rng.choice([*known, 0.25, -50, 99, NAN], 500) for known in categories], 1)
    blocks = [
        (X[:, [i]] == known) | (np.isnan(X[:, [i]]) & np.isnan(known))
        for i, known in enumerate(categories)
    ]
    assert_array_equal(OneHot(categories, "ignore")(X.astype(dtype)), np.hstack(blocks))
    refused = ~np.all([block.any(1) for block in blocks], 0)
    assert_array_equal(np.isnan(OneHot(categories)(X.astype(dtype))).all(1), refused)


def test_one_hot_places():
    stage = OneHot([[5, 6, 7], [0, 1]], unknown=[1, "ignore"], places=[[0, 1, 1], [-1, 0]])
    assert stage([[5, 0], [7, 1], [8, 9]]).tolist() == [[1, 0, 0], [0, 1, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Select(3, [3]), "from 0 to 2"),
        (lambda: Select(3, []), "at least one"),
        (lambda: Impute([NAN]), "fill must be finite"),
        (lambda: Impute([1, 2], [0]), "missing must be a list of 2"),
        (lambda: OneHot([[1, 1]]), "must all differ"),
        (lambda: OneHot([[]]), "count of categories"),
        (lambda: OneHot([[1]], "warn"), "unknown must be"),
        (lambda: OneHot([[1]], places=[[1]]), "a place must be"),
        (lambda: Sum([Select(2, [0]), Select(2, [0, 1])]), "gives 2 outputs"),
        (lambda: Network([Scale([0])], categories={0: [1, 2]}), "list of strings"),
        (lambda: Network([Scale([0])], categories={"x": ["a"]}), "not a column"),
        (lambda: Network([Scale([0, 0])], output_shape=(3,)), "shape"),
        (lambda: Network([Scale([0])], heads={"predict": Scale([0])}), "need classes"),
        (lambda: Network([Scale([0, 0])], classes="ab", heads={"x": Scale([0])}), "classes"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(("name", "options"), [("s1", {"s": 2}), ("softmax", {}), ("relu", {})])
def test_activations_and_sums_go_forward_and_backward(name, options, isa, dtype, rng):
    X, first = rng.normal(size=(60, 4)), Layer("linear", 4, 19, 0, dtype)
    apart = Network([first, Activation(name, 19, **options)])
    fused = Layer.from_params(name, **first.params, **options)
    assert_same_bits(apart(X), fused(X))
    assert_same_bits(Activation(name, 4, **options)(X), getattr(fasttf.outputs, name)(X, **options))
    total = Sum([apart, first, fused])
    assert_same_bits(total(X), fused(X) + first(X) + fused(X))
    assert_allclose(total.jacobian(X), 2 * fused.jacobian(X) + first.jacobian(X), atol=1e-6)


def coloured(unknown="error"):
    size = Network([Select(3, [0]), Impute([0.5])])
    colour = Network([Select(3, [1]), OneHot([[0, 1, NAN]], unknown)])
    return Network(
        [Concat([size, colour])],
        feature_names=["size", "colour", "id"],
        categories={"colour": ["red", "blue"]},
        unused_columns=["id"],
    )


TABLE = {"colour": ["blue", None, "red"], "id": ["x", "y", "z"], "size": [1.0, None, 3.0]}


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(TABLE),
        pd.DataFrame(TABLE).astype({"colour": "category", "size": "Float64"}),
        pd.DataFrame(TABLE).drop(columns="id"),
        pl.DataFrame(TABLE),
        pa.table(TABLE),
        [[1, "blue", "x"], [None, None, 0], [3, "red", None]],
        np.array([[1, 1, NAN], [NAN, NAN, 0], [3, 0, 0]]),
    ],
)
def test_text_is_encoded_in_any_table(table):
    net = coloured()
    assert net.predict(table).tolist() == [[1, 0, 1, 0], [0.5, 0, 0, 1], [3, 1, 0, 0]]
    assert_array_equal(net.encode(table)[:, :2], [[1, 1], [NAN, NAN], [3, 0]])


def test_faults_in_a_table_name_their_cell():
    table = pd.DataFrame({"size": [NAN, NAN], "colour": ["red", "pink"]})
    assert coloured("ignore").predict(table)[1].tolist() == [0.5, 0, 0, 0]
    with pytest.raises(ValueError, match="unknown category 'pink' at row 1, column 'colour'"):
        coloured().predict(table)
    with pytest.raises(ValueError, match="infinity at row 0, column 'size'"):
        coloured().predict(table.assign(size=np.inf))
    with pytest.raises(TypeError, match="'colour' of X takes categories that are text"):
        coloured().predict(table.assign(colour=1))
    with pytest.raises(ValueError, match="missing 'size'"):
        coloured().predict(table[["colour"]])
    half_imputed = Network([Impute([0, 0], [NAN, -1]), Layer("tanh", 2, 1)])
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        half_imputed.predict([[NAN, NAN]])


@pytest.mark.usefixtures("isa")
def test_select_takes_runs_and_repeats(dtype):
    X = np.random.default_rng(0).normal(size=(130, 70)).astype(dtype)
    runs = [*range(3, 60), *[7] * 40, 69, *range(20), *[19] * 17, 5, 4]
    for columns in runs, [9] * 33, [4], runs[::-1]:
        for rows in X, X[:1], np.asfortranarray(X):
            np.testing.assert_array_equal(fasttf.Select(70, columns)(rows), rows[:, columns])
