"""A dense network as its source spells it, step by step, and the stages that those fuse into."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttf._catalogue import LAYERS
from fasttf._inputs import Array
from fasttf.activation import Activation
from fasttf.columns import Select
from fasttf.containers import Concat, Sum
from fasttf.importers.expansions import joined
from fasttf.importers.translation import Precision
from fasttf.layer import Layer
from fasttf.scale import Scale
from fasttf.stage import Stage
from fasttf.transforms import MinkowskiSphere


@dataclass(frozen=True, eq=False)
class Dense:
    w: Array
    bias: Any
    """None if a later offset may supply it."""


@dataclass(frozen=True, eq=False)
class Offset:
    values: Array
    is_center: bool
    """Whether it was written as a subtraction, which is never a layer's bias."""


@dataclass(frozen=True, eq=False)
class Factor:
    values: Array


@dataclass(frozen=True, eq=False)
class Clip:
    bounds: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Fork:
    kind: type[Sum] | type[Concat]
    branches: tuple[Chain, ...]


Step = Dense | Offset | Factor | Clip | Fork | Stage


def single_value(values: Any) -> float | None:
    """The value that all columns have, if they agree."""
    flat = np.ravel(values)
    return float(flat[0]) if (flat == flat[0]).all() else None


def is_function(step: Step | None, *names: str) -> bool:
    return isinstance(step, Activation) and step.name in names


@dataclass(frozen=True)
class Chain:
    """Immutable, so that the branches of a graph share the steps that they have in common."""

    widths: tuple[int, ...]
    """That of the input, and then that after each step."""
    steps: tuple[Step, ...] = ()

    @property
    def width(self) -> int:
        return self.widths[-1]

    @property
    def last(self) -> Step | None:
        return self.steps[-1] if self.steps else None

    def without_last(self, count: int = 1) -> Chain:
        end = len(self.steps) - count
        return Chain(self.widths[: end + 1], self.steps[:end])

    def _with(self, step: Step, width: int | None = None) -> Chain:
        return Chain((*self.widths, width or self.width), (*self.steps, step))

    def _check_width(self, n_inputs: int) -> None:
        if n_inputs != self.width:
            raise ValueError(f"it takes {n_inputs} columns, but is given {self.width}")

    def _per_column(self, values: Any) -> Array:
        return np.broadcast_to(np.asarray(values, float), self.width)

    def then(self, stage: Stage) -> Chain:
        self._check_width(stage.n_inputs)
        return self._with(stage, stage.n_outputs)

    def dense(self, w: Array, bias: Any = None) -> Chain:
        """With w as (n_units, n_inputs)."""
        if w.ndim != 2 or not w.size:
            raise ValueError(f"its weights have shape {w.shape}")
        self._check_width(w.shape[1])
        return self._with(Dense(w, bias), len(w))

    def plus(self, values: Any) -> Chain:
        return self._with(Offset(self._per_column(values), is_center=False))

    def minus(self, values: Any) -> Chain:
        return self._with(Offset(-self._per_column(values), is_center=True))

    def times(self, values: Any) -> Chain:
        return self if single_value(values) == 1 else self._with(Factor(self._per_column(values)))

    def apply(self, function: str, **parameters: float) -> Chain:
        return self._with(Activation(function, self.width, **parameters))

    def clip(self, low: float, high: float) -> Chain:
        if not low < high:
            raise ValueError(f"its lower bound {low} is not below its upper bound {high}")
        if (low, high) == (0, np.inf):
            return self.apply("relu")
        if (low, high) == (0, 1):
            return self.apply("semilinear", theta1=0, theta2=1)
        return self._with(Clip((low, high)))

    def batch_norm(self, mean: Any, variance: Any, eps: float, gain: Any, shift: Any) -> Chain:
        return self.then(Scale(mean, gain / np.sqrt(np.asarray(variance, float) + eps), shift))

    def selu(self, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805) -> Chain:
        return self.apply("elu", alpha=alpha).times(gamma)

    def celu(self, alpha: float) -> Chain:
        if not alpha > 0:
            raise ValueError(f"alpha must be positive, got {alpha}")
        return self.times(1 / alpha).apply("elu").times(alpha)

    def gelu(self, approximate: str) -> Chain:
        if approximate not in ("none", "tanh"):
            raise ValueError(f"there is no approximation {approximate!r}")
        return self.apply("gelu_tanh" if approximate == "tanh" else "gelu")

    def log_sigmoid(self) -> Chain:
        return self.times(-1).apply("softplus").times(-1)

    def hard_sigmoid(self, slope: float, offset: float) -> Chain:
        if not slope > 0:
            return self.times(slope).plus(offset).clip(0, 1)
        return self.apply("semilinear", theta1=-offset / slope, theta2=(1 - offset) / slope)

    def hard_swish(self, edge: float = 3) -> Chain:
        """x * clip((1 + x / edge) / 2, 0, 1): a parabola between the edges, and then a line."""
        u = self.clip(-edge, edge).times(1 / edge)
        parabola = forked(Sum, [u, u.apply("power", p=2)]).times(edge / 2)
        return forked(Sum, [parabola, self.minus(edge).apply("relu")])

    def normalized(self, p: int) -> Chain:
        # So small a sphere that every row but one of zeros is drawn in to it.
        sphere = MinkowskiSphere(self.width, p, radius=1e-300)
        return self.then(sphere).then(Select(self.width + 1, range(self.width)))

    def layer_norm(self, eps: float, gain: Any, shift: Any) -> Chain:
        if not eps >= 0:
            raise ValueError(f"its epsilon is {eps}")
        n = self.width
        negated_mean = self.dense(np.full((1, n), -1 / n), 0.0).then(Select(1, [0] * n))
        # One more column, of sqrt(n * eps), puts eps under the root of the norm.
        constant = self.then(Select(n, [0])).times(0).plus(np.sqrt(n * eps))
        unit = forked(Concat, [forked(Sum, [self, negated_mean]), constant]).normalized(2)
        return unit.then(Select(n + 1, range(n))).times(np.sqrt(n) * gain).plus(shift)

    def prelu(self, slopes: Array) -> Chain:
        slope = single_value(slopes)
        if slope is not None:
            return self.apply("leaky_relu", slope=slope)
        return forked(Sum, [self.apply("relu"), self.clip(-np.inf, 0).times(slopes)])

    def stages(self, dtype: Precision) -> list[Stage]:
        steps, stages = _with_factors_merged(self.steps), list[Stage]()
        while steps:
            if dense := _take(steps, Dense):
                stages.append(_layer(dense, steps, dtype))
            elif fork := _take(steps, Fork):
                stages.append(fork.kind(joined(branch.stages(dtype)) for branch in fork.branches))
            elif (stage := _take(steps, Stage)) is not None:
                stages.append(stage.astype(dtype))
            else:
                stages.append(_scale(steps, stages[-1].n_outputs if stages else self.widths[0]))
        return stages or [Activation("identity", self.width)]


def split(chains: Sequence[Chain]) -> tuple[Chain, list[Chain]]:
    """What the chains start with in common, and the rest of each."""
    count = 0
    for first, *others in zip(*(chain.steps for chain in chains), strict=False):
        if any(step is not first for step in others):
            break
        count += 1
    trunk = chains[0].without_last(len(chains[0].steps) - count)
    return trunk, [Chain(chain.widths[count:], chain.steps[count:]) for chain in chains]


def forked(kind: type[Sum] | type[Concat], chains: Sequence[Chain]) -> Chain:
    """Chains from one input, added or set side by side."""
    if len(chains) == 1:
        return chains[0]
    trunk, branches = split(chains)
    width = chains[0].width if kind is Sum else sum(chain.width for chain in chains)
    return trunk._with(Fork(kind, tuple(branches)), width)


def _take[Kind](steps: deque[Step], kind: type[Kind]) -> Kind | None:
    step = steps[0] if steps else None
    if not isinstance(step, kind):
        return None
    steps.popleft()
    return step


def _with_factors_merged(steps: Sequence[Step]) -> deque[Step]:
    merged = deque[Step]()
    for step in steps:
        if isinstance(step, Factor) and merged and isinstance(earlier := merged[-1], Factor):
            merged.pop()
            step = Factor(earlier.values * step.values)
        if not (isinstance(step, Factor) and single_value(step.values) == 1):
            merged.append(step)
    return merged


def _has_layer(step: Step) -> bool:
    kind = LAYERS.get(step.name) if isinstance(step, Activation) else None
    return kind is not None and list(kind.arrays) == ["w", "bias"]


def _layer(dense: Dense, steps: deque[Step], dtype: Precision) -> Layer:
    """The layer, with as many of the following steps as it can take in."""
    w, bias = dense.w, 0.0 if dense.bias is None else dense.bias
    if dense.bias is None and steps and isinstance(steps[0], Offset) and not steps[0].is_center:
        bias = steps[0].values
        steps.popleft()
    # A factor inside an activation, as in celu(x) = alpha * elu(x / alpha).
    if len(steps) > 1 and isinstance(steps[0], Factor) and _has_layer(steps[1]):
        factor = single_value(steps[0].values)
        if factor is not None:
            w, bias = factor * w.astype(float), factor * np.asarray(bias, float)
            steps.popleft()
    if steps and _has_layer(steps[0]) and (function := _take(steps, Activation)):
        return Layer.from_params(function.name, dtype, w=w, bias=bias, **function.options)
    return Layer.from_params("linear", dtype, w=w, bias=bias)


def _scale(steps: deque[Step], width: int) -> Scale:
    before, factor, after = _take(steps, Offset), _take(steps, Factor), _take(steps, Offset)
    clip = _take(steps, Clip)
    return Scale(
        -before.values if before else np.zeros(width),
        factor.values if factor else 1.0,
        after.values if after else 0.0,
        clip.bounds if clip else None,
    )
