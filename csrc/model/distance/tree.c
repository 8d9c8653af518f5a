#include "model/distance/tree.h"

#include "runtime/memory.h"
#include "runtime/threads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A subtree of no more leaves is one task, and stays in cache. */
#define LEAVES_PER_TASK ((size_t)256)

typedef struct {
    size_t first, end;
} node;

/* `spare` has room for each row and its index, so that nodes never share any. */
typedef struct {
    ftf_tree *tree;
    double *rows, *spare;
    size_t n_rows, d, depth;
    bool finishes; /* the nodes at this depth, with all below them */
} builder;

static size_t first_row(const builder *b, size_t leaf)
{
    return ftf_min(leaf * FTF_LEAF_ROWS, b->n_rows);
}

static void measure_box(const double *rows, size_t n_rows, size_t step, size_t d, double *box)
{
    for (size_t i = 0; i < d; i++) {
        double least = rows[i], largest = least;
        for (size_t row = step; row < n_rows; row += step) {
            const double value = rows[row * d + i];
            least = value < least ? value : least;
            largest = value > largest ? value : largest;
        }
        box[i] = least;
        box[d + i] = largest;
    }
}

/* Judged from a sample, since a poor choice only costs time. */
static size_t widest_column(const double *rows, size_t n_rows, size_t d)
{
    double box[2 * FTF_MOST_TREE_COLUMNS];
    measure_box(rows, n_rows, ftf_max(n_rows / 64, 2) | 1, d, box);
    size_t widest = 0;
    for (size_t i = 1; i < d; i++)
        widest = box[d + i] - box[i] > box[d + widest] - box[widest] ? i : widest;
    return widest;
}

static double median_of_three_draws(const double *values, size_t n, uint64_t *state)
{
    double drawn[3];
    for (size_t i = 0; i < 3; i++) {
        *state = *state * 6364136223846793005u + 1442695040888963407u;
        drawn[i] = values[(unsigned __int128)*state * n >> 64];
    }
    const double low = drawn[0] < drawn[1] ? drawn[0] : drawn[1];
    const double high = drawn[0] > drawn[1] ? drawn[0] : drawn[1];
    const double capped = drawn[2] < high ? drawn[2] : high;
    return capped > low ? capped : low;
}

/* The value at `rank` in the order of the first n of 2 n places, all of which it overwrites. `rank`
 * becomes the number of equal values before that. No branch depends on a single value. */
static double value_at_rank(double *places, size_t n, size_t *rank)
{
    double *const halves[2] = {places, places + n};
    const double *values = places;
    for (uint64_t state = n, turn = 1;; turn ^= 1) {
        const double pivot = median_of_three_draws(values, n, &state);
        double *parted = halves[turn];
        size_t n_below = 0, last_free = n - 1;
        for (size_t i = 0; i < n; i++) {
            const double value = values[i];
            parted[n_below] = parted[last_free] = value;
            n_below += value < pivot;
            last_free -= value > pivot;
        }
        if (*rank < n_below) {
            values = parted;
            n = n_below;
        } else if (*rank > last_free) {
            values = parted + last_free + 1;
            n -= last_free + 1;
            *rank -= last_free + 1;
        } else {
            *rank -= n_below;
            return pivot;
        }
    }
}

/* Gives the first child the rows that are least in one column. Both keep their order. */
static inline __attribute__((always_inline)) void split_rows(const builder *b, node at, size_t d)
{
    const size_t first = first_row(b, at.first), n = first_row(b, at.end) - first;
    const size_t middle = ftf_middle_leaf(at.first, at.end), n_first = first_row(b, middle) - first;
    double *rows = b->rows + first * d, *moved = b->spare + first * (d + 1);
    int64_t *indices = b->tree->indices + first;
    const size_t column = widest_column(rows, n, d);
    for (size_t row = 0; row < n; row++)
        moved[row] = rows[row * d + column];
    size_t n_ties = n_first;
    const double pivot = value_at_rank(moved, n, &n_ties);
    b->tree->cuts[middle] = (ftf_cut){column, pivot};
    for (size_t row = 0, n_taken = 0; row < n; row++) {
        const double value = rows[row * d + column];
        const bool takes_tie = (value == pivot) & (n_ties > 0);
        const size_t is_taken = (value < pivot) | takes_tie, second_place = n_first + row - n_taken;
        const size_t place = second_place + ((n_taken - second_place) & -is_taken);
        memcpy(moved + place * d, rows + row * d, d * sizeof *rows);
        memcpy(moved + n * d + place, indices + row, sizeof *indices);
        n_taken += is_taken;
        n_ties -= takes_tie;
    }
    memcpy(rows, moved, n * d * sizeof *rows);
    memcpy(indices, moved + n * d, n * sizeof *indices);
}

static void split(const builder *b, node at)
{
    if (at.end - at.first < 2)
        return;
    if (b->d == 2) /* the usual widths, whose rows then move without a call */
        split_rows(b, at, 2);
    else if (b->d == 3)
        split_rows(b, at, 3);
    else
        split_rows(b, at, b->d);
    if (b->finishes) {
        const size_t middle = ftf_middle_leaf(at.first, at.end);
        split(b, (node){at.first, middle});
        split(b, (node){middle, at.end});
    }
}

/* The bits of a node's number are the turns that lead to it. */
static ftf_status split_nodes(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const builder *b = context;
    for (size_t number = first; number < first + count; number++) {
        node at = {0, b->tree->n_leaves};
        for (size_t turn = b->depth; turn-- > 0;)
            *(number >> turn & 1 ? &at.first : &at.end) = ftf_middle_leaf(at.first, at.end);
        split(b, at);
    }
    return FTF_OK;
}

static void measure_boxes(const builder *b, node at, double *box)
{
    const size_t d = b->d, middle = ftf_middle_leaf(at.first, at.end);
    if (at.end - at.first == 1) {
        const size_t first = first_row(b, at.first);
        measure_box(b->rows + first * d, first_row(b, at.end) - first, 1, d, box);
        return;
    }
    double *corners = ftf_child_box(b->tree, middle, false);
    measure_boxes(b, (node){at.first, middle}, corners);
    measure_boxes(b, (node){middle, at.end}, ftf_child_box(b->tree, middle, true));
    measure_box(corners, 4, 1, d, box);
}

static ftf_status arrange_rows(builder *b, int n_threads, ftf_cancel_hook cancel)
{
    for (size_t row = 0; row < b->n_rows; row++)
        b->tree->indices[row] = (int64_t)row;
    for (; !b->finishes; b->depth++) {
        if (b->depth > 0 && ftf_is_cancelled(cancel))
            return FTF_CANCELLED;
        b->finishes = b->tree->n_leaves >> b->depth <= LEAVES_PER_TASK;
        FTF_TRY(ftf_parallel_for(&(ftf_job){split_nodes, b, (size_t)1 << b->depth, 1,
                                            b->depth ? n_threads : 1, .cancel = cancel}));
    }
    measure_boxes(b, (node){0, b->tree->n_leaves}, b->tree->boxes); /* leaf 0 is no node's middle */
    return FTF_OK;
}

double ftf_tree_build_nanoseconds(const ftf_stored *stored)
{
    const double n = (double)stored->n_rows;
    return n * log2(2 + n / FTF_LEAF_ROWS) * (4 + 0.4 * (double)stored->metric->n_features);
}

ftf_status ftf_tree_build(const ftf_stored *stored, ftf_cancel_hook cancel, ftf_tree **result)
{
    const size_t n = stored->n_rows, d = stored->metric->n_features;
    const size_t n_leaves = ftf_divide_up(n, FTF_LEAF_ROWS), size = n * (d + 1) * sizeof(double);
    const size_t node_size = sizeof(ftf_cut) + 4 * d * sizeof(double);
    ftf_tree *tree = *result = ftf_allocate(sizeof *tree + size + n_leaves * node_size);
    if (!tree)
        return FTF_OUT_OF_MEMORY;
    double *rows = (double *)(tree + 1);
    const ftf_view copy = ftf_dense_view(rows, FTF_FLOAT64, d);
    ftf_cut *cuts = (ftf_cut *)(rows + n * (d + 1));
    *tree = (ftf_tree){ftf_stored_in_chunks(stored->metric, &copy, n, FTF_LEAF_ROWS), n_leaves,
                       (int64_t *)(rows + n * d), cuts, (double *)(cuts + n_leaves)};
    ftf_read_rows(stored->metric, &stored->rows, &copy, n);

    double *spare = ftf_allocate(size);
    if (!spare)
        return FTF_OUT_OF_MEMORY;
    builder b = {tree, rows, spare, .n_rows = n, .d = d};
    const ftf_status status =
        arrange_rows(&b, ftf_threads_for(ftf_tree_build_nanoseconds(stored)), cancel);
    free(spare);
    return status == FTF_OK ? ftf_pack_chunks(&tree->leaves, cancel) : status;
}

void ftf_tree_free(ftf_tree *tree)
{
    if (tree)
        free(tree->leaves.chunks);
    free(tree);
}
