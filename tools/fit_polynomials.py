"""Print the minimax coefficients of csrc/simd/coefficients.h, with each fit's error.

Each fit minimises the relative error of the function that the polynomial is used in.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import mpmath as mp
import numpy as np

mp.mp.dps = 80
Numbers = list[mp.mpf]
GRID_POINTS = 600
MANTISSA_BITS = {"float32": 24, "float64": 53}


@dataclass(frozen=True)
class Fit:
    name: str
    target: Callable[[mp.mpf], mp.mpf]
    weight: Callable[[mp.mpf], mp.mpf]
    interval: dict[str, tuple[float, float]]
    n_terms: dict[str, int]


def both(low: float, high: float) -> dict[str, tuple[float, float]]:
    return dict.fromkeys(MANTISSA_BITS, (low, high))


def of_root(function: Callable[[mp.mpf], mp.mpf]) -> Callable[[mp.mpf], mp.mpf]:
    return lambda square: function(mp.sqrt(square))


def of_ratio(function: Callable[[mp.mpf], mp.mpf]) -> Callable[[mp.mpf], mp.mpf]:
    """`function` of a, given t = a / (a + 2)."""
    return lambda t: function(2 * t / (1 - t))


def gelu_fit(dtype: str, reach: float, center: float, n_terms: int) -> Fit:
    """In powers of t - center: about 0, a long polynomial's coefficients grow and cancel."""

    def tail(a: mp.mpf) -> mp.mpf:
        return mp.ncdf(-a) * mp.exp(a**2 / 2)

    target = of_ratio(lambda a: (tail(a) * (a + 2) - 1) * (a + 2) / a)
    # Far out, exp(-a^2 / 2) has already lost more than this to the rounding of its argument.
    weight = of_ratio(lambda a: a / (a + 2) ** 2 / tail(a) / (1 + a**2 / 4))
    return Fit(
        "GELU",
        lambda u: target(u + center),
        lambda u: weight(u + center),
        {dtype: (-center, reach / (reach + 2) - center)},
        {dtype: n_terms},
    )


def terms(single: int, double: int) -> dict[str, int]:
    return {"float32": single, "float64": double}


HALF_LN2 = 0.3467
TANH_STEP = 75 / 128
FITS = [
    Fit(
        "EXP",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / abs(mp.expm1(r)),
        both(-HALF_LN2, HALF_LN2),
        terms(5, 10),
    ),
    Fit(
        "EXP2",
        lambda r: (2**r - 1) / r,
        lambda r: abs(r) / 2**r,
        both(-0.5, 0.5),
        terms(5, 11),
    ),
    Fit(
        "COTH",
        of_root(lambda r: (r * mp.coth(r / 2) - 2) / r**2),
        lambda z: z / 2,
        both(0, HALF_LN2**2),
        terms(2, 5),
    ),
    Fit(
        "TANH_STEP",
        of_root(lambda r: (r * mp.coth(r) - 1) / r**2),
        lambda z: z,
        {"float32": (0, (TANH_STEP / 2) ** 2)},
        {"float32": 2},
    ),
    Fit(
        "LOG",
        of_root(lambda s: (2 * mp.atanh(s) - 2 * s) / s**3),
        lambda z: z / 2,
        both(0, 0.1716**2),
        terms(3, 7),
    ),
    Fit(
        "ARCTAN",
        of_root(lambda t: (mp.atan(t) - t) / t**3),
        lambda z: z,
        both(0, 0.25),
        terms(5, 12),
    ),
    Fit(
        "SINE",
        of_root(lambda r: (mp.sin(r) - r) / r**3),
        of_root(lambda r: r**3 / mp.sin(r)),
        both(0, 1.6**2),
        terms(4, 8),
    ),
    Fit(
        "ERF",
        of_ratio(lambda a: (1 - mp.exp(a**2) * mp.erfc(a)) / a - 1),
        of_ratio(lambda a: a * mp.exp(-(a**2)) / mp.erf(a)),
        {"float32": (0, 4.25 / 6.25), "float64": (0, 6.25 / 8.25)},
        terms(7, 16),
    ),
    Fit(
        "ATANH",
        of_root(lambda s: (mp.atanh(s) - s) / s**3),
        lambda z: z,
        both(0, 1 / 9),
        terms(4, 10),
    ),
    gelu_fit("float32", reach=13.5, center=0, n_terms=9),
    gelu_fit("float64", reach=38, center=0.5, n_terms=25),
]


def weighted_errors(coefficients: Numbers, xs: Numbers, ys: Numbers, weights: Numbers) -> Numbers:
    points = zip(xs, ys, weights, strict=True)
    return [w * (y - mp.polyval(coefficients[::-1], x)) for x, y, w in points]


def remez(xs: Numbers, ys: Numbers, weights: Numbers, n_terms: int) -> Numbers:
    """The polynomial, lowest term first, with the least weighted error on the grid."""
    # Lopsided, because symmetric nodes level an even or odd target's error to zero.
    nodes = [int((i + 0.3) * len(xs) / (n_terms + 1)) for i in range(n_terms + 1)]
    for _ in range(60):
        system = [
            [xs[j] ** k for k in range(n_terms)] + [(-1) ** i / weights[j]]
            for i, j in enumerate(nodes)
        ]
        coefficients = list(mp.lu_solve(system, [ys[j] for j in nodes]))[:-1]
        errors = weighted_errors(coefficients, xs, ys, weights)
        runs = groupby(enumerate(errors), key=lambda pair: pair[1] > 0)
        peaks = [max(run, key=lambda pair: abs(pair[1])) for _, run in runs]
        while len(peaks) > n_terms + 1:
            peaks.pop(0 if abs(peaks[0][1]) < abs(peaks[-1][1]) else -1)
        if [j for j, _ in peaks] == nodes or len(peaks) <= n_terms:
            break
        nodes = [j for j, _ in peaks]
    return coefficients


def fit_rounded(fit: Fit, dtype: str) -> tuple[Numbers, mp.mpf]:
    """The coefficients in `dtype`, and the error that is left with them."""
    low, high = fit.interval[dtype]
    angles = [mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS)]
    xs = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    ys = [fit.target(x) for x in xs]
    weights = [fit.weight(x) for x in xs]
    exact = remez(xs, ys, weights, fit.n_terms[dtype])
    with mp.workprec(MANTISSA_BITS[dtype]):
        rounded = [+c for c in exact]
    return rounded, max(map(abs, weighted_errors(rounded, xs, ys, weights)))


def pieces(function: Callable[[mp.mpf], mp.mpf], step: float, n_terms: int) -> Numbers:
    """Polynomials about 0, step, ... 31 step: all their constants, then their linear terms, ..."""
    xs = [-step / 2 * mp.cos(mp.pi * (i + 0.5) / 100) for i in range(100)]
    fits = []
    for k in range(32):
        ys = [function(k * step + x) for x in xs]
        fits.append(remez(xs, ys, [1 / y for y in ys], n_terms))
    return [fit[term] for term in range(n_terms) for fit in fits]


def lookup_tables() -> dict[str, Numbers]:
    """The float32 tables of 32 entries. tanh's takes a two's complement index, and ends at 1."""
    fractions = [mp.mpf(j) / 32 for j in range(32)]
    rising = [mp.tanh(k * TANH_STEP) for k in range(1, 15)] + [1]
    return {
        "LOGISTIC_TABLE": [mp.mpf(15) / 8 * (1 + f) / 2**f for f in fractions],
        "TANH_TABLE": [-0.0, *rising, -1, *(-value for value in reversed(rising))],
        "GELU_PIECES": pieces(lambda a: mp.ncdf(-a), 1 / 4, 7),
        "SILU_PIECES": pieces(lambda a: mp.sigmoid(-a), 9 / 16, 6),
    }


def print_array(name: str, values: Numbers, dtype: str) -> None:
    suffix = "f" if dtype == "float32" else ""
    numbers = (np.format_float_scientific(np.dtype(dtype).type(v)) + suffix for v in values)
    print(f"static const real {name}[] = {{{', '.join(numbers)}}};")


def main() -> None:
    print("#if REAL_BITS == 32")
    for name, values in lookup_tables().items():
        print_array(name, values, "float32")
    for dtype, closing in (("float32", "#else"), ("float64", "#endif")):
        for fit in FITS:
            if dtype in fit.n_terms:
                coefficients, error = fit_rounded(fit, dtype)
                print(f"/* {float(error):.1e} */")
                print_array(f"{fit.name}_TERMS", coefficients, dtype)
        print(closing)


if __name__ == "__main__":
    main()
