"""The output functions written independently, over float64 or over mpmath numbers."""

from types import SimpleNamespace

import mpmath
import numpy as np
import scipy.special

# Far beyond float64's 53 bits, so that 1 + x^2 and the like lose nothing that matters.
mpmath.mp.prec = 160

FLOAT64 = SimpleNamespace(
    number=np.float64,
    array=lambda x: np.asarray(x, np.float64),
    nudge=2.0**-30,
    pi=np.pi,
    erf=scipy.special.erf,
    erfc=scipy.special.erfc,
    log1p=np.log1p,
    atan=np.arctan,
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "expm1")},
)


def _bounded(function):
    """mpmath would labour over exp(-1e600), whose value no dtype can tell from exp(-1e4)."""
    return np.frompyfunc(lambda x: function(max(-10_000, min(x, 10_000))), 1, 1)


MPMATH = SimpleNamespace(
    number=mpmath.mpf,
    array=lambda x: np.frompyfunc(mpmath.mpf, 1, 1)(np.asarray(x, np.float64)),
    nudge=mpmath.mpf(2) ** -70,
    pi=+mpmath.pi,
    **{name: _bounded(getattr(mpmath, name)) for name in ("exp", "expm1", "tanh", "erf", "erfc")},
    **{
        name: np.frompyfunc(getattr(mpmath, name), 1, 1)
        for name in ("log", "log1p", "sqrt", "sin", "cos", "atan")
    },
)


def formulas(m):
    """Maps each name to its value and derivative, in the arithmetic `m`."""

    def sig(a):
        return 1 / (1 + m.exp(-a))

    def bell(a):
        return sig(a) * sig(-a)

    def sgn(x):
        return np.where(x > 0, 1, np.where(x < 0, -1, 0))

    def zero(x, **_):
        return 0 * x

    def q(u):
        return m.sqrt(1 + u * u)

    def log_abs(u):
        return m.log(np.where(u == 0, 1, abs(u)))

    def multistep(x, thresholds, levels):
        if levels is None:
            levels = [i / len(thresholds) for i in range(len(thresholds) + 1)]
        return np.asarray(levels)[sum((x >= t).astype(int) for t in thresholds)]

    def window(x, b):
        return sig(b + x) * sig(b - x) / sig(b) ** 2

    def window_slope(x, b):
        # sig(-b - a) - sig(a - b), in a form that keeps its digits near 0
        a = abs(x)
        return sgn(x) * window(x, b) * sig(a - b) * sig(a + b) * m.expm1(-2 * a)

    def spline(inner, outer):
        def piecewise(x, b):
            u = np.minimum(abs(x) / b, 2)
            return np.where(u <= 1, inner(u), outer(2 - u))

        return piecewise

    def spline_slope(inner, outer):
        return lambda x, b: sgn(x) / b * spline(inner, outer)(x, b)

    def normal_share(x):
        return m.erfc(-x / m.sqrt(m.number(2))) / 2

    def gelu_logit(x, cubic=1):
        return m.sqrt(8 / m.pi) * (x + x**3 * cubic * 44715 / 1000000)

    def softplus(x, beta, threshold):
        smooth = np.maximum(x, 0) + m.log1p(m.exp(-abs(x * beta))) / beta
        return np.where(x * beta > threshold, x, smooth)

    def matern(order, polynomial, slope):
        def z(x, b):
            return abs(x) * m.sqrt(m.number(order)) / b

        return (
            lambda x, b: polynomial(z(x, b)) * m.exp(-z(x, b)),
            lambda x, b: -sgn(x) * slope(z(x, b)) * m.exp(-z(x, b)) * z(1, b),
        )

    def rational(x, b, alpha, extra=0):
        return m.exp(m.log1p((x / b) ** 2 / (2 * alpha)) * -(alpha + extra))

    def power_slope(x, p):
        return np.where(x == 0, float(p == 1), x**p * p / np.where(x == 0, 1, x))

    return {
        "leaky_relu": (
            lambda x, slope: np.where(x > 0, x, x * slope),
            lambda x, slope: np.where(x > 0, 1, 0 * x + slope),
        ),
        "elu": (
            lambda x, alpha: np.where(x > 0, x, m.expm1(x) * alpha),
            lambda x, alpha: np.where(x > 0, 1, m.exp(x) * alpha),
        ),
        "softplus": (
            softplus,
            lambda x, beta, threshold: np.where(x * beta > threshold, 1, sig(x * beta)),
        ),
        "silu": (lambda x: x * sig(x), lambda x: sig(x) + x * bell(x)),
        "gelu": (
            lambda x: x * normal_share(x),
            lambda x: normal_share(x) + x * m.exp(-x * x / 2) / m.sqrt(2 * m.pi),
        ),
        "gelu_tanh": (
            lambda x: x * sig(gelu_logit(x)),
            lambda x: sig(gelu_logit(x)) + gelu_logit(x, 3) * bell(gelu_logit(x)),
        ),
        "power": (lambda x, p: x**p, power_slope),
        "radial_power": (
            lambda x, b, p: (abs(x) / b) ** p,
            lambda x, b, p: sgn(x) * power_slope(abs(x) / b, p) / b,
        ),
        "matern12": matern(1, lambda z: 1, lambda z: 1),
        "matern32": matern(3, lambda z: 1 + z, lambda z: z),
        "matern52": matern(5, lambda z: 1 + z + z * z / 3, lambda z: z * (1 + z) / 3),
        "rational_quadratic": (rational, lambda x, b, alpha: -x * rational(x, b, alpha, 1) / b**2),
        "identity": (lambda x: x, lambda x: 0 * x + 1),
        "step": (lambda x, theta: np.where(x > theta, 1.0, 0.0), zero),
        "sign": (lambda x, theta: np.where(x > theta, 1.0, -1.0), zero),
        "multistep": (multistep, zero),
        "semilinear": (
            lambda x, theta1, theta2: np.clip((x - theta1) / (theta2 - theta1), 0, 1),
            lambda x, theta1, theta2: np.where(
                (x > theta1) & (x < theta2), 1 / (theta2 - theta1), 0.0
            ),
        ),
        "relu": (lambda x: np.maximum(x, 0), lambda x: np.where(x > 0, 1.0, 0.0)),
        "logistic": (lambda x, s: sig(x / s), lambda x, s: bell(x / s) / s),
        "tanh": (lambda x, s: m.tanh(x / s), lambda x, s: 4 * bell(2 * x / s) / s),
        "arctan": (lambda x, s: m.atan(x / s), lambda x, s: s / (x * x + s * s)),
        "erf": (
            lambda x, s: m.erf(x / s),
            lambda x, s: 2 * m.exp(-((x / s) ** 2)) / (s * m.sqrt(m.pi)),
        ),
        "s1": (lambda x, s: x / (abs(x) + s), lambda x, s: s / (abs(x) + s) ** 2),
        "s2": (lambda x, s: x * s / (1 + q(x * s)), lambda x, s: s / (q(x * s) * (1 + q(x * s)))),
        "s3": (lambda x, s: x * s / (1 + abs(x * s)), lambda x, s: s / (1 + abs(x * s)) ** 2),
        "s4": (lambda x, s: x * s / q(x * s), lambda x, s: s / q(x * s) ** 3),
        "exp": (m.exp, m.exp),
        "value_unit": (
            lambda x: m.exp(-x * x * m.pi),
            lambda x: -2 * x * m.pi * m.exp(-x * x * m.pi),
        ),
        "sine": (m.sin, m.cos),
        "lorentzian": (lambda x: 1 / (1 + x * x), lambda x: -2 * x / (1 + x * x) ** 2),
        "window": (window, window_slope),
        "radial": (lambda x, b: abs(x) / b, lambda x, b: sgn(x) / b),
        "multiquadric": (
            lambda x, b: m.sqrt(x * x + b * b),
            lambda x, b: x / m.sqrt(x * x + b * b),
        ),
        "inverse_multiquadric": (
            lambda x, b, alpha: (x * x + b * b) ** -alpha,
            lambda x, b, alpha: -2 * x * alpha * (x * x + b * b) ** -alpha / (x * x + b * b),
        ),
        "general_multiquadric": (
            lambda x, b, beta: (x * x + b * b) ** beta,
            lambda x, b, beta: 2 * x * beta * (x * x + b * b) ** beta / (x * x + b * b),
        ),
        "thin_plate": (
            lambda x, b: (x * b) ** 2 * log_abs(x * b),
            lambda x, b: x * b * b * (2 * log_abs(x * b) + 1),
        ),
        "gaussian": (
            lambda x, b: m.exp(-((x / b) ** 2)),
            lambda x, b: -2 * x * m.exp(-((x / b) ** 2)) / b**2,
        ),
        "g1": (
            lambda x, b: 2 * sig(-((x / b) ** 2)),
            lambda x, b: -4 * x * bell((x / b) ** 2) / b**2,
        ),
        "g2": (
            lambda x, b: 2 * sig(-2 * (x / b) ** 2),
            lambda x, b: -8 * x * bell(2 * (x / b) ** 2) / b**2,
        ),
        "g3": (
            lambda x, b: 1 / (1 + (x / b) ** 2),
            lambda x, b: -2 * x / (1 + (x / b) ** 2) ** 2 / b**2,
        ),
        "g4": (
            lambda x, b: 1 / (1 + (x / b) ** 4),
            lambda x, b: -4 * (x / b) ** 3 / (1 + (x / b) ** 4) ** 2 / b,
        ),
        "cubic_bspline": (
            spline(lambda u: (4 - 6 * u**2 + 3 * u**3) / 4, lambda v: v**3 / 4),
            spline_slope(lambda u: (9 * u**2 - 12 * u) / 4, lambda v: -3 * v**2 / 4),
        ),
        "quadratic_bspline": (
            spline(lambda u: (3 - 2 * u**2) / 3, lambda v: v**2 / 3),
            spline_slope(lambda u: -4 * u / 3, lambda v: -2 * v / 3),
        ),
    }
