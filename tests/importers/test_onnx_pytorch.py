"""Graphs from PyTorch's two exporters, against the modules that they came from."""

import copy
import io
import warnings

import onnx
import pytest

pytest.importorskip("torch")

import torch
from torch import nn

from tests.importers.converting import convert, kinds
from tests.importers.dense import (
    ACTIVATIONS,
    assert_matches_module,
    batch_norm,
    random_chain,
)


def export(model, shape, file, **settings):
    example = torch.zeros(shape, dtype=next(model.parameters()).dtype)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model.eval(), (example,), file, input_names=["x"], **settings)


def traced(model, shape, **settings):
    file = io.BytesIO()
    export(model, shape, file, dynamo=False, **settings)
    return onnx.load_from_string(file.getvalue())


class Parallel(nn.ModuleList):
    """Side by side, so that one slow export shows each activation's own values."""

    def forward(self, X):
        return torch.cat([module(X.view(X.size(0), -1)) for module in self], 1)


def assert_all_fuse(activations, to_onnx):
    torch.manual_seed(0)
    model = Parallel(nn.Sequential(nn.Linear(6, 5), copy.deepcopy(a)) for a, _ in activations)
    network = convert(to_onnx(model))
    (concat,) = network.layers
    firsts = [getattr(branch, "layers", [branch])[0] for branch in concat.layers]
    assert [layer.name for layer in firsts] == [name for _, name in activations]
    assert_matches_module(network, model, (2, 3))


@pytest.mark.parametrize("opset", [9, 12, 17, 20])
@pytest.mark.parametrize("axes", [None, {"x": {0: "n"}}], ids=["one row", "any rows"])
def test_the_torchscript_exporter(opset, axes):
    activations = [pair for pair in ACTIVATIONS if opset > 9 or not isinstance(pair[0], nn.CELU)]
    settings = {"opset_version": opset, "dynamic_axes": axes}
    assert_all_fuse(activations, lambda model: traced(model, (1, 2, 3), **settings))


def test_the_dynamo_exporter(tmp_path):
    def to_onnx(model):
        export(model, (1, 2, 3), tmp_path / "model.onnx", opset_version=18, verbose=False)
        return tmp_path / "model.onnx"

    exportable = [pair for pair in ACTIVATIONS if not isinstance(pair[0], nn.RReLU)]
    assert_all_fuse([*exportable, (nn.Softplus(2.0, 1.0), "softplus")], to_onnx)


def test_the_dynamo_exporter_with_a_side_file_and_any_number_of_rows(tmp_path):
    torch.manual_seed(0)
    layers = nn.Linear(64, 32), nn.GELU(), nn.Linear(32, 3, bias=False), nn.Softmax(1)
    model = nn.Sequential(nn.Flatten(), batch_norm(64), *layers).double()
    export(model, (2, 8, 8), tmp_path / "m.onnx", dynamic_shapes=({0: "n"},), verbose=False)
    assert (tmp_path / "m.onnx.data").stat().st_size
    network = convert(str(tmp_path / "m.onnx"))
    assert kinds(network) == ["Scale", "gelu", "softmax"]
    assert_matches_module(network.astype("float32"), model.float(), (8, 8))


@pytest.mark.parametrize("seed", range(30))
def test_random_chains(seed):
    model = random_chain(seed)
    settings = {"opset_version": 12 + seed % 9, "keep_initializers_as_inputs": seed % 2 == 0}
    graph = traced(model, (1, convert(model).n_inputs), **settings)
    assert_matches_module(convert(graph), model)
