#include "kernels/tile.h"

INLINE vec product(vec sum, vec x, const operands *with) { return v_fma(x, *with->planes, sum); }
FETCHING_TILE_KERNEL(product, SUM, .height = 6, .has_lone_units = true, .ignores_padding = true,
                     .crosses_panels = true)

/* x.T @ units, as a gradient needs it, with nothing copied. */
INLINE vec turned_product(vec sum, vec x, const operands *with) { return product(sum, x, with); }
TILE_KERNEL(turned_product, SUM, .height = 6, .turned = true)
