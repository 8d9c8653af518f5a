/* The two transforms that add one column from a row's norm. */
#pragma once

#include "model/stage.h"

/* x, then sum(x^2). */
ftf_status ftf_circular_create(size_t n_inputs, ftf_stage **stage, ftf_error *error);

/* With N the p-norm of x and R = max(N, radius): x / R, then (1 - (N / R)^p)^(1 / p). */
ftf_status ftf_sphere_create(size_t n_inputs, double p, double radius, ftf_stage **stage,
                             ftf_error *error);

/* The largest N, as the sphere's stage finds it for rows of this dtype; NaN if any is. */
ftf_status ftf_largest_norm(const ftf_view *rows, size_t n_rows, size_t n_columns, double p,
                            double *largest, ftf_error *error);
