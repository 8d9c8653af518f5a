/* Exact nearest neighbours. */
#pragma once

#include "model/distance/scan.h"

/* Stored rows for many searches: packed, and in a tree too where that is quicker. They are finite
 * unless the metric takes gaps. Release them with ftf_stored_release, also after a failure. */
ftf_status ftf_stored_index(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                            ftf_cancel_hook cancel, ftf_stored *stored);

void ftf_stored_release(ftf_stored *stored);

/* Fills `nearest` with each query's k >= 1 nearest stored rows, nearest first and ties to the lower
 * index. With `excludes_self`, query i passes over stored row i. A distance of NaN is passed over
 * too; places left without a neighbour hold FTF_NO_NEIGHBOR, and come last. */
ftf_status ftf_kneighbors(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                          bool excludes_self, const ftf_neighbors *nearest, ftf_cancel_hook cancel);
