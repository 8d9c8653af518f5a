"""What output functions accept and return."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fasttf
from fasttf import outputs
from fasttf._catalogue import OUTPUTS
from tests.accuracy import ELEMENTWISE, sample_inputs
from tests.helpers import LAYOUTS, assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")
EACH_FORM = pytest.mark.parametrize(
    "function", [outputs.tanh, outputs.softmax, outputs.log_softmax]
)


@EACH_FORM
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_does_not_change_the_bits(function, layout, dtype, rng):
    x = rng.normal(size=(67, 41)).astype(dtype)
    assert_same_bits(function(LAYOUTS[layout](x)), function(x))
    if layout not in ("read-only", "byte-swapped"):
        out = LAYOUTS[layout](np.zeros_like(x))
        assert function(x, out=out) is out
        assert_same_bits(out, function(x))


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_position_does_not_change_the_bits(name, dtype):
    x, function = sample_inputs(dtype, 100), getattr(outputs, name)
    assert_same_bits(np.array([function(value) for value in x]), function(x))
    slopes = [outputs.derivative(name, value) for value in x]
    assert_same_bits(np.array(slopes), outputs.derivative(name, x))


@EACH_FORM
def test_threads_and_streaming_do_not_change_the_bits(function, dtype, rng):
    rows = rng.normal(size=(1000, 7)).astype(dtype)
    x, expected = np.tile(rows, (650, 1)), np.tile(function(rows), (650, 1))
    for n_threads in (1, 2, 3):
        fasttf.set_num_threads(n_threads)
        assert np.array_equal(function(x[1:], out=np.empty_like(x)[1:]), expected[1:])
        assert np.array_equal(function(x[::-1]), expected[::-1])


@EACH_FORM
def test_any_shape(function, dtype):
    for shape in [(0,), (0, 3), (3, 0), (2, 3, 4, 5)]:
        assert function(np.ones(shape, dtype)).shape == shape
    broadcast = np.broadcast_to(np.arange(3, dtype=dtype), (50, 3))
    assert_same_bits(function(broadcast), function(broadcast.copy()))


def test_scalars_give_scalars():
    assert type(outputs.relu(2)) is type(outputs.relu(np.array(2.0))) is np.float64
    assert type(outputs.relu(np.float32(2))) is np.float32


@EACH_FORM
@pytest.mark.parametrize("kind", ["?", "i1", "u2", ">i4", "i8", "f2", "g", "O"])
def test_everything_but_float32_gives_float64(function, kind):
    x = np.array([0, 1, 1, 0] * 5000).astype(kind)
    assert_same_bits(function(x), function(x.astype(np.float64)))


def test_parameters_do_not_promote_float32():
    assert outputs.logistic(np.ones(3, np.float32), s=np.float64(2)).dtype == np.float32


@EACH_FORM
@pytest.mark.parametrize("size", [10, 300_000])
def test_overlapping_out_acts_as_if_x_were_copied(function, size, dtype, rng):
    fasttf.set_num_threads(3)
    whole, head, tail, backwards = slice(None), slice(-1), slice(1, None), slice(None, None, -1)
    for source, target in [(whole, whole), (head, tail), (tail, head), (backwards, whole)]:
        x = rng.normal(size=size).astype(dtype)
        expected = function(x[source].copy())
        assert_same_bits(function(x[source], out=x[target]), expected)


@EACH_FORM
@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros(4), ValueError, r"shape \(3,\), got \(4,\)"),
        (np.zeros((1, 3)), ValueError, "shape"),
        (np.zeros(3, np.float32), ValueError, "dtype float64"),
        (np.broadcast_to(0.0, 3), ValueError, "read-only"),
        ([0, 0, 0], TypeError, "NumPy array"),
    ],
)
def test_wrong_out_is_refused_untouched(function, out, error, message):
    with pytest.raises(error, match=message):
        function(np.ones(3), out=out)
    assert not np.any(out)


@EACH_FORM
def test_pandas_keeps_its_labels(function, dtype):
    series = pd.Series([1, 2, 3], ["x", "y", "z"], dtype, "name")
    expected = pd.Series(function(series.to_numpy()), series.index, name="name")
    pd.testing.assert_series_equal(function(series), expected)
    frame = pd.DataFrame({"a": series, "b": -series})
    expected = pd.DataFrame(function(frame.to_numpy()), frame.index, frame.columns)
    pd.testing.assert_frame_equal(function(frame), expected)


def test_missing_values_of_pandas_are_nan():
    result = outputs.relu(pd.Series([2, pd.NA], dtype="Int64"))
    np.testing.assert_array_equal(result, [2, np.nan])


@EACH_FORM
@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.ones(3, complex), "complex"),
        (np.ma.masked_array([1.0, 2.0], [0, 1]), "masked"),
        (scipy.sparse.eye_array(3), "sparse"),
        (["1", "2"], "real numbers"),
        (np.array(["2020-01-01"], "M8[D]"), "datetime"),
        (None, "None"),
    ],
)
def test_what_is_not_real_is_refused(function, x, message):
    with pytest.raises(TypeError, match=message):
        function(x)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("logistic", {"s": 0}, "s must be positive"),
        ("logistic", {"s": -1.0}, "s must be positive"),
        ("logistic", {"s": np.nan}, "s must be finite"),
        ("logistic", {"s": [1, 2]}, "s must be a scalar"),
        ("logistic", {"s": 1e-200}, "limits"),
        ("gaussian", {"b": np.inf}, "b must be finite"),
        ("step", {"theta": np.inf}, "theta must be finite"),
        ("semilinear", {"theta1": 1}, "theta2 must be above theta1"),
        ("inverse_multiquadric", {"alpha": 0}, "alpha must be positive"),
        ("general_multiquadric", {"beta": 1}, "beta must be above 0 and below 1"),
        ("power", {"p": -1}, "p must not be negative"),
        ("radial_power", {"p": 0}, "p must be positive"),
        ("softplus", {"beta": 0}, "beta must be positive"),
        ("elu", {"alpha": -1}, "alpha must not be negative"),
        ("multistep", {"thresholds": []}, "at least one"),
        ("multistep", {"thresholds": [1, 1]}, "strictly increase"),
        ("multistep", {"thresholds": [0, np.nan]}, "thresholds must be finite"),
        ("multistep", {"levels": [1, 2]}, "4 numbers"),
    ],
)
def test_bad_parameters_are_named(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        getattr(outputs, name)(np.ones(2), **keywords)
    with pytest.raises(ValueError, match=message):
        outputs.derivative(name, np.ones(2), **keywords)


@pytest.mark.parametrize("name", OUTPUTS)
def test_unknown_keywords_are_errors(name):
    for value in (2.0, None):
        with pytest.raises(TypeError, match="gain"):
            getattr(outputs, name)(np.ones(2), gain=value)


def test_positional_arguments():
    x, out = np.ones(2), np.empty(2)
    assert outputs.s1(x, 3, out) is out
    assert out[0] == 0.25
    with pytest.raises(TypeError, match="two values for s"):
        outputs.s1(x, 3, s=2)
    with pytest.raises(TypeError, match="takes only x, s, out"):
        outputs.s1(x, 3, out, 4)


def test_derivative_explains_itself():
    with pytest.raises(ValueError, match=r"no output function named 'sigmoid'.*logistic"):
        outputs.derivative("sigmoid", 1)
    with pytest.raises(ValueError, match="gradient g"):
        outputs.derivative("softmax", [1, 2])
    with pytest.raises(ValueError, match="shape of x"):
        outputs.derivative("softmax", [1, 2], g=[1])


def test_functions_behave_as_functions():
    assert str(inspect.signature(outputs.s1)) == "(x, s=1.0, out=None)"
    assert pickle.loads(pickle.dumps(outputs.s1)) is outputs.s1
    assert (outputs.s1.__name__, outputs.s1.__doc__) == ("s1", "x / (abs(x) + s)")
    assert outputs.s2.__name__ == "s2"


@pytest.mark.parametrize("name", OUTPUTS)
def test_no_floating_point_flags_reach_numpy(name, dtype):
    x = np.append(sample_inputs(dtype, 50), np.array([np.inf, -np.inf, np.nan], dtype))
    with np.errstate(all="raise"):
        assert getattr(outputs, name)(x[::-1]).shape == x.shape


def test_subnormals_are_not_flushed(dtype):
    x = np.full(300_000, np.finfo(dtype).tiny / 4, dtype)
    assert_same_bits(outputs.relu(x), x)
