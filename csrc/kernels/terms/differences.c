/* The Minkowski family. All subtract first, so close rows far from the origin keep their digits. */
#include "kernels/terms/power.h"
#include "kernels/tile.h"

INLINE vec square(vec sum, vec x, const operands *with)
{
    vec z = x - *with->planes;
    return v_fma(z, z, sum);
}
FETCHING_TILE_KERNEL(square, SUM, .height = 6, .has_lone_units = true, .crosses_panels = true,
                     .goes_abreast = true)

INLINE vec known_square(vec sum, vec x, const operands *with) { return square(sum, x, with); }
TILE_KERNEL(known_square, METRIC_SUM, .height = 4, .may_skip = true)

INLINE vec weighted_square(vec sum, vec x, const operands *with)
{
    vec z = x - *with->planes;
    return v_fma(z * with->weight, z, sum);
}
TILE_KERNEL(weighted_square, METRIC_SUM, .height = 4, .weighted = true, .crosses_panels = true)

/* Weights of 1 cost nothing: the FMA runs beside the subtraction, where an addition would queue. */
INLINE vec absolute(vec sum, vec x, const operands *with)
{
    return v_fma(v_abs(x - *with->planes), with->weight, sum);
}
FETCHING_TILE_KERNEL(absolute, METRIC_SUM, .height = 4, .weighted = true, .crosses_panels = true)

INLINE vec cube(vec sum, vec x, const operands *with)
{
    vec z = x - *with->planes;
    return v_fma(z * z, v_abs(z) * with->weight, sum);
}
TILE_KERNEL(cube, METRIC_SUM, .height = 3, .weighted = true)

INLINE vec power(vec sum, vec x, const operands *with)
{
    return v_fma(to_power(v_abs(x - *with->planes), with->power), with->weight, sum);
}
TILE_KERNEL(power, METRIC_SUM, .height = 1, .weighted = true)

INLINE vec largest(vec so_far, vec x, const operands *with)
{
    return v_larger_magnitude(so_far, v_abs(x - *with->planes));
}
TILE_KERNEL(largest, .n_planes = 1, .merge = v_larger_magnitude, .height = 4,
            .needs_padded_y = true, .crosses_panels = true)
