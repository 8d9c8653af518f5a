#pragma once

#include "simd/vmath.h"

/* Multiples of a half below 8 are a few products, several times faster than v_pow. */
INLINE bool is_few_halves(double power)
{
    return (power >= 0 && power < 8 ? (int)(2 * power) : 0) == 2 * power;
}

INLINE vec to_halves(vec size, double power)
{
    const int halves = (int)(2 * power);
    vec result = halves & 1 ? v_sqrt(size) : v_splat(1);
    if (halves & 2)
        result *= size;
    if (halves & 4)
        result *= size * size;
    if (halves & 8)
        result *= (size * size) * (size * size);
    return result;
}

INLINE vec to_power(vec size, double power)
{
    return is_few_halves(power) ? to_halves(size, power) : v_pow(size, power);
}
