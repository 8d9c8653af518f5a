/* The primitives of vec.h that short vectors do best one lane at a time. */
#pragma once

#if FTF_VECTOR_BITS == 128
INLINE vec v_load_first(const real *from, size_t count, real filler)
{
    vec v = v_splat(filler);
    UNROLLED
    for (size_t lane = 0; lane < LANES - 1; lane++)
        if (lane < count)
            v[lane] = from[lane];
    return v;
}
#endif

/* Lane i takes lane i ^ distance. */
INLINE vec v_swap_lanes(vec x, size_t distance)
{
    vec swapped = x;
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        swapped[lane] = x[lane ^ distance];
    return swapped;
}

/* AVX2 has a masked store, but AMD cores run it in microcode. */
INLINE void v_store_first(real *to, vec v, size_t count)
{
    UNROLLED
    for (int level = __builtin_ctz(LANES) - 1; level >= 0; level--) {
        const size_t size = (size_t)1 << level;
        if (count & size) {
            memcpy(to, &v, size * sizeof(real));
            to += size;
            v = v_swap_lanes(v, size);
        }
    }
}

INLINE real v_sum(vec x)
{
    UNROLLED
    for (size_t distance = LANES / 2; distance > 0; distance /= 2)
        x += v_swap_lanes(x, distance);
    return x[0];
}

INLINE real v_largest(vec x)
{
    UNROLLED
    for (size_t distance = LANES / 2; distance > 0; distance /= 2)
        x = v_at_least(x, v_swap_lanes(x, distance));
    return x[0];
}
