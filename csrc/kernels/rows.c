/* The light work on rows before and after the tiles. */
#include "kernels/kernels.h"
#include "simd/vec.h"

void KERNEL(scale)(const ftf_scaling *scaling, const ftf_view *x, const ftf_view *y, size_t n_rows,
                   size_t n_columns)
{
    const real *centers = scaling->center, *factors = scaling->factor, *shifts = scaling->shift;
    const real low = scaling->low, high = scaling->high;
    const ftf_view from = *x, to = *y;
    for (size_t i = 0; i < n_columns; i += LANES) {
        const size_t count = n_columns - i;
        const vec center = v_load_upto(centers + i, count, 0);
        const vec factor = v_load_upto(factors + i, count, 0);
        const vec shift = v_load_upto(shifts + i, count, 0);
        for (size_t row = 0; row < n_rows; row++) {
            vec value = v_load_upto((const real *)ftf_row(&from, row) + i, count, 0);
            /* Not fused, so that it rounds as the scalers it stands in for do. */
            value = v_clamp((value - center) * factor + shift, low, high);
            v_store_upto((real *)ftf_row(&to, row) + i, value, count);
        }
    }
}

void KERNEL(impute)(const double *missing, const double *fill, const ftf_view *x, const ftf_view *y,
                    size_t n_rows, size_t n_columns)
{
    const ftf_view from = *x, to = *y;
    for (size_t i = 0; i < n_columns; i += LANES) {
        const size_t count = ftf_min(LANES, n_columns - i);
        real marks[LANES] = {0}, fills[LANES] = {0};
        for (size_t lane = 0; lane < count; lane++) {
            marks[lane] = missing[i + lane];
            fills[lane] = fill[i + lane];
        }
        const vec mark = v_load(marks), filler = v_load(fills);
        for (size_t row = 0; row < n_rows; row++) {
            const vec value = v_load_upto((const real *)ftf_row(&from, row) + i, count, 0);
            const mask is_missing = v_equal(value, mark) | (v_is_nan(value) & v_is_nan(mark));
            v_store_upto((real *)ftf_row(&to, row) + i, v_select(is_missing, filler, value), count);
        }
    }
}

/* Gives a lane the bits of NaN where its value is refused. */
INLINE vec_bits refusals(vec value, bool allows_nan)
{
    return (vec_bits)(allows_nan ? v_select(v_equal(v_abs(value), v_splat(INFINITY)),
                                            (vec) ~(vec_bits){0}, v_splat(0))
                                 : value - value);
}

INLINE bool all_finite(const real *x, size_t n, bool allows_nan)
{
    vec_bits seen = {0};
    size_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES)
        seen |= refusals(v_load(x + i), allows_nan) | refusals(v_load(x + i + LANES), allows_nan);
    for (; i < n; i += LANES)
        seen |= refusals(v_load_upto(x + i, n - i, 0), allows_nan);
    return !v_any(v_is_nan((vec)seen));
}

INLINE size_t find_row(const ftf_view *x, size_t n_rows, size_t n_columns, bool allows_nan)
{
    if (ftf_rows_adjoin(x, n_columns) && all_finite(ftf_row(x, 0), n_rows * n_columns, allows_nan))
        return n_rows;
    size_t row = 0;
    while (row < n_rows && all_finite(ftf_row(x, row), n_columns, allows_nan))
        row++;
    return row;
}

size_t KERNEL(find_non_finite)(const ftf_view *x, size_t n_rows, size_t n_columns)
{
    return find_row(x, n_rows, n_columns, false);
}

size_t KERNEL(find_infinite)(const ftf_view *x, size_t n_rows, size_t n_columns)
{
    return find_row(x, n_rows, n_columns, true);
}

static size_t argmax_short(const real *x, size_t n)
{
    size_t best = 0;
    real largest = x[0];
    for (size_t i = 1; i < n; i++) {
        /* Arithmetic, since a branch on the winner cannot be predicted. */
        best += (i - best) & -(size_t)(x[i] > largest);
        largest = x[i] > largest ? x[i] : largest;
    }
    return best;
}

static size_t argmax_long(const real *x, size_t n)
{
    const vec largest = v_maximum_of(x, n);
    size_t i = 0;
    while (i + LANES < n && !v_any(v_less_equal(largest, v_load(x + i))))
        i += LANES;
    return i + argmax_short(x + i, ftf_min(LANES, n - i));
}

void KERNEL(argmax)(const ftf_view *x, int64_t *columns, size_t n_rows, size_t n_columns)
{
    for (size_t row = 0; row < n_rows; row++)
        columns[row] = (n_columns <= 32 ? argmax_short : argmax_long)(ftf_row(x, row), n_columns);
}

INLINE vec total_with(vec total, const char *values, size_t count, vec middle, bool squares)
{
    const vec offset = v_load_upto((const real *)values, count, 0) - middle;
    return total + (squares ? offset * offset : offset);
}

void KERNEL(total_columns)(const ftf_view *x, size_t n_rows, size_t n_columns, const void *center,
                           bool squares, void *totals)
{
    for (size_t i = 0; i < n_columns; i += LANES) {
        const size_t count = n_columns - i;
        vec sum = v_splat(0), other = sum; /* two, since each addition waits for the last */
        const vec middle = center ? v_load_upto((const real *)center + i, count, 0) : sum;
        const char *values = x->data + i * sizeof(real);
        for (size_t row = 0; row + 1 < n_rows; row += 2, values += 2 * x->row_stride) {
            sum = total_with(sum, values, count, middle, squares);
            other = total_with(other, values + x->row_stride, count, middle, squares);
        }
        sum += n_rows % 2 ? total_with(other, values, count, middle, squares) : other;
        v_store_upto((real *)totals + i, v_load_upto((real *)totals + i, count, 0) + sum, count);
    }
}

double KERNEL(smallest_magnitude)(const ftf_view *x, size_t n_rows, size_t n_columns)
{
    vec least = v_splat(INFINITY);
    for (size_t row = 0; row < n_rows; row++) {
        for (size_t i = 0; i < n_columns; i += LANES) {
            vec size = v_abs(v_load_upto((const real *)ftf_row(x, row) + i, n_columns - i, 0));
            least = v_select(v_less(v_splat(0), size) & v_less(size, least), size, least);
        }
    }
    return -v_largest(-least);
}

INLINE void multiply(const real *a, const real *b, real *y, size_t n, bool accumulates, bool chains)
{
    for (size_t i = 0; i < n; i += LANES) {
        vec first = v_load_upto(a + i, n - i, 0), second = v_load_upto(b + i, n - i, 0);
        vec product = first * (chains ? v_unless_zero(first, second) : second);
        v_store_upto(y + i, accumulates ? v_load_upto(y + i, n - i, 0) + product : product, n - i);
    }
}

void KERNEL(multiply)(const void *a, const void *b, void *y, size_t n, bool accumulates)
{
    multiply(a, b, y, n, accumulates, false);
}

void KERNEL(chain)(const void *a, const void *b, void *y, size_t n, bool accumulates)
{
    multiply(a, b, y, n, accumulates, true);
}

void KERNEL(multiply_rows)(const ftf_view *factors, const ftf_view *x, const ftf_view *y,
                           size_t n_rows, size_t n_columns)
{
    const ftf_view by = *factors, from = *x, to = *y;
    for (size_t i = 0; i < n_columns; i += LANES) {
        const char *factor = by.data, *values = from.data + i * sizeof(real);
        char *products = to.data + i * sizeof(real);
        for (size_t row = 0; row < n_rows; row++) {
            v_store((real *)products, *(const real *)factor * v_load((const real *)values));
            factor += by.row_stride, values += from.row_stride, products += to.row_stride;
        }
    }
}

double KERNEL(add)(void *result, const void *x, double factor, size_t n)
{
    real *y = result;
    vec largest = v_splat(0);
    for (size_t i = 0; i < n; i += LANES) {
        vec sum = v_fma(v_splat(factor), v_load_upto((const real *)x + i, n - i, 0),
                        v_load_upto(y + i, n - i, 0));
        v_store_upto(y + i, sum, n - i);
        largest = v_at_least(largest, v_abs(sum));
    }
    return v_largest(largest);
}

void KERNEL(multiply_all)(void *values, double factor, size_t n)
{
    real *y = values;
    for (size_t i = 0; i < n; i += LANES)
        v_store_upto(y + i, v_splat(factor) * v_load_upto(y + i, n - i, 0), n - i);
}
