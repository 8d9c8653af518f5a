/* What the output functions of catalogue.def share. The files beside this one hold each function
 * and its derivative, by family.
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
