"""Networks: their tree, their decisions, and the same bits however the work is cut."""

import pickle

import numpy as np
import pytest

import fasttf
from fasttf import Concat, Layer, Network, Scale
from tests.helpers import assert_same_bits, random_layer, random_network

pytestmark = pytest.mark.usefixtures("isa")
SHAPES = [(16, 64, 64, 1), (36, 100, 6), (3, 1100, 5, 2), (300, 700, 515, 20), (1, 1)]


@pytest.mark.parametrize("widths", SHAPES, ids=str)
def test_network_is_its_layers_in_turn(widths, dtype, rng):
    net, X = random_network(widths, dtype), rng.normal(size=(211, widths[0])).astype(dtype)
    in_turn, exact = X, X.astype(np.float64)
    for layer in net.layers:
        in_turn = layer(in_turn)
        exact = exact @ layer.params["w"].T.astype(np.float64) + layer.params["bias"]
        exact = np.tanh(exact) if layer.name == "tanh" else exact
    assert_same_bits(net(X), in_turn)
    np.testing.assert_allclose(net(X), exact, rtol=0, atol=40 * np.finfo(dtype).eps)


@pytest.mark.parametrize("last", ["linear", "softmax"])
@pytest.mark.parametrize("widths", SHAPES, ids=str)
def test_a_row_has_the_same_bits_in_any_batch_on_any_threads(widths, last, dtype, rng):
    net, X = random_network(widths, dtype, last=last), rng.normal(size=(1001, widths[0]))
    fasttf.set_num_threads(1)
    alone = np.vstack([net(row[None]) for row in X])
    for n_threads in (1, 2, 3):
        fasttf.set_num_threads(n_threads)
        for n_rows in (*range(1, 14), 19, 20, 49, 97, 1001):
            assert_same_bits(net(X[-n_rows:]), alone[-n_rows:])


def random_tree(rng, n_inputs, dtype, depth):
    choice = rng.integers(4 if depth else 2)
    if choice == 0:
        name = rng.choice(["tanh", "softmax", "s2", "linear"])
        return random_layer(name, n_inputs, int(rng.choice([1, 3, 17, 40, 300])), dtype)
    if choice == 1:
        return Scale(*rng.normal(size=(3, n_inputs)), clip=(-2, 3))
    if choice == 2:
        return Concat([random_tree(rng, n_inputs, dtype, depth - 1) for _ in range(2)])
    stages = []
    for _ in range(rng.integers(1, 5)):
        width = stages[-1].n_outputs if stages else n_inputs
        stages.append(random_tree(rng, width, dtype, depth - 1))
    return Network(stages)


def walk(stage, X):
    if isinstance(stage, Concat):
        parts = [walk(child, X) for child in stage.layers]
        return np.hstack(parts, dtype=stage.dtype or X.dtype)
    if isinstance(stage, Network):
        for child in stage.layers:
            X = walk(child, X)
        return X
    if isinstance(stage, Scale):
        center, factor, shift = (array.astype(X.dtype) for array in stage.params.values())
        return np.clip((X - center) * factor + shift, *stage.clip)
    return stage(X)


@pytest.mark.parametrize("input_dtype", [np.float32, np.float64])
def test_random_trees(input_dtype, dtype, rng):
    for _ in range(60):
        tree = random_tree(rng, 5, dtype, depth=3)
        X = rng.normal(size=(rng.integers(1, 120), 5)).astype(input_dtype)
        assert_same_bits(tree(X), walk(tree, X))
        assert_same_bits(pickle.loads(pickle.dumps(tree))(X), tree(X))


def test_a_timestamp_is_scaled_before_it_is_narrowed():
    net = Network([Scale([1.7e9]), Layer.from_params("linear", "float32", w=[[1]])])
    assert net(1.7e9 + np.array([[0.25], [1]])).tolist() == [[0.25], [1]]


def test_a_factor_beyond_float32_still_scales_float32():
    X = np.array([[0, 2e-30]], np.float32)
    np.testing.assert_allclose(Scale(factor=[1e60, 1e60])(X), [[0, 2e30]], rtol=1e-6)


def test_subnormals_are_flushed_on_every_thread_and_only_during_the_call(dtype):
    small = np.finfo(dtype).tiny / 4
    layer = Layer.from_params("linear", dtype, w=np.full((64, 64), small))
    for n_threads in (1, 3):
        fasttf.set_num_threads(n_threads)
        assert not layer(np.ones((5000, 64), dtype)).any()
        assert fasttf.outputs.relu(np.full(500_000, small)).all()
    assert small * dtype(0.5) > 0


def test_a_gaussians_tail_reaches_the_next_layer_as_zero():
    tail = Layer.from_params("gaussian", "float32", t=[[0]])
    net = Network([tail, Layer.from_params("linear", "float32", w=[[1e30]])])
    np.testing.assert_allclose(net([[9], [10]]), [[1e30 * np.exp(-81)], [0]], 1e-5)


def test_a_clip_keeps_nan_where_it_is(dtype):
    for length in range(1, 71):
        X = np.where(np.eye(length), np.nan, 5).astype(dtype)
        assert_same_bits(Scale(np.zeros(length), clip=(0, 1))(X), np.clip(X, 0, 1))


def test_a_row_next_to_a_far_centre_is_not_on_it(dtype):
    far = 1e4 if dtype is np.float32 else 1e8
    layer = Layer.from_params("gaussian", dtype, t=[[far]])
    np.testing.assert_allclose(layer([[far + 1]]), np.exp(-1), 4 * np.finfo(dtype).eps)


def test_astype_converts_every_layer(rng):
    net = random_network((4, 5, 3), np.float64, last="softmax", classes=list("abc"))
    single, X = net.astype("float32"), rng.normal(size=(9, 4))
    assert {single.dtype, *(layer.dtype for layer in single.layers)} == {np.dtype(np.float32)}
    assert np.array_equal(single.predict(X), net.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3, 17, 33, 100])
def test_labels_and_scores(n_classes, dtype, rng):
    classes, X = np.arange(n_classes) * -7, rng.normal(size=(300, 6)).astype(dtype) * 5
    net = random_network((6, 300, n_classes), dtype, last="softmax", classes=classes)
    assert_same_bits(net.predict_proba(X), net(X))
    assert np.array_equal(net.predict(X), classes[net(X).argmax(axis=1)])
    assert_same_bits(net.decision_function(X), random_network((6, 300, n_classes), dtype)(X))


@pytest.mark.parametrize("n_classes", [3, 50])
def test_ties_go_to_the_first_class(n_classes, dtype):
    bias = np.arange(n_classes) >= n_classes - 2
    layer = Layer.from_params("linear", dtype, w=np.zeros((n_classes, 1)), bias=bias)
    assert Network([layer], classes=range(n_classes)).predict([[1]]) == n_classes - 2


def test_the_second_class_needs_more_than_a_half(dtype):
    net = Network([Layer.from_params("logistic", dtype, w=[[1]])], classes=["no", "yes"])
    assert net.predict([[0], [1e-3], [-1]]).tolist() == ["no", "yes", "no"]
    assert net.predict_proba([[0]]).tolist() == [[0.5, 0.5]]
    assert net.decision_function([[2], [3]]).tolist() == [2, 3]


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_predictions_name_the_first_bad_row(method, value, word, dtype):
    net = random_network((3, 64, 2), dtype, last="softmax", classes=[0, 1], feature_names="abc")
    X = np.ones((50_000, 3), dtype)
    X[30_001:, 1] = value
    fasttf.set_num_threads(3)
    with pytest.raises(ValueError, match=f"{word} at row 30001, column 'b'"):
        getattr(net, method)(X)


def test_overflow_never_becomes_a_label():
    net = random_network((2, 3), np.float32, last="softmax", classes=[0, 1, 2])
    with pytest.raises(ValueError, match=r"row 1 of X .* overflow float32"):
        net.predict([[0, 0], [1e300, 1e300]])


def test_methods_that_do_not_apply_say_why():
    with pytest.raises(ValueError, match="needs classes"):
        random_network((2, 1), float).predict_proba([[1, 2]])
    with pytest.raises(ValueError, match="softmax, one logistic unit"):
        random_network((2, 3), float, classes=[1, 2, 3]).predict_proba([[1, 2]])
    with pytest.raises(ValueError, match="with classes"):
        random_network((2, 1), float).decision_function([[1, 2]])


def nested(depth, copies):
    stage = Layer("tanh", 2, 2)
    for _ in range(depth):
        stage = Network([stage] * copies)
    return stage


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Network([]), "at least one"),
        (lambda: Network([Layer("s1", 2, 3), Layer("s1", 4, 1)]), "stage 1 takes 4 inputs.*3"),
        (lambda: Concat([Layer("s1", 2, 3), Layer("s1", 4, 1)]), "stage 1 takes 4 inputs.*2"),
        (lambda: Network([Layer("s1", 2, 2), Layer("s1", 2, 1, 0, "f")]), "stage 1 is float32"),
        (lambda: Network([Layer("softmax", 2, 3)], classes=[0, 1]), "2 classes, but 3 outputs"),
        (lambda: Network([Layer("tanh", 2, 1)], classes=[0, 1]), "logistic"),
        (lambda: Network([Layer("tanh", 2, 1)], feature_names="aa"), "2 different names"),
        (lambda: Scale(1.0), "columns' values"),
        (lambda: Scale([1, 2], [1, 2, 3]), "factor must"),
        (lambda: Scale([1, 2], clip=(1, 0)), "low < high"),
        (lambda: nested(65, 1), "at most 64 deep"),
        (lambda: nested(40, 2), "stages"),
    ],
)
def test_bad_trees_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_only_stages_join_a_network():
    with pytest.raises(TypeError, match="stage 0 is a str"):
        Network(["tanh"])


def test_scores_agree_with_labels_whatever_the_last_layer():
    net = Network([Layer.from_params("value_unit", w=[[3], [0.1]])], classes=[1, "b"])
    assert net.predict([[1], [0]]).tolist() == ["b", 1]
    assert net.decision_function([[1]]).argmax() == 1
    with pytest.raises(ValueError, match="different labels"):
        Network(net.layers, classes=["a", "a"])
