"""Losses and optimizers against PyTorch, and the gradients of whole trees by finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttf
from fasttf import Activation, Concat, Layer, Network, Scale, Select, Sum, train
from fasttf._core import engine
from fasttf._trees import layers_of
from fasttf.transforms import CircularInput
from tests.files.reference import saved
from tests.helpers import random_network

RNG = np.random.default_rng(0)
X, LABELS, WEIGHTS = RNG.normal(size=(203, 5)), RNG.integers(19, size=203), RNG.random(203)
BITS, SHARES = RNG.integers(2, size=(203, 19)).astype(float), RNG.dirichlet(np.ones(19), 203)


def value_unit_loss(net, targets):
    return ((targets - (-np.pi * net**2).exp()) ** 2 + targets * net**2).sum(1) / 2


def row_entropy(logits, targets):
    functional = pytest.importorskip("torch.nn.functional")
    return functional.cross_entropy(logits, targets, reduction="none")


def bit_entropy(logits, targets):
    functional = pytest.importorskip("torch.nn.functional")
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)


# The last layer, the loss, the targets, and each row's loss from the last activations.
LOSSES = {
    "squared": ("linear", "squared", SHARES, lambda a, t: ((a - t) ** 2).sum(1) / 2),
    "squared of tanh": ("tanh", "squared", BITS, lambda a, t: ((a.tanh() - t) ** 2).sum(1) / 2),
    "labels": ("softmax", "cross_entropy", LABELS, row_entropy),
    "logits": ("linear", "cross_entropy", LABELS, row_entropy),
    "soft targets": ("log_softmax", "cross_entropy", SHARES, row_entropy),
    "bits": ("logistic", "cross_entropy", BITS, bit_entropy),
    "value units": ("value_unit", "value_unit", BITS, value_unit_loss),
}


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("case", LOSSES)
def test_full_batch_steps_match_pytorch(case, optimizer, isa, dtype):
    torch = pytest.importorskip("torch")
    last, loss, y, row_losses = LOSSES[case]
    net = random_network((5, 21, 19), dtype, last=last)
    settings = {"learning_rate": 0.01, "momentum": 0.8, "weight_decay": 0.1, "schedule": "linear"}
    trained, history = train(net, X, y, loss, optimizer, 5, 203, sample_weight=WEIGHTS, **settings)

    arrays = [a.astype(float) for layer in net.layers for a in layer.params.values()]
    w1, b1, w2, b2 = tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    groups = [{"params": [w1, w2], "weight_decay": 0.1}, {"params": [b1, b2]}]
    theirs = (
        torch.optim.Adam(groups, betas=(0.8, 0.999))
        if optimizer == "adam"
        else torch.optim.SGD(groups, momentum=0.8)
    )
    losses = []
    for step in range(5):
        for group in theirs.param_groups:
            group["lr"] = 0.01 * (1 - step / 5)
        each = row_losses(torch.tanh(torch.tensor(X) @ w1.T + b1) @ w2.T + b2, torch.tensor(y))
        losses.append(each @ torch.tensor(WEIGHTS / WEIGHTS.sum()))
        theirs.zero_grad()
        losses[-1].backward()
        theirs.step()
    tolerance = 2e-5 if dtype == np.float32 else 1e-12
    assert_allclose(history.loss, [value.item() for value in losses], tolerance)
    ours = [array for layer in trained.layers for array in layer.params.values()]
    for array, tensor in zip(ours, tensors, strict=True):
        assert_allclose(array, tensor.detach(), 0, tolerance)


@pytest.mark.parametrize(("last", "y"), [("softmax", [1]), ("logistic", [[0, 1]])])
def test_losses_come_from_logits(last, y, isa, dtype):
    net = Layer.from_params(last, dtype, w=[[500.0], [-500.0]])
    assert_allclose(train(net, [[1]], y, "cross_entropy", epochs=1)[1].loss, 1000, 1e-6)


def assert_gradient_is_right(net, y):
    n_arrays = sum(len(layer.params) for layer in layers_of(net))
    objective = engine.Objective(net, np.tile([1.0, 0], (n_arrays, 1)), "squared", False)
    examples, point = engine.Examples(X, y, None), objective.read_parameters()
    gradient = np.empty_like(point)
    loss = objective.evaluate(point, examples, gradient)
    assert_allclose(loss, np.square(net(X) - y).sum(1).mean() / 2, 1e-12)
    step = 1e-6 * RNG.normal(size=len(point)) * (objective.describe_parameters()[2] > 0)
    above, below = (objective.evaluate(point + sign * step, examples, None) for sign in (1, -1))
    assert_allclose((above - below) / 2, gradient @ step, 1e-4, 1e-13)


@pytest.mark.parametrize("name", [kind.name for kind in fasttf.catalogue()])
def test_every_layers_gradient_first_and_behind_another(name, isa):
    y = SHARES[:, :2].copy()
    for first in ([], [Layer("tanh", 5, 5)]):
        net = fasttf.initialize(Network([*first, Layer(name, 5, 9), Layer("linear", 9, 2)]), X)
        assert_gradient_is_right(net, y)


def test_the_gradient_of_a_tree(isa):
    inner = Network([Select(5, [0, 3]), Layer("s1", 2, 4), Activation("sine", 4), CircularInput(4)])
    branches = Concat([Scale(np.ones(5)), inner, Sum([Layer("g3", 5, 3), Layer("conical", 5, 3)])])
    net = Network([branches, Sum([Layer("erf", 13, 2), Select(13, [6, 12])]), Scale([1, 2], 3)])
    assert_gradient_is_right(net, SHARES[:, :2].copy())


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "lbfgs"])
def test_one_seed_gives_one_result_on_any_number_of_threads(optimizer, dtype, rng):
    rows, y = rng.normal(size=(3000, 20)), rng.integers(3, size=3000)
    hidden = Concat([Layer("bicentral", 20, 40, 0, dtype), Layer("tanh", 20, 50, 0, dtype)])
    net = fasttf.initialize(Network([hidden, Layer("softmax", 90, 3, 0, dtype)]), rows, y)
    noise = 0 if optimizer == "lbfgs" else 0.1

    def result(n_threads, seed):
        fasttf.set_num_threads(n_threads)
        return saved(train(net, rows, y, "cross_entropy", optimizer, 3, 700, seed, noise=noise)[0])

    assert result(1, 0) == result(2, 0) == result(3, 0)
    assert (result(1, 1) == result(1, 0)) == (optimizer == "lbfgs")


def test_an_epoch_takes_every_row_once_in_a_new_order():
    def weights(epochs, **settings):
        net = Layer.from_params("linear", w=np.zeros((1, 50)))
        steps = {"learning_rate": {"w": 1, "bias": 0}, "momentum": 0, **settings}
        return train(net, np.eye(50), np.ones(50), "squared", "sgd", epochs, 1, **steps)[0].params[
            "w"
        ]

    # A row's step leaves its weight at the schedule's factor, which tells its place.
    first = weights(1, schedule="linear")
    assert_allclose(np.sort(first)[0], np.arange(1, 51) / 50)
    second = weights(2, schedule=lambda progress: np.where(progress < 0.5, 0, 2 - 2 * progress))
    assert_allclose(np.sort(second), np.sort(first))
    assert abs(np.corrcoef([first[0], second[0], np.arange(50)]) - np.eye(3)).max() < 0.5


def test_noise_has_its_deviation():
    net = Layer.from_params("linear", w=np.ones((1, 4)))
    history = train(
        net, np.zeros((20_000, 4)), np.zeros(20_000), epochs=2, noise=0.5, learning_rate=0
    )[1]
    assert_allclose(history.loss, 4 * 0.5**2 / 2, 0.05)
    assert history.loss[0] != history.loss[1]


def test_lbfgs_reaches_the_ridge_solution(dtype):
    y, net = X[:, :2] ** 2, Network([Layer("linear", 5, 2, 0, dtype)])
    solved = fasttf.initialize(net, X, y, ridge=0.3 * len(X))
    trained, history = train(net, X, y, optimizer="lbfgs", weight_decay=0.3)
    assert trained.dtype == dtype
    assert_allclose(trained(X), solved(X), atol=1e-3)
    assert_allclose(history.loss[-1], np.square(solved(X) - y).sum(1).mean() / 2, 1e-4)


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "lbfgs"])
def test_constrained_arrays_stay_in_range(optimizer, dtype):
    names = "gaussian", "gauss_lorentz_quadratic", "tensor_product"
    net = Concat([Layer(name, 5, 2, 0, dtype) for name in names])
    y = np.tile([0, 0, 1, 1, 0, 0.0], (len(X), 1))
    rates = [5, 0.5, 0.01]
    trained = train(net, X, y, optimizer=optimizer, epochs=30, learning_rate=rates)[0]
    bell, mixed, hinges = (layer.params for layer in trained.layers)
    assert 0 < bell["b"].min() < 1
    assert mixed["beta"].min() == 0 <= mixed["alpha"].min()
    assert_array_equal(hinges["direction"], net.layers[2].params["direction"])
