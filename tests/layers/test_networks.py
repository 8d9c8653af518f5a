"""Gradients through nested stages, Jacobians, and the memory that passes take."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

import fasttf
from fasttf import Concat, Layer, Network, Scale
from fasttf.transforms import CircularInput, FunctionalLink, MinkowskiSphere
from tests.helpers import megabytes_grown
from tests.layers import cases, formulas
from tests.layers.cases import GRADIENT_TOLERANCE, KINDS, OUTPUT_TOLERANCE, assert_close, rounded


def nested_network(dtype):
    rng = np.random.default_rng(0)

    def layer(name, d, m):
        arrays = formulas.random_params(name, d, m, rng)
        return Layer.from_params(name, "float32", **arrays).astype(dtype)

    twice = layer("conical", 4, 4)
    branches = [
        layer("bicentral_rotated", 4, 17),
        Network([CircularInput(4), layer("normalized_gaussian", 5, 6), Scale(factor=[3] * 6)]),
        Concat([layer("tensor_product", 4, 3), Network([twice, twice]), FunctionalLink(4)]),
        Network([MinkowskiSphere(4, radius=8), layer("gaussian_bar", 5, 2)]),
    ]
    scale = Scale(center=[1, 0, -1, 0], factor=0.75, shift=0.125, clip=(-1.5, 1.5))
    return Network([scale, Concat(branches), layer("tanh", 46, 9), layer("softmax", 9, 3)])


def plain_pass(stage, x, leaves):
    """The stage's outputs under autograd. `leaves` gains each layer's arrays, depth first."""
    if isinstance(stage, Network):
        for inner in stage.layers:
            x = plain_pass(inner, x, leaves)
        return x
    if isinstance(stage, Concat):
        return torch.hstack([plain_pass(inner, x, leaves) for inner in stage.layers])
    squares = (x * x).sum(1, keepdim=True)
    if isinstance(stage, CircularInput):
        return torch.hstack([x, squares])
    if isinstance(stage, MinkowskiSphere):
        return torch.hstack([x / 8, (1 - squares / 64).sqrt()])
    if isinstance(stage, FunctionalLink):
        return torch.hstack([x, *(x[:, [i]] * x[:, i:] for i in range(x.shape[1]))])
    arrays = {key: torch.tensor(array).double() for key, array in stage.params.items()}
    if isinstance(stage, Scale):
        scaled = (x - arrays["center"]) * arrays["factor"] + arrays["shift"]
        return scaled.clip(*stage.clip) if stage.clip else scaled
    leaves += [arrays[key].requires_grad_() for key in sorted(arrays.keys() - {"direction"})]
    return formulas.formula(cases.torch_formulas(), stage.name, x, **arrays)


def flattened(stage, grads):
    """The gradients in plain_pass's order, once they have proved to be nested like the stage."""
    if isinstance(stage, Network | Concat):
        assert isinstance(grads, list)
        return [g for pair in zip(stage.layers, grads, strict=True) for g in flattened(*pair)]
    assert isinstance(stage, Layer) or grads == {}
    return [grads[key] for key in sorted(grads)]


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("n", [1, 50, 1500])
def test_nested_gradients(n, dtype, rng):
    net, X, dY = nested_network(dtype), *(rounded(rng.normal(size=(n, w))) for w in (4, 3))
    leaves = [torch.tensor(X, requires_grad=True)]
    Y = plain_pass(net, leaves[0], leaves)
    assert_close(net(X), Y.detach().numpy(), OUTPUT_TOLERANCE[dtype])
    dX, grads = net.backward(X, dY)
    pairs = zip([dX, *flattened(net, grads)], cases.autograd(Y, dY, leaves), strict=True)
    for position, (found, expected) in enumerate(pairs):
        assert found.dtype == dtype
        assert_close(found, expected, GRADIENT_TOLERANCE[dtype], f"gradient {position}")


@pytest.mark.usefixtures("isa")
def test_nested_gradients_are_the_same_on_any_thread_count(dtype, rng):
    net, X, dY = nested_network(dtype), rng.normal(size=(5000, 4)), rng.normal(size=(5000, 3))
    fasttf.set_num_threads(1)
    alone = net.backward(X, dY)
    for n_threads in (2, 3):
        fasttf.set_num_threads(n_threads)
        np.testing.assert_equal(net.backward(X, dY), alone)


def check_jacobian(stage, X, dtype):
    # Rows do not interact, so summing over them loses nothing.
    expected = torch.autograd.functional.jacobian(
        lambda x: plain_pass(stage, x, []).sum(0), torch.tensor(X)
    )
    found = stage.jacobian(X)
    assert found.dtype == dtype
    assert_close(found, expected.numpy().transpose(1, 0, 2), GRADIENT_TOLERANCE[dtype])


def test_jacobian_of_a_network_and_of_a_concat(dtype, rng):
    net, X = nested_network(dtype), rounded(rng.normal(size=(11, 4)))
    check_jacobian(net, X, dtype)
    check_jacobian(net.layers[1], X, dtype)
    assert net.jacobian(X[:0]).shape == (0, 3, 4)


@pytest.mark.parametrize("name", KINDS)
def test_jacobian_of_a_layer(name, dtype):
    case = cases.random_case(name, 4, 3)
    check_jacobian(case.layer(dtype), case.X, dtype)


def test_memory_does_not_grow_with_the_batch():
    setup = """
        stages = [fasttf.Layer(kind.name, 2, 128, 0, "float32") for kind in fasttf.catalogue()]
        stages += [fasttf.Layer("g3", 2, 128, 0, "float32", metric="cosine")]
        stages += [fasttf.Network([stages[-1], fasttf.Layer("tanh", 128, 128, 0, "float32")])]
        X, dY, Y = (np.ones((20_000, width), np.float32) for width in (2, 128, 128))

        def work(n):
            for stage in stages:
                stage(X[:n], out=Y[:n]), stage.backward(X[:n], dY[:n])

        work(2000)
    """
    # One array of rows by units would take 10 MB.
    assert megabytes_grown(setup, "work(20_000)") < 3
