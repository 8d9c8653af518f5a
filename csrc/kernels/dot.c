/* The term of the fan-in layers: w @ x, starting from the bias. */
#include "kernels/tile.h"

INLINE vec multiply_add(vec sum, vec x, const vec *weight) { return v_fma(x, *weight, sum); }
INLINE vec add(vec a, vec b) { return a + b; }

static const term DOT = {.n_planes = 1, .step = multiply_add, .merge = add, .fold = v_sum};

TILE_KERNELS(dot, DOT);
