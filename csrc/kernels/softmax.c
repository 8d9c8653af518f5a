/* Softmax and its logarithm along rows. The width alone chooses the method, so a row's bits never
 * depend on its batch. A NaN, a +inf or a row of only -inf makes some x - max NaN, and the sum
 * spreads it. */
#include "kernels/kernels.h"
#include "simd/vmath.h"

ftf_copy_kernel KERNEL(copy);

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

/* A few rows go through each step together, since one row's steps wait for each other. Their last
 * vectors are stored last: a partial store holds up any load that overlaps it. */
#define GROUP 8

INLINE size_t last_start(size_t n) { return (n - 1) / LANES * LANES; }

INLINE void store_ends(const ftf_view *y, const vec *ends, size_t n_rows, size_t n)
{
    for (size_t row = 0; row < n_rows; row++)
        v_store_upto((real *)ftf_row(y, row) + last_start(n), ends[row], n - last_start(n));
}

static void softmax_long_rows(ftf_view x, ftf_view y, size_t n_rows, size_t n)
{
    const size_t last = last_start(n);
    vec largest[GROUP], totals[GROUP], ends[GROUP];
    for (size_t row = 0; row < n_rows; row++)
        largest[row] = v_maximum_of(ftf_row(&x, row), n);
    for (size_t row = 0; row < n_rows; row++) {
        const real *values = ftf_row(&x, row);
        real *shares = ftf_row(&y, row);
        ends[row] = v_decay(v_load_upto(values + last, n - last, -INFINITY) - largest[row]);
        exact_sum sum = add_term(empty_sum(), ends[row]);
        for (size_t i = 0; i < last; i += LANES) {
            vec terms = v_decay(v_load(values + i) - largest[row]);
            sum = add_term(sum, terms);
            v_store(shares + i, terms);
            if (i % (256 * LANES) == 255 * LANES)
                sum = renormalize(sum);
        }
        totals[row] = sum_value(sum);
    }
    for (size_t row = 0; row < n_rows; row++) {
        const vec total = v_splat(v_sum(totals[row]));
        real *shares = ftf_row(&y, row);
        for (size_t i = 0; i < last; i += LANES)
            v_store(shares + i, v_divide_normal(v_load(shares + i), total));
        ends[row] = v_divide_normal(ends[row], total);
    }
    store_ends(&y, ends, n_rows, n);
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

static void log_softmax_long_rows(ftf_view x, ftf_view y, size_t n_rows, size_t n)
{
    const size_t last = last_start(n);
    vec largest[GROUP], ends[GROUP];
    _Alignas(vec) real below[GROUP + LANES] = {0}, ties[GROUP + LANES] = {0}, shifts[GROUP + LANES];
    for (size_t row = 0; row < n_rows; row++)
        largest[row] = v_maximum_of(ftf_row(&x, row), n);
    for (size_t row = 0; row < n_rows; row++) {
        const real *values = ftf_row(&x, row);
        log_sum sum = {0};
        for (size_t i = 0; i < n; i += LANES) {
            sum = add_exponential(sum, v_load_upto(values + i, n - i, -INFINITY) - largest[row]);
            if (i % (256 * LANES) == 255 * LANES)
                sum.below = renormalize(sum.below);
        }
        below[row] = v_sum(sum.below.total + sum.below.lost);
        ties[row] = v_sum(sum.ties);
    }
    for (size_t row = 0; row < n_rows; row += LANES)
        v_store(shifts + row, log_of_sum(v_load(below + row), v_load(ties + row)));
    for (size_t row = 0; row < n_rows; row++) {
        const real *values = ftf_row(&x, row);
        real *results = ftf_row(&y, row);
        for (size_t i = 0; i < last; i += LANES)
            v_store(results + i, (v_load(values + i) - largest[row]) - shifts[row]);
        ends[row] = (v_load_upto(values + last, n - last, 0) - largest[row]) - shifts[row];
    }
    store_ends(&y, ends, n_rows, n);
}

/* Short rows would leave lanes idle, so they are turned to give each lane a row. */
#define TURNED_ROWS ((size_t)96)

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
    for (size_t i = 0; n_rows > 1 && i < n; i++)
        v_store(columns[i] + (n_rows - 1) / LANES * LANES, v_splat(0));
    const ftf_view turned = ftf_transposed(ftf_dense_view(columns, x->dtype, TURNED_ROWS));
    if (n_rows > 1)
        KERNEL(copy)(x, &turned, n_rows, n);
    for (size_t i = 0; n_rows == 1 && i < n; i++) /* whole, or loading it would wait */
        v_store(columns[i], v_splat(((const real *)x->data)[i]));
    for (size_t row = 0; row < n_rows; row += LANES) {
        vec largest = v_load(columns[0] + row);
        for (size_t i = 1; i < n; i++)
            largest = v_at_least(largest, v_load(columns[i] + row));
        if (logarithm)
            log_softmax_turned((real *)columns + row, n, largest);
        else
            softmax_turned((real *)columns + row, n, largest);
    }
    KERNEL(copy)(&turned, y, n_rows, n);
}

INLINE void all_rows(const ftf_view *x, const ftf_view *y, size_t n_rows, size_t n_columns,
                     bool logarithm)
{
    const size_t step = n_columns <= SHORT_ROW ? TURNED_ROWS : n_columns <= 512 ? GROUP : 1;
    for (size_t row = 0; row < n_rows; row += step) {
        const ftf_view from = ftf_view_from(x, row, 0), to = ftf_view_from(y, row, 0);
        const size_t count = ftf_min(step, n_rows - row);
        if (n_columns <= SHORT_ROW)
            short_rows(&from, &to, count, n_columns, logarithm);
        else
            (logarithm ? log_softmax_long_rows : softmax_long_rows)(from, to, count, n_columns);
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

INLINE vec gradient_at(const real *g, const real *f, size_t count, vec total, bool logarithm)
{
    const vec given = v_load_upto(g, count, 0), share = v_load_upto(f, count, 0);
    return logarithm ? v_fnma(share, total, given) : share * (given - total);
}

/* Returns the last vector, which it does not store. */
INLINE vec gradient_row(const real *g, const real *f, real *y, size_t n, bool logarithm)
{
    vec total = v_splat(0);
    for (size_t block = 0; block < n; block += FTF_FEATURE_BLOCK) {
        vec sum = v_splat(0);
        for (size_t i = block; i < ftf_min(n, block + FTF_FEATURE_BLOCK); i += LANES) {
            vec given = v_load_upto(g + i, n - i, 0);
            sum = logarithm ? sum + given : v_fma(v_load_upto(f + i, n - i, 0), given, sum);
        }
        total += sum;
    }
    total = v_splat(v_sum(total));
    const size_t last = last_start(n);
    for (size_t i = 0; i < last; i += LANES)
        v_store(y + i, gradient_at(g + i, f + i, LANES, total, logarithm));
    return gradient_at(g + last, f + last, n - last, total, logarithm);
}

INLINE void gradient_rows(ftf_view g, ftf_view f, ftf_view y, size_t n_rows, size_t n,
                          bool logarithm)
{
    for (size_t first = 0; first < n_rows; first += GROUP) {
        const size_t count = ftf_min(GROUP, n_rows - first);
        const ftf_view to = ftf_view_from(&y, first, 0);
        vec ends[GROUP];
        for (size_t row = 0; row < count; row++)
            ends[row] = gradient_row(ftf_row(&g, first + row), ftf_row(&f, first + row),
                                     ftf_row(&to, row), n, logarithm);
        store_ends(&to, ends, count, n);
    }
}

void KERNEL(softmax_gradient)(const ftf_view *g, const ftf_view *f, const ftf_view *y,
                              size_t n_rows, size_t n)
{
    gradient_rows(*g, *f, *y, n_rows, n, false);
}

void KERNEL(log_softmax_gradient)(const ftf_view *g, const ftf_view *f, const ftf_view *y,
                                  size_t n_rows, size_t n)
{
    gradient_rows(*g, *f, *y, n_rows, n, true);
}

#if REAL_BITS == 64

INLINE vec squared_ratio(vec distances, const float *widths)
{
    narrow_vec own;
    memcpy(&own, widths, sizeof own);
    const vec ratio = distances / v_widen(own);
    return v_lesser_unless_nan(v_splat(REAL_MAX), ratio * ratio);
}

INLINE narrow_vec shifted(vec squares, vec least, double lowest)
{
    return __builtin_convertvector(v_at_least(least - squares, v_splat(lowest)), narrow_vec);
}

void KERNEL(shift_logits)(double *distances, const float *widths, float *logits, size_t n,
                          double lowest)
{
    const size_t last = last_start(n);
    const vec end = squared_ratio(v_load_upto(distances + last, n - last, INFINITY), widths + last);
    vec least = end;
    for (size_t i = 0; i < last; i += LANES) {
        const vec squares = squared_ratio(v_load(distances + i), widths + i);
        v_store(distances + i, squares);
        least = v_at_most(least, squares);
    }
    least = v_splat(-v_largest(-least));
    for (size_t i = 0; i < last; i += LANES) {
        const narrow_vec results = shifted(v_load(distances + i), least, lowest);
        memcpy(logits + i, &results, sizeof results);
    }
    const narrow_vec results = shifted(end, least, lowest);
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        if (last + lane < n)
            logits[last + lane] = results[lane];
}

#endif
