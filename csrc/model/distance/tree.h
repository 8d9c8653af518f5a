/* A k-d tree, which spares a search of few columns most of the stored rows. Its leaves are chunks
 * for the usual tile, so the results are those of an exhaustive search, bit for bit. */
#pragma once

#include "model/distance/scan.h"

#define FTF_LEAF_ROWS FTF_LONGEST_RUN
#define FTF_MOST_TREE_COLUMNS 12

/* The first child has no larger value in the column, and the second no smaller. */
typedef struct {
    size_t column;
    double value;
} ftf_cut;

/* A node is a range of leaves, and its children meet at the middle one. */
typedef struct ftf_tree {
    ftf_stored leaves; /* a float64 copy of the rows; those of one leaf keep their order */
    size_t n_leaves;
    int64_t *indices; /* of those rows */
    ftf_cut *cuts;    /* by a node's middle leaf */
    double *boxes;    /* likewise: each child's least values, and then its largest */
} ftf_tree;

static inline size_t ftf_middle_leaf(size_t first, size_t end) { return (first + end) / 2; }

static inline double *ftf_child_box(const ftf_tree *tree, size_t middle, bool is_second)
{
    return tree->boxes + (2 * middle + is_second) * 2 * tree->leaves.metric->n_features;
}

/* ---- tree.c ---- */

/* The rows must be finite. Release the result with ftf_tree_free, also after a failure. */
ftf_status ftf_tree_build(const ftf_stored *stored, ftf_cancel_hook cancel, ftf_tree **tree);

double ftf_tree_build_nanoseconds(const ftf_stored *stored);

/* Accepts NULL. */
void ftf_tree_free(ftf_tree *tree);

/* ---- tree_search.c ---- */

/* A guess for one query among evenly spread rows; infinity where a tree cannot serve. */
double ftf_tree_query_nanoseconds(const ftf_stored *stored, size_t k);

/* As ftf_kneighbors, but gives up once a count of its steps says that an exhaustive search is
 * quicker, as among many equal rows. */
ftf_status ftf_tree_search(const ftf_tree *tree, const ftf_view *queries, size_t n_queries,
                           bool excludes_self, const ftf_neighbors *nearest, ftf_cancel_hook cancel,
                           bool *gave_up);
