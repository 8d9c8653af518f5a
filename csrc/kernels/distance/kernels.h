/* The kernels around the tile in a distance: prepare the rows, sum terms, finish, and select. */
#pragma once

#include "kernels/view.h"

/* ---- Preparing rows ---- */

typedef enum {
    FTF_AS_GIVEN,
    FTF_NEGATED,
    FTF_MODERATE, /* x scaled, but tiny for 0, and NaN if it is too small or large for Canberra */
    FTF_WEIGHTED_OFFSETS, /* (x - center) * weights */
    FTF_CENTERED,         /* (x - its own mean) * weights */
    FTF_PROFILE,          /* x / sum(x), or 0 for a sum of 0 */
    FTF_DISTRIBUTION,     /* x / sum(x), or NaN if x is no multiple of a distribution */
    FTF_TRUTH_BITS,       /* a bit for each x != 0; the summary counts them */
    FTF_KNOWN_BITS,       /* a bit for each x that is not NaN, after room for x itself */
    FTF_GREATER_BITS,     /* a bit for each x[i] > x[j] */
    FTF_LESS_BITS,        /* a bit for each x[i] < x[j] */
    FTF_TRUTH,            /* 1 for x != 0 and 0 for x == 0 */
    FTF_TRUE_AS_TRUE,     /* These four give x of one truth a truth value, and the rest -1, */
    FTF_TRUE_AS_FALSE,    /* so that counting equals against FTF_TRUTH gives one cell of */
    FTF_FALSE_AS_TRUE,    /* the contingency table. */
    FTF_FALSE_AS_FALSE,
    FTF_EMBEDDED /* not the kernel's work: model/distance/mixed.c does it */
} ftf_preparation;

/* Bits fill words the size of the dtype. Preparations from FTF_TRUTH_BITS on give each row a
 * summary, which is NaN if the row holds a NaN. That of FTF_KNOWN_BITS is its first word instead.
 */
typedef struct {
    ftf_preparation preparation;
    const ftf_view *x;
    ftf_view *y; /* a metric may point it at x, if that needs no change */
    size_t n_rows, n_features;
    void *summaries;                           /* padded to whole vectors */
    const void *weights, *center, *center_low; /* center_low is what center lost to rounding */
    size_t heaviest_feature;
    double total_square_weight;
} ftf_prepare_job;

/* Adds factor * sqrt(sum(weights * x^2)) to each row's total. `weights` may be NULL. */
typedef void ftf_norm_kernel(const ftf_view *x, size_t n_rows, size_t n_features,
                             const void *weights, double factor, void *totals);

/* ---- Finishing ---- */

#define FTF_MAX_SUMS 4

/* S is the first sum and T the second; a and b are the summaries of the two rows. */
typedef enum {
    FTF_SUM,           /* S */
    FTF_SHARE,         /* S / constant */
    FTF_ROOT,          /* sqrt(S * constant) */
    FTF_POWER,         /* S^constant */
    FTF_COSINE,        /* 1 - S a b */
    FTF_RATIO,         /* S / T */
    FTF_MEAN,          /* S / (the bits that a and b have in common, plus any integer T) */
    FTF_FORM,          /* S, a sum of signed squares whose sizes add up to T */
    FTF_FORM_ROOT,     /* sqrt(S), likewise. For both, a and b bound the rows' rounding errors */
    FTF_KENDALL,       /* 1 - (S - T) / constant, for integers */
    FTF_COLUMN_TERM,   /* S * constant, or 1 for NaN */
    FTF_COLUMN_SQUARE, /* S^2, or 1 for NaN */
    /* These must stay last. They take the four cells of a contingency table, or one integer sum
     * with a, b and the number of features in `constant`. */
    FTF_DICE,
    FTF_JACCARD,
    FTF_ROGERS_TANIMOTO,
    FTF_RUSSELL_RAO,
    FTF_SOKAL_SNEATH,
    FTF_YULE
} ftf_finish;

/* The pairs to redo in one vector of a row's distances: a bit for each lane. */
typedef struct {
    void *distances;
    uint32_t first_column, lanes;
} ftf_doubts;

typedef struct {
    ftf_finish finish;
    size_t n_sums;
    double constant;
    /* Where `redo` is set, a pair is redone unless its last sum is within these. */
    double least_trusted, most_trusted;
    void (*redo)(void *context, size_t row, ftf_doubts doubts);
    void *context;

    ftf_view sums[FTF_MAX_SUMS]; /* each row is padded to whole vectors */
    const void *row_summaries, *column_summaries;
    size_t n_rows, n_columns;
} ftf_finish_job;

static inline bool ftf_sums_are_distances(const ftf_finish_job *job)
{
    return job->finish == FTF_SUM && !job->redo;
}

/* y has plain rows, and may be the first sums. */
typedef void ftf_finish_kernel(const ftf_finish_job *job, const ftf_view *y);

/* Adds to each row of y the rows of `table` that its `n_choices` choices name. Whole vectors of
 * both are touched. */
typedef void ftf_add_rows_kernel(const ftf_view *table, const uint32_t *choices, size_t n_choices,
                                 const ftf_view *y, size_t n_rows, size_t n_columns);

/* ---- Selecting neighbours ---- */

#define FTF_NO_NEIGHBOR INT64_MAX

/* k for each row, the nearest first. An empty place is at infinity, with FTF_NO_NEIGHBOR. */
typedef struct {
    size_t k;
    void *distances;
    int64_t *indices;
} ftf_neighbors;

static inline ftf_neighbors ftf_neighbors_from(const ftf_neighbors *all, size_t row,
                                               ftf_dtype dtype)
{
    const size_t place = row * all->k;
    return (ftf_neighbors){all->k, (char *)all->distances + place * ftf_item_size(dtype),
                           all->indices + place};
}

#define FTF_LONGEST_LIST 20

static inline size_t ftf_shortlist_places(size_t k) { return k > FTF_LONGEST_LIST ? 2 * k : k; }

typedef struct {
    size_t count;
    double limit;
} ftf_pool;

/* Each row's nearest so far, in ftf_shortlist_places; see shortlist.h. */
typedef struct {
    ftf_neighbors nearest;
    ftf_pool *pools;
} ftf_shortlists;

/* Offers each row's shortlist the finished distances of a job, whose column 0 has `first_index`.
 * That is above every index already there. Row r passes over column `own_column + r`. */
typedef void ftf_select_kernel(const ftf_finish_job *job, const ftf_shortlists *lists,
                               int64_t first_index, int64_t own_column);

/* Writes some rows' results from their shortlists, of which each has one in each part. */
typedef void ftf_rank_kernel(const ftf_shortlists *lists, size_t n_parts, size_t rows_per_part,
                             const ftf_neighbors *results, size_t first_row, size_t n_rows);

/* Writes each row's results from all its distances, which it spends. Lanes run over rows, so the
 * matrix has plain columns of whole vectors. */
typedef void ftf_rank_columns_kernel(const ftf_view *matrix, size_t n_rows, size_t n_columns,
                                     const ftf_neighbors *results);

typedef enum { FTF_SUM_OF_GAPS, FTF_SUM_OF_SQUARES, FTF_LARGEST_GAP } ftf_gap_norm;

/* How far x is from a box: its n least values, and then its n largest. x has whole vectors, and is
 * 0 after its own n. */
typedef double ftf_box_gap_kernel(const void *x, const void *box, size_t n, ftf_gap_norm norm);

#define FTF_MOST_MERGED 256
#define FTF_LONGEST_RUN ((size_t)32)

/* For runs that come in any order: merges up to FTF_LONGEST_RUN distances, of rising indices, into
 * the `count` nearest so far. Passes over NaN and `own_index`, and returns the new count, which is
 * at most k.
 */
typedef size_t ftf_merge_kernel(const void *distances, const int64_t *indices, size_t n,
                                int64_t own_index, const ftf_neighbors *nearest, size_t count);

typedef struct {
    /* These two are in the float64 set only. The first takes bytes in any layout to plain rows, and
     * the second prepares rows of adjoining bytes as FTF_TRUTH_BITS. */
    void (*widen)(const ftf_view *bytes, const ftf_view *y, size_t n_rows, size_t n_features);
    void (*prepare_truths)(const ftf_prepare_job *job);
    void (*prepare)(const ftf_prepare_job *job);
    ftf_norm_kernel *add_norms;
    /* 1 / the norm of each row, or NaN if its square is out of range. Returns whether none is. */
    bool (*inverse_norms)(const ftf_view *x, size_t n_rows, size_t n_features, void *inverses);
    /* Scales the rows whose inverses are NaN toward 1, by powers of two. */
    void (*rescale)(const ftf_view *x, size_t n_rows, size_t n_features, const void *inverses);
    ftf_finish_kernel *finish;
    ftf_add_rows_kernel *add_rows;
    ftf_select_kernel *select;
    void (*empty_shortlists)(const ftf_shortlists *lists, size_t n_rows);
    ftf_rank_kernel *rank;
    ftf_rank_columns_kernel *rank_columns;
    ftf_merge_kernel *merge_nearer;
    ftf_box_gap_kernel *gap_to_box;
} ftf_distance_kernels;
