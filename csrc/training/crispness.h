/* Turns windows into the edges of short rules during a run: their slopes grow tenfold, and a
 * penalty pushes each edge past the end of the data unless the loss holds it there. */
#pragma once

#include "training/parameters.h"

typedef struct {
    double t, b, s;     /* places in the vector of parameters */
    double first_slope; /* as a logarithm */
    double side, end;   /* 1 and the feature's least value, or -1 and its greatest */
} ftf_window_edge;

typedef struct {
    const ftf_window_edge *edges;
    size_t n_edges, n_steps;
    double penalty;
} ftf_crispness;

void ftf_set_slopes(const ftf_crispness *crispness, size_t step, ftf_dtype dtype, void *parameters);

/* The penalty is the sum over the edges of 1 less the edge's sigmoid at the end of the data. */
void ftf_add_edge_gradients(const ftf_crispness *crispness, size_t step, ftf_dtype dtype,
                            const void *parameters, void *gradients);
