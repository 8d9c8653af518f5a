/* The transform that adds a column with each row's square. */
#include "kernels/kernels.h"
#include "simd/transpose.h"

/* Lanes run over adjoining rows of n values. Returns how many it did. */
INLINE size_t append_to_woven(const real *x, real *y, size_t n_rows, size_t n)
{
    size_t row = 0;
    for (; row + LANES <= n_rows; row += LANES, x += n * LANES, y += (n + 1) * LANES) {
        vec columns[V_MOST_STRANDS] = {0};
        v_load_columns(x, n, columns);
        UNROLLED
        for (size_t i = 0; i < n; i++)
            columns[n] += columns[i] * columns[i];
        UNROLLED
        for (size_t i = 0; i <= n; i++)
            v_store(y + i * LANES, v_weave(columns, n + 1, i, false));
    }
    return row;
}

void KERNEL(append_square)(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n)
{
    const ftf_view from = *x, to = *y;
    size_t row = 0;
    if (n < V_MOST_STRANDS && n < LANES && ftf_rows_adjoin(x, n) && ftf_rows_adjoin(y, n + 1)) {
        const real *source = (const real *)from.data;
        real *target = (real *)to.data;
        row = n == 1   ? append_to_woven(source, target, n_rows, 1)
              : n == 2 ? append_to_woven(source, target, n_rows, 2)
                       : append_to_woven(source, target, n_rows, 3);
    }
    const bool may_spill = LANES <= 8 && ftf_rows_adjoin(y, n + 1);
    for (; row < n_rows; row++) {
        const real *source = ftf_row(&from, row);
        real *target = ftf_row(&to, row);
        vec sum = v_splat(0);
        size_t i = 0;
        for (; i + LANES <= n; i += LANES) {
            const vec value = v_load_once(source + i);
            v_store(target + i, value);
            sum = v_fma(value, value, sum);
        }
        real rest = 0;
        if (n - i > 3) {
            const vec value = v_load_first(source + i, n - i, 0);
            if (may_spill && row + 2 < n_rows) /* into the next rows, which are written later */
                v_store(target + i, value);
            else
                v_store_first(target + i, value, n - i);
            sum = v_fma(value, value, sum);
            i = n;
        }
        for (; i < n; i++)
            rest += (target[i] = source[i]) * source[i];
        target[n] = n > 3 || n >= LANES ? v_sum(sum) + rest : rest;
    }
}

void KERNEL(retract_square)(const ftf_view *x, const ftf_view *dy, const ftf_view *dx,
                            size_t n_rows, size_t n)
{
    const ftf_view rows = *x, from = *dy, to = *dx;
    for (size_t row = 0; row < n_rows; row++) {
        const real *own = ftf_row(&rows, row), *above = ftf_row(&from, row);
        const vec pull = v_splat(2 * above[n]);
        for (size_t i = 0; i < n; i += LANES) {
            const vec value = v_unless_zero(pull, v_load_upto(own + i, n - i, 0));
            v_store_upto((real *)ftf_row(&to, row) + i,
                         v_fma(pull, value, v_load_upto(above + i, n - i, 0)), n - i);
        }
    }
}
