/* Whole distance matrices. Rows have any layout and dtype, and results have the metric's dtype and
 * overlap no row. A pair's distance has the same bits whatever is around it, and in either order.
 */
#pragma once

#include "model/distance/metric.h"
#include "runtime/parallel.h"

ftf_status ftf_cdist(const ftf_metric *metric, const ftf_view *a, size_t n_a, const ftf_view *b,
                     size_t n_b, const ftf_view *distances, ftf_cancel_hook cancel);

/* The pairs i < j in order, down the first column of `distances`. */
ftf_status ftf_pdist(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                     const ftf_view *distances, ftf_cancel_hook cancel);
