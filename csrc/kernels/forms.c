/* The steps before and after the product in a unit's quadratic form. */
#include "kernels/kernels.h"
#include "simd/transpose.h"

void KERNEL(offsets)(const ftf_view *x, const void *center, const ftf_view *z, size_t n_rows,
                     size_t n)
{
    const ftf_view from = *x, to = *z;
    for (size_t i = 0; i < n; i += LANES) {
        const vec middle = v_load_upto((const real *)center + i, n - i, 0);
        for (size_t row = 0; row < n_rows; row++) {
            const vec offset =
                v_load_upto((const real *)ftf_row(&from, row) + i, n - i, 0) - middle;
            v_store((real *)ftf_row(&to, row) + i, offset);
        }
    }
}

INLINE vec dot_by_lane(const real *a, const real *b, size_t n)
{
    vec sum = v_splat(0);
    for (size_t i = 0; i < n; i += LANES)
        sum = v_fma(v_load(a + i), v_load_upto(b + i, n - i, 0), sum);
    return sum;
}

void KERNEL(doubled_dots)(const ftf_view *a, const ftf_view *b, const ftf_view *y, size_t n_rows,
                          size_t n)
{
    const ftf_view left = *a, right = *b, to = *y;
    for (size_t row = 0; row < n_rows; row++)
        *(real *)ftf_row(&to, row) =
            2 * v_sum(dot_by_lane(ftf_row(&left, row), ftf_row(&right, row), n));
}
