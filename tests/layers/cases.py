"""A layer, a batch, and the outputs and gradients that the plain formula gives in float64."""

from functools import cache

import numpy as np
import pytest

import fasttf
from tests.distance.reference import CASES, case_parameters, case_rows
from tests.layers import formulas

KINDS = {kind.name: kind for kind in fasttf.catalogue()}

# As a share of the largest expected value. A gradient is also a sum over rows or units.
OUTPUT_TOLERANCE = {np.float32: 1e-5, np.float64: 1e-13}
GRADIENT_TOLERANCE = {np.float32: 5e-5, np.float64: 1e-12}

_EDGES = 1, 2, 15, 16, 17, 63, 64, 65, 255, 256, 257
EDGE_SHAPES = [*((d, 5) for d in _EDGES), *((3, m) for m in _EDGES), (1, 1), (65, 65)]

METRICS = [
    *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "seuclidean"),
    *("mahalanobis", "canberra", "cosine", "correlation", "hamming", "quadratic"),
    *("canberra_abs_sum", "centered_cosine", "chisquare", "kendall"),
]
METRIC_LABELS = [label for label, (metric, _) in CASES.items() if metric in METRICS]


def names_in(*families):
    return [name for name, family in formulas.FAMILY_OF.items() if family in families]


def rounded(array):
    """float64 values that float32 holds too, so that one expected answer serves both."""
    return np.asarray(array, np.float32).astype(float)


@cache
def torch_formulas():
    return formulas.torch_namespace(pytest.importorskip("torch"))


def as_tensors(values):
    torch = pytest.importorskip("torch")
    if isinstance(values, dict):
        return {key: as_tensors(value) for key, value in values.items()}
    return torch.tensor(values) if isinstance(values, np.ndarray) else values


def assert_close(actual, expected, tolerance, label=""):
    assert actual.shape == expected.shape, label
    # The floor is for results that cancel to nothing, such as a lone softmax unit's gradient.
    bound = tolerance * np.abs(expected).max(initial=0.01)
    error = np.abs(actual - expected).max(initial=0)
    assert error <= bound, f"{label}: off by {error:.3g}, where {bound:.3g} is allowed"


def autograd(Y, dY, leaves):
    torch = pytest.importorskip("torch")
    found = torch.autograd.grad(Y, leaves, torch.tensor(dY), materialize_grads=True)
    return [gradient.numpy() for gradient in found]


class Case:
    def __init__(self, name, X, arrays, **options):
        torch = pytest.importorskip("torch")
        self.name, self.X, self.options = name, rounded(X), options
        self.arrays = {key: rounded(array) for key, array in arrays.items()}
        x, tensors = torch.tensor(self.X, requires_grad=True), as_tensors(self.arrays)
        trained = {key: tensors[key].requires_grad_() for key in tensors if key != "direction"}
        Y = formulas.formula(torch_formulas(), name, x, **tensors, **as_tensors(options))
        self.Y = Y.detach().numpy()
        self.dY = rounded(np.random.default_rng(1).normal(size=self.Y.shape))
        self.dX, *gradients = autograd(Y, self.dY, [x, *trained.values()])
        self.grads = dict(zip(trained, gradients, strict=True))

    def layer(self, dtype):
        return fasttf.Layer.from_params(self.name, dtype, **self.arrays, **self.options)

    def check_forward(self, dtype, tolerance=None):
        Y = self.layer(dtype)(self.X.astype(dtype))
        assert Y.dtype == dtype
        label = f"{self.X.shape} to {self.Y.shape}"
        assert_close(Y, self.Y, tolerance or OUTPUT_TOLERANCE[dtype], label)

    def check_backward(self, dtype, tolerance=None):
        dX, grads = self.layer(dtype).backward(self.X.astype(dtype), self.dY.astype(dtype))
        assert grads.keys() == self.grads.keys()
        expected = {"X": self.dX, **self.grads}
        for key, gradient in {"X": dX, **grads}.items():
            assert gradient.dtype == dtype
            label = f"d{key}, {self.X.shape} to {self.Y.shape}"
            assert_close(gradient, expected[key], tolerance or GRADIENT_TOLERANCE[dtype], label)


def random_inputs(name, d, m, n):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)), formulas.random_params(name, d, m, rng)


@cache
def random_case(name, d=9, m=21, n=13):
    return Case(name, *random_inputs(name, d, m, n))


@cache
def metric_case(name, label, d=7, m=19, n=23):
    rng = np.random.default_rng(0)
    metric, parameters = case_parameters(label, d, rng)
    X, centres = (case_rows(metric, count, d, np.float32, rng) for count in (n, m))
    if metric == "canberra_abs_sum":  # away from its poles, at x = -t and in polarization x = t
        X, centres = abs(X) + 2, centres / 4
    arrays = formulas.random_params(name, d, m, rng)
    if "t" in arrays:
        r = formulas.distance(formulas.NUMPY, X, centres, metric, **parameters)
        arrays |= {"t": centres, "b": np.median(abs(r)) * rng.uniform(0.7, 1.4, m)}
    else:
        X, arrays["w"] = X / 2, centres / 4
    return Case(name, X, arrays, metric=metric, metric_params=parameters)


_MIXED_WITH_CENTRE = [name for name in names_in("mixed") if name != "circular"]
_PER_FEATURE, _PER_UNIT = np.random.default_rng(2).uniform(0.7, 1.4, (21, 9)), np.linspace(0, 1, 21)

# A label, and a kind with the arrays and the options that differ from random_case's.
VARIANTS = {
    **{f"{name} with b": (name, {"b": _PER_FEATURE}, {}) for name in _MIXED_WITH_CENTRE},
    **{f"{name} s": (name, {}, {"s": 0.75}) for name in KINDS if "s" in KINDS[name].options},
    **{f"hinges q={q}": ("tensor_product", {}, {"q": q}) for q in (0, 0.5, 2, 3, 2.5)},
    "no hinges": ("tensor_product", {"direction": np.zeros((21, 9))}, {}),
    "nine hinges": ("tensor_product", {"direction": np.ones((21, 9)), "t": -_PER_FEATURE}, {}),
    "alpha": ("inverse_multiquadric", {}, {"alpha": 1.25}),
    "beta": ("general_multiquadric", {}, {"beta": 0.25}),
    "slope": ("leaky_relu", {}, {"slope": -0.25}),
    "elu alpha": ("elu", {}, {"alpha": 1.75}),
    "sharp softplus": ("softplus", {}, {"beta": 2.5, "threshold": 3}),
    "cube": ("power", {}, {"p": 3}),
    **{f"radial p={p}": ("radial_power", {}, {"p": p}) for p in (0.3, 1, 5)},
    **{f"rational alpha={a}": ("rational_quadratic", {}, {"alpha": a}) for a in (0.3, 1e5)},
    "corners": ("semilinear", {}, {"theta1": -0.5, "theta2": 2}),
    "tied alpha": ("semi_bicentral", {"alpha": _PER_UNIT / 9}, {}),
    "tied beta": ("semi_bicentral", {"beta": _PER_UNIT}, {}),
    "both tied": ("semi_bicentral", {"alpha": _PER_UNIT / 9, "beta": _PER_UNIT}, {}),
    "indefinite Q": ("mahalanobis_gaussian", {"Q": (_PER_FEATURE[:, None] - 1) * np.eye(9)}, {}),
}


@cache
def variant_case(label):
    name, changes, options = VARIANTS[label]
    X, arrays = random_inputs(name, 9, 21, 13)
    return Case(name, X, arrays | changes, **options)


@cache
def steep_case(name, steepness):
    """One window from -1 to 1 in each of two features, and rows in it, on its edges and beyond."""
    _, arrays = random_inputs(name, 2, 1, 0)
    plain = {"t": 0, "b": 0, "rotation": 0, "k": [0, 1]}
    plain |= dict.fromkeys(("s", "s_left", "s_right"), np.log(steepness))
    arrays = {key: np.broadcast_to(plain.get(key, a), a.shape) for key, a in arrays.items()}
    offsets = np.array([0, 0.5, *(1 + np.array([-3, -1, 0, 1, 3]) / steepness), 1.5, 100])
    x = np.concatenate([offsets, -offsets])
    return Case(name, np.stack(np.meshgrid(x, x), -1).reshape(-1, 2), arrays)


def steep_tolerance(steepness, dtype):
    """Rounding z or B once moves an edge's argument by S * B times epsilon."""
    return 4 * steepness * np.finfo(dtype).eps


@cache
def remote_case(name):
    """Every other row has one feature far outside all the units."""
    X, arrays = random_inputs(name, 5, 21, 20)
    X[np.arange(0, 20, 2), np.arange(10) % 5] = np.repeat([-1e4, 1e4], 5)
    return Case(name, X, arrays)
