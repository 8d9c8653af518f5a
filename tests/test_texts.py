"""Columns of text from Polars and PyArrow."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import fasttf
from fasttf._texts import Texts

CELLS = ["b", None, "", "a", "b", "new"]
DECLARED = pa.DictionaryArray.from_arrays([1, 0, 2, 3, 4, 5], [None, "b", "", "a", "b", "new", "z"])
TABLES = {
    "polars": pl.DataFrame({"c": CELLS}),
    "polars categories": pl.DataFrame({"c": CELLS}, {"c": pl.Categorical}),
    "polars enum": pl.DataFrame({"c": CELLS}, {"c": pl.Enum(["z", "new", "a", "b", ""])}),
    "arrow chunks": pa.table({"c": pa.chunked_array([CELLS[:2], CELLS[2:]])}),
    "arrow batch": pa.record_batch({"c": CELLS}),
    "arrow dictionary": pa.table({"c": DECLARED}),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("rows", [slice(0, 6), slice(1, 2), slice(0, 0), slice(3, 6)])
def test_no_cell_becomes_an_object(name, rows, monkeypatch):
    monkeypatch.delattr(Texts, "__array__")
    monkeypatch.delattr(fasttf._inputs, "_arrow_values")
    net = fasttf.Network([fasttf.Activation("identity", 1)], categories={0: ["", "a", "b"]})
    assert_array_equal(net.encode(TABLES[name][rows]).ravel(), [2, np.nan, 0, 1, 2, -1][rows])


@pytest.mark.parametrize("name", TABLES)
def test_text_is_no_number(name):
    with pytest.raises(TypeError, match="column 'c' of X must hold real numbers, but holds 'b'"):
        fasttf.Layer("linear", 1, 1)(TABLES[name])


def test_a_column_of_text_that_is_all_gaps_is_nan():
    table = pl.DataFrame({"c": [None, None]}, {"c": pl.String})
    assert np.isnan(fasttf.Layer("linear", 1, 1)(table)).all()
