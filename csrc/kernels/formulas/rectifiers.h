/* relu and its relatives. */
#pragma once

#include "kernels/formulas/steps.h"

INLINE vec relu_value(vec x) { return v_at_least(x, v_splat(0)); }
INLINE vec relu_derivative(vec x) { return step_value(x, 0); }

INLINE vec leaky_relu_value(vec x, double slope)
{
    return v_select(v_less(x, v_splat(0)), v_unless_zero(v_splat(slope), x) * v_splat(slope), x);
}
INLINE vec leaky_relu_derivative(vec x, double slope)
{
    return v_select(v_less(v_splat(0), x), v_splat(1), constant(x, slope));
}

INLINE vec elu_value(vec x, double alpha)
{
    /* The positive lanes may overflow, and are dropped. */
    return v_select(v_less(x, v_splat(0)), v_decay_minus_one(x) * v_splat(alpha), x);
}
INLINE vec elu_derivative(vec x, double alpha)
{
    return v_select(v_less(v_splat(0), x), v_splat(1), decay_times(v_abs(x), v_splat(alpha)));
}

/* exp(-beta |x|), boosted. Rounding beta, and then the product, would take softplus past 4 ULP. */
INLINE vec softplus_decay(vec x, double beta)
{
    vec a = v_at_most(v_abs(x), v_splat((EXPONENT_BIAS + BOOST) * LN2 / beta));
    exp_parts parts = v_split_exp(a * v_splat(-beta), BOOST);
    vec high = v_fnma(a, v_splat(beta), parts.n * v_splat(-LN2_HIGH));
    vec rest = v_fnma(a, v_splat(beta - (real)beta), v_fnma(parts.n, v_splat(LN2_LOW), high));
    return parts.scale * v_exp_reduced(rest);
}

/* log(1 + e) = 2 atanh(s) with s = e / (2 + e), where 2 s = e (1 - s) keeps the boost of e. */
INLINE vec softplus_value(vec x, double beta, double threshold)
{
    vec boosted = softplus_decay(x, beta);
    vec floored = v_at_least(boosted, v_splat(0x1p-56 / UNBOOST));
    vec s = floored / (floored + v_splat(2 / UNBOOST));
    vec lead = v_fnma(boosted, s, boosted);
    /* What 1 / beta loses to rounding joins the series' small terms. */
    const vec scale = v_splat(UNBOOST / beta), lost = v_splat(1 - scale[0] / UNBOOST * beta);
    vec rest = v_fma(s * s, V_POLYNOMIAL(s * s, ATANH_TERMS), lost);
    vec smooth = v_fma(v_fma(lead, rest, lead), scale, relu_value(x));
    return v_select(v_less(rounded_down(threshold / beta), x), x, smooth);
}
INLINE vec softplus_derivative(vec x, double beta, double threshold)
{
    return v_select(v_less(rounded_down(threshold / beta), x), v_splat(1),
                    v_logistic_by_ratio(x * v_splat(beta)));
}

/* The rest are x times a gate with gate(x) + gate(-x) = 1. So f(x) = relu(x) + f(-|x|) and
 * f'(x) = 1 - f'(-x), and only the negative side, where nothing cancels, needs a formula. */
INLINE vec mirrored_slope(vec x, vec negative_side)
{
    return v_select(v_less(x, v_splat(0)), negative_side, 1 - negative_side);
}

/* |x|, bounded where both kinds of gelu have a gate of 0. */
INLINE vec gelu_argument(vec x) { return v_at_most(v_abs(x), v_splat(BY_DTYPE(16, 48))); }

INLINE vec gelu_polynomial(vec t) { return V_POLYNOMIAL(BY_DTYPE(t, t - 0.5), GELU_TERMS); }

INLINE vec gelu_anywhere(vec x)
{
    vec a = gelu_argument(x), t = a / (a + 2);
    vec ratio = v_fma(t * t, gelu_polynomial(t), t);
    return v_fnma(v_decay(a * v_splat(-0.5) * a), ratio, relu_value(x));
}
INLINE vec gelu_derivative(vec x)
{
    vec a = gelu_argument(x), t = a / (a + 2);
    vec ratio = v_fma(t, gelu_polynomial(t), v_splat(1)) / (a + 2);
    vec factor = v_fnma(a, v_splat(1 / sqrt(2 * PI)), ratio);
    return mirrored_slope(x, decay_times(a * v_splat(0.5) * a, factor));
}

/* For a gate sig(-z), `e` is exp(-z) times GATE_ONE, which exceeds any factor that e meets. */
#define GATE_BOOST 12
#define GATE_ONE (1 << GATE_BOOST)
#define GATE_CLOSED ((EXPONENT_BIAS + GATE_BOOST) * LN2)

INLINE vec gated_value(vec x, vec a, vec e) { return relu_value(x) - a * e / (e + GATE_ONE); }

/* `fall` is 1 - a z'(a). */
INLINE vec gated_slope(vec x, vec fall, vec e)
{
    vec plain = v_at_least(e, v_splat(0x1p-60)) * v_splat(1.0 / GATE_ONE);
    vec square =
        v_fma(plain, v_fma(plain, v_splat(GATE_ONE), v_splat(2 * GATE_ONE)), v_splat(GATE_ONE));
    return mirrored_slope(x, e * (fall + plain) / square);
}

INLINE vec silu_argument(vec x) { return v_at_most(v_abs(x), v_splat(GATE_CLOSED)); }
INLINE vec silu_decay(vec a)
{
    exp_parts parts = v_split_exp(-a, GATE_BOOST);
    return parts.scale * v_exp_reduced(parts.rest);
}

INLINE vec silu_anywhere(vec x)
{
    vec a = silu_argument(x);
    return gated_value(x, a, silu_decay(a));
}
INLINE vec silu_derivative(vec x)
{
    vec a = silu_argument(x);
    return gated_slope(x, 1 - a, silu_decay(a));
}

#ifdef HAS_LOOKUP
/* gate(-|x|) as 32 polynomials, centred `step` apart, which takes half the time. They reach to
 * where a positive x is its own result, and leave the rare lanes as far below 0 to `anywhere`. */
INLINE vec gated_by_pieces(vec x, const real *pieces, int n_terms, real step, vec anywhere(vec))
{
    vec a = v_at_most(v_abs(x), v_splat(31 * step));
    vec shifted = v_fma(a, v_splat(1 / step), v_splat(ROUNDER));
    vec r = v_fnma(shifted - v_splat(ROUNDER), v_splat(step), a);
    vec gate = v_look_up(pieces + 32 * (n_terms - 1), (vec_bits)shifted);
    UNROLLED
    for (int i = n_terms - 2; i >= 0; i--)
        gate = v_fma(gate, r, v_look_up(pieces + 32 * i, (vec_bits)shifted));
    vec value = v_fnma(a, gate, relu_value(x));
    const mask far = v_less(x, v_splat(-31 * step));
    return __builtin_expect(v_any(far), 0) ? v_select(far, anywhere(x), value) : value;
}

INLINE vec gelu_value(vec x) { return gated_by_pieces(x, GELU_PIECES, 7, 0.25, gelu_anywhere); }
INLINE vec silu_value(vec x) { return gated_by_pieces(x, SILU_PIECES, 6, 0.5625, silu_anywhere); }
#else
INLINE vec gelu_value(vec x) { return gelu_anywhere(x); }
INLINE vec silu_value(vec x) { return silu_anywhere(x); }
#endif

/* z = sqrt(8 / pi) (a + 0.044715 a^3) = 2 a + a (LINEAR + CUBIC a^2). Rounding z would cost 2 ULP,
 * so the exact 2 a enters the reduction on its own. */
#define GELU_LINEAR -0.40423087839426928824
#define GELU_CUBIC (0.044715 * (2 + GELU_LINEAR))

INLINE vec gelu_tanh_decay(vec a)
{
    vec bend = v_fma(a * a, v_splat(GELU_CUBIC), v_splat(GELU_LINEAR));
    vec z = v_at_most(v_fma(a, bend, a + a), v_splat(GATE_CLOSED));
    exp_parts parts = v_split_exp(-z, GATE_BOOST);
    vec high = v_fma(parts.n, v_splat(LN2_HIGH), a + a);
    return parts.scale * v_exp_reduced(v_fnma(parts.n, v_splat(LN2_LOW), -v_fma(a, bend, high)));
}

INLINE vec gelu_tanh_value(vec x)
{
    vec a = gelu_argument(x);
    return gated_value(x, a, gelu_tanh_decay(a));
}
INLINE vec gelu_tanh_derivative(vec x)
{
    vec a = gelu_argument(x), bend = v_fma(a * a, v_splat(3 * GELU_CUBIC), v_splat(GELU_LINEAR));
    return gated_slope(x, v_fnma(a, bend, 1 - (a + a)), gelu_tanh_decay(a));
}
