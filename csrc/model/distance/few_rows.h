/* Many queries among a few stored rows, such as the centres of clusters. Keeping a shortlist would
 * take longer than a query's distances, so they are picked from the matrix, a batch at a time. */
#pragma once

#include "model/distance/block.h"

bool ftf_are_few_to_search(const ftf_stored *stored, size_t n_queries, size_t k);

/* As ftf_kneighbors, where no query passes over a row. */
ftf_status ftf_search_few(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                          const ftf_neighbors *nearest, ftf_cancel_hook cancel);
