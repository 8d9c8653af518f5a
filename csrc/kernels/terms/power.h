#pragma once

#include "simd/vmath.h"

/* size^power. Multiples of a half below 8 are a few products, several times faster than v_pow. */
INLINE vec to_power(vec size, double power)
{
    int halves = power < 8 ? (int)(2 * power) : 0;
    if (halves != 2 * power)
        return v_pow(size, power);
    vec result = halves & 1 ? v_sqrt(size) : v_splat(1);
    if (halves & 2)
        result *= size;
    if (halves & 4)
        result *= size * size;
    if (halves & 8)
        result *= (size * size) * (size * size);
    return result;
}
