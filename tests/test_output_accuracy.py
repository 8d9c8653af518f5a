"""Output functions against the golden values, mpmath and SciPy, on every kernel set."""

from functools import cache, partial

import numpy as np
import pytest
import scipy.special

from fasttf import outputs
from fasttf._catalogue import OUTPUTS
from tests import reference
from tests.accuracy import DERIVATIVE_BOUND, ELEMENTWISE, VALUE_BOUND, Exact, sample_inputs
from tests.helpers import GOLDEN, golden_cases

pytestmark = pytest.mark.usefixtures("isa")

SETTINGS = {
    "s": [0.37, 1234.5, 1e-30, 1e30],
    "b": [0.37, 23.1, 1e-30, 1e30],
    "theta": [0.1, -1e-50, 1e300],
    "alpha": [0.1, 1.3, 20.1],
    "beta": [0.1, 0.9],
    "theta1": [-7.3, 1 - 1e-9],
    "theta2": [0.37],
    "thresholds": [(0.1,), tuple(np.linspace(-3, 3, 150))],
    "levels": [(5, -2, 0.1, 7)],
    "slope": [0, -0.3, 2.5, 1e-60, 1e60],
    "threshold": [20, 0.3, -1.1, 1e300],
    "p": [1e-9, 0.1, 0.5, 1, 1.5, 2.7, 4, 5, 11.5, 12, 13, 14, 101, 1e9],
}
MORE_CASES = [
    ("power", {"p": 0}),
    ("power", {"p": 3}),
    *(("elu", {"alpha": alpha}) for alpha in (0, 1e7, 1e100)),
    *(("softplus", {"beta": beta}) for beta in (1e-30, 1e-7, 7.3, 1e100)),
    ("softplus", {"beta": 2.5, "threshold": 5}),
    *(("radial_power", {"b": b, "p": p}) for b in (1e-7, 3e6) for p in (0.1, 0.5, 1, 1.5, 5)),
    *(
        ("rational_quadratic", {"b": b, "alpha": alpha})
        for b in (1, 1e-7, 3e6)
        for alpha in (1e-100, 1e-5, 0.5, 1e5, 1e7, 1e100)
    ),
    *((name, {"b": b}) for name in ("matern12", "matern32", "matern52") for b in (1e-7, 1e-100)),
]
CASES = [(name, ()) for name in ELEMENTWISE] + [
    (name, ((key, value),))
    for name in ELEMENTWISE
    for key in OUTPUTS[name].parameters
    for value in SETTINGS[key]
]
CASES += [(name, tuple(parameters.items())) for name, parameters in MORE_CASES]


def function(name, is_derivative):
    return partial(outputs.derivative, name) if is_derivative else getattr(outputs, name)


@pytest.mark.parametrize(
    ("section", "name"), [(s, name) for s in ("outputs", "derivatives") for name in GOLDEN[s]]
)
def test_golden(section, name):
    for (x,), keywords, expected in golden_cases(section, name):
        result = function(name, section == "derivatives")(x, **keywords)
        np.testing.assert_allclose(result, expected, rtol=1e-10, atol=1e-12)


@cache
def exact_case(name, is_derivative, dtype, settings):
    parameters = dict(settings)
    scale = parameters.get("s", parameters.get("b", 1))
    scale = 1 / scale if name in ("s2", "s3", "s4", "thin_plate") else scale
    scale = 1 / parameters.get("beta", 1) if name == "softplus" else scale
    count = (4000 if dtype is np.float32 else 60) * (1 if settings else 5)
    x = sample_inputs(dtype, count, scale)
    if name == "power" and parameters.get("p", 2) % 1:
        x = abs(x[x != 0])  # the rest are in test_power_follows_pow
    if is_derivative and settings:
        # The promise lapses where scaling takes x below the normal numbers.
        x = x[(x == 0) | (abs(x) > np.float64(np.finfo(dtype).tiny) * max(scale, 1))]
    return x, Exact(name, is_derivative, x, parameters)


@pytest.mark.parametrize("is_derivative", [False, True], ids=["value", "derivative"])
@pytest.mark.parametrize(("name", "settings"), CASES, ids=lambda value: str(value)[:30])
def test_error_is_within_the_promise(name, settings, is_derivative, dtype):
    x, exact = exact_case(name, is_derivative, dtype, settings)
    errors = exact.errors(function(name, is_derivative)(x, **dict(settings)))
    bound = DERIVATIVE_BOUND if is_derivative else VALUE_BOUND
    assert errors.max() <= bound, f"at x = {x[errors.argmax()]!r}"


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_derivative_is_the_slope_of_the_value(name):
    x, step = np.linspace(-4, 4, 58) + 0.013, 1e-6
    value = getattr(outputs, name)
    slope = (value(x + step) - value(x - step)) / (2 * step)
    np.testing.assert_allclose(outputs.derivative(name, x), slope, rtol=1e-7, atol=1e-8)


LIMITS = {
    (-np.inf, np.inf): ["identity", "leaky_relu"],
    (0, 1): ["step", "multistep", "semilinear", "logistic"],
    (-1, 1): ["sign", "tanh", "erf", "s1", "s2", "s3", "s4"],
    (0, np.inf): ["relu", "exp", "softplus", "silu", "gelu", "gelu_tanh"],
    (-np.pi / 2, np.pi / 2): ["arctan"],
    (np.nan, np.nan): ["sine"],
    (np.inf, np.inf): [
        "radial",
        "multiquadric",
        "general_multiquadric",
        "thin_plate",
        "power",
        "radial_power",
    ],
}


@pytest.mark.parametrize("name", [name for name in ELEMENTWISE if name != "elu"])
def test_limits_are_exact(name, dtype):
    limits = next((ends for ends, names in LIMITS.items() if name in names), (0, 0))
    others = {key: 0.3 for key in ("s", "b", "alpha", "beta") if key in OUTPUTS[name].parameters}
    for keywords in ({}, others):
        result = getattr(outputs, name)(np.array([-np.inf, np.inf], dtype), **keywords)
        np.testing.assert_array_equal(result, np.array(limits, dtype))


@pytest.mark.parametrize(
    ("name", "keywords", "limits"),
    [
        ("elu", {}, (-1, np.inf)),
        ("elu", {"alpha": 0.3}, (-0.3, np.inf)),
        ("elu", {"alpha": 0}, (0, np.inf)),
        ("leaky_relu", {"slope": 0}, (0, np.inf)),
        ("leaky_relu", {"slope": -2}, (np.inf, np.inf)),
        ("softplus", {"threshold": 1e300}, (0, np.inf)),
        ("radial_power", {"p": 0.1}, (np.inf, np.inf)),
        ("rational_quadratic", {"alpha": 1e-5}, (0, 0)),
    ],
)
def test_limits_that_depend_on_a_parameter(name, keywords, limits, dtype):
    result = getattr(outputs, name)(np.array([-np.inf, np.inf, np.nan], dtype), **keywords)
    np.testing.assert_array_equal(result, np.array([*limits, np.nan], dtype))


@pytest.mark.parametrize("p", [0, 0.1, 0.5, 1, 1.5, 2, 2.7, 3, 13, 14, 2**24 + 1, 1e100])
def test_power_follows_pow(p, dtype):
    x = np.array([-2, -1, 0, 1, np.inf, *([] if p % 1 else [-np.inf])], dtype)
    with np.errstate(all="ignore"):
        values = (x.astype(float) ** p).astype(dtype)
        slopes = (p * x[:4].astype(float) ** (p - 1) if p else np.zeros(4)).astype(dtype)
    if p == 1e100:
        slopes[:2] *= -1  # p - 1 is odd, but rounds to p
    close = partial(np.testing.assert_allclose, rtol=4 * np.finfo(dtype).eps)
    close(outputs.power(x, p), values)
    close(outputs.derivative("power", x[:4], p), slopes)
    for is_derivative in (False, True):
        assert np.isnan(function("power", is_derivative)(dtype(np.nan), p))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *(("radial_power", {"p": p}) for p in (0.3, 1, 3)),
        *((name, {}) for name in ("matern12", "matern32", "matern52")),
        *(("rational_quadratic", {"alpha": alpha}) for alpha in (1e-5, 1, 1e5)),
    ],
    ids=str,
)
def test_kernels_are_exact_and_flat_at_their_center(name, keywords, dtype):
    x = np.array([0, np.nan], dtype)
    peak = 0 if name == "radial_power" else 1
    np.testing.assert_array_equal(function(name, False)(x, **keywords), [peak, np.nan])
    np.testing.assert_array_equal(function(name, True)(x, **keywords), [0, np.nan])
    assert peak == 0 or function(name, False)(sample_inputs(dtype, 10_000), **keywords).max() == 1


@pytest.mark.parametrize("name", ["logistic", "tanh", "erf", "s1", "s2", "s3", "s4", "sine"])
def test_bounded_functions_stay_in_range(name, dtype):
    values = getattr(outputs, name)(sample_inputs(dtype, 100_000))
    assert values.min() >= (0 if name == "logistic" else -1)
    assert values.max() <= 1


@pytest.mark.parametrize("name", ["tanh", "arctan", "erf", "s1", "s2", "s3", "s4", "sine"])
def test_odd_functions_are_exactly_odd(name, dtype):
    x, odd = sample_inputs(dtype, 1000), getattr(outputs, name)
    np.testing.assert_array_equal(odd(-x), -odd(x))


@pytest.mark.parametrize("is_derivative", [False, True])
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_nan_stays_where_it_is(name, is_derivative, dtype):
    for length in range(1, 71):
        rows = np.where(np.eye(length), np.nan, 0.75).astype(dtype)
        for x in rows:
            assert (np.isnan(function(name, is_derivative)(x)) == np.isnan(x)).all()


def test_tails_that_peers_lose():
    single = partial(np.array, dtype=np.float32)
    tails = outputs.logistic(single([-18, 89, -1000]))
    np.testing.assert_allclose(tails, [1.5229979e-8, 1, 0], rtol=1e-6)
    assert outputs.derivative("logistic", single(20)) == pytest.approx(2.0611537e-9, 1e-6, 0)
    gap = outputs.window(39.0) * scipy.special.expit(1) ** 2 * -np.expm1(-2)
    assert gap == pytest.approx(2.71e-17, 2e-3, 0)
    assert outputs.s4(single(1e20)) == 1


def test_landmarks_are_exact(dtype):
    zero, b = dtype(0), dtype(0.37)
    assert outputs.logistic(zero) == 0.5
    assert outputs.sign(zero) == -1
    assert outputs.thin_plate(zero) == outputs.derivative("thin_plate", zero) == 0
    for name in ("window", "gaussian", "g1", "g2", "g3", "g4", "cubic_bspline"):
        assert getattr(outputs, name)(zero, b=b) == 1
    assert outputs.cubic_bspline(2 * b, b=b) == outputs.quadratic_bspline(2 * b, b=b) == 0
    inner_slope = -4 / (3 * float(b))
    assert outputs.derivative("quadratic_bspline", b, b=b) == pytest.approx(inner_slope, 1e-6)


def test_sine_of_huge_angles_and_near_its_zeros(dtype, rng):
    x = np.concatenate([10 ** rng.uniform(3, 30, 2000), np.pi * np.arange(1, 200)]).astype(dtype)
    exact = reference.MPMATH.sin(reference.MPMATH.array(x)).astype(float)
    np.testing.assert_allclose(outputs.sine(x), exact, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("width", [*range(1, 36), 64, 100, 257, 5000])
def test_softmax(width, dtype, rng):
    # Multiples of 1/64, so that x - max(x) is exact and nothing magnifies a rounding.
    x = (rng.integers(-640, 640, (71, width)) / 64).astype(dtype)
    terms = np.exp(x.astype(np.longdouble))
    exact = terms / terms.sum(axis=1, keepdims=True)
    assert (abs(outputs.softmax(x) - exact) <= VALUE_BOUND * np.spacing(exact.astype(dtype))).all()

    g = rng.normal(size=x.shape).astype(dtype)
    expected = exact * (g - (exact * g).sum(axis=1, keepdims=True))
    result = outputs.derivative("softmax", x, g=g)
    np.testing.assert_allclose(result, expected, rtol=0, atol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("width", [*range(1, 36), 257, 5000])
def test_log_softmax(width, dtype, rng):
    x = (rng.integers(-640, 640, (71, width)) / 64).astype(dtype)
    x[::2, 0] += 50  # a sure winner, whose logarithm is tiny
    x[1, -1] = x[1].max()
    offsets = (x - x.max(axis=1, keepdims=True)).astype(np.longdouble)
    others = np.sort(np.exp(offsets), axis=1)[:, :-1].sum(axis=1, keepdims=True)
    exact = offsets - np.log1p(others)
    errors = abs(outputs.log_softmax(x) - exact)
    assert (errors <= VALUE_BOUND * np.spacing(abs(exact).astype(dtype))).all()

    g = rng.normal(size=x.shape).astype(dtype)
    expected = g - np.exp(exact) * g.sum(axis=1, keepdims=True, dtype=np.longdouble)
    errors = abs(outputs.derivative("log_softmax", x, g=g) - expected)
    assert (errors <= 4 * np.finfo(dtype).eps * abs(g).sum(axis=1, keepdims=True)).all()


def test_softmax_of_a_very_long_row_sums_to_one():
    x = np.full(20_000_000, -0.1, np.float32)
    x[0] = 0
    assert outputs.softmax(x).sum(dtype=float) == pytest.approx(1, abs=3e-7)


@pytest.mark.parametrize("width", [2, 3, 13, 40])
def test_softmax_of_special_rows(width, dtype):
    x = np.full((6, width), -np.inf, dtype)
    x[0, :2], x[1, -1], x[2, :2], x[3, -2:], x[5] = (1000, 0), 0, (np.inf, 0), (0, np.nan), 1
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(outputs.softmax(x), scipy.special.softmax(x, axis=1), rtol=1e-6)
        expected = scipy.special.log_softmax(x, axis=1)
    expected[2] = np.nan  # SciPy keeps -inf beside a +inf
    np.testing.assert_allclose(outputs.log_softmax(x), expected, rtol=1e-6)
