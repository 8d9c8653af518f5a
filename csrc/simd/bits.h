#pragma once

#include "simd/vec.h"

#ifndef HAS_COUNT_BITS
/* Adds neighbouring fields of ever more bits. */
INLINE vec_bits v_count_bits(vec_bits bits)
{
    const real_bits ones = ~(real_bits)0;
    bits -= (bits >> 1) & (ones / 3);
    bits = (bits & (ones / 5)) + ((bits >> 2) & (ones / 5));
    bits = (bits + (bits >> 4)) & (ones / 17);
    UNROLLED
    for (int shift = 8; shift < REAL_BITS; shift *= 2)
        bits += bits >> shift;
    return bits & 0x7f;
}
#endif
