#include "model/distance/neighbors.h"

#include "model/distance/few_rows.h"
#include "model/distance/tree.h"

#include <math.h>
#include <stdlib.h>

/* Queries go in batches, so that their shortlists add little to the memory of the results. */
#define MOST_PLACES ((size_t)1 << 20)

typedef struct {
    const ftf_metric *metric;
    const ftf_neighbors *results;
    ftf_shortlists lists; /* all the queries' for one part of the stored rows, and then the next */
    size_t first_query, n_queries, n_parts;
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
    const int64_t own_column =
        s->excludes_self ? (int64_t)(s->first_query + first_query - first_column) : INT64_MIN;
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

static ftf_status search_batch(search s, const ftf_stored *stored, const ftf_view *queries,
                               ftf_cancel_hook cancel)
{
    const size_t k = s.results->k, n_queries = s.n_queries;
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

static size_t batch_rows(size_t k)
{
    return ftf_round_up(1 + MOST_PLACES / ftf_shortlist_places(k), 96);
}

static ftf_status search_all(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                             bool excludes_self, const ftf_neighbors *nearest,
                             ftf_cancel_hook cancel)
{
    const size_t step = batch_rows(nearest->k);
    for (size_t first = 0; first < n_queries; first += step) {
        if (first > 0 && ftf_is_cancelled(cancel))
            return FTF_CANCELLED;
        const ftf_view batch = ftf_view_from(queries, first, 0);
        const ftf_neighbors results = ftf_neighbors_from(nearest, first, stored->metric->dtype);
        const search s = {stored->metric, &results, .first_query = first,
                          .n_queries = ftf_min(step, n_queries - first),
                          .excludes_self = excludes_self};
        FTF_TRY(search_batch(s, stored, &batch, cancel));
    }
    return FTF_OK;
}

/* How many times as fast a tree may be. */
static double tree_gain(const ftf_stored *stored, size_t n_queries, size_t k, bool counts_building)
{
    const double each = ftf_tree_query_nanoseconds(stored, k);
    if (each == INFINITY || n_queries == 0)
        return 0;
    const double building = counts_building ? 1.5 * ftf_tree_build_nanoseconds(stored) : 0;
    return ftf_search_nanoseconds(stored, n_queries, k) / ((double)n_queries * each + building);
}

ftf_status ftf_stored_index(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                            ftf_cancel_hook cancel, ftf_stored *stored)
{
    FTF_TRY(ftf_stored_pack(metric, rows, n_rows, cancel, stored));
    return tree_gain(stored, 100, 1, false) > 2 ? ftf_tree_build(stored, cancel, &stored->tree)
                                                : FTF_OK;
}

void ftf_stored_release(ftf_stored *stored)
{
    free(stored->chunks);
    ftf_tree_free(stored->tree);
}

ftf_status ftf_kneighbors(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                          bool excludes_self, const ftf_neighbors *nearest, ftf_cancel_hook cancel)
{
    const size_t k = nearest->k;
    if (k < 1 || k + excludes_self > stored->n_rows)
        return FTF_INVALID_ARGUMENT;
    if (!excludes_self && ftf_are_few_to_search(stored, n_queries, k))
        return ftf_search_few(stored, queries, n_queries, nearest, cancel);
    ftf_stored own = {0}; /* what is made for this search alone */
    ftf_status status = FTF_OK;
    bool needs_all = tree_gain(stored, n_queries, k, !stored->tree) < 1;
    if (!needs_all) {
        status = stored->tree ? FTF_OK : ftf_tree_build(stored, cancel, &own.tree);
        if (status == FTF_OK)
            status = ftf_tree_search(own.tree ? own.tree : stored->tree, queries, n_queries,
                                     excludes_self, nearest, cancel, &needs_all);
    } else if (stored->metric->form && !stored->chunks && n_queries > batch_rows(k)) {
        /* Transforming the stored rows is not left to each batch. */
        status = ftf_stored_pack(stored->metric, &stored->rows, stored->n_rows, cancel, &own);
        stored = &own;
    }
    if (needs_all && status == FTF_OK)
        status = search_all(stored, queries, n_queries, excludes_self, nearest, cancel);
    ftf_stored_release(&own);
    return status;
}
