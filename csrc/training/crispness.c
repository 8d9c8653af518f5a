#include "training/crispness.h"

#include <math.h>

#define STEEPENING 10.0

/* The share of the run over which the penalty comes in, so that units first find their places. */
#define RAMP 0.3

static double progress(const ftf_crispness *crispness, size_t step)
{
    return (double)step / (double)crispness->n_steps;
}

void ftf_set_slopes(const ftf_crispness *crispness, size_t step, ftf_dtype dtype, void *parameters)
{
    for (size_t i = 0; i < crispness->n_edges; i++) {
        const ftf_window_edge *edge = &crispness->edges[i];
        ftf_write(parameters, dtype, (size_t)edge->s,
                  edge->first_slope + progress(crispness, step) * log(STEEPENING));
    }
}

void ftf_add_edge_gradients(const ftf_crispness *crispness, size_t step, ftf_dtype dtype,
                            const void *parameters, void *gradients)
{
    for (size_t i = 0; i < crispness->n_edges; i++) {
        const ftf_window_edge *edge = &crispness->edges[i];
        const size_t t = (size_t)edge->t, b = (size_t)edge->b;
        const double slope = exp(ftf_read(parameters, dtype, (size_t)edge->s));
        const double half_width = exp(ftf_read(parameters, dtype, b));
        const double depth = half_width + edge->side * (edge->end - ftf_read(parameters, dtype, t));
        const double tail = exp(-fabs(slope * depth));
        const double push = crispness->penalty * fmin(progress(crispness, step) / RAMP, 1) * slope *
                            tail / ((1 + tail) * (1 + tail));
        ftf_write(gradients, dtype, t, ftf_read(gradients, dtype, t) + edge->side * push);
        ftf_write(gradients, dtype, b, ftf_read(gradients, dtype, b) - half_width * push);
    }
}
