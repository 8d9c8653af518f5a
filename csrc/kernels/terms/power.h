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

static __attribute__((noinline)) UNUSED vec call_pow(vec size, double power)
{
    return v_pow(size, power);
}

/* For rare uses, where copies of v_pow would be most of a kernel's code. */
INLINE vec to_power_compactly(vec size, double power)
{
    return __builtin_expect(is_few_halves(power), 1) ? to_halves(size, power)
                                                     : call_pow(size, power);
}

INLINE vec to_power(vec size, double power)
{
    return is_few_halves(power) ? to_halves(size, power) : v_pow(size, power);
}
