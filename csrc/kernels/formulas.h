/* Every elementwise output function of catalogue.def, beside its derivative.
 *
 * Parameters arrive as doubles, and the compiler hoists whatever depends on them alone out of the
 * loop. Their magnitudes are within 2^+-24 in float32 and 2^+-499 in float64 (model/output.c sees
 * to that), so their squares and reciprocals are normal numbers. */
#pragma once

#include "kernels/kernels.h"
#include "simd/vmath.h"

/* A derivative multiplies a decaying exponential by factors that may be large. Carrying the
 * exponential 2^BOOST too high keeps it from underflowing before the product does. */
#define BOOST BY_DTYPE(32, 512)
#define UNBOOST BY_DTYPE(0x1p-32, 0x1p-512)

/* x^2 is finite up to here, and 1 is lost beside x. */
#define SQUARE_LIMIT BY_DTYPE(0x1p60, 0x1p508)

/* x * factor, bounded so that its square is finite. */
INLINE vec scaled(vec x, double factor)
{
    return v_clamp(x * v_splat(factor), -SQUARE_LIMIT, SQUARE_LIMIT);
}

INLINE vec constant(vec x, real value) { return v_keep_nan(v_splat(value), x); }

/* The nearest real that is not above `value`, which compares with any real as `value` does. */
INLINE vec rounded_down(double value)
{
    vec nearest = v_splat(value);
    if (nearest[0] <= value)
        return nearest;
    return (vec)(value > 0 ? (vec_bits)nearest - 1 : (vec_bits)nearest + 1);
}

/* ---- Steps and ramps ---- */

INLINE vec identity_value(vec x) { return x; }
INLINE vec identity_derivative(vec x) { return constant(x, 1); }

INLINE vec step_value(vec x, double theta)
{
    return v_select(v_less(rounded_down(theta), x), v_splat(1), constant(x, 0));
}
INLINE vec step_derivative(vec x, UNUSED double theta) { return constant(x, 0); }

INLINE vec sign_value(vec x, double theta)
{
    return v_select(v_less(rounded_down(theta), x), v_splat(1), constant(x, -1));
}
INLINE vec sign_derivative(vec x, UNUSED double theta) { return constant(x, 0); }

static __attribute__((noinline)) vec search_levels(vec x, ftf_steps steps)
{
    const real *thresholds = steps.thresholds, *levels = steps.levels;
    size_t passed[LANES] = {0};
    for (size_t span = steps.count + 1; span > 1; span -= span / 2)
        for (size_t lane = 0; lane < LANES; lane++)
            passed[lane] += (thresholds[passed[lane] + span / 2 - 1] <= x[lane]) * (span / 2);
    vec level = x;
    for (size_t lane = 0; lane < LANES; lane++)
        level[lane] = levels[passed[lane]];
    return v_keep_nan(level, x);
}

INLINE vec multistep_value(vec x, ftf_steps steps)
{
    if (steps.count > 8 * LANES)
        return search_levels(x, steps);
    const real *thresholds = steps.thresholds, *levels = steps.levels;
    vec level = constant(x, levels[0]);
    for (size_t i = 0; i < steps.count; i++)
        level = v_select(v_less_equal(v_splat(thresholds[i]), x), v_splat(levels[i + 1]), level);
    return level;
}
INLINE vec multistep_derivative(vec x, UNUSED ftf_steps steps) { return constant(x, 0); }

INLINE vec semilinear_value(vec x, double theta1, double theta2)
{
    /* In two steps, so that a narrow ramp far from 0 does not move when theta1 is rounded. */
    vec offset = (x - v_splat(theta1)) - v_splat(theta1 - (real)theta1);
    vec ramp = v_clamp(offset / v_splat(theta2 - theta1), 0, 1);
    return v_select(v_less_equal(-rounded_down(-theta2), x), v_splat(1), ramp);
}
INLINE vec semilinear_derivative(vec x, double theta1, double theta2)
{
    mask inside = v_less(rounded_down(theta1), x) & v_less(x, -rounded_down(-theta2));
    return v_select(inside, v_splat(1 / (theta2 - theta1)), constant(x, 0));
}

INLINE vec relu_value(vec x) { return v_at_least(x, v_splat(0)); }
INLINE vec relu_derivative(vec x) { return step_value(x, 0); }

/* ---- Sigmoids ---- */

/* factor * sig(a) * sig(-a) for a >= 0, as e / (1 + e)^2: f * (1 - f) would cancel in the tail. */
INLINE vec logistic_bell(vec a, vec factor)
{
    vec boosted = v_decay_boosted(-a, BOOST);
    vec e = v_at_least(boosted, v_splat(0x1p-60 / UNBOOST)) * v_splat(UNBOOST);
    return boosted / v_fma(e, e + 2, v_splat(1)) * factor * v_splat(UNBOOST);
}

/* factor * exp(-a) for a >= 0. */
INLINE vec decay_times(vec a, vec factor)
{
    return v_decay_boosted(-a, BOOST) * factor * v_splat(UNBOOST);
}

INLINE vec logistic_value(vec x, double s)
{
    return s == 1 ? v_logistic(x) : v_logistic_by_ratio(x * v_splat(1 / s));
}
INLINE vec logistic_derivative(vec x, double s)
{
    return logistic_bell(v_abs(x) * v_splat(1 / s), v_splat(1 / s));
}

INLINE vec tanh_value(vec x, double s)
{
    return s == 1 ? v_tanh(x) : v_flip_sign(v_tanh_of_half(v_abs(x) * v_splat(2 / s)), x);
}
INLINE vec tanh_derivative(vec x, double s)
{
    return logistic_bell(v_abs(x) * v_splat(2 / s), v_splat(4 / s));
}

INLINE vec arctan_value(vec x, double s)
{
    return v_flip_sign(v_arctan_ratio(v_abs(x), v_splat(s)), x);
}
INLINE vec arctan_derivative(vec x, double s)
{
    return 1 / v_fma(x * v_splat(1 / s), x, v_splat(s));
}

INLINE vec erf_value(vec x, double s) { return v_flip_sign(v_erf(v_abs(x) * v_splat(1 / s)), x); }
INLINE vec erf_derivative(vec x, double s)
{
    vec u = x * v_splat(1 / s);
    return decay_times(u * u, v_splat(2 / (s * sqrt(PI))));
}

/* Any s is lost beside this, and the reciprocal of their sum is still normal. */
#define S1_LIMIT BY_DTYPE(0x1p100, 0x1p1000)

INLINE vec s1_value(vec x, double s)
{
    x = v_clamp(x, -S1_LIMIT, S1_LIMIT);
    return v_divide_normal(x, v_abs(x) + v_splat(s));
}
INLINE vec s1_derivative(vec x, double s)
{
    vec sum = v_at_most(v_abs(x), v_splat(S1_LIMIT)) + v_splat(s);
    return v_divide_normal(v_divide_normal(v_splat(s), sum), sum);
}

/* sqrt(1 + u^2) for a scaled u. It is never below |u|, so s2 and s4 stay within [-1, 1]. */
INLINE vec hypotenuse(vec u) { return v_sqrt_normal(v_fma(u, u, v_splat(1))); }

INLINE vec s2_value(vec x, double s)
{
    vec u = scaled(x, s);
    return u / (hypotenuse(u) + 1);
}
INLINE vec s2_derivative(vec x, double s)
{
    return 1 / v_fma(x * v_splat(s), x,
                     v_fma(hypotenuse(scaled(x, s)), v_splat(1 / s), v_splat(1 / s)));
}

INLINE vec s3_value(vec x, double s) { return s1_value(x, 1 / s); }
INLINE vec s3_derivative(vec x, double s) { return s1_derivative(x, 1 / s); }

INLINE vec s4_value(vec x, double s)
{
    vec u = scaled(x, s);
    return u / hypotenuse(u);
}
INLINE vec s4_derivative(vec x, double s)
{
    vec u = scaled(x, s);
    vec square = v_fma(u, u, v_splat(1));
    return v_splat(s) / square / v_sqrt_normal(square);
}

INLINE vec exp_value(vec x) { return v_exp(x); }
INLINE vec exp_derivative(vec x) { return v_exp(x); }

INLINE vec sine_value(vec x) { return v_sine(x, false); }
INLINE vec sine_derivative(vec x) { return v_sine(x, true); }

/* ---- Bells ---- */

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

/* 2 sig(-steepness u^2) */
INLINE vec sigmoid_bell(vec x, double b, real steepness)
{
    vec u = x * v_splat(1 / b);
    vec twice_e = v_decay_boosted(u * u * -steepness, 1);
    return v_divide_normal(twice_e, v_fma(twice_e, v_splat(0.5), v_splat(1)));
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
    vec sum = v_fma(u, u, v_splat(1));
    return v_divide_normal(v_divide_normal(u * v_splat(-2 / b), sum), sum);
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
    vec sum = v_fma(u * u, u * u, v_splat(1));
    return (u * v_splat(-4 / b) * u / sum) * (u / sum);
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

/* ---- Unbounded radial functions and the inverse multiquadric ---- */

INLINE vec radial_value(vec x, double b) { return v_abs(x) / v_splat(b); }
INLINE vec radial_derivative(vec x, double b)
{
    return v_flip_sign(step_value(v_abs(x), 0) * v_splat(1 / b), x);
}

INLINE vec multiquadric_value(vec x, double b)
{
    /* Where the sum overflows the bound is the answer; elsewhere it is above the root. */
    return v_at_most(v_sqrt(v_fma(x, x, v_splat(b * b))), v_abs(x) + v_splat(2 * b));
}
INLINE vec multiquadric_derivative(vec x, double b) { return s4_value(x, 1 / b); }

/* The parts of b^2 + x^2, and x = shrunk 2^growth, where growth is 0 unless x^2 would overflow. */
typedef struct {
    log_parts sum;
    vec shrunk, growth;
} quadric;

INLINE quadric split_quadric(vec x, double b)
{
    vec growth =
        v_select(v_less(v_splat(SQUARE_LIMIT), v_abs(x)), v_splat(BY_DTYPE(68, 516)), v_splat(0));
    vec shrink = v_power_of_two(-growth);
    vec xx = (x * shrink) * (x * shrink), bb = v_splat(b * b) * shrink * shrink;
    log_parts sum = v_split_log(xx + bb);
    /* A large power would magnify what the sum lost. */
    vec lost = v_at_most(xx, bb) - ((xx + bb) - v_at_least(xx, bb));
    sum.fraction = v_fma(lost, v_power_of_two(-sum.exponent), sum.fraction);
    sum.exponent += growth + growth;
    return (quadric){sum, x * shrink, growth};
}

INLINE vec quadric_power(vec x, double b, double power)
{
    if (power == 0.5)
        return multiquadric_value(x, b);
    if (power == -0.5)
        return 1 / multiquadric_value(x, b);
    vec value = v_scaled_pow(v_splat(1), v_splat(0), split_quadric(x, b).sum, power);
    vec limit = constant(x, power > 0 ? INFINITY : 0);
    return v_select(v_less_equal(v_abs(x), v_splat(REAL_MAX)), value, limit);
}
INLINE vec quadric_power_derivative(vec x, double b, double power)
{
    if (power == 0.5)
        return multiquadric_derivative(x, b);
    quadric q = split_quadric(x, b);
    vec factor = q.shrunk * v_splat(2 * power) / (q.sum.fraction + 1);
    return v_scaled_pow(factor, q.growth - q.sum.exponent, q.sum, power);
}

INLINE vec inverse_multiquadric_value(vec x, double b, double alpha)
{
    return quadric_power(x, b, -alpha);
}
INLINE vec inverse_multiquadric_derivative(vec x, double b, double alpha)
{
    return quadric_power_derivative(x, b, -alpha);
}

INLINE vec general_multiquadric_value(vec x, double b, double beta)
{
    return quadric_power(x, b, beta);
}
INLINE vec general_multiquadric_derivative(vec x, double b, double beta)
{
    return quadric_power_derivative(x, b, beta);
}

INLINE vec thin_plate_value(vec x, double b)
{
    vec u = v_abs(x) * v_splat(b);
    return v_fma(u, u * v_log(u), v_splat(0)); /* adding 0 turns -0 into 0 */
}
INLINE vec thin_plate_derivative(vec x, double b)
{
    vec u = x * v_splat(b);
    return u * (v_fma(v_log(v_abs(u)), v_splat(2), v_splat(1)) * v_splat(b));
}
