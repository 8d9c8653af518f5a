#pragma once

#include "simd/vec.h"

INLINE vec_bits v_lane_numbers(void)
{
    static const union {
        real_bits numbers[16];
        vec_bits lanes;
    } order = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    return order.lanes;
}

INLINE mask v_lanes_below(size_t count)
{
    return v_less(__builtin_convertvector(v_lane_numbers(), vec), v_splat((real)(int)count));
}

/* Lane i takes lane from[i] of a followed by b. */
INLINE vec v_shuffle(vec a, vec b, vec_bits from)
{
#ifdef __clang__
    vec result = a;
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        result[lane] = from[lane] < LANES ? a[from[lane]] : b[from[lane] - LANES];
    return result;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

/* Transposes LANES vectors, by swapping the off-diagonal quarters of ever larger squares. */
INLINE void v_transpose(vec *square)
{
    const vec_bits lanes = v_lane_numbers();
    UNROLLED
    for (int level = 0; level < __builtin_ctz(LANES); level++) {
        const real_bits size = 1 << level;
        vec_bits upper = lanes + ((lanes >> level) & 1) * (real_bits)(LANES - size);
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            if (!(i & size)) {
                vec a = square[i], b = square[i + size];
                square[i] = v_shuffle(a, b, upper);
                square[i + size] = v_shuffle(a, b, upper + size);
            }
        }
    }
}
