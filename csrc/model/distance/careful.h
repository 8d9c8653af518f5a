/* One pair at a time, for the pairs whose sums overflowed, underflowed or lost their digits. */
#pragma once

#include "model/distance/metric.h"

ftf_careful_distance ftf_careful_minkowski, ftf_careful_canberra, ftf_careful_braycurtis;
ftf_careful_distance ftf_careful_cosine, ftf_careful_chisquare, ftf_careful_jensenshannon;

/* Replaces x by (x - y) / 2^exponent, whose largest weighted magnitude is from 1 to 2, and returns
 * that magnitude. Returns 0, infinity or NaN where there is no such exponent. */
double ftf_scale_difference(const double *weights, size_t n, double *x, const double *y,
                            int *exponent);

/* For a cosine metric: replaces x by its offset of weighted length 1, or by NaN if it has no
 * direction, and returns 1 / the length that the offset had. `spare` has room for a row. */
double ftf_find_direction(const ftf_metric *metric, double *x, double *spare);
