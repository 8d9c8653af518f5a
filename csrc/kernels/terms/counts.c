/* Terms that count. */
#include "kernels/tile.h"

INLINE vec unequal(vec sum, vec x, const operands *with)
{
    return v_add_where(v_unequal(x, *with->planes), sum, with->weight);
}
TILE_KERNEL(unequal, SUM, .height = 4, .weighted = true)

INLINE vec differing(vec sum, vec x, const operands *with)
{
    return v_add_where(v_differ(x, *with->planes), sum, with->weight);
}
TILE_KERNEL(differing, SUM, .height = 4, .weighted = true)

INLINE vec equal(vec sum, vec x, const operands *with)
{
    return v_add_where(v_equal(x, *with->planes), sum, with->weight);
}
TILE_KERNEL(equal, SUM, .height = 4, .weighted = true)

INLINE vec add_integers(vec a, vec b) { return (vec)((vec_bits)a + (vec_bits)b); }

/* Adds neighbouring fields of ever more bits. No kernel set has an instruction for it. */
INLINE vec common_bits(vec count, vec x, const operands *with)
{
    const real_bits ones = ~(real_bits)0;
    vec_bits bits = (vec_bits)x & (vec_bits)*with->planes;
    bits -= (bits >> 1) & (ones / 3);
    bits = (bits & (ones / 5)) + ((bits >> 2) & (ones / 5));
    bits = (bits + (bits >> 4)) & (ones / 17);
    UNROLLED
    for (int shift = 8; shift < REAL_BITS; shift *= 2)
        bits += bits >> shift;
    return add_integers(count, (vec)(bits & 0x7f));
}
TILE_KERNEL(common_bits, .n_planes = 1, .merge = add_integers, .height = 2)
