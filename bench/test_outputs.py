"""Output functions in float32, writing to an array that already exists."""

from functools import partial

import numpy as np
import scipy.special

import fasttf
from bench.conftest import contest
from bench.runtimes import jax, torch, with_jax, with_onnxruntime, with_openvino

SMALL, LARGE = 1 << 16, 1 << 24
FORMULAS = {
    "logistic": scipy.special.expit,
    "tanh": np.tanh,
    "s1": lambda x: x / (abs(x) + 1),
    "s2": lambda x: x / (1 + np.sqrt(1 + x * x)),
}
ONNX_OPERATORS = {"logistic": "Sigmoid", "tanh": "Tanh", "s1": "Softsign"}
JAX_FUNCTIONS = {"logistic": jax.nn.sigmoid, "tanh": jax.nn.tanh, "s1": jax.nn.soft_sign}


def with_fasttf(name, x, y):
    return partial(getattr(fasttf.outputs, name), x, out=y)


def with_numpy(name, x, y):
    # In place, this beats scipy.special.expit several times over.
    return {
        "logistic": lambda: np.reciprocal(np.add(np.exp(np.negative(x, y), y), 1, y), y),
        "tanh": lambda: np.tanh(x, y),
        "s1": lambda: np.divide(x, np.add(np.abs(x, y), 1, y), y),
    }[name]


def with_torch(name, x, y):
    x, y = torch.from_numpy(x), torch.from_numpy(y)
    return {
        "logistic": lambda: torch.sigmoid(x, out=y),
        "tanh": lambda: torch.tanh(x, out=y),
        "s1": lambda: torch.div(x, torch.abs(x, out=y).add_(1), out=y),
    }[name]


CONTENDERS = {
    "fasttf": with_fasttf,
    "NumPy": with_numpy,
    "PyTorch": with_torch,
    "ONNX Runtime": lambda name, x, y: with_onnxruntime([(ONNX_OPERATORS[name], [])], x, y),
    "OpenVINO": lambda name, x, y: with_openvino([(ONNX_OPERATORS[name], [])], x, y),
    "JAX": lambda name, x, y: with_jax(JAX_FUNCTIONS[name], x),
}
BESIDE_PEERS = {f"{name}, {SMALL:,} values": (name, SMALL) for name in ONNX_OPERATORS}
BESIDE_COPY = {
    f"{name} beside a copy, {size:,} values": (name, size)
    for size, names in ((SMALL, ("s1", "s2")), (LARGE, FORMULAS))
    for name in names
}


def arrays(size):
    x = 3 * np.random.default_rng(0).standard_normal(size, np.float32)
    return x, np.zeros_like(x)


@contest(BESIDE_PEERS, CONTENDERS)
def test_beside_peers(race, workload, contender):
    name, size = BESIDE_PEERS[workload]
    x, y = arrays(size)
    race(CONTENDERS[contender](name, x, y), FORMULAS[name](x), 1e-5)


@contest(BESIDE_COPY, ["fasttf", "np.copyto"])
def test_beside_copy(race, workload, contender):
    name, size = BESIDE_COPY[workload]
    x, y = arrays(size)
    if contender == "fasttf":
        race(with_fasttf(name, x, y), FORMULAS[name](x), 1e-5)
    else:
        race(partial(np.copyto, y, x))
