#include "model/distance/few_rows.h"

#include "model/distance/matrix.h"
#include "runtime/memory.h"
#include "runtime/threads.h"

#include <stdlib.h>

#define BATCH_BYTES ((size_t)512 << 10) /* which stay in L2 */
#define TASK_QUERIES ((size_t)256)      /* whole vectors */

bool ftf_are_few_to_search(const ftf_stored *stored, size_t n_queries, size_t k)
{
    const size_t n = stored->n_rows, lanes = stored->metric->kernels->lanes;
    return n <= ftf_min(32, 4 * lanes) && n * k <= 20 * lanes && n_queries >= 16 + 4 * n;
}

typedef struct {
    const ftf_stored *stored;
    ftf_view matrix;
    ftf_neighbors results;
} batch;

static ftf_status rank_queries(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const batch *b = context;
    const ftf_view rows = ftf_view_from(&b->matrix, first, 0);
    const ftf_neighbors results = ftf_neighbors_from(&b->results, first, rows.dtype);
    b->stored->metric->kernels->distance->rank_columns(&rows, count, b->stored->n_rows, &results);
    return FTF_OK;
}

static ftf_status search_batch(batch b, const ftf_view *queries, size_t n_queries,
                               ftf_cancel_hook cancel)
{
    const ftf_stored *stored = b.stored;
    const ftf_metric *metric = stored->metric;
    FTF_TRY(
        ftf_cdist(metric, queries, n_queries, &stored->rows, stored->n_rows, &b.matrix, cancel));
    const double per_pick = 0.5 + (double)stored->n_rows / (double)metric->kernels->lanes;
    return ftf_parallel_for(
        &(ftf_job){.run = rank_queries,
                   .context = &b,
                   .n_items = n_queries,
                   .items_per_task = TASK_QUERIES,
                   .n_threads = ftf_threads_for(per_pick * (double)(n_queries * b.results.k))});
}

ftf_status ftf_search_few(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                          const ftf_neighbors *nearest, ftf_cancel_hook cancel)
{
    const ftf_dtype dtype = stored->metric->dtype;
    const size_t item_size = ftf_item_size(dtype);
    const size_t step =
        ftf_min(n_queries, ftf_round_up(BATCH_BYTES / item_size / stored->n_rows, TASK_QUERIES));
    /* An odd number of cache lines, so that a query's distances share no cache set. */
    const size_t column_size = ftf_round_up(step * item_size, FTF_CACHE_LINE) | FTF_CACHE_LINE;
    char *memory = malloc(stored->n_rows * column_size + FTF_ALIGNMENT);
    if (!memory)
        return FTF_OUT_OF_MEMORY;
    const ftf_view matrix =
        ftf_transposed(ftf_dense_view(ftf_align(memory), dtype, column_size / item_size));
    ftf_status status = FTF_OK;
    for (size_t first = 0; first < n_queries && status == FTF_OK; first += step) {
        const ftf_view own = ftf_view_from(queries, first, 0);
        const batch b = {stored, matrix, ftf_neighbors_from(nearest, first, dtype)};
        status = first > 0 && ftf_is_cancelled(cancel)
                     ? FTF_CANCELLED
                     : search_batch(b, &own, ftf_min(step, n_queries - first), cancel);
    }
    free(memory);
    return status;
}
