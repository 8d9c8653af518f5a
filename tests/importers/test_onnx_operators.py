"""Graphs written operator by operator, some in the shapes that Keras exports."""

import math
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper

import fasttf
from fasttf.importers.chain import Chain
from tests.importers.converting import assert_close, convert, kinds
from tests.importers.graphs import build, run

RNG = np.random.default_rng(0)
W, (B, C), X = RNG.normal(size=(4, 4)), RNG.normal(size=(2, 4)), RNG.normal(0, 2, (50, 4))
POSITIVE = 0.5 + RNG.random(4)
ML = {"domain": "ai.onnx.ml"}


def dense(g, x):
    return g.Add(g.MatMul(x, W), B)


def keras_torch_flatten(g, x):
    count = g.Unsqueeze(g.Gather(g.Shape(x), g.Constant(value_int=0), axis=0), [0])
    return g.Reshape(g.Cast(x, to=1), g.Concat(count, [-1], axis=0))


def keras_gelu_tanh(g, x):
    inner = g.Mul(math.sqrt(2 / math.pi), g.Add(x, g.Mul(0.044715, g.Pow(x, 3.0))))
    return g.Mul(g.Mul(0.5, x), g.Add(1.0, g.Tanh(inner)))


def keras_gelu(g, x):
    return g.Mul(g.Mul(0.5, x), g.Add(1.0, g.Erf(g.Mul(x, 0.5**0.5))))


# What follows a MatMul and an Add, and the stages that they all make.
TAILS = {
    "nothing": (lambda g, x: x, "linear"),
    "casts": (lambda g, x: g.Relu(g.Cast(g.Dropout(g.Identity(x)), to=1)), "relu"),
    "keras batch norm": (lambda g, x: g.Add(g.Mul(g.Sub(x, B), C), B[None]), "linear Scale"),
    "tf2onnx batch norm": (lambda g, x: g.Relu(g.Add(g.Mul(x, C), B)), "linear Scale relu"),
    "batch norm": (lambda g, x: g.BatchNormalization(x, B, C, B, POSITIVE), "linear Scale"),
    "normalization": (lambda g, x: g.Div(g.Sub(x, B), g.Sqrt(POSITIVE)), "linear Scale"),
    "keras gelu": (keras_gelu, "gelu"),
    "keras gelu_tanh": (keras_gelu_tanh, "gelu_tanh"),
    "keras log_sigmoid": (lambda g, x: g.Neg(g.Softplus(g.Neg(x))), "softplus Scale"),
    "keras hard_sigmoid": (
        lambda g, x: g.Mul(g.Clip(g.Add(x, 3.0), 0.0, 6.0), 1 / 6),
        "linear Scale Scale",
    ),
    "quick gelu": (lambda g, x: g.Mul(g.Sigmoid(g.Mul(x, 1.702)), x), "silu Scale"),
    "spelt logistic": (lambda g, x: g.Div(1.0, g.Add(g.Exp(g.Neg(x)), 1.0)), "logistic"),
    "log of softmax": (lambda g, x: g.Log(g.Softmax(x)), "log_softmax"),
    "square": (lambda g, x: g.Mul(x, x), "power"),
    "cube": (lambda g, x: g.Pow(x, 3.0), "power"),
    "root": (lambda g, x: g.Sqrt(g.Abs(x)), "linear radial power"),
    "sine": (lambda g, x: g.Atan(g.Sin(x)), "sine arctan"),
    "hard sigmoid's defaults": (lambda g, x: g.HardSigmoid(x), "semilinear"),
    "falling hard sigmoid": (lambda g, x: g.HardSigmoid(x, alpha=-0.3), "linear Scale semilinear"),
    "leaky relu's default": (lambda g, x: g.LeakyRelu(x), "leaky_relu"),
    "selu": (lambda g, x: g.Selu(x, gamma=3.0, alpha=2.0), "elu Scale"),
    "upper bound only": (lambda g, x: g.Clip(x, "", 1.0), "linear Scale"),
    "max and min": (lambda g, x: g.Min(g.Max(0.0, x), 2.0), "relu Scale"),
    "slopes": (lambda g, x: g.PRelu(x, C), "linear Sum"),
    "from a constant": (lambda g, x: g.Sub(C, x), "linear Scale"),
    "residual": (lambda g, x: g.Sum(x, g.Relu(dense(g, x)), C), "linear Sum Scale"),
    "side by side": (lambda g, x: g.Concat(x, g.Tanh(x), axis=-1), "linear Concat"),
    "columns": (lambda g, x: g.Gather(x, [-1, 0], axis=1), "linear Select"),
    "transposed weights": (lambda g, x: g.MatMul(x, g.Transpose(W)), "linear linear"),
    "vector of weights": (lambda g, x: g.MatMul(x, C), "linear linear"),
    "squeezes": (lambda g, x: g.Tanh(g.Squeeze(g.Unsqueeze(x, [1, -1]), [1])), "tanh"),
    "norm": (lambda g, x: g.LpNormalization(x, p=1), "linear MinkowskiSphere Select"),
    "own norm": (lambda g, x: g.Div(x, g.ReduceL2(x, [1])), "linear MinkowskiSphere Select"),
    "scaler": (lambda g, x: g.Scaler(x, offset=B, scale=C, **ML), "linear Scale"),
    "binarizer": (lambda g, x: g.Binarizer(x, threshold=0.3, **ML), "step"),
}


def assert_matches_runtime(model):
    network = convert(model)
    assert_close(network(X), run(model, X)[0].reshape(len(X), -1))
    return network


@pytest.mark.parametrize("name", TAILS)
def test_operators_after_a_layer(name):
    tail, stages = TAILS[name]
    network = assert_matches_runtime(build(lambda g, x: tail(g, dense(g, x))))
    assert kinds(network) == stages.split()
    assert network.dtype == np.float32


def test_tf2onnx_gelu_with_an_operator_that_onnx_lacks():
    def gelu(g, x):
        return g.Mul(g.Mul(0.5, x), g.Erfc(g.Mul(g.Neg(x), 0.5**0.5)))

    network = convert(build(lambda g, x: gelu(g, dense(g, x))))
    assert kinds(network) == ["gelu"]
    assert_close(network(X), run(build(lambda g, x: g.Gelu(dense(g, x)), opset=20), X)[0])


@pytest.mark.parametrize(
    "flatten",
    [
        keras_torch_flatten,
        lambda g, x: g.Reshape(x, [-1, 4]),
        lambda g, x: g.Reshape(x, [0, -1]),
        lambda g, x: g.Flatten(x, axis=-2),
        lambda g, x: g.Flatten(g.Transpose(x, perm=[0, 2, 1])),
        lambda g, x: g.Flatten(g.BatchNormalization(x, B[:2], C[:2], B[2:], POSITIVE[:2])),
        lambda g, x: g.Flatten(g.Mul(x, B[:2])),
    ],
)
def test_images(flatten):
    assert_matches_runtime(build(lambda g, x: g.Relu(dense(g, flatten(g, x))), (None, 2, 2)))


@pytest.mark.parametrize("batch", [1, 3, 4])
def test_a_fixed_batch_size_is_lifted(batch):
    network = convert(build(lambda g, x: dense(g, g.Reshape(x, [batch, -1])), (batch, 2, 2)))
    assert_close(network(X), X @ W + B)


def test_gemm():
    def gemm(g, x):
        return g.Gemm(x, [[1.0, 2], [3, 4]], [10.0], alpha=2.0, beta=0.5, transB=1)

    network = convert(build(gemm, (None, 2)))
    assert (network([[1, 2]]).tolist(), kinds(network)) == ([[15, 27]], ["linear"])
    assert_close(convert(build(lambda g, x: g.Gemm(x, W), opset=11))(X), X @ W)


@pytest.fixture(params=["runtime", "reference"])
def _either_runner(request, monkeypatch):
    if request.param == "reference":
        monkeypatch.setitem(sys.modules, "onnxruntime", None)


@pytest.mark.usefixtures("_either_runner")
@pytest.mark.parametrize(("opset", "share"), [(9, 0.25), (12, 0.25), (13, 0.5)])
def test_softmax_follows_the_opset(opset, share):
    network = convert(build(lambda g, x: g.Softmax(x), (None, 2, 2), opset))
    assert network.predict(np.zeros((1, 4))).tolist() == [[[share] * 2] * 2]


@pytest.mark.parametrize("opset", [12, 13])
@pytest.mark.parametrize("axis", [1, 2, -1])
def test_softmax_along_an_axis(opset, axis):
    assert_matches_runtime(build(lambda g, x: g.LogSoftmax(x, axis=axis), (None, 2, 2), opset))


@pytest.mark.usefixtures("_either_runner")
def test_old_batch_norm_and_clip():
    def write(g, x):
        return g.Clip(g.BatchNormalization(x, B, C, B, POSITIVE, momentum=0.9), min=-1.0)

    expected = (X - B) / np.sqrt(POSITIVE + 1e-5) * B + C
    assert_close(convert(build(write, opset=9))(X), np.maximum(expected, -1))


def test_edges_count_and_the_order_of_nodes_does_not():
    def write(g, x):
        g.Conv(x, W)
        return g.Tanh(dense(g, x))

    model = build(write)
    model.graph.node.reverse()
    for tensor in model.graph.initializer:
        model.graph.input.insert(0, helper.make_tensor_value_info(tensor.name, 1, tensor.dims))
    before = model.SerializeToString()
    assert_close(convert(model)(X), np.tanh(X @ W + B))
    assert model.SerializeToString() == before


@pytest.mark.parametrize(
    ("source", "asked", "expected"),
    [
        (np.float16, None, np.float32),
        (np.float64, None, np.float64),
        (np.float64, "float32", np.float32),
        (np.float32, "float64", np.float64),
    ],
)
def test_precision(source, asked, expected):
    network = convert(build(lambda g, x: g.Relu(dense(g, x)), dtype=source), asked)
    assert network.dtype == expected
    assert_close(network(X), np.maximum(X @ W.astype(source) + B.astype(source), 0), expected)


def test_half_precision_constants_still_spell_gelu():
    network = convert(build(lambda g, x: keras_gelu(g, dense(g, x)), dtype=np.float16))
    assert kinds(network) == ["gelu"]


def test_an_offset_is_not_folded_into_weights():
    model = build(lambda g, x: dense(g, g.Sub(x, 1e9)), dtype=np.float64)
    assert_close(convert(model, "float32")(X + 1e9), X @ W + B)


def test_a_row_of_zeros_has_a_norm_of_zeros():
    network = convert(build(lambda g, x: g.Normalizer(x, norm="L2", **ML)))
    assert_close(network(np.float32([[0, 0, 0, 0], [0, 3, 0, -4]])), [[0] * 4, [0, 0.6, 0, -0.8]])


def test_zip_map_keeps_the_order_of_its_labels():
    labels = [7, -1, 3, 0]
    model = build(lambda g, x: g.ZipMap(g.Softmax(x), classlabels_int64s=labels, **ML))
    network, (rows,) = convert(model), run(model, X)
    assert network.predict(X).tolist() == [max(row, key=row.get) for row in rows]
    assert_close(network.predict_proba(X), [[row[label] for label in labels] for row in rows])


@pytest.mark.parametrize("function", ["Identity", "Softmax", "LogSoftmax", "Sigmoid"])
def test_labels_from_arg_max(function):
    def write(g, x):
        return g.ArgMax(values := getattr(g, function)(dense(g, x)), axis=-1), values

    model = build(write)
    network, (labels, values) = convert(model), run(model, X)
    method = "predict_proba" if function in ("Softmax", "Sigmoid") else "decision_function"
    assert network.predict(X).tolist() == labels.ravel().tolist()
    assert_close(getattr(network, method)(X), values)
    del model.graph.output[1]
    assert convert(model).predict(X).tolist() == labels.ravel().tolist()


REFUSED = {
    "'Conv'": lambda g, x: g.Conv(x, W),
    r"'Bad\\x1b\[2J'": lambda g, x: getattr(g, "Bad\x1b[2J")(x),
    "'Gelu' from the domain 'com.microsoft'": lambda g, x: g.Gelu(x, domain="com.microsoft"),
    "'Relu'.*'leak'": lambda g, x: g.Relu(x, leak=1.0),
    "'Add'.*'broadcast'": lambda g, x: g.Add(x, B, broadcast=1),
    "'Softmax'.*mixes rows": lambda g, x: g.Softmax(x, axis=0),
    "'ArgMax'.*mixes rows": lambda g, x: g.ArgMax(x),
    "'ArgMax'.*select_last_index": lambda g, x: g.ArgMax(x, axis=1, select_last_index=1),
    "'Gemm'.*mixes rows": lambda g, x: g.Gemm(x, W, transA=1),
    "'Transpose'.*mixes rows": lambda g, x: g.Transpose(x),
    "'Reshape'.*mixes rows": lambda g, x: g.Reshape(x, [-1, 2]),
    "'Flatten'.*mixes rows": lambda g, x: g.Flatten(x, axis=0),
    "'Concat'.*mixes rows": lambda g, x: g.Concat(x, x, axis=0),
    "'Relu'.*mixed": lambda g, x: g.Relu(g.Reshape(x, [-1, 1])),
    "'BatchNorm.*training_mode": lambda g, x: g.BatchNormalization(x, B, B, B, B, training_mode=1),
    "'Dropout'.*training_mode": lambda g, x: g.Dropout(x, 0.5, True),
    "'MatMul'.*a constant": lambda g, x: g.MatMul(W, x),
    "'MatMul'.*takes 3 columns": lambda g, x: g.MatMul(x, W[:3]),
    r"'Add'.*shape \(4, 4\)": lambda g, x: g.Add(x, W),
    "'Div'.*number of rows": lambda g, x: g.Div(x, g.Cast(g.Shape(x, end=1), to=1)),
    "'ReduceSum'.*each row's": lambda g, x: g.Div(x, g.ReduceSum(x)),
    "'Div'.*ReduceSum": lambda g, x: g.Div(x, g.ReduceSum(x, [1])),
    "'Mul'.*product": lambda g, x: g.Mul(x, g.Add(1.0, g.Erf(g.Mul(x, 0.7071)))),
    "'Log'": lambda g, x: g.Log(x),
    "'Cast'.*int64": lambda g, x: g.Cast(x, to=TensorProto.INT64),
    "'RandomNormal'": lambda g, x: g.Add(x, g.RandomNormal(shape=[4])),
    "'Normalizer'.*MAX": lambda g, x: g.Normalizer(x, **ML),
    "'LinearRegressor'.*PROBIT": lambda g, x: g.LinearRegressor(
        x, coefficients=B, post_transform="PROBIT", **ML
    ),
    "the output 'v0'.*ReduceL2": lambda g, x: g.ReduceL2(x, [1]),
    "the value 'lost'": lambda g, x: g.Add(x, "lost"),
    "a graph with the outputs": lambda g, x: (g.Relu(x), g.Tanh(x)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_not_modelled_is_named(message):
    with pytest.raises(TypeError, match=f"^cannot convert {message}"):
        fasttf.convert(build(REFUSED[message]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opset": 6}, "opset 6"),
        ({"opset": 99}, "opset 99"),
        ({"dtype": np.int64}, "the input 'x'.*int64"),
        ({"shape": (4,)}, "the input 'x'.*axis of rows"),
        ({"shape": (None, None)}, "the input 'x'.*fixed lengths"),
        ({"shape": (None, 2, 4)}, "'MatMul'.*one vector"),
    ],
)
def test_inputs_and_opsets_that_are_refused(settings, message):
    with pytest.raises(TypeError, match=f"^cannot convert {message}"):
        fasttf.convert(build(dense, **settings))


def test_several_inputs_are_refused():
    model = build(lambda g, x: g.Add(x, "y"))
    model.graph.input.append(helper.make_tensor_value_info("y", 1, (None, 4)))
    with pytest.raises(TypeError, match=r"^cannot convert a graph with 2 inputs, \['x', 'y'\]"):
        fasttf.convert(model)


@pytest.mark.usefixtures("_either_runner")
def test_a_wrong_translation_is_caught(monkeypatch):
    monkeypatch.setattr(Chain, "plus", Chain.minus)
    with pytest.raises(ValueError, match="does not match its source"):
        fasttf.convert(build(dense))


def test_a_model_that_nothing_runs_converts_with_a_warning(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setitem(sys.modules, "onnx.reference", None)
    with pytest.warns(RuntimeWarning, match="unchecked") as caught:
        assert_close(fasttf.convert(build(dense))(X), X @ W + B)
    assert caught[0].filename == __file__
