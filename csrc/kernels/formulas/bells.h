/* Bells, windows and splines. */
#pragma once

#include "kernels/formulas/steps.h"

/* x / b, bounded where exp(-u^2) is 0 even when boosted, so that no product meets 0 * inf. */
INLINE vec bell_argument(vec x, double b) { return v_clamp(x * v_splat(1 / b), -64, 64); }

INLINE vec gaussian_value(vec x, double b)
{
    vec u = x * v_splat(1 / b);
    return v_decay(-u * u);
}
INLINE vec gaussian_derivative(vec x, double b)
{
    vec u = bell_argument(x, b);
    return decay_times(u * u, u * v_splat(-2 / b));
}

INLINE vec value_unit_value(vec x) { return v_decay(x * x * v_splat(-PI)); }
INLINE vec value_unit_derivative(vec x)
{
    return decay_times(x * x * v_splat(PI), bell_argument(x, 1) * v_splat(-2 * PI));
}

/* 2 sig(a), for a <= 0 */
INLINE vec twice_logistic(vec a)
{
    vec twice_e = v_decay_boosted(a, 1);
    return v_divide_normal(twice_e, v_fma(twice_e, v_splat(0.5), v_splat(1)));
}

INLINE vec sigmoid_bell(vec x, double b, real steepness)
{
    vec u = x * v_splat(1 / b);
    return twice_logistic(u * u * -steepness);
}
INLINE vec sigmoid_bell_derivative(vec x, double b, real steepness)
{
    vec u = bell_argument(x, b);
    return logistic_bell(u * u * steepness, u * v_splat(-4 * steepness / b));
}

INLINE vec g1_value(vec x, double b) { return sigmoid_bell(x, b, 1); }
INLINE vec g1_derivative(vec x, double b) { return sigmoid_bell_derivative(x, b, 1); }

INLINE vec g2_value(vec x, double b) { return sigmoid_bell(x, b, 2); }
INLINE vec g2_derivative(vec x, double b) { return sigmoid_bell_derivative(x, b, 2); }

INLINE vec g3_value(vec x, double b)
{
    vec u = x * v_splat(1 / b);
    return 1 / v_fma(u, u, v_splat(1));
}
INLINE vec g3_derivative(vec x, double b)
{
    vec u = scaled(x, 1 / b);
    vec value = v_divide_normal(v_splat(1), v_fma(u, u, v_splat(1)));
    return u * v_splat(-2 / b) * value * value;
}

INLINE vec lorentzian_value(vec x) { return g3_value(x, 1); }
INLINE vec lorentzian_derivative(vec x) { return g3_derivative(x, 1); }

INLINE vec g4_value(vec x, double b)
{
    vec u = x * v_splat(1 / b);
    return 1 / v_fma(u * u, u * u, v_splat(1));
}
INLINE vec g4_derivative(vec x, double b)
{
    const real overflows = BY_DTYPE(0x1p32, 0x1p256); /* the fourth power, but not the square */
    vec u = v_clamp(x * v_splat(1 / b), -overflows, overflows);
    vec value = 1 / v_fma(u * u, u * u, v_splat(1));
    return (u * v_splat(-4 / b) * u * value) * (u * value);
}

/* The window is peak / (peak + growth rise^2), with peak = (1 + exp(-b))^2,
 * growth = exp(|x| - b) and rise = 1 - exp(-|x|). Nothing cancels, and x = 0 gives exactly 1. */
typedef struct {
    vec peak, growth, rise, denominator;
} window_parts;

INLINE window_parts split_window(vec x, double b)
{
    double k = exp(-(b < 64 ? b : 64));
    vec size = v_abs(x), peak = v_splat(1 + k * (2 + k));
    vec gap = size - v_splat(b);
    vec gap_lost = v_select(v_less(gap, v_splat(0)), size - (gap + v_splat(b)), v_splat(0));
    vec growth = v_exp_of_sum(gap, gap_lost - v_splat(b - (real)b));
    vec rise = -v_decay_minus_one(-size);
    return (window_parts){peak, growth, rise, v_fma(growth, rise * rise, peak)};
}

INLINE vec window_value(vec x, double b)
{
    window_parts w = split_window(x, b);
    return w.peak / w.denominator;
}
INLINE vec window_derivative(vec x, double b)
{
    window_parts w = split_window(x, b);
    vec slope = v_at_most(w.growth, v_splat(REAL_MAX)) * v_fma(w.rise, w.rise, -2 * w.rise);
    return v_flip_sign((slope / w.denominator) * (w.peak / w.denominator), x);
}

/* The splines divide, so that x = b and x = 2 b land exactly on their knots. */
INLINE vec spline_argument(vec x, double b) { return v_at_most(v_abs(x) / v_splat(b), v_splat(2)); }

INLINE vec spline_piece(vec u, vec inner, vec outer)
{
    return v_select(v_less_equal(u, v_splat(1)), inner, outer);
}

INLINE vec cubic_bspline_value(vec x, double b)
{
    vec u = spline_argument(x, b), left = 2 - u;
    vec inner = v_fma(u * u, v_fma(u, v_splat(0.75), v_splat(-1.5)), v_splat(1));
    return spline_piece(u, inner, left * left * left * v_splat(0.25));
}
INLINE vec cubic_bspline_derivative(vec x, double b)
{
    vec u = spline_argument(x, b), left = 2 - u;
    vec slope = spline_piece(u, u * v_fnma(u, v_splat(3), v_splat(4)), left * left);
    return v_flip_sign(slope * v_splat(-0.75 / b), x);
}

INLINE vec quadratic_bspline_value(vec x, double b)
{
    vec u = spline_argument(x, b), left = 2 - u;
    return spline_piece(u, v_fnma(u + u, u, v_splat(3)), left * left) * v_splat(1.0 / 3);
}
INLINE vec quadratic_bspline_derivative(vec x, double b)
{
    vec u = spline_argument(x, b);
    return v_flip_sign(spline_piece(u, u + u, 2 - u) * v_splat(-2 / (3 * b)), x);
}

INLINE vec matern12_value(vec x, double b) { return v_decay(v_abs(x) * v_splat(-1 / b)); }
INLINE vec matern12_derivative(vec x, double b)
{
    vec factor = step_value(v_abs(x), 0) * v_splat(-1 / b);
    return v_flip_sign(decay_times(v_abs(x) * v_splat(1 / b), factor), x);
}

/* |x| rate, bounded where exp(-z) is 0 even when boosted. */
INLINE vec matern_argument(vec x, double rate)
{
    return v_at_most(v_abs(x) * v_splat(rate), v_splat(2048));
}

/* (1 + rise) exp(-z), which rounding must not take above 1. */
INLINE vec matern(vec z, vec rise)
{
    vec boosted = v_decay_boosted(-z, 20);
    return v_at_most(v_fma(boosted, rise, boosted) * v_splat(0x1p-20), v_splat(1));
}

/* factor rise exp(-z), with more boost to make room for a rise of z^2. */
INLINE vec matern_slope(vec z, vec rise, double factor)
{
    return v_decay_boosted(-z, BOOST + 20) * rise * v_splat(factor * 0x1p-20) * v_splat(UNBOOST);
}

INLINE vec matern32_value(vec x, double b)
{
    vec z = matern_argument(x, sqrt(3) / b);
    return matern(z, z);
}
INLINE vec matern32_derivative(vec x, double b)
{
    vec z = matern_argument(x, sqrt(3) / b);
    return v_flip_sign(matern_slope(z, z, -sqrt(3) / b), x);
}

INLINE vec matern52_value(vec x, double b)
{
    vec z = matern_argument(x, sqrt(5) / b);
    return matern(z, v_fma(z * v_splat(1.0 / 3), z, z));
}
INLINE vec matern52_derivative(vec x, double b)
{
    vec z = matern_argument(x, sqrt(5) / b);
    return v_flip_sign(matern_slope(z, v_fma(z, z, z), -sqrt(5) / 3 / b), x);
}
