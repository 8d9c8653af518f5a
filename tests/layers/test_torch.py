"""Layers as PyTorch modules."""

import copy
import pickle

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from torch.nn.utils import parametrize

import fasttf
from fasttf.torch import Layer
from tests.helpers import assert_same_bits, run_python
from tests.layers.cases import KINDS, metric_case, random_case


@pytest.fixture(autouse=True)
def _float64_by_default():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture
def X(rng):
    return torch.tensor(rng.normal(size=(6, 3)))


def assert_passes_gradcheck(case):
    module = Layer.from_layer(case.layer(np.float64))
    parameters = dict(module.named_parameters())
    assert parameters.keys() == case.grads.keys()

    def call(X, *values):
        return torch.func.functional_call(module, dict(zip(parameters, values, strict=True)), X)

    X = torch.tensor(case.X, requires_grad=True)
    assert torch.autograd.gradcheck(call, (X, *parameters.values()))


@pytest.mark.parametrize("name", KINDS)
def test_gradcheck(name):
    assert_passes_gradcheck(random_case(name, 3, 2, 4))


def test_gradcheck_with_a_metric():
    assert_passes_gradcheck(metric_case("gaussian", "weighted p=3", 3, 2, 4))


def test_it_is_built_like_a_layer(dtype, X):
    module, layer = (kind("s1", 3, 4, 7, dtype, s=2.0) for kind in (Layer, fasttf.Layer))
    assert_same_bits(module(X).detach().numpy(), layer(X.numpy()))
    assert module.to_layer().options == layer.options
    assert Layer("s1", 3, 4, dtype=torch.float32).w.dtype == torch.float32


def test_direction_is_a_buffer():
    module = Layer("tensor_product", 3, 4, 0)
    assert [name for name, _ in module.named_parameters()] == ["t"]
    assert [name for name, _ in module.named_buffers()] == ["direction"]


@pytest.mark.parametrize("leading", [(), (0,), (2, 3), (2, 1, 3)])
def test_leading_dimensions(leading, rng):
    module = Layer("bicentral", 3, 4, 0)
    X = torch.tensor(rng.normal(size=(*leading, 3)), requires_grad=True)
    Y = module(X)
    Y.sum().backward()
    layer, rows = module.to_layer(), X.detach().numpy().reshape(-1, 3)
    dX, _ = layer.backward(rows, np.ones((len(rows), 4)))
    assert_same_bits(Y.detach().numpy(), layer(rows).reshape(*leading, 4))
    assert_same_bits(X.grad.numpy(), dX.reshape(X.shape))


def test_precision_follows_the_module(X):
    module = Layer.from_layer(fasttf.Layer.from_params("gaussian", t=np.ones((4, 3))))
    assert module.float()(X.float()).dtype == torch.float32
    module(X.requires_grad_()).sum().backward()
    assert (module.t.grad.dtype, X.grad.dtype) == (torch.float32, torch.float64)
    assert module.double()(X).dtype == torch.float64


CHANGES = {
    "an optimiser's step": lambda module: torch.optim.SGD(module.parameters(), 0.1).step(),
    "through data": lambda module: module.t.data.add_(1),
    "through NumPy": lambda module: module.t.detach().numpy().fill(2),
    "a new parameter": lambda module: setattr(module, "t", torch.nn.Parameter(module.t + 1)),
    "a state dict": lambda module: module.load_state_dict(Layer("g3", 3, 4, 1).state_dict()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_layer_is_rebuilt_just_when_parameters_change(change, X):
    module = Layer("g3", 3, 4, 0)
    before = module.to_layer()
    module(X).sum().backward()
    assert module.to_layer() is before
    CHANGES[change](module)
    arrays = {name: tensor.numpy() for name, tensor in module.state_dict().items()}
    expected = fasttf.Layer.from_params("g3", **arrays)(X.numpy())
    assert not np.array_equal(expected, before(X.numpy()))
    assert_same_bits(module(X).detach().numpy(), expected)


def test_a_parametrized_width_gets_the_chain_rule(X):
    plain, constrained = (Layer("gaussian", 3, 4, 0, b=b) for b in (np.log(1 + np.e), 1.0))
    parametrize.register_parametrization(constrained, "b", torch.nn.Softplus())
    for module in (plain, constrained):
        module(X).sum().backward()
    expected = plain.b.grad / (1 + np.exp(-1))
    torch.testing.assert_close(constrained.parametrizations.b.original.grad, expected)


def test_copies_are_independent(X):
    module = Layer("gaussian", 3, 4, 0, metric="minkowski", metric_params={"p": 3})
    expected = module(X)
    for other in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert torch.equal(other(X), expected)
        other.t.data.add_(1)
        assert not torch.equal(other(X), expected)
    assert torch.equal(module(X), expected)


def test_second_derivatives_are_refused(X):
    Y = Layer("gaussian", 3, 4, 0)(X.requires_grad_())
    (dX,) = torch.autograd.grad(Y.square().sum(), X, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiate twice"):
        dX.sum().backward()


def test_bad_tensors_are_explained(X):
    module = Layer("gaussian", 3, 4, 0)
    with pytest.raises(ValueError, match="CPU, but X is on meta"):
        module(X.to("meta"))
    with pytest.raises(TypeError, match="X must be float32 or float64"):
        module(X.bfloat16())
    with pytest.raises(ValueError, match=r"shape \(\.\.\., 3\), got \(3, 6\)"):
        module(X.T)
    module.b.data.fill_(-1)
    with pytest.raises(ValueError, match="b must be positive"):
        module(X)
    with pytest.raises(ValueError, match="CPU, but t is on meta"):
        module.to("meta")(X)


def test_without_torch_the_error_says_how_to_install_it():
    result = run_python("import sys; sys.modules['torch'] = None; import fasttf.torch", check=False)
    assert 'pip install ".[torch]"' in result.stderr.splitlines()[-1]


def test_defaults_follow_torch():
    torch.set_default_dtype(torch.float32)
    drawn = []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        drawn.append(Layer("gaussian", 3, 4).t)
    assert drawn[0].dtype == torch.float32
    assert torch.equal(drawn[0], drawn[1])
    assert not torch.equal(drawn[0], drawn[2])


def test_a_gradient_penalty_is_refused_rather_than_dropped():
    X = torch.ones(2, 3, requires_grad=True)
    total = Layer("gaussian", 3, 4, 0)(X).sum()
    (slope,) = torch.autograd.grad(total, X, create_graph=True)
    with pytest.raises(RuntimeError, match="second derivative"):
        (total + slope.square().sum()).backward()
