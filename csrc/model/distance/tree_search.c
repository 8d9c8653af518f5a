#include "model/distance/tree.h"
#include "runtime/threads.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BATCH ((size_t)1 << 20)
#define NANOSECONDS_PER_BOX 20.0
#define NANOSECONDS_PER_REDO 60.0

/* For the way to a box. It is never above the metric's own. */
static ftf_gap_norm norm_for(const ftf_metric *metric)
{
    return metric->power == 1   ? FTF_SUM_OF_GAPS
           : metric->power <= 2 ? FTF_SUM_OF_SQUARES
                                : FTF_LARGEST_GAP;
}

static double leaf_nanoseconds(const ftf_stored *stored)
{
    const size_t d = stored->metric->n_features;
    const size_t size = stored->n_rows * d * ftf_item_size(stored->metric->dtype);
    return (double)(55 + 5 * d) * (size < (size_t)4 << 20 ? 1 : 1.8);
}

double ftf_tree_query_nanoseconds(const ftf_stored *stored, size_t k)
{
    const ftf_metric *metric = stored->metric;
    const size_t d = metric->n_features;
    const bool would_round = stored->rows.dtype == FTF_FLOAT64 && metric->dtype == FTF_FLOAT32;
    if (!metric->is_plain_norm || d < 1 || d > FTF_MOST_TREE_COLUMNS || would_round ||
        k > FTF_MOST_MERGED || stored->n_rows < 8 * FTF_LEAF_ROWS)
        return INFINITY;
    /* The leaves that a cube of k rows touches, fitted to normal data. The ball of another norm
     * reaches into more, and a leaf at the rim has none beyond it. */
    static const double widening[] = {
        [FTF_SUM_OF_GAPS] = 0.03, [FTF_SUM_OF_SQUARES] = -0.01, [FTF_LARGEST_GAP] = -0.04};
    const double side = pow((double)k / FTF_LEAF_ROWS, 1 / (double)d) *
                        (1.83 + widening[norm_for(metric)] * (double)d);
    const double n_leaves = (double)stored->n_rows / FTF_LEAF_ROWS;
    const double inner_share = 1 - pow(n_leaves, -1 / (double)d);
    return fmin(pow(1 + side * inner_share, (double)d), n_leaves) * leaf_nanoseconds(stored) +
           10 * (double)k;
}

/* ---- One query ---- */

typedef struct {
    const ftf_tree *tree;
    const ftf_metric *metric;
    ftf_block *block;
    ftf_gap_norm norm;
    const double *query; /* padded with zeros */
    int64_t own_index;
    ftf_neighbors nearest;
    size_t n_found;
    double leaf_time, time_in_hand; /* rough nanoseconds; the walk ends if none are left */
    double reach;                   /* a box beyond it holds no neighbour */
    double underflow;               /* the most that a distance loses to it */
} walk;

/* A length as the walk's norm gives it. */
static double measured(const walk *w, double length)
{
    return w->norm == FTF_SUM_OF_SQUARES ? length * length : length;
}

static bool is_out_of_reach(walk *w, size_t middle, bool is_second)
{
    w->time_in_hand -= NANOSECONDS_PER_BOX;
    const ftf_distance_kernels *kernels = w->metric->isa->kernels[FTF_FLOAT64]->distance;
    return kernels->gap_to_box(w->query, ftf_child_box(w->tree, middle, is_second),
                               w->metric->n_features, w->norm) > measured(w, w->reach);
}

/* With room for the rounding and the underflow of a distance, since even a tie may be wanted. */
static void set_reach(walk *w, double distance)
{
    const bool is_squared = w->metric->power == 2 && w->metric->root == 1;
    const double most = distance * (1 + 1e-4) + w->underflow;
    w->reach = is_squared ? sqrt(most) : most;
    if (w->reach < 0x1p-490) /* its square would underflow */
        w->norm = FTF_LARGEST_GAP;
}

/* The caller's floating-point mode may flush subnormal numbers to 0. */
static double underflow_of(ftf_dtype dtype)
{
    const volatile double least_normal = DBL_MIN;
    const bool flushes = least_normal / 2 == 0, is_narrow = dtype == FTF_FLOAT32;
    return 64 * (is_narrow ? FLT_MIN : DBL_MIN) *
           (flushes     ? 1
            : is_narrow ? FLT_EPSILON
                        : DBL_EPSILON);
}

static void visit_leaf(walk *w, size_t leaf)
{
    const ftf_distance_kernels *kernels = w->metric->kernels->distance;
    const size_t first = leaf * FTF_LEAF_ROWS, n_redone = w->block->n_ever_redone;
    ftf_block_load_chunk(w->block, first);
    const ftf_finish_job *strip = ftf_block_sum_strip(w->block, 0, 1);
    kernels->finish(strip, &strip->sums[0]);
    w->n_found = kernels->merge_nearer(strip->sums[0].data, w->tree->indices + first,
                                       strip->n_columns, w->own_index, &w->nearest, w->n_found);
    const double farthest =
        w->n_found ? ftf_read(w->nearest.distances, w->metric->dtype, w->n_found - 1) : INFINITY;
    if (w->n_found == w->nearest.k)
        set_reach(w, farthest);
    /* An exhaustive search too would redo every pair, unless the rows are equal. */
    const size_t n_extra = farthest == 0 ? w->block->n_ever_redone - n_redone : 0;
    w->time_in_hand -= w->leaf_time + NANOSECONDS_PER_REDO * (double)n_extra;
}

/* A child that was passed on the way down, and how far its side of the cut is. */
typedef struct {
    size_t first, end;
    bool is_second;
    double gap;
} passed;

static void visit_all(walk *w)
{
    const ftf_cut *cuts = w->tree->cuts;
    passed stack[64], *top = stack;
    size_t first = 0, end = w->tree->n_leaves;
    for (size_t n_leaves = 1; w->time_in_hand > 0; n_leaves++) {
        if (n_leaves % 512 == 0 && ftf_block_is_cancelled(w->block))
            return;
        size_t border = 0;
        while (end - first > 1) {
            border = ftf_middle_leaf(first, end);
            const double gap = w->query[cuts[border].column] - cuts[border].value;
            if (gap > 0) {
                *top++ = (passed){first, border, false, fabs(gap)};
                first = border;
            } else {
                *top++ = (passed){border, end, true, fabs(gap)};
                end = border;
            }
        }
        if (!border || w->reach == INFINITY || !is_out_of_reach(w, border, border == first))
            visit_leaf(w, first);
        do {
            if (top == stack) {
                w->time_in_hand = fmax(w->time_in_hand, 1); /* since it is done */
                return;
            }
            top--;
        } while (top->gap > w->reach ||
                 is_out_of_reach(w, top->is_second ? top->first : top->end, top->is_second));
        first = top->first;
        end = top->end;
    }
}

/* ---- All the queries ---- */

typedef struct {
    const ftf_tree *tree;
    const ftf_view *queries;
    const ftf_neighbors *results;
    bool excludes_self;
    size_t first_query, n_ordered; /* of a batch */
    uint32_t *order;               /* within it */
    ftf_thread_blocks blocks;
    double underflow;
    double exhaustive_nanoseconds;    /* for each query */
    atomic_llong nanoseconds_in_hand; /* saved so far, and some to begin with */
    atomic_bool gave_up;
} search;

/* Returns the time that is left. */
static double search_one(const search *s, ftf_block *block, size_t query, double *values,
                         double time_in_hand)
{
    const ftf_metric *metric = s->tree->leaves.metric;
    const size_t k = s->results->k;
    const ftf_view row = ftf_view_from(s->queries, query, 0);
    ftf_block_load_queries(block, &row, 1);
    for (size_t i = 0; i < metric->n_features; i++)
        values[i] = ftf_read(block->queries.data, metric->dtype, i);
    walk w = {s->tree,
              metric,
              block,
              norm_for(metric),
              values,
              .own_index = s->excludes_self ? (int64_t)query : -1,
              .nearest = ftf_neighbors_from(s->results, query, metric->dtype),
              .leaf_time = leaf_nanoseconds(&s->tree->leaves),
              .time_in_hand = time_in_hand,
              .reach = INFINITY,
              .underflow = s->underflow};
    visit_all(&w);
    for (size_t place = w.n_found; place < k; place++) {
        ftf_write(w.nearest.distances, metric->dtype, place, INFINITY);
        w.nearest.indices[place] = FTF_NO_NEIGHBOR;
    }
    return w.time_in_hand;
}

/* Inlined, or the compiler drops the call as one that does nothing. */
static inline __attribute__((always_inline)) void prefetch_query(const search *s, size_t query)
{
    const size_t place = query * s->results->k;
    __builtin_prefetch(ftf_row(s->queries, query));
    __builtin_prefetch(s->results->indices + place, 1);
    __builtin_prefetch(
        (char *)s->results->distances + place * ftf_item_size(s->tree->leaves.metric->dtype), 1);
}

static ftf_status search_some(void *context, size_t first, size_t count, int thread)
{
    search *s = context;
    const double at_first = (double)s->nanoseconds_in_hand;
    double in_hand = at_first, values[FTF_MOST_TREE_COLUMNS + 8] = {0};
    for (size_t place = first; place < first + count && !s->gave_up && !s->blocks.cancelled;
         place++) {
        if (place + 4 < s->n_ordered)
            prefetch_query(s, s->first_query + s->order[place + 4]);
        in_hand = search_one(s, ftf_block_of(&s->blocks, thread), s->first_query + s->order[place],
                             values, in_hand + s->exhaustive_nanoseconds);
        if (in_hand <= 0)
            s->gave_up = true;
    }
    s->nanoseconds_in_hand += (long long)(in_hand - at_first);
    return s->blocks.cancelled ? FTF_CANCELLED : FTF_OK;
}

/* Queries of one leaf after another find the tree in cache, and take the same turns in it. */
static void order_queries(const search *s)
{
    enum { GROUP = 16 }; /* go down together, since each step waits for the one before */
    const ftf_tree *tree = s->tree;
    const size_t d = tree->leaves.metric->n_features, n_queries = s->n_ordered;
    uint32_t *keys = s->order + n_queries, *starts = keys + n_queries;
    size_t depth = 0;
    while ((size_t)2 << depth <= ftf_min(tree->n_leaves, n_queries / 2))
        depth++;
    memset(starts, 0, (((size_t)1 << depth) + 1) * sizeof *starts);
    for (size_t query = 0; query < n_queries; query += GROUP) {
        const size_t count = ftf_min(GROUP, n_queries - query);
        double rows[GROUP * FTF_MOST_TREE_COLUMNS];
        size_t firsts[GROUP], ends[GROUP];
        const ftf_view from = ftf_view_from(s->queries, s->first_query + query, 0);
        const ftf_view to = ftf_dense_view(rows, FTF_FLOAT64, d);
        ftf_read_rows(tree->leaves.metric, &from, &to, count);
        for (size_t i = 0; i < count; i++)
            firsts[i] = keys[query + i] = 0, ends[i] = tree->n_leaves;
        for (size_t level = 0; level < depth; level++) {
            for (size_t i = 0; i < count; i++) {
                const size_t middle = ftf_middle_leaf(firsts[i], ends[i]);
                const size_t turn =
                    rows[i * d + tree->cuts[middle].column] > tree->cuts[middle].value;
                firsts[i] += (middle - firsts[i]) & -turn;
                ends[i] -= (ends[i] - middle) & (turn - 1);
                keys[query + i] += keys[query + i] + (uint32_t)turn;
            }
        }
        for (size_t i = 0; i < count; i++)
            starts[keys[query + i] + 1]++;
    }
    for (size_t key = 1; key < (size_t)1 << depth; key++)
        starts[key] += starts[key - 1];
    for (size_t query = 0; query < n_queries; query++)
        s->order[starts[keys[query]]++] = (uint32_t)query;
}

static ftf_status search_batches(search *s, size_t n_queries, int n_threads, ftf_cancel_hook cancel)
{
    for (; s->first_query < n_queries && !s->gave_up; s->first_query += BATCH) {
        if (s->first_query > 0 && ftf_is_cancelled(cancel))
            return FTF_CANCELLED;
        s->n_ordered = ftf_min(BATCH, n_queries - s->first_query);
        order_queries(s);
        FTF_TRY(ftf_parallel_for(
            &(ftf_job){search_some, s, s->n_ordered, 64, n_threads, .cancel = cancel}));
    }
    return FTF_OK;
}

ftf_status ftf_tree_search(const ftf_tree *tree, const ftf_view *queries, size_t n_queries,
                           bool excludes_self, const ftf_neighbors *nearest, ftf_cancel_hook cancel,
                           bool *gave_up)
{
    const ftf_stored *leaves = &tree->leaves;
    const double exhaustive = ftf_search_nanoseconds(leaves, n_queries, nearest->k);
    const int n_threads =
        ftf_threads_for((double)n_queries * ftf_tree_query_nanoseconds(leaves, nearest->k));
    search s = {tree,
                queries,
                nearest,
                excludes_self,
                .underflow = underflow_of(leaves->metric->dtype),
                .exhaustive_nanoseconds = exhaustive / (double)n_queries,
                .nanoseconds_in_hand = (long long)(exhaustive / 32)};
    FTF_TRY(ftf_allocate_blocks(&s.blocks, leaves, 1, n_threads, cancel));
    s.order = malloc((3 * ftf_min(BATCH, n_queries) + 2) * sizeof *s.order);
    const ftf_status status =
        s.order ? search_batches(&s, n_queries, n_threads, cancel) : FTF_OUT_OF_MEMORY;
    free(s.order);
    free(s.blocks.memory);
    *gave_up = s.gave_up;
    return status;
}
