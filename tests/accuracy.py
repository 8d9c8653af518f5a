"""Errors in units in the last place, as the accuracy promise counts them."""

import numpy as np

from fasttf._catalogue import OUTPUTS
from tests import reference

ELEMENTWISE = [name for name in OUTPUTS if name not in ("softmax", "log_softmax")]
VALUE_BOUND, DERIVATIVE_BOUND = 4, 6

# At their defaults only these may use the condition number: they square x, scale it by an
# irrational number or have a zero.
GELUS, MATERNS = {"gelu", "gelu_tanh"}, {"matern32", "matern52"}
MAGNIFY_ROUNDING = {
    False: {"value_unit", "gaussian", "g1", "g2", "g4", "sine", *GELUS, *MATERNS},
    True: {"value_unit", "gaussian", "g1", "g2", "sine", "erf", "thin_plate", "g4", "window"}
    | {"silu", *GELUS, *MATERNS},
}
# Flat between their jumps, which a difference quotient would mistake for steepness.
PIECEWISE_CONSTANT = {
    False: {"step", "sign", "multistep"},
    True: {"step", "sign", "multistep", "semilinear", "relu", "leaky_relu", "radial"},
}


class Exact:
    """A function's true values at x, and the error that counts as one ULP at each."""

    def __init__(self, name, is_derivative, x, parameters):
        m = reference.FLOAT64 if x.dtype == np.float32 else reference.MPMATH
        function = reference.formulas(m)[name][is_derivative]
        arguments = {
            key: m.number(value) if np.isscalar(value) else value
            for key, value in (OUTPUTS[name].parameters | parameters).items()
        }
        limits = np.finfo(x.dtype)
        with np.errstate(all="ignore"):
            self.values = function(m.array(x), **arguments)
            self.rounded = self.values.astype(x.dtype)
            size = np.clip(np.abs(self.values.astype(float)), limits.tiny, limits.max)
            self.unit = np.ldexp(float(limits.eps), np.frexp(size)[1] - 1)
            if name not in PIECEWISE_CONSTANT[is_derivative] and (
                parameters or name in MAGNIFY_ROUNDING[is_derivative]
            ):
                moved = function(m.array(x) * (1 - m.nudge), **arguments)
                condition = (abs(moved - self.values) / m.nudge / size).astype(float)
                self.unit *= np.fmax(1, condition)
        self.may_be_zero = size <= limits.tiny
        self.array = m.array

    def errors(self, result):
        finite = np.isfinite(result)
        with np.errstate(all="ignore"):
            distance = abs(self.array(np.where(finite, result, 0)) - self.values)
            errors = np.where(finite, (distance / self.unit).astype(float), np.inf)
        forgiven = (self.may_be_zero & (result == 0)) | (~finite & (result == self.rounded))
        return np.where(forgiven, 0, errors)


def sample_inputs(dtype, count, scale=1.0, seed=0):
    """Ordinary values, the tails where exponentials give out, and every magnitude."""
    rng = np.random.default_rng(seed)
    limits = np.finfo(dtype)
    reach = -np.log(limits.tiny) + 8
    ordinary = [
        rng.uniform(-2.5, 2.5, count),
        rng.uniform(-1, 1, count) * 10 ** rng.uniform(-3, 1.5, count),
        rng.uniform(-reach, reach, count // 2),
        rng.uniform(-1, 1, count // 2) * np.sqrt(reach),
    ]
    exponents = rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 0.01, count // 2)
    anywhere = rng.choice([-1, 1], count // 2) * 2**exponents
    extremes = [0, 1, -1, 2, -2, limits.max, -limits.max, limits.tiny, limits.smallest_subnormal]
    return np.concatenate([np.concatenate(ordinary) * scale, anywhere, extremes]).astype(dtype)
