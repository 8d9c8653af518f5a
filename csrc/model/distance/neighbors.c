#include "model/distance/neighbors.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const ftf_metric *metric;
    ftf_heaps nearest, other_parts;
    size_t n_queries, n_parts;
    bool excludes_self;
} search;

static ftf_heaps heaps_from(const search *s, size_t part, size_t query)
{
    const ftf_heaps *all = part == 0 ? &s->nearest : &s->other_parts;
    const size_t first = ((part == 0 ? 0 : part - 1) * s->n_queries + query) * all->k;
    return (ftf_heaps){all->k, (char *)all->distances + first * ftf_item_size(s->metric->dtype),
                       all->indices + first};
}

static void select_from_strip(void *context, const ftf_finish_job *strip, size_t first_query,
                              size_t first_column, size_t part)
{
    const search *s = context;
    const ftf_heaps heaps = heaps_from(s, part, first_query);
    const int64_t own_column = s->excludes_self ? (int64_t)(first_query - first_column) : INT64_MIN;
    s->metric->kernels->distance->select(strip, &heaps, (int64_t)first_column, own_column);
}

static void empty_heaps(const search *s, size_t part)
{
    const ftf_heaps heaps = heaps_from(s, part, 0);
    for (size_t i = 0; i < s->n_queries * heaps.k; i++) {
        ftf_write(heaps.distances, s->metric->dtype, i, INFINITY);
        heaps.indices[i] = FTF_NO_NEIGHBOR;
    }
}

static ftf_status sort_heaps(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const search *s = context;
    const ftf_heaps heaps = heaps_from(s, 0, first);
    for (size_t part = 1; part < s->n_parts; part++) {
        const ftf_heaps other = heaps_from(s, part, first);
        s->metric->kernels->distance->merge_heaps(&heaps, &other, count);
    }
    s->metric->kernels->distance->sort_heaps(&heaps, count);
    return FTF_OK;
}

ftf_status ftf_kneighbors(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                          bool excludes_self, const ftf_heaps *nearest, ftf_cancel_hook cancel)
{
    if (nearest->k < 1 || nearest->k + excludes_self > stored->n_rows)
        return FTF_INVALID_ARGUMENT;
    if (n_queries == 0)
        return FTF_OK;
    search s = {stored->metric, *nearest, *nearest, n_queries, 0, excludes_self};
    ftf_scan scan = {
        stored, *queries, n_queries, .cancel = cancel, .consume = select_from_strip, .context = &s};
    ftf_scan_plan(&scan);
    s.n_parts = scan.n_parts;

    const size_t n_extra = (s.n_parts - 1) * n_queries * nearest->k;
    if (!(s.other_parts.indices = malloc(1 + n_extra * (sizeof(int64_t) + sizeof(double)))))
        return FTF_OUT_OF_MEMORY;
    s.other_parts.distances = s.other_parts.indices + n_extra;
    for (size_t part = 0; part < s.n_parts; part++)
        empty_heaps(&s, part);

    ftf_status status = ftf_scan_run(&scan);
    if (status == FTF_OK)
        status = ftf_parallel_for(&(ftf_job){.run = sort_heaps,
                                             .context = &s,
                                             .n_items = n_queries,
                                             .items_per_task = ftf_divide_up(4096, nearest->k),
                                             .n_threads = (int)scan.n_threads,
                                             .cancel = cancel});
    free(s.other_parts.indices);
    return status;
}
