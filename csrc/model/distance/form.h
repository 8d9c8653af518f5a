/* Quadratic forms z @ Q @ z, as signed squares of rows that are transformed once. */
#pragma once

#include "model/distance/metric.h"

/* The first parameter is the matrix or its diagonal. A second may name a point near the rows: it
 * changes no distance, but fewer pairs need redoing. */
ftf_status ftf_form_recipe(ftf_metric *metric, ftf_arrays arrays, ftf_error *error);

/* image = Q @ z, where Q is the metric's matrix or else the diagonal of its weights. */
void ftf_apply_form(const ftf_metric *metric, const double *z, double *image);

/* Accepts NULL. */
void ftf_form_free(struct ftf_form *form);
