/* Between tiny rows, a Minkowski sum underflows, as do the products in a Canberra one. Such pairs
 * are done again on the tile, after both rows are multiplied by a power of two. */
#pragma once

#include "model/distance/metric.h"

typedef struct {
    ftf_packed chunk;
    ftf_view row;
    ftf_view sizes, distances; /* one for each column of the chunk */
    bool has_chunk, query_is_tiny;
    const void *summed_query; /* NULL at first in each chunk */
} ftf_magnifier;

/* Preparing a float32 row as FTF_MODERATE lifts it already. */
static inline bool ftf_magnifies(const ftf_metric *metric)
{
    return !metric->serves_layer &&
           (ftf_sums_ratios(metric) ? metric->dtype == FTF_FLOAT64 : metric->tame_magnitude > 0);
}

/* Redoes pairs of a plain row and some `rows`, which `chunk` holds packed. Returns the lanes that
 * it cannot do, which depends on each pair alone. */
unsigned ftf_magnify_pairs(const ftf_metric *metric, ftf_magnifier *magnifier, const ftf_view *x,
                           const ftf_packed *chunk, const ftf_view *rows, ftf_doubts doubts);
