/* Terms that count. */
#include "kernels/tile.h"
#include "simd/bits.h"

INLINE vec unequal(vec sum, vec x, const operands *with)
{
    return v_add_where(v_unequal(x, *with->planes), sum, with->weight);
}
TILE_KERNEL(unequal, METRIC_SUM, .height = 4, .weighted = true, .crosses_panels = true)

INLINE vec differing(vec sum, vec x, const operands *with)
{
    return v_add_where(v_differ(x, *with->planes), sum, with->weight);
}
TILE_KERNEL(differing, METRIC_SUM, .height = 4, .weighted = true, .crosses_panels = true)

INLINE vec equal(vec sum, vec x, const operands *with)
{
    return v_add_where(v_equal(x, *with->planes), sum, with->weight);
}
TILE_KERNEL(equal, METRIC_SUM, .height = 4, .weighted = true)

INLINE vec add_integers(vec a, vec b) { return (vec)((vec_bits)a + (vec_bits)b); }

INLINE vec common_bits(vec count, vec x, const operands *with)
{
    return add_integers(count, (vec)v_count_bits((vec_bits)x & (vec_bits)*with->planes));
}
TILE_KERNEL(common_bits, .n_planes = 1, .merge = add_integers, .height = 2, .needs_padded_y = true)
