"""What a model file holds, and that the files of every released version still load."""

import copy
import enum
import io
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fasttf
from fasttf import Concat, Layer, Network, Scale
from fasttf._core import engine
from fasttf.stage import Stage
from tests.files.reference import SAMPLES, parse, saved, sealed, stage_record
from tests.helpers import ROOT, assert_same_bits, random_network

samples = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)


def reloaded(stage):
    return fasttf.load(io.BytesIO(saved(stage)))


@samples
def test_released_files_give_their_answers(path, isa):
    expected = json.loads(path.with_suffix(".json").read_text())
    model, rows = fasttf.load(path), np.array(expected.pop("rows"))
    tolerance = 2e-5 if model.dtype == np.float32 else 1e-12
    for method, answer in expected.items():
        found = getattr(model, method)(rows)
        if found.dtype.kind in "fc":
            assert_allclose(found.view(found.real.dtype), answer, tolerance, tolerance)
        else:
            assert found.tolist() == answer


def test_the_samples_and_the_manual_cover_every_kind():
    kinds = {stage._kind for path in SAMPLES for stage in fasttf.load(path)._walk()}
    others = set(Stage._classes_by_kind) - {"Layer"}
    assert kinds == others | {kind.name for kind in fasttf.catalogue()}
    manual = (ROOT / "docs" / "format.md").read_text()
    assert [kind for kind in others if f"`{kind}`" not in manual] == []


@samples
def test_files_follow_the_specification_and_save_again_unchanged(path):
    data = path.read_bytes()
    assert sealed(stage_record(*parse(data))) == data
    model = fasttf.load(path)
    assert saved(model) == data
    assert saved(pickle.loads(pickle.dumps(model))) == data
    assert data in pickle.dumps(model)
    other = model.astype("float32" if model.dtype == np.float64 else "float64")
    assert (other.feature_names, other.categories) == (model.feature_names, model.categories)


def test_parameters_are_stored_unpacked_and_move_between_kernel_sets(isa, dtype, rng):
    w, X = rng.normal(size=(37, 21)).astype(dtype), rng.normal(size=(5, 21))
    layer = Layer.from_params("s2", w=w, bias=0.5, s=3)
    kind, arrays, _ = parse(saved(layer))
    assert (kind, arrays["s"], arrays["bias"].tolist()) == ("s2", 3, [0.5] * 37)
    assert_same_bits(arrays["w"], w)
    engine.select_isa("baseline")
    assert_same_bits(reloaded(layer)(X), Layer.from_params("s2", w=w, bias=0.5, s=3)(X))


def test_a_file_written_by_hand_loads():
    layer = "linear", {"w": [[1, 2]]}
    names = {"columns": ("a", "b"), "classes": ("no", "yes"), "heads": ("predict",)}
    head = "Activation", {"function": "step", "n_inputs": 1}
    net = fasttf.load(io.BytesIO(sealed(stage_record("Network", names, [layer, head]))))
    assert net.predict([[1, 1], [1, -1]]).tolist() == ["yes", "no"]
    assert net.feature_names == ("a", "b")


@pytest.mark.parametrize(
    "classes",
    [
        np.array([7, -1]),
        np.array([0, 2**64 - 1], np.uint64),
        np.array([3, -3], np.int8),
        np.array([0.1, 1e30], np.float32),
        np.array([0.1, -0.0]),
        np.array([True, False]),
        np.array(["no", "\u00e9\U0001f600\n"], "U9"),
        np.array(["", "yes"], np.dtypes.StringDType()),
        np.array([b"\xff", b"a"]),
        np.array(["2024-02-29", "1970-01-01"], "M8[D]"),
        np.array(["no", "yes"], object),
        np.array([None, 10**30], object),
        np.array([1, "1"], object),
        np.array([True, 0.5], object),
    ],
    ids=repr,
)
def test_labels_keep_their_values_and_dtype(classes):
    copy = reloaded(random_network((2, 2), float, classes=classes)).classes_
    assert copy.dtype == classes.dtype
    assert list(map(repr, copy)) == list(map(repr, classes))


def test_nested_networks_keep_their_own_names_and_classes():
    inner = random_network((2, 2), float, classes=["a", "b"], feature_names=[1, "1"])
    copy = reloaded(Network([Concat([inner, Scale([1, 2], clip=(0, np.inf))])]))
    assert copy.feature_names == (1, "1")
    assert copy.layers[0].layers[0].classes_.tolist() == ["a", "b"]
    assert copy.layers[0].layers[1].clip == (0, np.inf)
    assert repr(copy.layers[0].layers[0]) == repr(inner)


def test_a_loaded_layer_keeps_its_options_and_outlives_its_network():
    options = {"metric": "minkowski", "metric_params": {"p": 3.0}, "alpha": 2.0}
    layer = reloaded(Network([Layer("inverse_multiquadric", 2, 3, **options)])).layers[0]
    assert layer.options == options
    assert layer([[0, 0]]).shape == (1, 3)


class Colour(enum.Enum):
    RED, BLUE = 1, 2


class Own(Network):
    pass


@pytest.mark.parametrize(
    "keywords",
    [{"classes": list(Colour)}, {"classes": ["a\0b", "c"]}, {"feature_names": [(1, 2), (1, 3)]}],
)
def test_labels_that_no_file_can_hold_still_pickle(keywords, tmp_path):
    net = Network([random_network((2, 2), float, **keywords)])
    with pytest.raises(TypeError, match="cannot save the label"):
        net.save(tmp_path / "model.ftf")
    assert not list(tmp_path.iterdir())
    copy = pickle.loads(pickle.dumps(net)).layers[0]
    assert copy.feature_names == net.feature_names
    assert np.array_equal(copy.predict([[1, 2]]), net.layers[0].predict([[1, 2]]))


def test_a_pickle_holds_the_models_file():
    net = random_network((2, 3), float, classes=["a", "b", "c"])
    assert saved(net) in pickle.dumps(net)


def test_pickling_keeps_a_subclass():
    net = Concat([Own([Layer("tanh", 2, 2)])])
    assert type(pickle.loads(pickle.dumps(net)).layers[0]) is Own
    assert type(copy.copy(net)) is Concat


def test_the_deepest_tree_that_can_be_built_loads():
    stage = Scale([1.0])
    for _ in range(64):
        stage = Network([stage])
    assert reloaded(stage)([[3]]) == 2
