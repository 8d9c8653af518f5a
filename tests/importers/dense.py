"""PyTorch modules to convert, directly and through ONNX."""

import copy

import numpy as np
import torch
from torch import nn

from tests.importers.converting import assert_close

# Each with the layer that it fuses into.
ACTIVATIONS = [
    (nn.ReLU(inplace=True), "relu"),
    (nn.LeakyReLU(0.3), "leaky_relu"),
    (nn.RReLU(0.1, 0.4), "leaky_relu"),
    (nn.PReLU(init=-0.4), "leaky_relu"),
    (nn.ELU(0.5), "elu"),
    (nn.SELU(), "elu"),
    (nn.CELU(2.0), "elu"),
    (nn.GELU(), "gelu"),
    (nn.GELU("tanh"), "gelu_tanh"),
    (nn.SiLU(), "silu"),
    (nn.Softplus(), "softplus"),
    (nn.Softplus(3.0), "softplus"),
    (nn.Sigmoid(), "logistic"),
    (nn.Tanh(), "tanh"),
    (nn.Softsign(), "s1"),
    (nn.Hardsigmoid(), "semilinear"),
    (nn.Hardtanh(0.0, 1.0), "semilinear"),
    (nn.Hardtanh(-0.5, 2.0), "linear"),
    (nn.ReLU6(), "linear"),
    (nn.LogSigmoid(), "softplus"),
    (nn.Tanhshrink(), "linear"),
    (nn.Softmax(1), "softmax"),
    (nn.Softmin(1), "softmax"),
    (nn.LogSoftmax(-1), "log_softmax"),
]


def assert_matches_module(network, module, row_shape=None):
    dtype = next(module.parameters()).detach().numpy().dtype
    X = np.random.default_rng(1).normal(0, 3, (60, network.n_inputs)).astype(dtype)
    with torch.no_grad():
        expected = module.eval()(torch.tensor(X).reshape(60, *(row_shape or [-1])))
    assert_close(network(X), expected.numpy(), dtype)


def batch_norm(width, **settings):
    module = nn.BatchNorm1d(width, eps=0.1, **settings)
    for tensor in module.state_dict().values():
        if tensor.ndim:
            tensor.uniform_(0.5, 1.5)
    return module


def random_chain(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    width = int(rng.integers(1, 20))
    modules = [batch_norm(width)] if rng.random() < 0.3 else []
    for _ in range(rng.integers(1, 5)):
        before, width = width, int(rng.integers(2, 40))
        block = [nn.Linear(before, width, bias=rng.random() < 0.7)]
        for _ in range(rng.integers(4)):
            activation, _ = ACTIVATIONS[rng.integers(len(ACTIVATIONS))]
            choices = [activation, activation, activation, batch_norm(width), nn.Dropout()]
            block.append(choices[rng.integers(len(choices))])
        modules += [nn.Sequential(*block)] if rng.random() < 0.5 else block
    return copy.deepcopy(nn.Sequential(*modules)).eval()
