"""Every layer outside the fan-in family, beside its plain formula under JAX and torch.compile."""

import os
from functools import cache, partial
from pathlib import Path

import numpy as np

import fasttf
from bench.conftest import THREADS, contest
from bench.runtimes import jax, torch, with_jax
from fasttf.benchmarks.layers import shapes_of
from tests.layers import formulas

# Inductor caches on disk unasked. XLA fixes the thread count in what it compiles.
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "fasttf-bench")
jax.config.update("jax_compilation_cache_dir", str(CACHE / f"jax-{THREADS}-threads"))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

# All the workloads specialise one Python function, and none may fall back to eager mode.
torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1000

JAX, TORCH = formulas.jax_namespace(jax), formulas.torch_namespace(torch)
NAMES = [name for name, family in formulas.FAMILY_OF.items() if family != "fan-in"]
TURNS = 1  # there are hundreds of contests
CHECKED_ROWS, TOLERANCE = 4, 1e-3


def named(suffix):
    return {
        f"{name} {d} to {m}, {n:,} rows, {suffix}": (name, d, m, n)
        for name in NAMES
        for d, m, n in shapes_of(name)
    }


FORWARD = named("forward")
BOTH_WAYS = named("forward and backward")
BACKWARD = named("backward beside forward")


class Problem:
    def __init__(self, name, d, m, n):
        rng = np.random.default_rng(0)
        arrays = formulas.random_params(name, d, m, rng)
        self.name = name
        self.trained = {key: array.astype(np.float32) for key, array in arrays.items()}
        self.fixed = {key: self.trained.pop(key) for key in arrays.keys() & {"direction"}}
        self.X, self.dY = (rng.standard_normal((n, width), np.float32) for width in (d, m))

    def layer(self):
        return fasttf.Layer.from_params(self.name, **self.trained, **self.fixed)

    def expected(self, both_ways):
        """The first rows of the outputs, or of dX."""
        X = torch.tensor(self.X[:CHECKED_ROWS], requires_grad=both_ways)
        with torch.enable_grad():
            Y = plain_formula(TORCH, self.name, X, *map(as_tensors, (self.trained, self.fixed)))
        dY = torch.from_numpy(self.dY[:CHECKED_ROWS])
        return (torch.autograd.grad(Y, X, dY)[0] if both_ways else Y).numpy()


problem_of = cache(Problem)


def as_tensors(arrays, requires_grad=False):
    return {key: torch.from_numpy(a).requires_grad_(requires_grad) for key, a in arrays.items()}


def plain_formula(xp, name, X, trained, fixed):
    return formulas.formula(xp, name, X, **trained, **fixed)


def with_fasttf(problem, both_ways):
    layer = problem.layer()

    def forward_and_backward():
        layer(problem.X)
        return layer.backward(problem.X, problem.dY)[0]

    return forward_and_backward if both_ways else partial(layer, problem.X)


def with_jit(problem, both_ways):
    forward = partial(plain_formula, JAX, problem.name)
    inputs = problem.X, problem.trained, problem.fixed
    if not both_ways:
        return with_jax(forward, *inputs)

    def forward_and_backward(X, trained, fixed, dY):
        Y, pull_back = jax.vjp(partial(forward, fixed=fixed), X, trained)
        return Y, *pull_back(dY)

    compiled = with_jax(forward_and_backward, *inputs, problem.dY)
    return lambda: compiled()[1]


def with_torch_compile(problem, both_ways):
    X, dY = torch.from_numpy(problem.X).requires_grad_(both_ways), torch.from_numpy(problem.dY)
    trained, fixed = as_tensors(problem.trained, both_ways), as_tensors(problem.fixed)
    compiled = torch.compile(plain_formula, dynamic=False, fullgraph=True)
    forward = partial(compiled, TORCH, problem.name, X, trained, fixed)

    def forward_and_backward():
        with torch.enable_grad():
            return torch.autograd.grad(forward(), [X, *trained.values()], dY)[0]

    return forward_and_backward if both_ways else forward


CONTENDERS = {"fasttf": with_fasttf, "JAX": with_jit, "torch.compile": with_torch_compile}


@cache
def prepared(contender, shape, both_ways):
    """A call and its expected answer. Cached, so that each peer compiles once for all turns."""
    problem = problem_of(*shape)
    call = CONTENDERS[contender](problem, both_ways)
    return lambda: np.asarray(call())[:CHECKED_ROWS], problem.expected(both_ways)


@contest(FORWARD, CONTENDERS)
def test_forward(race, workload, contender):
    race(*prepared(contender, FORWARD[workload], False), TOLERANCE)


@contest(BOTH_WAYS, CONTENDERS)
def test_forward_and_backward(race, workload, contender):
    race(*prepared(contender, BOTH_WAYS[workload], True), TOLERANCE)


@contest(BACKWARD, ["fasttf", "its forward pass"])
def test_backward_beside_forward(race, workload, contender):
    problem = problem_of(*BACKWARD[workload])
    layer, X = problem.layer(), problem.X
    race(partial(layer.backward, X, problem.dY) if contender == "fasttf" else partial(layer, X))
