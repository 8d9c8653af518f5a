"""What a network accepts as rows."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from fasttf import Concat, Network
from tests.helpers import LAYOUTS, assert_same_bits, random_network

pytestmark = pytest.mark.usefixtures("isa")


@pytest.fixture
def net():
    return random_network((2, 5, 3), np.float64, feature_names=["a", "b"])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("width", [1, 3, 37])
@pytest.mark.parametrize("input_dtype", [np.float32, np.float64])
def test_layout_does_not_change_the_bits(layout, width, input_dtype, dtype, rng):
    net = random_network((width, 20, width), dtype)
    X = rng.normal(size=(131, width)).astype(input_dtype)
    assert_same_bits(net(LAYOUTS[layout](X)), net(X))
    if layout not in ("read-only", "byte-swapped"):
        out = LAYOUTS[layout](np.zeros(X.shape, dtype))
        assert net(X, out=out) is out
        assert_same_bits(out, net(X))


def test_other_kinds_of_array(net, tmp_path):
    X = np.array([[1.0, 0.0], [0.0, 1.0]] * 40)
    np.save(tmp_path / "X.npy", X)
    others = [X.astype(kind) for kind in ("?", "i1", "u8", "f2", "g", "O")]
    for other in (*others, X.tolist(), np.load(tmp_path / "X.npy", mmap_mode="r")):
        assert_same_bits(net(other), net(X))
    assert_same_bits(net(np.broadcast_to(X[0], (80, 2))), net(X[[0] * 80]))
    assert_same_bits(net(np.broadcast_to(1.0, (80, 2))), net(np.ones((80, 2))))


def test_no_rows(net):
    assert net(np.empty((0, 2))).shape == net.predict(np.empty((0, 2))).shape == (0, 3)


def test_out_may_overlap_the_rows(dtype, rng):
    net, X = random_network((8, 8), dtype), rng.normal(size=(500, 8)).astype(dtype)
    expected = net(X)
    assert_same_bits(net(X[:-1], out=X[1:]), expected[:-1])


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones((4, 3)), ValueError, "3 columns, but this Network takes 2"),
        (np.ones((0, 3)), ValueError, "3 columns"),
        (np.ones(2), ValueError, r"2-D.*reshape it to \(1, -1\)"),
        (np.ones((1, 1, 2)), ValueError, "2-D"),
        (np.ones((1, 2), complex), TypeError, "complex"),
        (np.ma.ones((1, 2)), TypeError, "masked"),
        (scipy.sparse.csr_array((1, 2)), TypeError, "sparse"),
        (pd.DataFrame({"a": [1], "b": ["007"]}), TypeError, "column 'b'.*'007'"),
        (pl.DataFrame({"a": [1.0], "b": [datetime.date(2020, 1, 1)]}), TypeError, "column 'b'"),
        ([[np.complex128(1 + 2j), None]], TypeError, "real numbers"),
        (pd.DataFrame({"a": [1], "b": pd.to_datetime([0])}), TypeError, "column 'b'.*datetime"),
        (pd.DataFrame({"a": [1], "c": [2]}), ValueError, "missing 'b'; unexpected 'c'"),
        (pd.DataFrame({"a": [1], "b": [2], "c": [3]}), ValueError, "unexpected 'c'"),
        (pd.DataFrame([[1, 2]]), ValueError, "missing 'a', 'b'"),
        (pd.DataFrame([[1, 2, 3]], columns=list("aba")), ValueError, "repeated 'a'"),
    ],
)
def test_bad_rows_are_refused(net, X, error, message):
    with pytest.raises(error, match=message):
        net(X)


@pytest.mark.parametrize("out", [np.zeros((2, 3)), np.zeros((1, 3), np.float32)])
def test_wrong_out_is_refused(net, out):
    with pytest.raises(ValueError, match="out must have"):
        net([[1, 2]], out=out)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("n_rows", [1, 100])
def test_columns_are_matched_by_name(net, table, n_rows, rng):
    X = rng.normal(size=(n_rows, 2))
    for model in (net, Network([net]), Concat([net])):
        assert_same_bits(model(table({"b": X[:, 1], "a": X[:, 0]})), net(X))


def test_names_that_disagree_are_refused(net):
    with pytest.raises(ValueError, match="different feature_names"):
        Concat([net, random_network((2, 1), float, feature_names=["b", "a"])])


@pytest.mark.parametrize("repeats", [1, 50])
@pytest.mark.parametrize("kind", ["Int64", "Float32", "boolean", "object", "category"])
def test_missing_values_of_pandas_are_nan(net, kind, repeats):
    frame = pd.DataFrame({"a": pd.Series([1, pd.NA] * repeats, dtype=kind), "b": 0.5})
    assert_same_bits(net(frame), net([[1, 0.5], [np.nan, 0.5]] * repeats))
    assert_same_bits(net(frame.to_numpy()), net(frame))


def test_integers_are_converted_in_pieces(net, rng):
    X = rng.integers(0, 9, (300_000, 2))
    assert_same_bits(net(X), net(X.astype(float)))
    halves = X.astype(np.float16)
    halves[200_000, 0] = np.nan
    with pytest.raises(ValueError, match="NaN at row 200000, column 'a'"):
        net.predict(halves)
