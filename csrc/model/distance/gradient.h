/* A metric backward. Rows are mapped to where the distance is one unweighted term, and gradients
 * found there are pulled back, once for each row. */
#pragma once

#include "model/distance/metric.h"

typedef struct {
    bool is_zero; /* the metric only counts */
    bool maps_rows, pulls_back;
    ftf_term term;
    double power; /* for the gradient kernel */
} ftf_metric_gradient;

/* Returns false for a metric that has none. */
bool ftf_describe_gradient(const ftf_metric *metric, ftf_metric_gradient *gradient);

/* Both take plain rows of the metric's dtype, and scratch memory for 4 rows of doubles. */
void ftf_map_rows(const ftf_metric *metric, const ftf_view *rows, const ftf_view *mapped,
                  size_t n_rows, double *scratch);
void ftf_pull_back(const ftf_metric *metric, const ftf_view *rows, const ftf_view *gradients,
                   size_t n_rows, double *scratch);
