/* The distance kernels of one instruction set and dtype, and those too small for a file. */
#include "kernels/distance/kernels.h"
#include "simd/vec.h"

void KERNEL(widen)(const ftf_view *bytes, const ftf_view *y, size_t n_rows, size_t n);
void KERNEL(prepare_truths)(const ftf_prepare_job *job);
void KERNEL(prepare)(const ftf_prepare_job *job);
ftf_norm_kernel KERNEL(add_norms);
void KERNEL(rescale)(const ftf_view *x, size_t n_rows, size_t n, const void *inverses);
bool KERNEL(inverse_norms)(const ftf_view *x, size_t n_rows, size_t n_features, void *inverses);
ftf_finish_kernel KERNEL(finish);
ftf_select_kernel KERNEL(select);
void KERNEL(empty_shortlists)(const ftf_shortlists *lists, size_t n_rows);
ftf_rank_kernel KERNEL(rank);
ftf_rank_columns_kernel KERNEL(rank_columns);
ftf_merge_kernel KERNEL(merge_nearer);

INLINE void add_vectors(const real *table, size_t stride, const uint32_t *choices, size_t n_choices,
                        real *y, size_t n_vectors)
{
    vec sums[8];
    UNROLLED
    for (size_t v = 0; v < n_vectors; v++)
        sums[v] = v_load(y + v * LANES);
    for (size_t i = 0; i < n_choices; i++) {
        UNROLLED
        for (size_t v = 0; v < n_vectors; v++)
            sums[v] += v_load(table + choices[i] * stride + v * LANES);
    }
    UNROLLED
    for (size_t v = 0; v < n_vectors; v++)
        v_store(y + v * LANES, sums[v]);
}

static void add_rows(const ftf_view *table, const uint32_t *choices, size_t n_choices,
                     const ftf_view *y, size_t n_rows, size_t n_columns)
{
    const size_t stride = table->row_stride / sizeof(real);
    for (size_t column = 0, step; column < n_columns; column += step) {
        step = column + 8 * LANES <= n_columns ? 8 * LANES : LANES;
        const real *terms = (const real *)table->data + column;
        for (size_t row = 0; row < n_rows; row++) {
            real *sums = (real *)ftf_row(y, row) + column;
            if (step == LANES)
                add_vectors(terms, stride, choices + row * n_choices, n_choices, sums, 1);
            else
                add_vectors(terms, stride, choices + row * n_choices, n_choices, sums, 8);
        }
    }
}

static double gap_to_box(const void *row, const void *box, size_t n, ftf_gap_norm norm)
{
    const real *least = box, *largest = least + n;
    vec total = v_splat(0);
    for (size_t i = 0; i < n; i += LANES) {
        const vec x = v_load((const real *)row + i);
        const vec gap = v_abs(x - v_at_most(v_at_least(x, v_load_upto(least + i, n - i, 0)),
                                            v_load_upto(largest + i, n - i, 0)));
        total = norm == FTF_SUM_OF_SQUARES ? v_fma(gap, gap, total)
                : norm == FTF_SUM_OF_GAPS  ? total + gap
                                           : v_at_least(total, gap);
    }
    return norm == FTF_LARGEST_GAP ? v_largest(total) : v_sum(total);
}

const ftf_distance_kernels KERNEL(distance) = {
#if REAL_BITS == 64
    .widen = KERNEL(widen),
    .prepare_truths = KERNEL(prepare_truths),
#endif
    .prepare = KERNEL(prepare),
    .add_norms = KERNEL(add_norms),
    .rescale = KERNEL(rescale),
    .inverse_norms = KERNEL(inverse_norms),
    .finish = KERNEL(finish),
    .add_rows = add_rows,
    .select = KERNEL(select),
    .empty_shortlists = KERNEL(empty_shortlists),
    .rank = KERNEL(rank),
    .rank_columns = KERNEL(rank_columns),
    .gap_to_box = gap_to_box,
    .merge_nearer = KERNEL(merge_nearer),
};
