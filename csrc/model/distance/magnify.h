/* A Minkowski sum between tiny rows underflows. Such pairs are summed again on the tile, after both
 * rows are multiplied by a power of two. */
#pragma once

#include "model/distance/metric.h"

typedef struct {
    ftf_packed chunk;
    ftf_view row, sums;
    unsigned char *tiny_columns; /* 0 until a column has been looked at */
    bool has_chunk, query_is_tiny;
    const void *summed_query; /* NULL at first in each chunk */
} ftf_magnifier;

static inline bool ftf_magnifies(const ftf_metric *metric)
{
    return metric->tame_magnitude > 0 && !metric->serves_layer;
}

/* The distance from a plain row to row `column` of `rows`, which `chunk` holds packed. It is 0 for
 * a pair that this cannot do, and that depends on the pair alone. */
double ftf_magnified_distance(const ftf_metric *metric, ftf_magnifier *magnifier, const ftf_view *x,
                              const ftf_packed *chunk, const ftf_view *rows, size_t column);
