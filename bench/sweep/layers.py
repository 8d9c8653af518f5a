"""Workloads for single layers and for networks: forward, backward and Jacobians."""

import itertools
from functools import partial

import numpy as np

import fasttf
from bench.runtimes import jax
from bench.sweep import formula_peers as peers
from bench.sweep.draws import Workload
from tests.layers import formulas

HIDDEN = ["relu", "logistic", "tanh", "s1", "elu", "gelu", "silu", "sine", "value_unit"]
STEPS = ["step", "sign", "multistep"]


def _layer(draw, names):
    name = draw.pick(names)
    is_product = formulas.FAMILY_OF[name] == "fan-in"
    if name == "mahalanobis_gaussian":
        n, d, m = draw.shape(1e6, (128, 1), (500, 1))
    else:
        n, d, m = draw.shape(5e8 if is_product else 1e7, (2000, 1 + ("rotated" in name)))
    arrays = formulas.random_params(name, d, m, draw.rng)
    trained = {key: array.astype(draw.dtype) for key, array in arrays.items()}
    fixed = {key: trained.pop(key) for key in arrays.keys() & {"direction"}}

    def formula(xp, x, trained, fixed):
        if is_product and name != "gaussian_ratio":
            return _dense(xp, x, name, **trained)
        return formulas.formula(xp, name, x, **trained, **fixed)

    layer = fasttf.Layer.from_params(name, **trained, **fixed)
    X = draw.arranged(draw.values(n, d))
    return f"{name} {d} to {m}, {n} rows", layer, (formula, X, trained, fixed)


def _dense(xp, x, name, w, bias):
    sums = peers.torch.nn.functional.linear(x, w, bias) if xp is peers.TORCH else x @ w.T + bias
    return sums if name == "linear" else peers.output_in(xp, name)(sums)


def _onnx_steps(name, arrays):
    output = [] if name == "linear" else [(peers.NATIVE.get(name, [None])[-1], [])]
    return [("Gemm", [arrays["w"].T.copy(), arrays["bias"]]), *output]


def _forward(title, stage, problem, steps):
    X = problem[1]
    rivals = peers.array_peers(*problem) | peers.onnx_peers(steps, X, stage.n_outputs)
    return Workload(
        title, partial(stage, X, np.empty((len(X), stage.n_outputs), stage.dtype)), rivals
    )


def _backward(draw, title, stage, problem):
    X = problem[1]
    dY = draw.normal(len(X), stage.n_outputs)
    return Workload(title, partial(stage.backward, X, dY), peers.gradient_peers(*problem, dY))


def layer(draw):
    title, stage, problem = _layer(draw, list(formulas.FAMILY_OF))
    is_dense = formulas.FAMILY_OF[stage.name] == "fan-in" and "w" in stage.params
    steps = _onnx_steps(stage.name, stage.params) if is_dense else [(None, [])]
    return _forward(title, stage, problem, steps)


def layer_backward(draw):
    return _backward(draw, *_layer(draw, [n for n in formulas.FAMILY_OF if n not in STEPS]))


def _network(draw, most_terms, most_outputs=100):
    n, d, m = draw.shape(most_terms)
    inner = [draw.count(min(1000, max(4_000_000 // m, 1), int(most_terms) // (n * m) + 1))]
    widths = [d, m, *inner[: draw.pick([0, 1])], draw.count(most_outputs)]
    names = [draw.pick(HIDDEN)] * (len(widths) - 2) + [draw.pick(["linear", "softmax", "logistic"])]
    arrays = [
        {"w": draw.normal(m, d) * d**-0.5, "bias": draw.normal(m)}
        for d, m in itertools.pairwise(widths)
    ]
    steps = list(zip(names, arrays, strict=True))

    def formula(xp, x, trained, _):
        for name, own in zip(names, trained, strict=True):
            x = _dense(xp, x, name, **own)
        return x

    net = fasttf.Network([fasttf.Layer.from_params(name, **own) for name, own in steps])
    title = f"{names[0]} {'-'.join(map(str, widths))} {names[-1]}, {n} rows"
    return title, net, (formula, draw.arranged(draw.values(n, d)), arrays, {})


def network(draw):
    title, net, problem = _network(draw, 3e8)
    steps = [step for own in net.layers for step in _onnx_steps(own.name, own.params)]
    return _forward(title, net, problem, steps)


def network_gradient(draw):
    if draw.pick([True, False]):
        title, net, problem = _network(draw, 1e8)
        return _backward(draw, f"backward of {title}", net, problem)
    title, net, (formula, X, arrays, _) = _network(draw, 1e7, 10)
    mode = jax.jacfwd if net.n_inputs < net.n_outputs else jax.jacrev

    def jacobians(x, arrays):
        return jax.vmap(mode(lambda row: formula(peers.JAX, row[None], arrays, {})[0]))(x)

    rivals = {"JAX": partial(peers.in_jax, jacobians, X, arrays)}
    return Workload(f"Jacobian of {title}", partial(net.jacobian, X), rivals)
