/* From sums to distances, one vector of pairs at a time. */
#include "kernels/distance/kernels.h"
#include "simd/bits.h"
#include "simd/vmath.h"

INLINE vec sum_at(const ftf_finish_job *job, size_t which, size_t row, size_t column)
{
    return v_load((const real *)ftf_row(&job->sums[which], row) + column);
}

INLINE vec from_integer(vec bits)
{
#if REAL_BITS == 32
    typedef int32_t integers __attribute__((vector_size(sizeof(vec))));
    return __builtin_convertvector((integers)bits, vec);
#else
    return (vec)((vec_bits)bits + (vec_bits)v_splat(ROUNDER)) - v_splat(ROUNDER);
#endif
}

INLINE vec row_summary(const ftf_finish_job *job, size_t row)
{
    return v_splat(((const real *)job->row_summaries)[row]);
}

INLINE vec column_summary(const ftf_finish_job *job, size_t column)
{
    return v_load((const real *)job->column_summaries + column);
}

INLINE vec both_summaries(const ftf_finish_job *job, size_t row, size_t column)
{
    return row_summary(job, row) + column_summary(job, column);
}

INLINE vec boolean_distance(ftf_finish finish, const ftf_finish_job *job, size_t row, size_t column)
{
    vec both, first_only, second_only, neither;
    if (job->n_sums == 1) {
        both = from_integer(sum_at(job, 0, row, column));
        first_only = row_summary(job, row) - both;
        second_only = column_summary(job, column) - both;
        neither = v_splat(job->constant) - both - (first_only + second_only);
    } else {
        both = sum_at(job, 0, row, column);
        first_only = sum_at(job, 1, row, column) + both_summaries(job, row, column);
        second_only = sum_at(job, 2, row, column);
        neither = sum_at(job, 3, row, column);
    }
    const vec zero = v_splat(0), one = v_splat(1), unlike = first_only + second_only;
    const vec crossed = first_only * second_only;
    switch (finish) {
    case FTF_DICE:
        return unlike / (2 * both + unlike);
    case FTF_JACCARD:
        return unlike / v_select(v_equal(unlike, zero), one, both + unlike);
    case FTF_ROGERS_TANIMOTO:
        return 2 * unlike / (both + neither + 2 * unlike);
    case FTF_RUSSELL_RAO:
        return (unlike + neither) / (both + (unlike + neither));
    case FTF_SOKAL_SNEATH:
        return 2 * unlike / (both + 2 * unlike);
    default:
        return 2 * crossed / v_select(v_equal(crossed, zero), one, both * neither + crossed);
    }
}

/* Rounding the rows moves S by up to sqrt(T) (a + b), in units of the error that is promised, and
 * adding up the squares by a few epsilon of T. */
INLINE mask form_is_trusted(const ftf_finish_job *job, vec form, vec size, vec root, size_t row,
                            size_t column)
{
    const vec cancellation = v_splat(BY_DTYPE(0x1p-4, 0x1p-6));
    vec error = v_fma(root, both_summaries(job, row, column), cancellation * size);
    return v_less_equal(error, v_abs(form));
}

INLINE vec formula(ftf_finish finish, const ftf_finish_job *job, vec first, vec last, size_t row,
                   size_t column)
{
    const vec constant = v_splat(job->constant);
    switch (finish) {
    case FTF_SUM:
    case FTF_FORM:
        return first;
    case FTF_SHARE:
        return first / constant;
    case FTF_ROOT:
        return v_sqrt(first * constant);
    case FTF_FORM_ROOT:
        return v_sqrt(first);
    case FTF_POWER:
        return v_pow(first, job->constant);
    case FTF_COSINE: {
        vec cosine = first * (row_summary(job, row) * column_summary(job, column));
        /* What is only rounding becomes 0, so that equal rows are 0 apart. */
        return v_select(v_less(v_splat(1 - 8 * REAL_EPSILON), cosine), v_splat(0),
                        v_at_most(1 - cosine, v_splat(2)));
    }
    case FTF_RATIO:
        return first / last;
    case FTF_MEAN: {
        vec_bits count =
            v_count_bits((vec_bits)row_summary(job, row) & (vec_bits)column_summary(job, column));
        return first / from_integer((vec)(job->n_sums == 2 ? count + (vec_bits)last : count));
    }
    case FTF_KENDALL: {
        vec_bits shortfall = (real_bits)job->constant - (vec_bits)first + (vec_bits)last;
        return from_integer((vec)shortfall) / constant + both_summaries(job, row, column);
    }
    case FTF_COLUMN_TERM:
        return v_select(v_is_nan(first), v_splat(1), first * constant);
    case FTF_COLUMN_SQUARE:
        return v_select(v_is_nan(first), v_splat(1), first * first);
    default:
        return boolean_distance(finish < FTF_ROGERS_TANIMOTO ? finish : job->finish, job, row,
                                column);
    }
}

static __attribute__((noinline)) vec redo_lanes(const ftf_finish_job *job, vec distances,
                                                unsigned lanes, size_t row, size_t column)
{
    real values[LANES];
    v_store(values, distances);
    job->redo(job->context, row, (ftf_doubts){values, (uint32_t)column, lanes});
    return v_load(values);
}

/* `job` is a copy of `shared` that the compiler may keep in registers. */
INLINE vec finish_vector(ftf_finish finish, const ftf_finish_job *job, const ftf_finish_job *shared,
                         size_t row, size_t column)
{
    const bool is_form = finish == FTF_FORM || finish == FTF_FORM_ROOT;
    const bool has_two_sums =
        is_form || finish == FTF_RATIO || finish == FTF_MEAN || finish == FTF_KENDALL;
    const vec first = sum_at(job, 0, row, column);
    const vec last = has_two_sums ? sum_at(job, 1, row, column) : first;
    const vec distances = formula(finish, job, first, last, row, column);
    if (finish > FTF_FORM_ROOT || !job->redo)
        return distances;

    mask trusted = v_less_equal(v_splat(job->least_trusted), last) &
                   v_less_equal(last, v_splat(job->most_trusted));
    if (finish == FTF_COSINE) /* long sums can leave equal rows a little further apart */
        trusted = v_equal(distances, v_splat(0)) | v_less(v_splat(64 * REAL_EPSILON), distances);
    if (finish == FTF_RATIO)
        trusted &= v_less_equal(first, v_splat(job->most_trusted));
    if (is_form) {
        const vec root = finish == FTF_FORM_ROOT && job->n_sums == 1 ? distances : v_sqrt(last);
        trusted &= form_is_trusted(job, first, last, root, row, column);
    }
    const unsigned doubtful =
        ~v_mask_bits(trusted) & ((1u << ftf_min(LANES, job->n_columns - column)) - 1);
    return __builtin_expect(doubtful != 0, 0) ? redo_lanes(shared, distances, doubtful, row, column)
                                              : distances;
}

INLINE void finish_rows(ftf_finish finish, const ftf_finish_job *shared, const ftf_view *y)
{
    const ftf_finish_job job = *shared;
    /* A whole vector is quicker to store than a part, and may spill into what is written later. */
    const size_t spill = y->data == job.sums[0].data ? LANES : 0;
    const size_t spill_per_row = ftf_rows_adjoin(y, job.n_columns) ? job.n_columns : 0;
    real *distances = (real *)y->data;
    const ptrdiff_t stride = y->row_stride / (ptrdiff_t)sizeof(real);
    for (size_t row = 0; row < job.n_rows; row++, distances += stride) {
        const size_t room = job.n_columns + spill + (job.n_rows - 1 - row) * spill_per_row;
        for (size_t column = 0; column < job.n_columns; column += LANES)
            v_store_upto(distances + column, finish_vector(finish, &job, shared, row, column),
                         room - column);
    }
}

void KERNEL(finish)(const ftf_finish_job *job, const ftf_view *y)
{
    if (ftf_sums_are_distances(job) && y->data == job->sums[0].data)
        return;
    UNROLLED
    for (int finish = 0; finish <= FTF_ROGERS_TANIMOTO;
         finish++) /* the rarer ones share its loop */
        if (finish == (int)ftf_min(job->finish, FTF_ROGERS_TANIMOTO))
            finish_rows(finish, job, y);
}
