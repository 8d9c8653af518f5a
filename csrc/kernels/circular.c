/* The transform that adds a column with each row's square. */
#include "kernels/kernels.h"
#include "simd/transpose.h"

#define MOST_LOOSE 3 /* values at a row's end that are summed one by one, and added last */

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
        if (n - i > MOST_LOOSE) {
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
        target[n] = n > MOST_LOOSE || n >= LANES ? v_sum(sum) + rest : rest;
    }
}

/* The next block's rows follow these. */
INLINE vec copy_column(const ftf_view *from, const ftf_view *to, size_t column, size_t row,
                       size_t n_rows)
{
    const real *source = (const real *)ftf_row(from, column) + row;
    v_prefetch(source, n_rows * sizeof(real));
    const vec value = v_load(source);
    v_store((real *)ftf_row(to, column) + row, value);
    return value;
}

/* Lanes run over rows, and each takes the steps of append_square. */
void KERNEL(append_square_to_columns)(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n)
{
    const ftf_view from = ftf_transposed(*x), to = ftf_transposed(*y);
    const size_t n_in_lanes = n % LANES > MOST_LOOSE ? n : n - n % LANES;
    for (size_t next = 0; next < n_rows; next += LANES) {
        const size_t row = v_step_start(next, n_rows);
        vec sums[LANES] = {0}, rest = v_splat(0);
        for (size_t i = 0; i < n_in_lanes; i += LANES) {
            UNROLLED
            for (size_t k = 0; k < LANES; k++) {
                if (i + k == n_in_lanes)
                    break;
                const vec value = copy_column(&from, &to, i + k, row, n_rows);
                sums[k] = v_fma(value, value, sums[k]);
            }
        }
        for (size_t i = n_in_lanes; i < n; i++) {
            const vec value = copy_column(&from, &to, i, row, n_rows);
            rest += value * value;
        }
        UNROLLED
        for (int level = __builtin_ctz(LANES) - 1; level >= 0; level--) {
            UNROLLED
            for (size_t k = 0; k < (size_t)1 << level; k++)
                sums[k] += sums[k + ((size_t)1 << level)];
        }
        v_store((real *)ftf_row(&to, n) + row, sums[0] + rest);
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
