"""LayerNorm and Hardswish, which have no stage of their own and are made of several."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from numpy.testing import assert_allclose
from torch import nn

import fasttf
from tests.importers.graphs import build, run
from tests.importers.test_onnx_pytorch import traced


def randomized(*modules):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(5, 7), *modules)
    for parameter in model.parameters():
        nn.init.normal_(parameter)
    return model


@pytest.mark.parametrize(
    "module", [nn.Hardswish(), nn.LayerNorm(7), nn.LayerNorm(7, 0.5, elementwise_affine=False)]
)
def test_modules(module, rng):
    model, X = randomized(module).double(), rng.normal(size=(200, 5))
    expected = model(torch.tensor(X)).detach()
    assert_allclose(fasttf.convert(model)(X), expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize(
    ("module", "opset"), [(nn.Hardswish(), 12), (nn.Hardswish(), 17), (nn.LayerNorm(7), 17)]
)
def test_exported_modules(module, opset, rng):
    model, X = randomized(module), rng.normal(size=(200, 5)).astype(np.float32)
    net = fasttf.convert(traced(model, (1, 5), opset_version=opset))
    assert_allclose(net(X), model(torch.tensor(X)).detach(), rtol=1e-5, atol=1e-5)


def test_hard_swish_keeps_its_digits_near_zero_and_far_out():
    model = build(lambda g, x: g.HardSwish(x))
    X = np.float32([[-1e30, -3, -1e-20, 0], [1e-20, 3, 4, 1e30]])
    assert_allclose(fasttf.convert(model)(X), run(model, X)[0], rtol=1e-6)


def test_layer_normalization_of_flat_and_faint_rows():
    model = build(lambda g, x: g.LayerNormalization(x, [1.0, 2, 3, 4], [0.5] * 4))
    X = np.float32([[0, 0, 0, 0], [2, 2, 2, 2], [1e-3, 0, 0, -2e-3], [1e6, 0, 3e6, -2e6]])
    assert_allclose(fasttf.convert(model)(X), run(model, X)[0], rtol=1e-5)


def test_normalizing_part_of_a_row_is_refused():
    with pytest.raises(TypeError, match="only across the whole of each row"):
        fasttf.convert(build(lambda g, x: g.LayerNormalization(x, np.ones(3)), (None, 2, 3)))
    with pytest.raises(TypeError, match=r"LayerNorm at '1'.*is not that of 7 columns"):
        fasttf.convert(randomized(nn.LayerNorm((2, 7))))
