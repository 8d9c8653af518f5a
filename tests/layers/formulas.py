"""Every layer's plain formula, over NumPy, JAX or PyTorch arrays, and arrays to try it on.

Nothing here imports fasttf. Axes are (row, unit, feature) throughout.
"""

import math

import numpy as np
import scipy.special


class Namespace:
    """An array library, and the three functions that each library keeps somewhere else."""

    def __init__(self, library, sig, softmax, erf):
        shared = "amax arctan clip concatenate einsum exp expm1 isnan log sign sin sqrt tanh where"
        for name in [*shared.split(), "log1p"]:
            setattr(self, name, getattr(library, name))
        self.sig, self.softmax, self.erf = sig, softmax, erf


NUMPY = Namespace(np, scipy.special.expit, scipy.special.softmax, scipy.special.erf)


def torch_namespace(torch):
    return Namespace(torch, torch.sigmoid, torch.softmax, torch.erf)


def jax_namespace(jax):
    return Namespace(jax.numpy, jax.nn.sigmoid, jax.nn.softmax, jax.lax.erf)


def _where_positive(xp, a, function):
    """function(a) where a > 0. Elsewhere the value is 0, and so is its gradient."""
    return xp.where(a > 0, function(xp.where(a > 0, a, 1)), 0)


def _root(xp, a):
    return _where_positive(xp, a, xp.sqrt)


def _ratio(xp, top, bottom):
    return top * _where_positive(xp, bottom, lambda a: 1 / a)


def distance(xp, X, t, metric, w=None, p=2, V=None, VI=None, Q=None, mean=None, col_sums=None):
    x, y, d = X[:, None], t[None], X.shape[1]
    z = x - y

    def total(terms):
        return (terms if w is None else w * terms).sum(-1)

    def average(terms):
        return total(terms) / (d if w is None else w.sum())

    def angle(a, b):
        return 1 - total(a * b) / xp.sqrt(total(a * a) * total(b * b))

    def form(matrix):
        return ((z * matrix if matrix.ndim == 1 else z @ matrix) * z).sum(-1)

    def largest():
        return xp.amax(abs(z) if w is None else abs(z) * (w > 0), -1)

    def minkowski():
        powers = _where_positive(xp, abs(z), lambda a: a**p)
        return _where_positive(xp, total(powers), lambda a: a ** (1 / p))

    def kendall():
        signs = [xp.sign(rows[:, :, None] - rows[:, None]) for rows in (X, t)]
        return 1 - xp.einsum("nij,mij->nm", *signs) / (d * (d - 1))

    def shares(rows):
        return rows / rows.sum(-1)[..., None]

    return {
        "euclidean": lambda: _root(xp, total(z * z)),
        "sqeuclidean": lambda: total(z * z),
        "cityblock": lambda: total(abs(z)),
        "chebyshev": largest,
        "minkowski": largest if p == math.inf else minkowski,
        "seuclidean": lambda: _root(xp, total(z * z / V)),
        "mahalanobis": lambda: _root(xp, form(VI)),
        "canberra": lambda: total(_ratio(xp, abs(z), abs(x) + abs(y))),
        "cosine": lambda: angle(x, y),
        "correlation": lambda: angle(x - average(x)[..., None], y - average(y)[..., None]),
        "hamming": lambda: average(abs(xp.sign(z))),
        "quadratic": lambda: form(Q),
        "canberra_abs_sum": lambda: total(_ratio(xp, abs(z), abs(x + y))),
        "centered_cosine": lambda: angle(x - mean, y - mean),
        "chisquare": lambda: total((shares(x) - shares(y)) ** 2 / col_sums),
        "kendall": kendall,
    }[metric]()


class Rows:
    """A batch, with sums and products over the features that each row knows."""

    def __init__(self, xp, X, missing, metric, metric_params):
        self.xp, self.metric, self.metric_params = xp, metric, metric_params or {}
        self.absent = xp.isnan(X)[:, None] if missing == "marginalize" else None
        self.X = X if self.absent is None else xp.where(xp.isnan(X), 0, X)

    def sum(self, terms):
        return (terms if self.absent is None else self.xp.where(self.absent, 0, terms)).sum(-1)

    def prod(self, terms):
        return (terms if self.absent is None else self.xp.where(self.absent, 1, terms)).prod(-1)

    def fan_in(self, w, bias):
        return self.X @ w.T + bias

    def z(self, t):
        return self.X[:, None] - t

    def sheared(self, t, rotation):
        x, z = self.X[:, None], self.z(t)
        return self.xp.concatenate([z[..., :-1] + rotation * x[..., 1:], z[..., -1:]], -1)

    def projected(self, t, k):
        last = self.X @ k.T - t[:, -1]
        return self.xp.concatenate([self.z(t)[..., :-1], last[..., None]], -1)

    def e(self, t, b):
        return (self.z(t) if b is None else self.z(t) / b) ** 2

    def E(self, t, b):
        return self.sum(self.e(t, b))

    def r(self, t):
        return distance(self.xp, self.X, t, self.metric, **self.metric_params)

    def r2(self, t):
        if self.metric == "euclidean" and not self.metric_params:
            return self.E(t, None)
        return self.r(t) ** 2


def fan_in_outputs(xp):
    def above(a, theta):
        return 0 * a + (a > theta)

    def multistep(a, thresholds=(-1, 0, 1), levels=None):
        levels = np.linspace(0, 1, len(thresholds) + 1) if levels is None else levels
        value = 0 * a + levels[0]
        for threshold, level in zip(thresholds, levels[1:], strict=True):
            value = xp.where(a >= threshold, 0 * a + level, value)
        return value

    def softplus(a, beta=1, threshold=40):
        is_linear = beta * a > threshold
        return xp.where(is_linear, a, xp.log1p(xp.exp(xp.where(is_linear, 0, beta * a))) / beta)

    def log_softmax(a):
        offsets = a - xp.amax(a, -1)[:, None]
        return offsets - xp.log(xp.exp(offsets).sum(-1))[:, None]

    return {
        "linear": lambda a: a,
        "step": lambda a, theta=0: above(a, theta),
        "sign": lambda a, theta=0: 2 * above(a, theta) - 1,
        "multistep": multistep,
        "semilinear": lambda a, theta1=-1, theta2=1: xp.clip(
            (a - theta1) / (theta2 - theta1), 0, 1
        ),
        "relu": lambda a: xp.where(a > 0, a, 0),
        "logistic": lambda a, s=1: xp.sig(a / s),
        "tanh": lambda a, s=1: xp.tanh(a / s),
        "arctan": lambda a, s=1: xp.arctan(a / s),
        "erf": lambda a, s=1: xp.erf(a / s),
        "s1": lambda a, s=1: a / (abs(a) + s),
        "s2": lambda a, s=1: s * a / (1 + xp.sqrt(1 + (s * a) ** 2)),
        "s3": lambda a, s=1: s * a / (1 + abs(s * a)),
        "s4": lambda a, s=1: s * a / xp.sqrt(1 + (s * a) ** 2),
        "softmax": lambda a: xp.softmax(a, -1),
        "value_unit": lambda a: xp.exp(-math.pi * a**2),
        "sine": xp.sin,
        "lorentzian": lambda a: 1 / (1 + a**2),
        "exp": xp.exp,
        "leaky_relu": lambda a, slope=0.01: xp.where(a > 0, a, slope * a),
        "elu": lambda a, alpha=1: xp.where(a > 0, a, alpha * xp.expm1(xp.where(a > 0, 0, a))),
        "softplus": softplus,
        "silu": lambda a: a * xp.sig(a),
        "gelu": lambda a: a * (1 + xp.erf(a / math.sqrt(2))) / 2,
        "gelu_tanh": lambda a: a * xp.sig(math.sqrt(8 / math.pi) * (a + 0.044715 * a**3)),
        "power": lambda a, p=2: a**p,
        "log_softmax": log_softmax,
    }


def _fan_in_layers(xp, x):
    def layer(output):
        return lambda w, bias, **options: output(x.fan_in(w, bias), **options)

    layers = {name: layer(output) for name, output in fan_in_outputs(xp).items()}
    return {**layers, "gaussian_ratio": lambda t, b: xp.sig(x.fan_in(4 * t / b**2, 0))}


def distance_layers(xp, x):
    def spline(inner, outer):
        def layer(t, b):
            u = abs(x.r(t)) / b
            return xp.where(u <= 1, inner(u), xp.where(u <= 2, outer(2 - u), 0))

        return layer

    def u2(t, b):
        return x.r2(t) / b**2

    def matern(order, polynomial):
        def layer(t, b):
            u = math.sqrt(order) * abs(x.r(t)) / b
            return polynomial(u) * xp.exp(-u)

        return layer

    return {
        "radial": lambda t, b: abs(x.r(t)) / b,
        "multiquadric": lambda t, b: xp.sqrt(b**2 + x.r2(t)),
        "thin_plate": lambda t, b: _where_positive(xp, b**2 * x.r2(t), lambda a: a * xp.log(a) / 2),
        "general_multiquadric": lambda t, b, beta=0.5: (b**2 + x.r2(t)) ** beta,
        "inverse_multiquadric": lambda t, b, alpha=0.5: (b**2 + x.r2(t)) ** -alpha,
        "gaussian": lambda t, b: xp.exp(-u2(t, b)),
        "g1": lambda t, b: 2 * xp.sig(-u2(t, b)),
        "g2": lambda t, b: 2 * xp.sig(-2 * u2(t, b)),
        "g3": lambda t, b: 1 / (1 + u2(t, b)),
        "g4": lambda t, b: 1 / (1 + u2(t, b) ** 2),
        "cubic_bspline": spline(lambda u: (4 - 6 * u**2 + 3 * u**3) / 4, lambda v: v**3 / 4),
        "quadratic_bspline": spline(lambda u: (3 - 2 * u**2) / 3, lambda v: v**2 / 3),
        "normalized_gaussian": lambda t, b: xp.softmax(-u2(t, b), -1),
        "distance_sigmoid": lambda t, b, bias: xp.sig(bias - u2(t, b) / 2),
        "polarization_sigmoid": lambda w, bias: xp.sig((x.r2(-w) - x.r2(w)) / 4 + bias),
        "matern12": matern(1, lambda u: 1),
        "matern32": matern(3, lambda u: 1 + u),
        "matern52": matern(5, lambda u: 1 + u + u**2 / 3),
        "rational_quadratic": lambda t, b, alpha=1: xp.exp(
            -alpha * xp.log1p(u2(t, b) / (2 * alpha))
        ),
        "radial_power": lambda t, b, p=3: _where_positive(xp, abs(x.r(t)) / b, lambda u: u**p),
    }


def _ellipsoid_layers(xp, x):
    def mahalanobis_gaussian(t, Q):
        z = x.z(t)
        return xp.exp(-(xp.einsum("nmi,mij->nmj", z, Q) * z).sum(-1))

    return {
        "multivariate_gaussian": lambda t, b: xp.exp(-x.E(t, b)),
        "multivariate_sigmoid": lambda t, b: xp.sig(-x.E(t, b)),
        "multivariate_lorentzian": lambda t, b: 1 / (1 + x.E(t, b)),
        "mahalanobis_gaussian": mahalanobis_gaussian,
    }


def _per_feature_layers(xp, x):
    def tensor_product(t, direction, q=1):
        hinges = _where_positive(xp, direction * x.z(t), lambda a: a**q)
        return x.prod(xp.where(direction == 0, 1, hinges))

    return {
        "gaussian_bar": lambda t, b, v: x.sum(v * xp.exp(-x.e(t, b))),
        "sigmoidal_bar": lambda t, b, v: x.sum(v * xp.sig(-x.e(t, b))),
        "lorentzian_product": lambda t, b: x.prod(1 / (1 + x.e(t, b))),
        "tensor_product": tensor_product,
    }


def _mixed_layers(xp, x):
    def circular(w, bias, w_sq):
        return xp.sig(x.fan_in(w, bias) + w_sq * (x.X**2).sum(-1)[:, None])

    def conical(w, bias, t, omega, b=None):
        return xp.sig(x.fan_in(w, bias - (w * t).sum(-1)) + omega * _root(xp, x.E(t, b)))

    def gauss_lorentz_linear(w, bias, t, alpha, b=None):
        return 1 / (1 + (x.fan_in(w, bias) + alpha * _root(xp, x.E(t, b))) ** 2)

    def gauss_lorentz_quadratic(w, bias, t, alpha, beta, b=None):
        return 1 / (1 + alpha * x.fan_in(w, bias) ** 2 + beta * x.E(t, b))

    def exp_quadratic(w, bias, t, alpha, beta, b=None):
        return xp.exp(alpha * x.fan_in(w, bias) ** 2 - beta * x.E(t, b))

    return {
        "circular": circular,
        "conical": conical,
        "gauss_lorentz_linear": gauss_lorentz_linear,
        "gauss_lorentz_quadratic": gauss_lorentz_quadratic,
        "exp_quadratic": exp_quadratic,
    }


def _window_layers(xp, x):
    def rise(z, b, s):
        return xp.sig(xp.exp(s) * (z + xp.exp(b)))

    def fall(z, b, s):
        return xp.sig(xp.exp(s) * (xp.exp(b) - z))

    def window(z, b, s_left, s_right):
        return rise(z, b, s_left) * fall(z, b, s_right)

    def gap(z, b, s):
        return window(z, b, s, s) * -xp.expm1(-2 * xp.exp(s + b))

    def semi_bicentral(t, b, s, alpha, beta):
        z, alpha, beta = x.z(t), alpha.reshape(len(t), -1), beta.reshape(len(t), -1)
        return x.prod((alpha + rise(z, b, s)) * (1 - beta + beta * fall(z, b, s)))

    def semi_bicentral_rotated(t, b, s, rotation, p, r):
        z = x.sheared(t, rotation)
        return x.prod(p * rise(z, b, s) + r * (1 - fall(z, b, s)))

    return {
        "bicentral": lambda t, b, s: x.prod(window(x.z(t), b, s, s)),
        "semi_bicentral": semi_bicentral,
        "bicentral_two_slopes": lambda t, b, s_left, s_right: x.prod(
            window(x.z(t), b, s_left, s_right)
        ),
        "bicentral_rotated": lambda t, b, s, rotation: x.prod(gap(x.sheared(t, rotation), b, s)),
        "semi_bicentral_rotated": semi_bicentral_rotated,
        "window_sum_rotated": lambda t, b, s, k, v: x.sum(v * gap(x.projected(t, k), b, s)),
        "window_product_rotated": lambda t, b, s, k: x.prod(gap(x.projected(t, k), b, s)),
        "bicentral_rotated_two_slopes": lambda t, b, s_left, s_right, rotation: x.prod(
            window(x.sheared(t, rotation), b, s_left, s_right)
        ),
    }


_FAMILIES = {
    "fan-in": _fan_in_layers,
    "distance": distance_layers,
    "ellipsoid": _ellipsoid_layers,
    "per-feature": _per_feature_layers,
    "mixed": _mixed_layers,
    "window": _window_layers,
}
FAMILY_OF = {name: family for family, layers in _FAMILIES.items() for name in layers(NUMPY, None)}


def formula(xp, name, X, missing="propagate", metric="euclidean", metric_params=None, **values):
    """The layer's outputs. Only options and optional arrays may be left out."""
    rows = Rows(xp, X, missing, metric, metric_params)
    return _FAMILIES[FAMILY_OF[name]](xp, rows)[name](**values)


def random_params(name, d, m, rng):
    """Arrays that leave outputs and gradients of a fair size on standard normal rows, at any d."""
    root, each = math.sqrt(d), (m, d)

    def normal(spread, shape=m):
        return rng.normal(0, spread, shape)

    def near(size, shape=m):
        return size * rng.uniform(0.7, 1.4, shape)

    plane = {"w": normal(1 / root, each), "bias": normal(0.5)}
    centre = {"t": normal(0.5, each)}
    cone = plane | centre
    ball = centre | {"b": near(1.1 * root)}
    ellipsoid = centre | {"b": near(1.1 * root, each)}
    bar = centre | {"b": near(1, each), "v": normal(1 / root, each)}
    # A product of d windows stays near 1 only if each is about log(d) wide.
    box = centre | {"b": math.log(math.log(4 * d)) + normal(0.1, each)}
    slope = {"s": normal(0.1, each)}
    slopes = {"s_left": normal(0.1, each), "s_right": normal(0.1, each)}
    shear = {"rotation": normal(0.3, (m, d - 1))}
    axis = {"k": normal(1 / root, each)}

    def few_hinges():
        is_used = rng.random(each).argsort(axis=1) < rng.integers(1, 4, (m, 1))
        return rng.choice([-1.0, 1.0], each) * is_used

    special = {
        "gaussian_ratio": lambda: {"t": normal(0.25 / root, each), "b": near(1, each)},
        "thin_plate": lambda: centre | {"b": near(1.5 / root)},
        "distance_sigmoid": lambda: ball | {"bias": plane["bias"]},
        "polarization_sigmoid": lambda: plane,
        "mahalanobis_gaussian": lambda: (
            centre | {"Q": (np.eye(d) + normal(0.2 / root, (m, d, d))) / d}
        ),
        "lorentzian_product": lambda: ellipsoid,
        "tensor_product": lambda: centre | {"direction": few_hinges()},
        "circular": lambda: plane | {"w_sq": normal(1 / d)},
        "conical": lambda: cone | {"omega": normal(1 / root)},
        "gauss_lorentz_linear": lambda: cone | {"alpha": normal(1 / root)},
        "gauss_lorentz_quadratic": lambda: cone | {"alpha": near(0.5), "beta": near(0.5 / d)},
        "exp_quadratic": lambda: cone | {"alpha": near(0.1) - 0.13, "beta": near(0.5 / d)},
        "semi_bicentral": lambda: (
            box | slope | {"alpha": normal(0.2 / root, each), "beta": near(0.7, each)}
        ),
        "bicentral_two_slopes": lambda: box | slopes,
        "bicentral_rotated": lambda: box | slope | shear,
        "semi_bicentral_rotated": lambda: (
            box | slope | shear | {"p": 1 + normal(0.2 / root, each), "r": near(-0.7, each)}
        ),
        "window_sum_rotated": lambda: bar | {"b": normal(0.3, each)} | slope | axis,
        "window_product_rotated": lambda: box | slope | axis,
        "bicentral_rotated_two_slopes": lambda: box | slopes | shear,
    }
    usual = {
        "fan-in": plane,
        "distance": ball,
        "ellipsoid": ellipsoid,
        "per-feature": bar,
        "window": box | slope,
    }
    return special[name]() if name in special else usual[FAMILY_OF[name]]
