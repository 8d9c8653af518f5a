/* A whole epoch of minibatch descent. */
#pragma once

#include "runtime/pace.h"
#include "training/crispness.h"
#include "training/objective.h"

typedef struct {
    /* Each is laid out as the parameters, and the last two begin as 0. */
    void *parameters, *means;
    void *squares; /* for Adam; NULL for SGD */
    double momentum;
    size_t batch_size;
    const void *noise; /* see ftf_batch */
    uint64_t seed;
    ftf_crispness crispness; /* may have no edges */

    size_t n_steps; /* taken so far */
    ftf_pace pace;
} ftf_descent;

/* Takes a step for each batch of the shuffled examples, with its factor on every array's rate. The
 * loss is the mean over the batches, each before its step. Stops with FTF_NOT_FINITE if it
 * diverges.
 */
ftf_status ftf_run_epoch(ftf_objective *objective, ftf_descent *descent,
                         const ftf_examples *examples, const double *rate_factors, double *loss,
                         ftf_error *error);
