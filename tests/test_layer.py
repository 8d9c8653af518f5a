"""What every layer shares, tried on fan-in layers. tests/layers has each kind's arithmetic."""

import pickle

import numpy as np
import pytest

import fasttf
from fasttf import Layer
from tests.helpers import GOLDEN, assert_same_bits, random_layer

pytestmark = pytest.mark.usefixtures("isa")
KINDS = {kind.name: kind for kind in fasttf.catalogue()}


def test_catalogue_has_the_fan_in_layers_of_the_papers():
    fan_in = {name for name, kind in KINDS.items() if kind.family == "fan-in"}
    assert len(fan_in & set(GOLDEN["layers"])) == 19
    ratio = KINDS["gaussian_ratio"]
    assert (ratio.equation, ratio.parameter_count, ratio.reach) == ("84", "2d", "NL")
    assert dict(ratio.arrays) == {"t": None, "b": 1}
    assert dict(KINDS["semilinear"].options) == {"theta1": -1, "theta2": 1}
    assert {name for name in fan_in if KINDS[name].symmetry == "S"} == {"value_unit", "lorentzian"}


@pytest.mark.parametrize("n_inputs", [1, 2, 7, 16, 17, 63, 255, 256, 257, 513])
def test_every_tile_edge_is_exact_on_integers(n_inputs, dtype, rng):
    X = rng.integers(-8, 9, (11, n_inputs)).astype(dtype)
    for n_units in [*range(1, 70), 127, 128, 129, 257]:
        w, bias = rng.integers(-8, 9, (n_units, n_inputs)), rng.integers(-8, 9, n_units)
        fenced = np.full((13, n_units + 2), 99, dtype)
        Layer.from_params("linear", dtype, w=w, bias=bias)(X, out=fenced[1:-1, 1:-1])
        assert np.array_equal(fenced, np.pad(X @ w.T + bias, 1, constant_values=99))


@pytest.mark.parametrize("n_units", [1, 16])
def test_long_sums_stay_accurate(n_units):
    X = np.full((1, 100_000), 0.1, np.float32)
    layer = Layer.from_params("linear", w=np.ones((n_units, 100_000), np.float32))
    np.testing.assert_allclose(layer(X), 10_000, rtol=1e-5)


def test_dtype_follows_the_arrays():
    single, double = np.ones((2, 3), np.float32), np.ones(2)
    assert Layer.from_params("tanh", w=single, bias=0.1, s=np.float64(2)).dtype == np.float32
    assert Layer.from_params("tanh", w=single, bias=double).dtype == np.float64
    assert Layer.from_params("tanh", w=[[1, 2]]).dtype == Layer("tanh", 2, 2).dtype == np.float64
    assert Layer("tanh", 3, 2, dtype="float32")(np.ones((1, 3))).dtype == np.float32
    assert Layer("tanh", 3, 2)(single).dtype == np.float64


def test_a_seed_repeats():
    first, again, other = (Layer("s1", 4, 3, seed).params["w"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_layers_are_immutable():
    w, thresholds = np.ones((2, 3)), [0.0, 4.0]
    layer = Layer.from_params("multistep", w=w, thresholds=thresholds)
    w[:], thresholds[1] = 5, 1
    layer.params["w"], layer.options["levels"] = w, (1, 2, 3)
    with pytest.raises(ValueError, match="read-only"):
        layer.params["w"][0] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        layer.params["w"].flags.writeable = True
    with pytest.raises(AttributeError):
        layer.params = {}
    with pytest.raises(TypeError, match="immutable"):
        layer.__init__("tanh", 5, 5)
    assert layer(np.ones((1, 3))).tolist() == [[0.5, 0.5]]
    assert layer.options == {"thresholds": (0, 4), "levels": None}


def test_params_outlive_their_layer():
    w = Layer.from_params("linear", w=np.full((300, 300), 3.0)).params["w"]
    Layer("linear", 300, 300)
    assert (w == 3).all()


def test_pickling_onto_read_only_buffers(dtype, rng):
    layer, X = random_layer("s2", 5, 4, dtype, s=0.3), rng.normal(size=(3, 5))
    buffers = []
    pickled = pickle.dumps(layer, protocol=5, buffer_callback=buffers.append)
    copy = pickle.loads(pickled, buffers=[bytes(buffer) for buffer in buffers])
    assert_same_bits(copy(X), layer(X))
    assert repr(copy) == f"Layer('s2', 5, 4, dtype={np.dtype(dtype).name!r}, s=0.3)"


W = np.ones((2, 3))


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("sigmoid", {"w": W}, r"no layer named 'sigmoid'.*logistic"),
        ("tanh", {}, "needs w"),
        ("tanh", {"w": [1, 2]}, "needs w, a 2-D array"),
        ("tanh", {"w": np.ones((2, 2, 2))}, "needs w, a 2-D array"),
        ("tanh", {"w": np.ones((0, 3))}, r"w must have 1 to \d+ rows"),
        ("tanh", {"w": W * np.nan}, "w must be finite"),
        ("tanh", {"w": W, "bias": [1, 2, 3]}, r"bias must .* shape \(2,\), got \(3,\)"),
        ("tanh", {"w": W, "s": 0}, "s must be positive"),
        ("tanh", {"w": W * 1e60, "dtype": "float32"}, "w holds 1e.60, which float32 cannot"),
        ("tanh", {"w": W, "dtype": "float16"}, "float32 or float64"),
        ("gaussian_ratio", {"t": W, "b": -W}, "b must be positive"),
        ("gaussian_ratio", {"t": W, "b": 1e-200}, "overflows"),
    ],
)
def test_bad_parameters_are_named(name, values, message):
    with pytest.raises(ValueError, match=message):
        Layer.from_params(name, **values)


def test_unknown_keywords_and_sizes_are_errors():
    with pytest.raises(TypeError, match="no parameter 'b'; it takes w, bias, s"):
        Layer.from_params("tanh", w=W, b=1)
    with pytest.raises(TypeError, match="no parameter 's'"):
        Layer("gaussian_ratio", 2, 2, s=2)
    with pytest.raises(TypeError, match="from_params"):
        Layer("tanh", 3, 2, w=W)
    with pytest.raises(ValueError, match="n_units must be 1 to"):
        Layer("tanh", 3, 0)
