#include "kernels/tile.h"

INLINE vec product(vec sum, vec x, const operands *with) { return v_fma(x, *with->planes, sum); }
TILE_KERNEL(product, SUM, .height = 6, .fold = v_sum)
