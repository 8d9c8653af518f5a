/* Passes over a table's columns, before a metric sees its rows. */
#pragma once

#include "runtime/dispatch.h"
#include "runtime/parallel.h"

/* Adds x - center, or its square, over all rows to each column's total, in float64. */
ftf_status ftf_total_columns(const ftf_view *rows, size_t n_rows, size_t n_columns,
                             const double *center, bool squares, double *totals,
                             ftf_cancel_hook cancel, ftf_error *error);

/* Writes column order[i] of the rows, which are aligned, as column i of `to`, in Fortran order. */
ftf_status ftf_reorder_columns(const ftf_view *rows, size_t n_rows, size_t n_columns,
                               const size_t *order, void *to, ftf_error *error);

/* Whether `count` aligned values in a row are, or are NaN if that is allowed. */
ftf_status ftf_all_finite(const void *values, ftf_dtype dtype, size_t count, bool allows_nan,
                          bool *are_finite, ftf_error *error);
