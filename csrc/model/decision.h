/* How a classifier's last values become labels and probabilities. */
#pragma once

#include "runtime/dispatch.h"

typedef enum {
    FTF_NO_DECISION,
    FTF_ARGMAX,    /* one output per class; the first largest wins */
    FTF_BINARY,    /* one output, the probability of the second class, which needs above 0.5 */
    FTF_MULTILABEL /* each output is a binary decision of its own */
} ftf_decision;

/* A class index for each row; under FTF_MULTILABEL a 0 or 1 for each row and output. */
void ftf_decide(ftf_decision decision, const ftf_isa *isa, const ftf_view *values, size_t n_rows,
                size_t n_outputs, int64_t *labels);

/* The rows [1 - p, p] for a column of p, into dense `pairs` of the same dtype. */
void ftf_pair_probabilities(const ftf_view *values, size_t n_rows, void *pairs);
