/* The loss of a tree on some examples, and its gradient. */
#pragma once

#include "model/sweep.h"
#include "training/parameters.h"

/* Every number has the tree's dtype, and rows are dense. */
typedef struct {
    size_t n_rows;
    const void *x, *targets; /* a row of targets has one for each output */
    const int32_t *labels;   /* in place of targets: the output that is 1 */
    const void *weights;     /* of each row, with a mean of 1; may be NULL */
} ftf_examples;

/* Each row gets a random run of these values added. There are FTF_NOISE_RUNS more than a row has.
 */
#define FTF_NOISE_RUNS ((size_t)1 << 14)

typedef struct {
    const ftf_examples *examples;
    const size_t *rows; /* NULL for the first n_rows */
    size_t n_rows;
    const void *noise; /* may be NULL */
    uint64_t noise_seed;
} ftf_batch;

typedef struct {
    ftf_parameter_map map;
    ftf_loss loss;
    bool omits_last_output; /* the loss takes the last layer's activation */
    char *gradients;        /* laid out as the parameters */
    void **gradient_arrays;
    ftf_sweep sweep; /* set its n_threads and cancel */
} ftf_objective;

/* Release it also after a failure. */
ftf_status ftf_objective_prepare(ftf_objective *objective, const ftf_stage *root,
                                 const ftf_array_rule *rules, ftf_error *error);
void ftf_objective_release(ftf_objective *objective);

/* The batch's weighted mean loss, and if wanted its gradients. Neither includes the decay. */
ftf_status ftf_objective_evaluate(ftf_objective *objective, const void *parameters,
                                  const ftf_batch *batch, bool with_gradients, double *loss,
                                  ftf_error *error);

/* SplitMix64, as a function of its counter. */
static inline uint64_t ftf_random(uint64_t seed, uint64_t index)
{
    uint64_t z = seed + (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return z ^ z >> 31;
}
