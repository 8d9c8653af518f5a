/* Elementary functions on a vec. NaN gives NaN unless a comment says otherwise. */
#pragma once

#include "simd/coefficients.h"
#include "simd/vec.h"

#define PI 3.14159265358979323846
#define LN2 0.69314718055994530942
#define LOG2E 1.44269504088896340736

/* LN2_HIGH ends in enough zeros for its product with any exponent to be exact. */
#define LN2_HIGH BY_DTYPE(0x1.62e4p-1, 0x1.62e42feep-1)
#define LN2_LOW BY_DTYPE(0x1.7f7d1cp-20, 0x1.a39ef35793c76p-33)

/* Adding this rounds to an integer and leaves it in the low bits. */
#define ROUNDER BY_DTYPE(0x1.8p23, 0x1.8p52)

/* exp(-NEGLIGIBLE_EXPONENT) is lost beside 1. */
#define NEGLIGIBLE_EXPONENT BY_DTYPE(20, 40)

#define V_POLYNOMIAL(x, terms) v_polynomial(x, terms, (int)(sizeof terms / sizeof *terms))

INLINE vec v_horner(vec x, const real *terms, int n_terms, int step)
{
    vec sum = v_splat(terms[(n_terms - 1) * step]);
    UNROLLED
    for (int i = n_terms - 2; i >= 0; i--)
        sum = v_fma(sum, x, v_splat(terms[i * step]));
    return sum;
}

INLINE vec v_polynomial(vec x, const real *terms, int n_terms)
{
    if (n_terms < 8)
        return v_horner(x, terms, n_terms, 1);
    /* Even and odd terms apart, since one long chain would wait on FMA latency. */
    vec even = v_horner(x * x, terms, (n_terms + 1) / 2, 2);
    return v_fma(v_horner(x * x, terms + 1, n_terms / 2, 2), x, even);
}

INLINE vec v_round(vec x) { return (x + v_splat(ROUNDER)) - v_splat(ROUNDER); }

/* 2^n for an integer n; 0 and infinity one step beyond the normal range. */
INLINE vec v_power_of_two(vec n)
{
    return (vec)((vec_bits)(n + v_splat(ROUNDER + EXPONENT_BIAS)) << FRACTION_BITS);
}

#ifndef HAS_LDEXP
/* x 2^exponent, for an integer exponent within twice the normal range. */
INLINE vec v_ldexp(vec x, vec exponent)
{
    vec half = v_round(exponent * v_splat(0.5));
    return x * v_power_of_two(half) * v_power_of_two(exponent - half);
}
#endif

/* x = n log(2) + rest, and scale = 2^(n + boost) as v_power_of_two gives it. */
typedef struct {
    vec n, rest, scale;
} exp_parts;

INLINE exp_parts v_split_exp(vec x, int boost)
{
    const vec rounder = v_splat(ROUNDER + EXPONENT_BIAS + boost);
    vec shifted = v_fma(x, v_splat(LOG2E), rounder);
    vec n = shifted - rounder;
    vec rest = v_fnma(n, v_splat(LN2_LOW), v_fnma(n, v_splat(LN2_HIGH), x));
    return (exp_parts){n, rest, (vec)((vec_bits)shifted << FRACTION_BITS)};
}

INLINE vec v_exp_reduced(vec r)
{
    return v_fma(v_fma(V_POLYNOMIAL(r, EXP_TERMS), r, v_splat(1)), r, v_splat(1));
}

/* 2^boost exp(x) for x <= 0. Deep underflow gives 0 without meeting a slow subnormal. */
INLINE vec v_decay_boosted(vec x, int boost)
{
    exp_parts parts = v_split_exp(v_at_least(x, v_splat(-(EXPONENT_BIAS + boost) * LN2)), boost);
    return parts.scale * v_exp_reduced(parts.rest);
}

INLINE vec v_decay(vec x) { return v_decay_boosted(x, 0); }

/* exp(x + low) for any x, where `low` is what x lost to rounding. */
INLINE vec v_exp_of_sum(vec x, vec low)
{
    exp_parts parts = v_split_exp(v_clamp(x, -EXPONENT_BIAS * LN2, (EXPONENT_BIAS + 2) * LN2), 0);
    mask underflows = v_less(x, v_splat((0.5 - EXPONENT_BIAS) * LN2));
    return v_ldexp(v_select(underflows, v_splat(0), v_exp_reduced(parts.rest + low)), parts.n);
}

INLINE vec v_exp(vec x) { return v_exp_of_sum(x, v_splat(-0.0)); }

/* 2^x within 3 ULP, in fewer steps than v_exp. The last half-octave overflows early. */
INLINE vec v_exp2(vec x)
{
#ifdef HAS_LDEXP
    vec r = v_remainder(x);
    return v_ldexp(v_fma(V_POLYNOMIAL(r, EXP2_TERMS), r, v_splat(1)), x - r);
#else
    x = v_clamp(x, -EXPONENT_BIAS, EXPONENT_BIAS + 1);
    vec shifted = x + v_splat(ROUNDER + EXPONENT_BIAS);
    vec r = x - (shifted - v_splat(ROUNDER + EXPONENT_BIAS));
    return (vec)((vec_bits)shifted << FRACTION_BITS) *
           v_fma(V_POLYNOMIAL(r, EXP2_TERMS), r, v_splat(1));
#endif
}

/* exp(x) - 1 for x <= 0. */
INLINE vec v_decay_minus_one(vec x)
{
    exp_parts parts = v_split_exp(v_at_least(x, v_splat(-NEGLIGIBLE_EXPONENT)), 0);
    vec r = parts.rest;
    return v_fma(v_fma(V_POLYNOMIAL(r, EXP_TERMS), r * r, r), parts.scale, parts.scale - 1);
}

/* c = r coth(r / 2), so that exp(r) = (c + r) / (c - r). It needs half the terms of exp, and the
 * logistic and tanh absorb the division into the one they need anyway. */
INLINE vec v_exp_ratio_term(vec r)
{
    return v_fma(V_POLYNOMIAL(r * r, COTH_TERMS), r * r, v_splat(2));
}

/* At the lower bound the scale is infinite, which gives 0. */
INLINE vec v_logistic_by_ratio(vec x)
{
    exp_parts parts = v_split_exp(-v_clamp(x, -(EXPONENT_BIAS + 1) * LN2, NEGLIGIBLE_EXPONENT), 0);
    vec c = v_exp_ratio_term(parts.rest);
    vec below = c - parts.rest;
    return below / v_fma(parts.scale, c + parts.rest, below);
}

/* tanh(x / 2) = (exp(x) - 1) / (exp(x) + 1) for x >= 0. */
INLINE vec v_tanh_of_half(vec x)
{
    x = v_at_most(x, v_splat(NEGLIGIBLE_EXPONENT));
    exp_parts parts = v_split_exp(x, -1);
    /* One step is enough: tanh flattens faster than the error of n log(2) grows. */
    vec r = v_fnma(parts.n, v_splat(LN2), x);
    vec c = v_exp_ratio_term(r);
    vec excess = parts.scale - v_splat(0.5);
    return v_fma(excess, c + r, r) / v_fma(excess, c + r, c);
}

#ifdef HAS_LOOKUP
/* A table held in registers takes a fifth of the operations off the two commonest sigmoids. These
 * have no error to spare for a rounded argument, so they serve unscaled x only. */

/* -x = (i + j/32) log(2) - r. Shifting i and j into place gives 2^i (1 + j/32), and entry j is what
 * that is too large by. Entries and polynomial carry a factor of 15/8, where rounding is finest. */
INLINE vec v_logistic(vec x)
{
    const vec rounder = v_splat(ROUNDER / 32 + EXPONENT_BIAS);
    x = v_clamp(x, -(EXPONENT_BIAS + 1) * LN2, NEGLIGIBLE_EXPONENT);
    vec shifted = v_fma(x, v_splat(-LOG2E), rounder);
    vec n = shifted - rounder;
    vec r = v_fma(n, v_splat(LN2_LOW), v_fma(n, v_splat(LN2_HIGH), x));
    /* Taylor's series, with the cubic term economised into the linear one. */
    const double reach = LN2 / 64, factor = 15.0 / 8;
    vec decay = v_fma(v_fma(r, v_splat(factor / 2), v_splat(-factor * (1 + reach * reach / 8))), r,
                      v_splat(factor));
    vec excess = v_look_up(LOGISTIC_TABLE, (vec_bits)shifted);
    return excess / v_fma((vec)((vec_bits)shifted << (FRACTION_BITS - 5)), decay, excess);
}

/* The addition formula, on x = k step + r with tanh(k step) from the table and tanh(r) = r / c. */
INLINE vec v_tanh(vec x)
{
    const real step = 75.0f / 128;
    x = v_clamp(x, -15 * step, 15 * step);
    vec shifted = v_fma(x, v_splat(1 / step), v_splat(ROUNDER));
    vec r = v_fnma(shifted - v_splat(ROUNDER), v_splat(step), x);
    vec c = v_fma(V_POLYNOMIAL(r * r, TANH_STEP_TERMS), r * r, v_splat(1));
    vec known = v_look_up(TANH_TABLE, (vec_bits)shifted);
    return v_fma(known, c, r) / v_fma(known, r, c);
}
#else
INLINE vec v_logistic(vec x) { return v_logistic_by_ratio(x); }
INLINE vec v_tanh(vec x) { return v_flip_sign(v_tanh_of_half(2 * v_abs(x)), x); }
#endif

/* x = 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2). */
typedef struct {
    vec exponent, fraction;
} log_parts;

/* For normal x > 0. Zero, infinity and NaN give finite parts. */
INLINE log_parts v_split_log(vec x)
{
    const vec_bits root_half = (vec_bits)v_splat(0.70710678118654752440);
    vec_bits shifted = (vec_bits)x + ((vec_bits)v_splat(1) - root_half);
    vec biased = (vec)((shifted >> FRACTION_BITS) | (vec_bits)v_splat(ROUNDER));
    vec mantissa = (vec)((shifted & (((real_bits)1 << FRACTION_BITS) - 1)) + root_half);
    return (log_parts){biased - v_splat(ROUNDER + EXPONENT_BIAS), mantissa - 1};
}

/* The same for subnormal x too. */
INLINE log_parts v_split_any_log(vec x)
{
    mask subnormal = v_less(x, v_splat(REAL_MIN));
    log_parts parts = v_split_log(x * v_select(subnormal, v_splat(0x1p64), v_splat(1)));
    parts.exponent -= v_select(subnormal, v_splat(64), v_splat(0));
    return parts;
}

/* The parts of a + b for a, b >= 0, with what the sum lost to rounding put back. */
INLINE log_parts v_split_log_of_sum(vec a, vec b)
{
    log_parts sum = v_split_log(a + b);
    vec lost = v_at_most(a, b) - ((a + b) - v_at_least(a, b));
    sum.fraction = v_fma(lost, v_power_of_two(-sum.exponent), sum.fraction);
    return sum;
}

/* log(1 + f) = 2 atanh(s) with s = f / (2 + f), arranged so that the exact f leads. */
INLINE vec v_log1p_reduced(vec f)
{
    vec s = v_divide_normal(f, f + 2);
    return v_fnma(s, v_fnma(s * s, V_POLYNOMIAL(s * s, LOG_TERMS), f), f);
}

INLINE vec v_log_of_parts(log_parts x)
{
    vec low = v_fma(x.exponent, v_splat(LN2_LOW), v_log1p_reduced(x.fraction));
    return v_fma(x.exponent, v_splat(LN2_HIGH), low);
}

/* For x > 0. Zero, infinity and NaN give a finite value, negative for zero. */
INLINE vec v_log(vec x) { return v_log_of_parts(v_split_any_log(x)); }

/* factor 2^offset x^power, from the parts of x and an integer offset. The product of power and
 * exponent is carried exactly, so the error does not grow with log(x). */
INLINE vec v_scaled_pow(vec factor, vec offset, log_parts x, double power)
{
    const real_bits exponent_room = BY_DTYPE(0xfff, 0x3fff);
    vec power_high = (vec)((vec_bits)v_splat(power) & ~exponent_room);
    vec whole = x.exponent * power_high;
    vec rest = v_fma(x.exponent, v_splat(power - power_high[0]),
                     v_log1p_reduced(x.fraction) * v_splat(power * LOG2E));
    const real far_out_of_range = 2 * EXPONENT_BIAS - 4;
    vec n = v_round(v_clamp(whole + rest + offset, -far_out_of_range, far_out_of_range));
    vec r = v_clamp((whole - (n - offset)) + rest, -1, 1) * v_splat(LN2);
    return v_ldexp(factor * v_exp_reduced(r), n);
}

/* For x >= 0. Zero and infinity give themselves, whatever the sign of the power. */
INLINE vec v_pow(vec x, double power)
{
    mask ordinary = v_less(v_splat(0), x) & v_less_equal(x, v_splat(REAL_MAX));
    return v_select(ordinary, v_scaled_pow(v_splat(1), v_splat(0), v_split_any_log(x), power), x);
}

/* atan(y / x) for y >= 0 and a moderate x > 0, by a turn of 0, pi/4 or pi/2. */
INLINE vec v_arctan_ratio(vec y, vec x)
{
    mask past_low = v_less(x * v_splat(0.5), y), past_high = v_less(x + x, y);
    vec t = v_select(past_high, -x, v_select(past_low, y - x, y)) /
            v_select(past_high, y, v_select(past_low, y + x, x));
    vec eighths = v_select(past_high, v_splat(2), v_select(past_low, v_splat(1), v_splat(0)));
    vec angle = v_fma(t * (t * t), V_POLYNOMIAL(t * t, ARCTAN_TERMS), t);
    return v_fma(eighths, v_splat(PI / 4), angle);
}

/* For x >= 0: (1 - exp(-x^2)) + exp(-x^2) (1 - erfcx(x)), two terms that never cancel. */
INLINE vec v_erf(vec x)
{
    x = v_at_most(x, v_splat(BY_DTYPE(4.25, 6.25)));
    vec decay_minus_one = v_decay_minus_one(-x * x);
    vec rise = v_fma(V_POLYNOMIAL(v_divide_normal(x, x + 2), ERF_TERMS), x, x);
    return v_fma(decay_minus_one + 1, rise, -decay_minus_one);
}

/* Pieces of pi, whose products with a count of half turns up to SINE_LIMIT / pi stay exact. */
#if HAS_FMA && REAL_BITS == 32
static const real PI_PIECES[] = {0x1.921fb6p+1f, -0x1.777a5cp-24f, -0x1.ee59dap-49f};
#define SINE_LIMIT 1e5
#elif HAS_FMA
static const real PI_PIECES[] = {0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53,
                                 -0x1.f1976b7ed8fbcp-109};
#define SINE_LIMIT 1e13
#elif REAL_BITS == 32
static const real PI_PIECES[] = {0x1.92p+1f, 0x1.fb4p-11f, 0x1.444p-23f, 0x1.68c234p-38f};
#define SINE_LIMIT 1e4
#else
static const real PI_PIECES[] = {0x1.921fb544p+1, 0x1.0b4611a6p-33, 0x1.3198a2e037073p-68};
#define SINE_LIMIT 1e6
#endif

static __attribute__((noinline, cold)) UNUSED vec v_mend_huge_angles(vec result, vec x, bool cosine)
{
    for (size_t lane = 0; lane < LANES; lane++)
        if (fabs(x[lane]) > SINE_LIMIT)
            result[lane] = isinf(x[lane]) ? NAN : cosine ? cos(x[lane]) : sin(x[lane]);
    return result;
}

/* sin(x), or cos(x) = sin(x + pi/2). Lanes beyond SINE_LIMIT take libm's long reduction. */
INLINE vec v_sine(vec x, bool cosine)
{
    const vec inverse_pi = v_splat(1 / PI), half = v_splat(0.5), rounder = v_splat(ROUNDER);
    vec shifted = cosine ? v_fma(x, inverse_pi, half) + rounder : v_fma(x, inverse_pi, rounder);
    vec half_turns = cosine ? shifted - rounder - half : shifted - rounder;
    vec r = x;
    UNROLLED
    for (size_t i = 0; i < sizeof PI_PIECES / sizeof *PI_PIECES; i++)
        r = v_fnma(half_turns, v_splat(PI_PIECES[i]), r);
    vec sine = v_clamp(v_fma(r * (r * r), V_POLYNOMIAL(r * r, SINE_TERMS), r), -1, 1);
    sine = v_flip_sign(sine, (vec)((vec_bits)shifted << (REAL_BITS - 1)));
    if (__builtin_expect(v_any(v_less(v_splat(SINE_LIMIT), v_abs(x))), 0))
        return v_mend_huge_angles(sine, x, cosine);
    return sine;
}
