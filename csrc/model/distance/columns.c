#include "model/distance/columns.h"

#include <stdlib.h>
#include <string.h>

#define VALUES_PER_BLOCK ((size_t)4096)

typedef struct {
    const ftf_isa *isa;
    const ftf_view *rows;
    size_t n_columns, block_rows;
    const double *center;
    bool squares;
    double *totals, *buffer;
} totalling;

static ftf_status total_rows(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const totalling *t = context;
    const ftf_view buffer = ftf_dense_view(t->buffer, FTF_FLOAT64, t->n_columns);
    for (size_t end = first + count; first < end; first += t->block_rows) {
        const size_t n_rows = ftf_min(t->block_rows, end - first);
        const ftf_view rows = ftf_view_from(t->rows, first, 0);
        const bool direct = rows.dtype == FTF_FLOAT64 && ftf_has_plain_rows(&rows, t->n_columns);
        if (!direct)
            ftf_copy(t->isa, &rows, &buffer, n_rows, t->n_columns);
        t->isa->kernels[FTF_FLOAT64]->total_columns(direct ? &rows : &buffer, n_rows, t->n_columns,
                                                    t->center, t->squares, t->totals);
    }
    return FTF_OK;
}

ftf_status ftf_total_columns(const ftf_view *rows, size_t n_rows, size_t n_columns,
                             const double *center, bool squares, double *totals,
                             ftf_cancel_hook cancel, ftf_error *error)
{
    const size_t block_rows = ftf_max(VALUES_PER_BLOCK / ftf_max(n_columns, 16), 16);
    totalling t = {NULL, rows, n_columns, block_rows, center, squares, totals, NULL};
    FTF_TRY(ftf_isa_current(&t.isa, error));
    if (!(t.buffer = malloc(1 + ftf_min(block_rows, n_rows) * n_columns * sizeof(double))))
        return FTF_OUT_OF_MEMORY;
    /* On one thread, which fixes the order of the sums; memory sets the pace anyway. */
    ftf_status status = ftf_parallel_for(&(ftf_job){.run = total_rows,
                                                    .context = &t,
                                                    .n_items = n_rows,
                                                    .items_per_task = 64 * block_rows,
                                                    .n_threads = 1,
                                                    .cancel = cancel});
    free(t.buffer);
    return status;
}

ftf_status ftf_reorder_columns(const ftf_view *rows, size_t n_rows, size_t n_columns,
                               const size_t *order, void *to, ftf_error *error)
{
    const ftf_isa *isa;
    FTF_TRY(ftf_isa_current(&isa, error));
    const size_t item_size = ftf_item_size(rows->dtype);
    const bool turns = !ftf_has_plain_columns(rows);
    /* Long runs for memory's sake, of an odd number of cache lines in float32. */
    const size_t run = ftf_round_up(1 + 32 * VALUES_PER_BLOCK / (n_columns + 32), 32) + 16;
    const size_t step = turns ? ftf_min(n_rows, run) : n_rows;
    char *buffer = malloc(1 + turns * step * n_columns * item_size);
    if (!buffer)
        return FTF_OUT_OF_MEMORY;
    const ftf_view turned = ftf_transposed(ftf_dense_view(buffer, rows->dtype, step));
    for (size_t first = 0; first < n_rows; first += step) {
        const size_t count = ftf_min(step, n_rows - first);
        const ftf_view some = ftf_view_from(rows, first, 0);
        if (turns)
            ftf_copy(isa, &some, &turned, count, n_columns);
        for (size_t i = 0; i < n_columns; i++)
            memcpy((char *)to + (i * n_rows + first) * item_size,
                   ftf_view_from(turns ? &turned : &some, 0, order[i]).data, count * item_size);
    }
    free(buffer);
    return FTF_OK;
}

ftf_status ftf_all_finite(const void *values, ftf_dtype dtype, size_t count, bool allows_nan,
                          bool *are_finite, ftf_error *error)
{
    const ftf_isa *isa;
    FTF_TRY(ftf_isa_current(&isa, error));
    const ftf_view row = ftf_dense_view(values, dtype, count);
    const ftf_kernels *kernels = isa->kernels[dtype];
    *are_finite =
        (allows_nan ? kernels->find_infinite : kernels->find_non_finite)(&row, 1, count) == 1;
    return FTF_OK;
}
