/* Terms for continuous columns in which NaN marks a missing value. */
#include "kernels/terms/power.h"
#include "kernels/tile.h"

INLINE vec square_or_one(vec sum, vec x, const operands *with)
{
    vec z = x - *with->planes;
    vec scaled = v_select(v_equal(z, z), z * with->weight, v_splat(1));
    return v_fma(scaled, scaled, sum);
}
TILE_KERNEL(square_or_one, METRIC_SUM, .height = BY_REGISTERS(4, 3), .weighted = true,
            .crosses_panels = true)

INLINE vec power_or_one(vec sum, vec x, const operands *with)
{
    vec z = x - *with->planes;
    return sum + v_select(v_is_nan(z), v_splat(1), to_power_compactly(v_abs(z), with->power));
}
TILE_KERNEL(power_or_one, METRIC_SUM, .height = 1)

INLINE vec absolute_or_zero(vec sum, vec x, const operands *with)
{
    return v_fma(v_positive_part(v_abs(x - *with->planes)), with->weight, sum);
}
TILE_KERNEL(absolute_or_zero, METRIC_SUM, .height = BY_REGISTERS(4, 3), .weighted = true,
            .crosses_panels = true)
