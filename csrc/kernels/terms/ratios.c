/* Terms that divide by the size of their two values. */
#include "kernels/tile.h"
#include "simd/vmath.h"

/* 0 / 0 gives 0. A denominator that overflowed gives NaN, which sends the pair to be redone. */
INLINE vec add_ratio(vec sum, vec difference, vec size, vec weight)
{
    vec ratio = v_abs(difference) / v_select(v_equal(difference, v_splat(0)), v_splat(1), size);
    return v_fma(ratio, v_fma(size, v_splat(0), weight), sum);
}

INLINE vec canberra(vec sum, vec x, const operands *with)
{
    return add_ratio(sum, x - *with->planes, v_abs(x) + v_abs(*with->planes), with->weight);
}
TILE_KERNEL(canberra, SUM, .height = 2, .weighted = true)

INLINE vec canberra_abs_sum(vec sum, vec x, const operands *with)
{
    return add_ratio(sum, x - *with->planes, v_abs(x + *with->planes), with->weight);
}
TILE_KERNEL(canberra_abs_sum, SUM, .height = 2, .weighted = true)

/* With t = (x - y) / (x + y) the term is (x + y) times the sum of t^2k / (2k (2k - 1)). The two
 * logarithms cancel for small t, so the series serves up to |t| = 1/4. */
INLINE vec divergence(vec sum, vec x, const operands *with)
{
    static const real series[] = {1.0 / 2,   1.0 / 12,  1.0 / 30,  1.0 / 56,  1.0 / 90,
                                  1.0 / 132, 1.0 / 182, 1.0 / 240, 1.0 / 306, 1.0 / 380};
    const vec y = *with->planes, total = x + y;
    const vec inverse = v_divide_normal(v_splat(2), v_at_least(total, v_splat(4 * REAL_MIN)));
    vec t = (x - y) * inverse * v_splat(0.5);
    vec near = total * (t * t) * v_polynomial(t * t, series, BY_DTYPE(4, 10));
    vec far =
        x * v_log_of_parts(v_split_log(x * inverse)) + y * v_log_of_parts(v_split_log(y * inverse));
    return sum + v_select(v_less(t * t, v_splat(1.0 / 16)), near, far);
}
TILE_KERNEL(divergence, SUM, .height = 1)
