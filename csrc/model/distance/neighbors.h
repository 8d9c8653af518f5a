/* Exact nearest neighbours. */
#pragma once

#include "model/distance/scan.h"

/* Fills `nearest` with each query's k >= 1 nearest stored rows, nearest first and ties to the lower
 * index. With `excludes_self`, query i passes over stored row i. A distance of NaN is passed over
 * too; places left without a neighbour hold FTF_NO_NEIGHBOR, and come last. */
ftf_status ftf_kneighbors(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                          bool excludes_self, const ftf_neighbors *nearest, ftf_cancel_hook cancel);
