/* A metric, reduced to steps that the kernels know: prepare each row once, sum terms over each
 * pair, finish the sums, and redo with care the few pairs whose sums cannot be trusted. */
#pragma once

#include "model/arrays.h"
#include "runtime/dispatch.h"

typedef struct ftf_metric ftf_metric;

/* ---- The table of metrics ---- */

#define FTF_MAX_METRIC_PARAMETERS 2

typedef struct {
    const char *name;
    const char *aliases; /* SciPy's, separated by spaces */
    size_t n_parameters;
    ftf_array_spec parameters[FTF_MAX_METRIC_PARAMETERS];
    ftf_status (*recipe)(ftf_metric *metric, ftf_arrays arrays, ftf_error *error);
    int variant; /* tells apart the metrics that share a recipe */
} ftf_metric_kind;

/* NULL after the last. */
const ftf_metric_kind *ftf_metric_kind_at(size_t index);

ftf_status ftf_find_metric_kind(const char *name, const ftf_metric_kind **kind, ftf_error *error);

/* ---- A metric with its parameters ---- */

/* One run of the tile over some of the prepared features. */
typedef struct {
    ftf_term term;
    size_t first_feature, n_features;
    const void *weights;
    size_t sum;                        /* the sum that it adds to */
    ftf_preparation query_preparation; /* where that differs from the metric's */
} ftf_metric_pass;

/* Takes two rows as doubles, which it may overwrite, as it may a third after y. */
typedef double ftf_careful_distance(const ftf_metric *metric, double *x, double *y);

struct ftf_metric {
    const ftf_metric_kind *kind;
    const ftf_isa *isa;
    const ftf_kernels *kernels;
    ftf_dtype dtype;
    size_t n_features;

    /* `prepare` takes the place of the kernel, and may overwrite `spare`, which is shaped as x. */
    ftf_prepare_job preparing;
    void (*prepare)(const ftf_metric *metric, const ftf_prepare_job *job, const ftf_view *spare);
    size_t width; /* of a prepared row */

    size_t n_passes;
    ftf_metric_pass passes[FTF_MAX_SUMS];
    double power;
    ftf_finish_job finishing;

    bool is_plain_norm; /* unweighted and of a `power` from 1 to infinity, or its square */
    bool serves_layer;  /* which asks for its units a block at a time */
    bool skips_nan;

    ftf_careful_distance *careful;
    double root;           /* the careful Minkowski distance is the sum to this power */
    double tame_magnitude; /* rows with no smaller value but 0 have no sum that underflows */

    /* One value for each feature. The weights are 1 unless a recipe sets them. */
    double *exact_weights, *exact_center;
    void *weights, *ones, *center, *center_low;

    struct ftf_form *form;
    struct ftf_tables *tables;
};

/* `arrays` holds the kind's parameters, which are checked and copied. */
ftf_status ftf_metric_create(const ftf_metric_kind *kind, ftf_dtype dtype, size_t n_features,
                             ftf_arrays arrays, ftf_metric **metric, ftf_error *error);

/* Accepts NULL. */
void ftf_metric_free(ftf_metric *metric);

/* Rough times, to size tasks and choose the number of threads. */
double ftf_pair_nanoseconds(const ftf_metric *metric);
double ftf_row_nanoseconds(const ftf_metric *metric);

static inline bool ftf_sums_ratios(const ftf_metric *metric)
{
    return metric->preparing.preparation == FTF_MODERATE;
}

/* Applies FTF_MODERATE, if the metric has it, to values in any order. It fills whole vectors. */
void ftf_prepare_packed(const ftf_metric *metric, void *values, size_t size);

/* Copies rows as they were given, bytes among them, to plain ones. */
static inline void ftf_read_rows(const ftf_metric *metric, const ftf_view *given,
                                 const ftf_view *to, size_t n_rows)
{
    if (ftf_holds_bytes(given))
        metric->isa->kernels[to->dtype]->distance->widen(given, to, n_rows, metric->n_features);
    else
        ftf_copy(metric->isa, given, to, n_rows, metric->n_features);
}

/* ---- For recipes ---- */

/* A pass over the whole prepared row, into a sum of its own. */
ftf_metric_pass *ftf_add_pass(ftf_metric *metric, ftf_term term, const void *weights);

/* Rounds the exact weights into `weights`. Where they do not fit, every pair is redone. */
void ftf_narrow_weights(ftf_metric *metric);

/* Has the parameter taken off every row that is prepared as FTF_WEIGHTED_OFFSETS. */
ftf_status ftf_read_center(ftf_metric *metric, const ftf_array_spec *spec, ftf_arrays arrays,
                           ftf_error *error);

/* The parameter's values, one for each feature, or its default if it is absent. */
ftf_status ftf_read_per_feature(const ftf_metric *metric, const ftf_array_spec *spec,
                                ftf_arrays arrays, double *values, ftf_error *error);

double ftf_metric_epsilon(const ftf_metric *metric);

/* The least sum of non-negative terms that underflow cannot have spoiled. */
double ftf_least_safe_sum(const ftf_metric *metric, bool is_weighted);

/* Times the norm of a prepared row, the distance within which its rounding breaks the promise. */
double ftf_rounding_reach(const ftf_metric *metric);

/* The words that this many bits fill. */
size_t ftf_count_words(const ftf_metric *metric, size_t n_bits);
