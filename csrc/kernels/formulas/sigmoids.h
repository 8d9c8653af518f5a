/* Sigmoids, the exponential and the sine. */
#pragma once

#include "kernels/formulas/shared.h"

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
