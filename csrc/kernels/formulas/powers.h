/* Powers of x and of quadrics, and the thin plate. */
#pragma once

#include "kernels/formulas/sigmoids.h"
#include "kernels/formulas/steps.h"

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
    log_parts sum = v_split_log_of_sum(xx, bb);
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
    if (power == -0.5) /* where the sum overflows, the slope underflows */
        return -multiquadric_derivative(x, b) / v_fma(x, x, v_splat(b * b));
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
/* A parameter as 2^exponent ratio, for products that would leave the range before their power. */
typedef struct {
    vec exponent;
    double ratio;
} split_scale;

INLINE split_scale split_parameter(double value)
{
    vec exponent = v_split_log(v_splat(value)).exponent;
    return (split_scale){exponent, value * v_power_of_two(-exponent)[0]};
}

/* The parts of 1 + (x / b)^2 / (2 alpha). Where the 1 is lost, x gives up its exponent first. */
INLINE log_parts split_rational(vec x, double b, double alpha)
{
    split_scale scale = split_parameter(1 / (b * sqrt(2 * alpha)));
    const double unit = v_power_of_two(scale.exponent)[0] * b;
    log_parts size = v_split_log(v_abs(x));
    vec v = v_abs(x) * v_power_of_two(scale.exponent);
    mask far = v_less(v_splat(SQUARE_LIMIT), v);
    v = v_select(far, size.fraction + 1, v);
    log_parts sum = v_split_log_of_sum(v * v * v_splat(0.5 / (unit * unit * alpha)),
                                       v_select(far, v_splat(0), v_splat(1)));
    sum.exponent += v_select(far, 2 * (size.exponent + scale.exponent), v_splat(0));
    return sum;
}

INLINE vec rational_quadratic_value(vec x, double b, double alpha)
{
    if (alpha == 1) {
        vec u = x * v_splat(1 / b);
        return 1 / v_fma(u * v_splat(0.5), u, v_splat(1));
    }
    vec value = v_scaled_pow(v_splat(1), v_splat(0), split_rational(x, b, alpha), -alpha);
    return v_select(v_less_equal(v_abs(x), v_splat(REAL_MAX)), value, constant(x, 0));
}
INLINE vec rational_quadratic_derivative(vec x, double b, double alpha)
{
    if (alpha == 1) {
        const vec u = scaled(x, 1 / b), value = 1 / v_fma(u * v_splat(0.5), u, v_splat(1));
        return u * value * v_splat(-1 / b) * value;
    }
    log_parts size = v_split_any_log(v_abs(x)), sum = split_rational(x, b, alpha);
    split_scale scale = split_parameter(1 / (b * b));
    vec factor = (size.fraction + 1) * v_splat(-scale.ratio) / (sum.fraction + 1);
    vec slope = v_scaled_pow(factor, size.exponent + scale.exponent - sum.exponent, sum, -alpha);
    return v_select(v_less(v_splat(0), v_abs(x)), v_flip_sign(slope, x), x);
}

/* Whether x^p is a few products and at most one root. */
INLINE bool is_short_power(double p) { return p <= 12 && 2 * p == (int)(2 * p); }

INLINE vec short_power(vec x, double p)
{
    const int whole = (int)p;
    const vec square = x * x, fourth = square * square;
    vec result = p != whole ? v_sqrt(x) : v_splat(1);
    if (whole & 1)
        result *= x;
    if (whole & 2)
        result *= square;
    if (whole & 4)
        result *= fourth;
    if (whole & 8)
        result *= fourth * fourth;
    return result;
}

/* factor x^p. One product at a time, so that nothing leaves the range before the result does. */
INLINE vec times_short_power(vec factor, vec x, double p)
{
    if (p != (int)p)
        factor *= v_sqrt(x);
    for (int i = (int)p; i > 0; i--)
        factor *= x;
    return factor;
}

/* (size / b)^p, or its slope, for size >= 0 and p > 0. */
INLINE vec long_power(vec size, double b, double p, bool slope)
{
    log_parts own = v_split_any_log(size), ratio = own;
    if (b != 1) {
        split_scale scale = split_parameter(1 / b);
        ratio = v_split_log((own.fraction + 1) * v_splat(scale.ratio));
        ratio.exponent += own.exponent + scale.exponent;
    }
    vec result = slope ? v_scaled_pow(v_splat(p) / (own.fraction + 1), -own.exponent, ratio, p)
                       : v_scaled_pow(v_splat(1), v_splat(0), ratio, p);
    mask ordinary = v_less(v_splat(0), size) & v_less_equal(size, v_splat(REAL_MAX));
    return v_select(ordinary, result, slope && p < 1 ? 1 / size : size);
}

/* Takes a result for |x| to x: a slope has the other parity, and a fractional power has none. */
INLINE vec with_parity(vec result, vec x, double p, bool slope)
{
    const int64_t whole = p < 0x1p53 ? (int64_t)p : 0;
    if (p < 0x1p53 && whole != p)
        return v_select(v_less(x, v_splat(0)), v_splat(NAN), result);
    return (whole & 1) != slope ? v_flip_sign(result, x) : result;
}

INLINE vec power_value(vec x, double p)
{
    if (p == 0)
        return constant(x, 1);
    if (is_short_power(p))
        return short_power(x, p);
    return with_parity(long_power(v_abs(x), 1, p, false), x, p, false);
}
INLINE vec power_derivative(vec x, double p)
{
    if (p == 0 || p == 1)
        return constant(x, p);
    if (p > 1 && is_short_power(p))
        return times_short_power(v_splat(p), x, p - 1);
    return with_parity(long_power(v_abs(x), 1, p, true), x, p, true);
}

/* A root would bring back into range a quotient that has already left it. */
INLINE bool is_short_radial_power(double b, double p)
{
    return is_short_power(p) && (b == 1 || p == (int)p);
}

INLINE vec radial_power_value(vec x, double b, double p)
{
    if (is_short_radial_power(b, p))
        return short_power(v_abs(x) * v_splat(1 / b), p);
    return long_power(v_abs(x), b, p, false);
}
INLINE vec radial_power_derivative(vec x, double b, double p)
{
    vec slope = p >= 1 && is_short_radial_power(b, p)
                    ? times_short_power(v_splat(p / b), v_abs(x) * v_splat(1 / b), p - 1)
                    : long_power(v_abs(x), b, p, true);
    return v_select(v_less(v_splat(0), v_abs(x)), v_flip_sign(slope, x), x);
}
