/* Terms that divide by the size of their two values. */
#include "kernels/tile.h"
#include "simd/vmath.h"

/* The Canberra terms take rows prepared as FTF_MODERATE, so no product below is out of range. */
typedef struct {
    vec above, below;
} fraction;

INLINE fraction canberra_fraction(vec x, const operands *with, bool sums_first)
{
    const vec y = *with->planes;
    return (fraction){v_abs(x - y), sums_first ? v_abs(x + y) : v_abs(x) + v_abs(y)};
}

/* The divider sets the pace in float64, so two features share a division. */
INLINE vec add_fractions(vec sum, const vec x[2], const operands with[2], bool sums_first)
{
    fraction a = canberra_fraction(x[0], &with[0], sums_first);
    fraction b = canberra_fraction(x[1], &with[1], sums_first);
    vec above = a.above * with[0].weight * b.below + b.above * with[1].weight * a.below;
    return sum + above / (a.below * b.below);
}

#define CANBERRA(name, sums_first)                                                                 \
    INLINE vec name(vec sum, vec x, const operands *with)                                          \
    {                                                                                              \
        fraction f = canberra_fraction(x, with, sums_first);                                       \
        return v_fma(f.above / f.below, with->weight, sum);                                        \
    }                                                                                              \
    INLINE UNUSED vec name##_twice(vec sum, const vec x[2], const operands with[2])                \
    {                                                                                              \
        return add_fractions(sum, x, with, sums_first);                                            \
    }                                                                                              \
    TILE_KERNEL(name, METRIC_SUM, .double_step = BY_DTYPE(NULL, name##_twice), .height = 2,        \
                .weighted = true)

CANBERRA(canberra, false)
CANBERRA(canberra_abs_sum, true)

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
TILE_KERNEL(divergence, METRIC_SUM, .height = 1)
