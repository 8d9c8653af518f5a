/* How a model answers each request, and how a classifier's values become labels. */
#pragma once

#include "model/stage.h"

/* All but FTF_VALUES stop with FTF_NOT_FINITE at a row that holds or leads to NaN or infinity. */
typedef enum {
    FTF_VALUES,
    FTF_PREDICTIONS, /* the same values, checked */
    FTF_LABELS,
    FTF_PROBABILITIES,
    FTF_SCORES,
    FTF_N_REQUESTS
} ftf_request;

typedef enum {
    FTF_AS_THEY_ARE,
    FTF_PAIRED,   /* one probability p becomes [1 - p, p] */
    FTF_LARGEST,  /* the index of the first largest */
    FTF_OVER_HALF /* 0 or 1 for each */
} ftf_ending;

typedef struct {
    size_t width;           /* of a row's result; 0 if the model does not offer it */
    bool omits_last_output; /* see ftf_pass */
    const ftf_stage *head;  /* takes the root's values; may be NULL */
    ftf_ending ending;
} ftf_answer;

/* Works out every answer from the root's options and heads. */
ftf_status ftf_plan_answers(const ftf_stage *root, ftf_answer answers[FTF_N_REQUESTS],
                            ftf_error *error);

/* For FTF_LARGEST and FTF_OVER_HALF. */
void ftf_decide(ftf_ending ending, const ftf_isa *isa, const ftf_view *values, size_t n_rows,
                size_t n_columns, int64_t *labels);

/* The rows [1 - p, p] for a column of p, into dense `pairs` of the same dtype. */
void ftf_pair_probabilities(const ftf_view *values, size_t n_rows, void *pairs);
