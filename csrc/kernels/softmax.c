/* Softmax along rows. The width alone chooses the method, so a row's bits never depend on its
 * batch. A NaN, a +inf or a row of only -inf makes some x - max NaN, and the sum spreads it. */
#include "kernels/kernels.h"
#include "simd/vmath.h"

#define SHORT_ROW 12

/* A sum of terms in [0, 1] with its rounding error. Starting at 1 keeps the total above every
 * term, which is all that the two-step error formula needs. */
typedef struct {
    vec total, lost;
} exact_sum;

INLINE exact_sum empty_sum(void) { return (exact_sum){v_splat(1), v_splat(0)}; }
INLINE vec sum_value(exact_sum sum) { return (sum.total - 1) + sum.lost; }

INLINE exact_sum add_term(exact_sum sum, vec term)
{
    vec total = sum.total + term;
    return (exact_sum){total, sum.lost + (term - (total - sum.total))};
}

/* Moves what was lost back into the total, before its own rounding can build up. */
INLINE exact_sum renormalize(exact_sum sum)
{
    return add_term((exact_sum){sum.total, v_splat(0)}, sum.lost);
}

static void softmax_long_row(const real *x, real *y, size_t n)
{
    vec largest = v_splat(-INFINITY);
    for (size_t i = 0; i < n; i += LANES)
        largest = v_at_least(largest, v_load_upto(x + i, n - i, -INFINITY));
    largest = v_splat(v_largest(largest));

    /* The last vector waits in a register: a partial store is slow to read back. */
    const size_t last = (n - 1) / LANES * LANES;
    vec last_terms = v_decay(v_load_upto(x + last, n - last, -INFINITY) - largest);
    exact_sum sum = add_term(empty_sum(), last_terms);
    for (size_t i = 0; i < last; i += LANES) {
        vec terms = v_decay(v_load(x + i) - largest);
        sum = add_term(sum, terms);
        v_store(y + i, terms);
        if (i % (256 * LANES) == 255 * LANES)
            sum = renormalize(sum);
    }

    vec total = v_splat(v_sum(sum_value(sum)));
    for (size_t i = 0; i < last; i += LANES)
        v_store(y + i, v_divide_normal(v_load(y + i), total));
    v_store_upto(y + last, v_divide_normal(last_terms, total), n - last);
}

/* Short rows would leave lanes idle, so they are turned to give each lane a row. */
#define TURNED_ROWS (4 * LANES)

static void softmax_short_rows(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n)
{
    _Alignas(vec) real columns[SHORT_ROW][TURNED_ROWS];
    for (size_t i = 0; i < n; i++)
        v_store(columns[i] + (n_rows - 1) / LANES * LANES, v_splat(0));
    for (size_t row = 0; row < n_rows; row++) {
        const real *from = ftf_row(x, row);
        for (size_t i = 0; i < n; i++)
            columns[i][row] = from[i];
    }
    for (size_t row = 0; row < n_rows; row += LANES) {
        vec largest = v_load(columns[0] + row);
        for (size_t i = 1; i < n; i++)
            largest = v_at_least(largest, v_load(columns[i] + row));
        exact_sum sum = empty_sum();
        for (size_t i = 0; i < n; i++) {
            vec terms = v_decay(v_load(columns[i] + row) - largest);
            sum = add_term(sum, terms);
            v_store(columns[i] + row, terms);
        }
        for (size_t i = 0; i < n; i++)
            v_store(columns[i] + row, v_divide_normal(v_load(columns[i] + row), sum_value(sum)));
    }
    for (size_t row = 0; row < n_rows; row++) {
        real *to = ftf_row(y, row);
        for (size_t i = 0; i < n; i++)
            to[i] = columns[i][row];
    }
}

void KERNEL(softmax)(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n_columns)
{
    if (n_columns > SHORT_ROW) {
        for (size_t row = 0; row < n_rows; row++)
            softmax_long_row(ftf_row(x, row), ftf_row(y, row), n_columns);
        return;
    }
    for (size_t row = 0; row < n_rows; row += TURNED_ROWS) {
        ftf_view from = ftf_view_from(x, row, 0), to = ftf_view_from(y, row, 0);
        softmax_short_rows(&from, &to, ftf_min(TURNED_ROWS, n_rows - row), n_columns);
    }
}

void KERNEL(softmax_gradient)(const ftf_view *g, const ftf_view *f, size_t n_rows, size_t n)
{
    for (size_t row = 0; row < n_rows; row++) {
        const real *gradient = ftf_row(g, row);
        real *share = ftf_row(f, row);
        vec total = v_splat(0);
        for (size_t block = 0; block < n; block += FTF_FEATURE_BLOCK) {
            vec sum = v_splat(0);
            for (size_t i = block; i < ftf_min(n, block + FTF_FEATURE_BLOCK); i += LANES)
                sum = v_fma(v_load_upto(share + i, n - i, 0), v_load_upto(gradient + i, n - i, 0),
                            sum);
            total += sum;
        }
        vec mean = v_splat(v_sum(total));
        for (size_t i = 0; i < n; i += LANES) {
            vec excess = v_load_upto(gradient + i, n - i, 0) - mean;
            v_store_upto(share + i, v_load_upto(share + i, n - i, 0) * excess, n - i);
        }
    }
}
