"""One formula, as NumPy, PyTorch, JAX and the ONNX runtimes would each best run it."""

import math
import os
from functools import partial
from types import SimpleNamespace

import numpy as np

from bench.runtimes import jax, torch, with_jax, with_onnxruntime, with_openvino
from bench.sweep.draws import after_reading, array_of
from tests.layers import formulas

jax.config.update("jax_enable_x64", True)
JAX, TORCH = formulas.jax_namespace(jax), formulas.torch_namespace(torch)
COMPILES = "SWEEP_TORCH_COMPILE" in os.environ
IS_HELD_BACK = "ONEDNN_MAX_CPU_ISA" in os.environ


def _fast_logistic(a):
    """On all but a few values, NumPy's own steps beat SciPy's expit several times over."""
    return 1 / (1 + np.exp(-a)) if a.size > 256 else formulas.NUMPY.sig(a)


NUMPY = formulas.Namespace(np, _fast_logistic, formulas.NUMPY.softmax, formulas.NUMPY.erf)

_F = torch.nn.functional
# Where a library has the function itself: NumPy's, PyTorch's and ONNX's.
NATIVE = {
    "identity": (np.copy, torch.clone, None),
    "relu": (lambda a: np.maximum(a, 0), torch.relu, "Relu"),
    "logistic": (None, torch.sigmoid, "Sigmoid"),
    "tanh": (np.tanh, torch.tanh, "Tanh"),
    "arctan": (np.arctan, torch.atan, "Atan"),
    "erf": (None, torch.erf, "Erf"),
    "s1": (None, _F.softsign, "Softsign"),
    "s3": (None, _F.softsign, "Softsign"),
    "sine": (np.sin, torch.sin, "Sin"),
    "exp": (np.exp, torch.exp, "Exp"),
    "leaky_relu": (None, _F.leaky_relu, "LeakyRelu"),
    "elu": (None, _F.elu, "Elu"),
    "softplus": (None, _F.softplus, "Softplus"),
    "silu": (None, _F.silu, None),
    "gelu": (None, _F.gelu, None),
    "gelu_tanh": (None, partial(_F.gelu, approximate="tanh"), None),
    "power": (np.square, torch.square, None),
    "radial": (np.abs, torch.abs, "Abs"),
    "softmax": (None, partial(torch.softmax, dim=-1), "Softmax"),
    "log_softmax": (None, partial(torch.log_softmax, dim=-1), "LogSoftmax"),
}


def _plain_output(xp, name):
    """The formula of the layer of that name, with x as its sum or its distance."""
    if name == "identity":
        return lambda a: a + 0
    if name == "window":
        return lambda a: xp.sig(1 + a) * xp.sig(1 - a) * (1 + math.exp(-1)) ** 2
    if formulas.FAMILY_OF[name] == "fan-in":
        return formulas.fan_in_outputs(xp)[name]

    def radial(a):
        distances = SimpleNamespace(r=lambda _: a, r2=lambda _: a * a)
        return formulas.distance_layers(xp, distances)[name](None, 1)

    return radial


def output_in(xp, name):
    numpy, pytorch, _ = NATIVE.get(name, (None,) * 3)
    return {NUMPY: numpy, TORCH: pytorch}.get(xp) or _plain_output(xp, name)


def tensors(tree):
    return jax.tree.map(torch.from_numpy, tree)


def in_jax(function, X, *constants):
    """The rows are in place beforehand, in the order in which the user has them."""
    rows = array_of(X)
    if rows.flags.c_contiguous:
        return after_reading(with_jax(function, rows, *constants), X)
    turned = with_jax(lambda x, *rest: function(x.T, *rest), rows.T, *constants)
    return after_reading(turned, X)


def in_torch(function, X, *constants, compiled=False):
    if compiled:
        torch.compiler.reset()
        function = torch.compile(function, dynamic=False)
    return after_reading(partial(function, *tensors((array_of(X), *constants))), X)


def array_peers(formula, X, *constants):
    """`formula(xp, rows, *constants)` in each array library."""
    peers = {
        "NumPy": lambda: after_reading(partial(formula, NUMPY, array_of(X), *constants), X),
        "PyTorch": partial(in_torch, partial(formula, TORCH), X, *constants),
        "JAX": partial(in_jax, partial(formula, JAX), X, *constants),
    }
    if COMPILES:
        peers["torch.compile"] = partial(peers["PyTorch"], compiled=True)
    return peers


def onnx_peers(operations, X, n_outputs):
    """Both take float32 in C order, and neither can be held to older instructions."""
    rows = array_of(X)

    def prepare(runtime):
        plain = np.require(rows, requirements="CW")
        run = runtime(operations, plain, np.zeros((len(rows), n_outputs), np.float32))
        return after_reading(run if plain is rows else lambda: np.copyto(plain, rows) or run(), X)

    runtimes = {"OpenVINO": with_openvino, "ONNX Runtime": with_onnxruntime}
    has_operators = all(operator for operator, _ in operations)
    applies = rows.dtype == np.float32 and has_operators and not IS_HELD_BACK
    return {name: partial(prepare, runtime) for name, runtime in runtimes.items() if applies}


def gradient_peers(formula, X, trained, fixed, dY):
    """dX and the gradients of `formula(xp, rows, trained, fixed)`, as `backward` gives them."""

    def with_vjp(x, trained, fixed, dY):
        return jax.vjp(lambda x, arrays: formula(JAX, x, arrays, fixed), x, trained)[1](dY)

    def with_autograd(compiled=False):
        x, arrays, constants, cotangents = tensors((array_of(X), trained, fixed, dY))
        leaves = [leaf.requires_grad_() for leaf in jax.tree.leaves((x, arrays))]
        torch.compiler.reset()
        forward = torch.compile(formula, dynamic=False) if compiled else formula

        @torch.enable_grad()
        def call():
            Y = forward(TORCH, x, arrays, constants)
            return torch.autograd.grad(Y, leaves, cotangents, allow_unused=True)

        return after_reading(call, X)

    peers = {"JAX": partial(in_jax, with_vjp, X, trained, fixed, dY), "PyTorch": with_autograd}
    return peers | ({"torch.compile": partial(with_autograd, True)} if COMPILES else {})
