/* Rows of bool or uint8 as real numbers, or as bits. */
#include "kernels/distance/kernels.h"
#include "simd/transpose.h"

/* Beside bytes, a metric is always in float64. */
#if REAL_BITS == 64

/* Bytes go into the fraction of a power of two whose last digit is 1, which is then taken off. */
INLINE vec load_bytes(const char *from, size_t count, vec most)
{
    real_bits word = 0;
    memcpy(&word, from, count);
    const vec_bits bytes = (((vec_bits){0} + word) >> (8 * v_lane_numbers())) & UINT8_MAX;
    const vec offset = v_splat(0x1p52);
    return v_at_most((vec)(bytes | (vec_bits)offset) - offset, most);
}

/* A square at a time, which goes back over some rows at the end. */
INLINE void widen_columns(ftf_view x, ftf_view y, size_t n_rows, size_t n, vec most)
{
    for (size_t i = 0; i < n; i += LANES) {
        for (size_t next = 0; next < n_rows; next += LANES) {
            const size_t first = v_step_start(next, n_rows);
            vec square[LANES];
            UNROLLED
            for (size_t k = 0; k < LANES; k++) {
                const char *from = ftf_view_from(&x, first, ftf_min(i + k, n - 1)).data;
                v_prefetch(from, 2 * FTF_CACHE_LINE);
                square[k] = load_bytes(from, LANES, most);
            }
            v_transpose(square);
            UNROLLED
            for (size_t r = 0; r < LANES; r++)
                v_store_upto((real *)ftf_row(&y, first + r) + i, square[r], n - i);
        }
    }
}

void KERNEL(widen)(const ftf_view *bytes, const ftf_view *rows, size_t n_rows, size_t n)
{
    const ftf_view x = *bytes, y = *rows;
    const vec most = v_splat(x.dtype == FTF_BOOLEANS ? 1 : UINT8_MAX);
    if (x.row_stride == 1 && x.column_stride != 1 && n_rows >= LANES) {
        widen_columns(x, y, n_rows, n, most);
        return;
    }
    const size_t n_whole = x.column_stride == 1 ? n / LANES * LANES : 0;
    for (size_t row = 0; row < n_rows; row++) {
        const char *from = ftf_row(&x, row);
        real *to = ftf_row(&y, row);
        for (size_t i = 0; i < n_whole; i += LANES)
            v_store(to + i, load_bytes(from + i, LANES, most));
        if (n_whole && n_whole < n)
            v_store(to + n - LANES, load_bytes(from + n - LANES, LANES, most));
        for (size_t i = 0; !n_whole && i < n; i++)
            to[i] = load_bytes(from + (ptrdiff_t)i * x.column_stride, 1, most)[0];
    }
}

/* One bit for each of eight bytes: the top bit of each is set, and a product gathers those. */
INLINE uint64_t truths_of(uint64_t bytes)
{
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
    return ((((bytes & low_bits) + low_bits) | bytes) & ~low_bits) * 0x0002040810204081 >> 56;
}

INLINE uint64_t word_of_truths(const char *from, size_t count)
{
    uint64_t word = 0;
    UNROLLED
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t bytes;
        if (i + 8 > count)
            break;
        memcpy(&bytes, from + i, sizeof bytes);
        word |= truths_of(bytes) << i;
    }
    for (size_t i = count / 8 * 8; i < count; i++)
        word |= (uint64_t)(from[i] != 0) << i;
    return word;
}

void KERNEL(prepare_truths)(const ftf_prepare_job *shared)
{
    const ftf_prepare_job job = *shared;
    const ftf_view x = *job.x, y = *job.y;
    for (size_t row = 0, n = job.n_features; row < job.n_rows; row++) {
        const char *from = ftf_row(&x, row);
        char *to = ftf_row(&y, row);
        int n_true = 0;
        for (size_t i = 0; i < n; i += 64) {
            const uint64_t word =
                i + 64 <= n ? word_of_truths(from + i, 64) : word_of_truths(from + i, n - i);
            memcpy(to + i / 8, &word, sizeof word);
            n_true += __builtin_popcountll(word);
        }
        ((real *)job.summaries)[row] = n_true;
    }
}

#endif
