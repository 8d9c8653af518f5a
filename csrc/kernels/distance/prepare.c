/* What is done once to each row, so that a metric becomes a plain sum over pairs. */
#include "kernels/kernels.h"
#include "simd/vec.h"

/* sum(x * weights^weight_power), or of x^2 if `squares`, in blocks as the tile sums. */
INLINE real row_sum(const real *x, size_t n, bool squares, const real *weights, int weight_power)
{
    vec total = v_splat(0);
    for (size_t block = 0; block < n; block += 2 * FTF_FEATURE_BLOCK) {
        vec sum = v_splat(0);
        for (size_t i = block; i < ftf_min(n, block + 2 * FTF_FEATURE_BLOCK); i += LANES) {
            vec value = v_load_upto(x + i, n - i, 0), factor = squares ? value : v_splat(1);
            for (int power = 0; power < weight_power; power++)
                factor *= v_load_upto(weights + i, n - i, 0);
            sum = v_fma(value, factor, sum);
        }
        total += sum;
    }
    return v_sum(total);
}

void KERNEL(add_norms)(const ftf_view *x, size_t n_rows, size_t n, const void *weights,
                       double factor, void *totals)
{
    for (size_t row = 0; row < n_rows; row++) {
        real square = weights ? row_sum(ftf_row(x, row), n, true, weights, 1)
                              : row_sum(ftf_row(x, row), n, true, NULL, 0);
        ((real *)totals)[row] += factor * sqrt(square);
    }
}

/* ---- Real-valued preparations. Rows of y are padded to whole vectors, which they fill. ---- */

INLINE void scale_row(const real *x, real *y, size_t n, real factor)
{
    for (size_t i = 0; i < n; i += LANES)
        v_store(y + i, v_load_upto(x + i, n - i, 0) * factor);
}

INLINE void weighted_offsets(const ftf_prepare_job *job, const real *x, real *y, real shrink)
{
    const real *weights = job->weights, *center = job->center, *center_low = job->center_low;
    for (size_t i = 0, n = job->n_features; i < n; i += LANES) {
        vec offset = v_load_upto(x + i, n - i, 0) * shrink;
        if (center)
            offset = (offset - v_load_upto(center + i, n - i, 0) * shrink) -
                     v_load_upto(center_low + i, n - i, 0) * shrink;
        v_store(y + i, offset * v_load_upto(weights + i, n - i, 0));
    }
}

/* Taking one of the row's own values off first is exact for a row far from the origin, and leaves a
 * constant row exactly 0. */
INLINE void centered_offsets(const ftf_prepare_job *job, const real *x, real *y, real shrink)
{
    const size_t n = job->n_features;
    const real *weights = job->weights, own = x[job->heaviest_feature] * shrink;
    for (size_t i = 0; i < n; i += LANES)
        v_store(y + i, v_load_upto(x + i, n - i, 0) * shrink - own);
    const real mean = row_sum(y, n, false, weights, 2) / (real)job->total_square_weight;
    for (size_t i = 0; i < n; i += LANES)
        v_store(y + i, (v_load(y + i) - mean) * v_load_upto(weights + i, n - i, 0));
}

INLINE real square_length(const real *y, size_t n)
{
    return row_sum(y, ftf_round_up(n, LANES), true, NULL, 0);
}

/* Rescales a row whose squares overflow or underflow, and returns its new square length. */
static __attribute__((noinline)) real bring_into_range(const ftf_prepare_job *job, const real *x,
                                                       real *y, real square)
{
    const size_t n = job->n_features;
    if (!(square < 1))
        (job->preparation == FTF_CENTERED_UNIT ? centered_offsets : weighted_offsets)(job, x, y,
                                                                                      0x1p-40);
    vec largest = v_splat(0);
    for (size_t i = 0; i < n; i += LANES)
        largest = v_at_least(largest, v_abs(v_load(y + i)));
    scale_row(y, y, n, 1 / fmax(v_largest(largest), REAL_MIN));
    return square_length(y, n);
}

/* In three sweeps over the rows, so that one row's reductions overlap the next row's. */
INLINE void unit_rows(const ftf_prepare_job *job, bool centered)
{
    const size_t n = job->n_features;
    real *squares = job->summaries;
    for (size_t row = 0; row < job->n_rows; row++) {
        if (centered)
            centered_offsets(job, ftf_row(job->x, row), ftf_row(job->y, row), 1);
        else
            weighted_offsets(job, ftf_row(job->x, row), ftf_row(job->y, row), 1);
    }
    for (size_t row = 0; row < job->n_rows; row++) {
        real *y = ftf_row(job->y, row), square = square_length(y, n);
        bool in_range = square >= REAL_MIN / REAL_EPSILON && square <= REAL_MAX;
        squares[row] = in_range ? square : bring_into_range(job, ftf_row(job->x, row), y, square);
    }
    for (size_t row = 0; row < job->n_rows; row++)
        scale_row(ftf_row(job->y, row), ftf_row(job->y, row), n, 1 / sqrt(squares[row]));
}

INLINE void profile(const real *x, real *y, size_t n, bool is_distribution)
{
    real total = row_sum(x, n, false, NULL, 0);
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

INLINE void prepare_row(const ftf_prepare_job *job, const real *x, real *y, real *summary)
{
    static const real truth_codes[][2] = {{1, 0}, {1, -1}, {0, -1}, {-1, 1}, {-1, 0}};
    const ftf_preparation preparation = job->preparation;
    const size_t n = job->n_features;
    switch (preparation) {
    case FTF_NEGATED:
        scale_row(x, y, n, -1);
        break;
    case FTF_WEIGHTED_OFFSETS:
        weighted_offsets(job, x, y, 1);
        break;
    case FTF_PROFILE:
    case FTF_DISTRIBUTION:
        profile(x, y, n, preparation == FTF_DISTRIBUTION);
        break;
    case FTF_TRUTH_BITS:
        *summary = (real)(int)bits_of_row(FTF_TRUTH_BITS, x, y, n) + nan_summary(x, n);
        break;
    case FTF_KNOWN_BITS:
    case FTF_GREATER_BITS:
    case FTF_LESS_BITS:
        bits_of_row(preparation, x, y, n);
        *summary = preparation == FTF_KNOWN_BITS ? 0 : nan_summary(x, n);
        break;
    default: {
        const real *codes = truth_codes[preparation - FTF_TRUTH];
        recode_truth(x, y, n, codes[0], codes[1]);
        *summary = nan_summary(x, n);
    }
    }
}

void KERNEL(prepare)(const ftf_prepare_job *job)
{
    if (job->preparation == FTF_UNIT_LENGTH)
        unit_rows(job, false);
    else if (job->preparation == FTF_CENTERED_UNIT)
        unit_rows(job, true);
    else
        for (size_t row = 0; row < job->n_rows; row++)
            prepare_row(job, ftf_row(job->x, row), ftf_row(job->y, row),
                        (real *)job->summaries + row);
}
