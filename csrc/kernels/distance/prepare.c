/* What is done once to each row, so that a metric becomes a plain sum over pairs. */
#include "kernels/kernels.h"
#include "simd/transpose.h"

/* The sum of x, or of x * weights^2, in blocks as the tile sums. */
INLINE real row_sum(const real *x, size_t n, const real *weights)
{
    vec total = v_splat(0);
    for (size_t i = 0; i < n;) {
        vec sum = v_splat(0);
        for (size_t end = ftf_min(n, i + FTF_FEATURE_BLOCK); i < end; i += LANES) {
            const vec weight = weights ? v_load_upto(weights + i, n - i, 0) : v_splat(1);
            sum = v_fma(v_load_upto(x + i, n - i, 0), weight * weight, sum);
        }
        total += sum;
    }
    return v_sum(total);
}

/* The square norms of up to LANES rows, which go together since each one's sum is a chain. */
INLINE vec square_norms(const ftf_view *x, size_t first, size_t n_rows, size_t n,
                        const real *weights)
{
    const char *const start = ftf_row(x, first);
    const ptrdiff_t stride = x->row_stride;
    const size_t last = ftf_min(LANES, n_rows - first) - 1;
    vec total = v_splat(0);
    for (size_t i = 0; i < n;) {
        vec sums[LANES] = {0};
        for (size_t end = ftf_min(n, i + FTF_FEATURE_BLOCK); i < end; i += LANES) {
            const vec weight = weights ? v_load_upto(weights + i, n - i, 0) : v_splat(1);
            const char *row = start + i * sizeof(real);
            UNROLLED
            for (size_t r = 0; r < LANES; r++) {
                const vec value = v_load_upto((const real *)row, n - i, 0);
                sums[r] = v_fma(value, value * weight, sums[r]);
                row += r < last ? stride : 0;
            }
        }
        total += v_sum_each(sums);
    }
    return total;
}

void KERNEL(add_norms)(const ftf_view *x, size_t n_rows, size_t n, const void *weights,
                       double factor, void *totals)
{
    for (size_t row = 0; row < n_rows; row += LANES) {
        vec norms = v_sqrt(square_norms(x, row, n_rows, n, weights));
        real *to = (real *)totals + row;
        v_store_upto(to, v_fma(norms, v_splat(factor), v_load_upto(to, n_rows - row, 0)),
                     n_rows - row);
    }
}

bool KERNEL(inverse_norms)(const ftf_view *x, size_t n_rows, size_t n, void *inverses)
{
    const unsigned all_lanes = (1u << LANES) - 1;
    unsigned fine = all_lanes;
    for (size_t row = 0; row < n_rows; row += LANES) {
        vec squares = square_norms(x, row, n_rows, n, NULL);
        mask in_range = v_less(v_splat(REAL_MIN / REAL_EPSILON), squares) &
                        v_less(squares, v_splat(REAL_MAX / 16));
        v_store((real *)inverses + row, v_select(in_range, 1 / v_sqrt(squares), v_splat(NAN)));
        fine &= v_mask_bits(in_range);
    }
    return fine == all_lanes;
}

void KERNEL(rescale)(const ftf_view *x, size_t n_rows, size_t n, const void *inverses)
{
    const real step = BY_DTYPE(0x1p90, 0x1p750);
    for (size_t row = 0; row < n_rows; row++) {
        if (!isnan(((const real *)inverses)[row]))
            continue;
        real *values = ftf_row(x, row);
        vec sizes = v_splat(0);
        for (size_t i = 0; i < n; i += LANES)
            sizes = v_at_least(sizes, v_abs(v_load_upto(values + i, n - i, 0)));
        const real largest = v_largest(sizes);
        /* A row that is all subnormal may have lost its digits in being prepared. */
        for (size_t i = 0; largest >= REAL_MIN && i < n; i += LANES)
            v_store_upto(values + i,
                         v_load_upto(values + i, n - i, 0) * (largest < 1 ? step : 1 / step),
                         n - i);
    }
}

/* ---- Real-valued preparations. Rows of y are padded to whole vectors, which they fill. ---- */

INLINE void negate(const real *x, real *y, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        v_store(y + i, -v_load_upto(x + i, n - i, 0));
}

/* The stand-in for 0 is lost beside any other value, and spares a test for 0 / 0. Canberra ignores
 * a common factor, so floats are lifted: tails and probabilities are often tiny, and little is
 * huge. */
INLINE void keep_moderate(const real *x, real *y, size_t n)
{
    const vec stand_in = v_splat(BY_DTYPE(0x1p-126, 0x1p-400));
    const vec least = v_splat(BY_DTYPE(0x1p-100, 0x1p-300)),
              most = v_splat(BY_DTYPE(0x1p126, 0x1p300));
    for (size_t i = 0; i < n; i += LANES) {
        vec value = v_load_upto(x + i, n - i, 0) * BY_DTYPE(0x1p50f, 1), size = v_abs(value);
        vec other = v_select(v_equal(value, v_splat(0)), stand_in, v_splat(NAN));
        v_store(y + i, v_select(v_less(least, size) & v_less(size, most), value, other));
    }
}

INLINE void weighted_offsets(const ftf_prepare_job *job, const real *x, real *y)
{
    const real *weights = job->weights, *center = job->center, *center_low = job->center_low;
    for (size_t i = 0, n = job->n_features; i < n; i += LANES) {
        vec offset = v_load_upto(x + i, n - i, 0);
        if (center)
            offset = (offset - v_load_upto(center + i, n - i, 0)) -
                     v_load_upto(center_low + i, n - i, 0);
        v_store(y + i, offset * v_load_upto(weights + i, n - i, 0));
    }
}

/* Taking one of the row's own values off first is exact for a row far from the origin, and leaves a
 * constant row exactly 0. */
INLINE void center_row(const ftf_prepare_job *job, const real *x, real *y)
{
    const size_t n = job->n_features;
    const real *weights = job->weights, own = x[job->heaviest_feature];
    for (size_t i = 0; i < n; i += LANES)
        v_store(y + i, v_load_upto(x + i, n - i, 0) - own);
    const real mean = row_sum(y, n, weights) / (real)job->total_square_weight;
    for (size_t i = 0; i < n; i += LANES)
        v_store(y + i, (v_load(y + i) - mean) * v_load_upto(weights + i, n - i, 0));
}

INLINE void profile(const real *x, real *y, size_t n, bool is_distribution)
{
    real total = row_sum(x, n, NULL);
    mask negative = v_less(v_splat(0), v_splat(0));
    for (size_t i = 0; is_distribution && i < n; i += LANES)
        negative |= v_less(v_load_upto(x + i, n - i, 0), v_splat(0));
    if (total > REAL_MAX || v_any(negative))
        total = NAN;
    else if (total == 0 && !is_distribution)
        total = 1;
    for (size_t i = 0; i < n; i += LANES)
        v_store(y + i, v_load_upto(x + i, n - i, 0) / total);
}

/* ---- Truth values and bits ---- */

/* 0, or NaN if the row holds one. */
INLINE real nan_summary(const real *x, size_t n)
{
    mask seen = v_less(v_splat(0), v_splat(0));
    for (size_t i = 0; i < n; i += LANES)
        seen |= v_is_nan(v_load_upto(x + i, n - i, 0));
    return v_any(seen) ? NAN : 0;
}

INLINE void recode_truth(const real *x, real *y, size_t n, real if_true, real if_false)
{
    for (size_t i = 0; i < n; i += LANES) {
        mask is_false = v_equal(v_load_upto(x + i, n - i, 0), v_splat(0));
        v_store(y + i, v_select(is_false, v_splat(if_false), v_splat(if_true)));
    }
}

typedef struct {
    char *next;
    real_bits word;
    size_t n_filled, n_set;
} bit_writer;

INLINE void flush_word(bit_writer *writer)
{
    memcpy(writer->next, &writer->word, sizeof writer->word);
    writer->next += sizeof writer->word;
    writer->n_set += __builtin_popcountll(writer->word);
    writer->word = writer->n_filled = 0;
}

/* Appends compare(x, to) for a row, padded to whole vectors with a value that compares false. */
INLINE void write_bits(bit_writer *writer, mask (*compare)(vec, vec), const real *x, size_t n,
                       vec to, real padding)
{
    for (size_t i = 0; i < n; i += LANES) {
        mask where = compare(v_load_upto(x + i, n - i, padding), to);
        writer->word |= (real_bits)v_mask_bits(where) << writer->n_filled;
        if ((writer->n_filled += LANES) == REAL_BITS)
            flush_word(writer);
    }
}

INLINE mask is_greater(vec a, vec b) { return v_less(b, a); }

/* Returns how many bits it set. */
INLINE size_t bits_of_row(ftf_preparation preparation, const real *x, void *y, size_t n)
{
    bit_writer writer = {.next = y};
    if (preparation == FTF_TRUTH_BITS)
        write_bits(&writer, v_unequal, x, n, v_splat(0), 0);
    else if (preparation == FTF_KNOWN_BITS)
        write_bits(&writer, v_less_equal, x, n, v_splat(INFINITY), NAN);
    for (size_t i = 0; preparation == FTF_GREATER_BITS && i < n; i++)
        write_bits(&writer, v_less, x, n, v_splat(x[i]), NAN);
    for (size_t i = 0; preparation == FTF_LESS_BITS && i < n; i++)
        write_bits(&writer, is_greater, x, n, v_splat(x[i]), NAN);
    if (writer.n_filled)
        flush_word(&writer);
    return writer.n_set;
}

INLINE void prepare_row(ftf_preparation preparation, const ftf_prepare_job *job, const real *x,
                        real *y, real *summary)
{
    static const real truth_codes[][2] = {{1, 0}, {1, -1}, {0, -1}, {-1, 1}, {-1, 0}};
    const size_t n = job->n_features;
    switch (preparation) {
    case FTF_NEGATED:
        negate(x, y, n);
        break;
    case FTF_MODERATE:
        keep_moderate(x, y, n);
        break;
    case FTF_WEIGHTED_OFFSETS:
        weighted_offsets(job, x, y);
        break;
    case FTF_CENTERED:
        center_row(job, x, y);
        break;
    case FTF_PROFILE:
    case FTF_DISTRIBUTION:
        profile(x, y, n, preparation == FTF_DISTRIBUTION);
        break;
    case FTF_TRUTH_BITS:
        *summary = (real)(int)bits_of_row(preparation, x, y, n) + nan_summary(x, n);
        break;
    case FTF_KNOWN_BITS:
        bits_of_row(preparation, x, summary, ftf_min(n, REAL_BITS));
        if (n > REAL_BITS)
            bits_of_row(preparation, x + REAL_BITS, y + n, n - REAL_BITS);
        break;
    case FTF_GREATER_BITS:
    case FTF_LESS_BITS:
        bits_of_row(preparation, x, y, n);
        *summary = nan_summary(x, n);
        break;
    default: {
        const real *codes = truth_codes[job->preparation - FTF_TRUTH];
        recode_truth(x, y, n, codes[0], codes[1]);
        *summary = nan_summary(x, n);
    }
    }
}

void KERNEL(prepare)(const ftf_prepare_job *shared)
{
    const ftf_prepare_job job = *shared;
    const ftf_view x = *job.x, y = *job.y;
    UNROLLED
    for (int preparation = FTF_NEGATED; preparation <= FTF_TRUTH; preparation++)
        if (preparation == (int)ftf_min(job.preparation, FTF_TRUTH))
            for (size_t row = 0; row < job.n_rows; row++)
                prepare_row(preparation, &job, ftf_row(&x, row), ftf_row(&y, row),
                            (real *)job.summaries + row);
}
