#include "model/distance/neighbors.h"

#include <stdlib.h>

typedef struct {
    const ftf_metric *metric;
    const ftf_neighbors *results;
    ftf_shortlists lists; /* all the queries' for one part of the stored rows, and then the next */
    size_t n_queries, n_parts;
    bool excludes_self;
} search;

static void select_from_strip(void *context, const ftf_finish_job *strip, size_t first_query,
                              size_t first_column, size_t part)
{
    const search *s = context;
    const ftf_neighbors *all = &s->lists.nearest;
    const size_t row = part * s->n_queries + first_query;
    const size_t place = row * ftf_shortlist_places(all->k);
    const ftf_shortlists lists = {{all->k,
                                   (char *)all->distances + place * ftf_item_size(s->metric->dtype),
                                   all->indices + place},
                                  s->lists.pools + row * (all->k > FTF_LONGEST_LIST)};
    const int64_t own_column = s->excludes_self ? (int64_t)(first_query - first_column) : INT64_MIN;
    s->metric->kernels->distance->select(strip, &lists, (int64_t)first_column, own_column);
}

static ftf_status rank_queries(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const search *s = context;
    s->metric->kernels->distance->rank(&s->lists, s->n_parts, s->n_queries, s->results, first,
                                       count);
    return FTF_OK;
}

ftf_status ftf_kneighbors(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                          bool excludes_self, const ftf_neighbors *nearest, ftf_cancel_hook cancel)
{
    const size_t k = nearest->k;
    if (k < 1 || k + excludes_self > stored->n_rows)
        return FTF_INVALID_ARGUMENT;
    if (n_queries == 0)
        return FTF_OK;
    search s = {stored->metric, nearest, .n_queries = n_queries, .excludes_self = excludes_self};
    ftf_scan scan = {
        stored, *queries, n_queries, .cancel = cancel, .consume = select_from_strip, .context = &s};
    ftf_scan_plan(&scan);
    s.n_parts = scan.n_parts;

    const size_t n_lists = s.n_parts * n_queries, n_places = n_lists * ftf_shortlist_places(k);
    const size_t n_pools = k > FTF_LONGEST_LIST ? n_lists : 0;
    const size_t place_size = sizeof(int64_t) + ftf_item_size(s.metric->dtype);
    if (!(s.lists.pools = malloc(n_pools * sizeof(ftf_pool) + n_places * place_size)))
        return FTF_OUT_OF_MEMORY;
    int64_t *indices = (int64_t *)(s.lists.pools + n_pools);
    s.lists.nearest = (ftf_neighbors){k, indices + n_places, indices};
    s.metric->kernels->distance->empty_shortlists(&s.lists, n_lists);

    ftf_status status = ftf_scan_run(&scan);
    if (status == FTF_OK)
        status = ftf_parallel_for(&(ftf_job){.run = rank_queries,
                                             .context = &s,
                                             .n_items = n_queries,
                                             .items_per_task = ftf_divide_up(4096, k),
                                             .n_threads = (int)scan.n_threads,
                                             .cancel = cancel});
    free(s.lists.pools);
    return status;
}
