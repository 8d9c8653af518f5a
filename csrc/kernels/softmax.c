/* Softmax and its logarithm along rows. The width alone chooses the method, so a row's bits never
 * depend on its batch. A NaN, a +inf or a row of only -inf makes some x - max NaN, and the sum
 * spreads it. */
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
    const vec largest = v_maximum_of(x, n);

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

/* The logarithm at a row's maximum is -log(1 + the other terms), which may be tiny. So the terms
 * of 1 are counted apart, and the sum of the rest starts at 0. */
typedef struct {
    exact_sum below;
    vec ties;
} log_sum;

INLINE log_sum add_exponential(log_sum sum, vec offset)
{
    const mask is_tie = v_equal(offset, v_splat(0));
    vec term = v_select(is_tie, v_splat(0), v_decay(offset)), total = sum.below.total;
    exact_sum ordered = {v_at_least(total, term), sum.below.lost};
    return (log_sum){add_term(ordered, v_at_most(term, total)),
                     v_add_where(is_tie, sum.ties, v_splat(1))};
}

INLINE vec log_of_sum(vec below, vec ties)
{
    return v_keep_nan(v_log_of_parts(v_split_log_of_sum(below, ties)), below);
}

static void log_softmax_long_row(const real *x, real *y, size_t n)
{
    const vec largest = v_maximum_of(x, n);
    log_sum sum = {0};
    for (size_t i = 0; i < n; i += LANES) {
        sum = add_exponential(sum, v_load_upto(x + i, n - i, -INFINITY) - largest);
        if (i % (256 * LANES) == 255 * LANES)
            sum.below = renormalize(sum.below);
    }
    const vec shift =
        log_of_sum(v_splat(v_sum(sum.below.total + sum.below.lost)), v_splat(v_sum(sum.ties)));
    for (size_t i = 0; i < n; i += LANES)
        v_store_upto(y + i, (v_load_upto(x + i, n - i, 0) - largest) - shift, n - i);
}

/* Short rows would leave lanes idle, so they are turned to give each lane a row. */
#define TURNED_ROWS (4 * LANES)

INLINE void softmax_turned(real *x, size_t n, vec largest)
{
    exact_sum sum = empty_sum();
    for (size_t i = 0; i < n; i++) {
        vec terms = v_decay(v_load(x + i * TURNED_ROWS) - largest);
        sum = add_term(sum, terms);
        v_store(x + i * TURNED_ROWS, terms);
    }
    for (size_t i = 0; i < n; i++)
        v_store(x + i * TURNED_ROWS, v_divide_normal(v_load(x + i * TURNED_ROWS), sum_value(sum)));
}

INLINE void log_softmax_turned(real *x, size_t n, vec largest)
{
    log_sum sum = {0};
    for (size_t i = 0; i < n; i++)
        sum = add_exponential(sum, v_load(x + i * TURNED_ROWS) - largest);
    const vec shift = log_of_sum(sum.below.total + sum.below.lost, sum.ties);
    for (size_t i = 0; i < n; i++)
        v_store(x + i * TURNED_ROWS, (v_load(x + i * TURNED_ROWS) - largest) - shift);
}

static void short_rows(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n,
                       bool logarithm)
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
        if (logarithm)
            log_softmax_turned((real *)columns + row, n, largest);
        else
            softmax_turned((real *)columns + row, n, largest);
    }
    for (size_t row = 0; row < n_rows; row++) {
        real *to = ftf_row(y, row);
        for (size_t i = 0; i < n; i++)
            to[i] = columns[i][row];
    }
}

INLINE void all_rows(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n_columns,
                     bool logarithm)
{
    if (n_columns > SHORT_ROW) {
        for (size_t row = 0; row < n_rows; row++)
            (logarithm ? log_softmax_long_row : softmax_long_row)(ftf_row(x, row), ftf_row(y, row),
                                                                  n_columns);
        return;
    }
    for (size_t row = 0; row < n_rows; row += TURNED_ROWS) {
        ftf_view from = ftf_view_from(x, row, 0), to = ftf_view_from(y, row, 0);
        short_rows(&from, &to, ftf_min(TURNED_ROWS, n_rows - row), n_columns, logarithm);
    }
}

void KERNEL(softmax)(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n_columns)
{
    all_rows(x, y, n_rows, n_columns, false);
}

void KERNEL(log_softmax)(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n_columns)
{
    all_rows(x, y, n_rows, n_columns, true);
}

INLINE void gradient_rows(const ftf_view *g, const ftf_view *f, const ftf_view *y, size_t n_rows,
                          size_t n, bool logarithm)
{
    for (size_t row = 0; row < n_rows; row++) {
        const real *gradient = ftf_row(g, row), *share = ftf_row(f, row);
        real *result = ftf_row(y, row);
        vec total = v_splat(0);
        for (size_t block = 0; block < n; block += FTF_FEATURE_BLOCK) {
            vec sum = v_splat(0);
            for (size_t i = block; i < ftf_min(n, block + FTF_FEATURE_BLOCK); i += LANES) {
                vec given = v_load_upto(gradient + i, n - i, 0);
                sum = logarithm ? sum + given : v_fma(v_load_upto(share + i, n - i, 0), given, sum);
            }
            total += sum;
        }
        total = v_splat(v_sum(total));
        for (size_t i = 0; i < n; i += LANES) {
            vec given = v_load_upto(gradient + i, n - i, 0),
                part = v_load_upto(share + i, n - i, 0);
            v_store_upto(result + i,
                         logarithm ? v_fnma(part, total, given) : part * (given - total), n - i);
        }
    }
}

void KERNEL(softmax_gradient)(const ftf_view *g, const ftf_view *f, const ftf_view *y,
                              size_t n_rows, size_t n)
{
    gradient_rows(g, f, y, n_rows, n, false);
}

void KERNEL(log_softmax_gradient)(const ftf_view *g, const ftf_view *f, const ftf_view *y,
                                  size_t n_rows, size_t n)
{
    gradient_rows(g, f, y, n_rows, n, true);
}
