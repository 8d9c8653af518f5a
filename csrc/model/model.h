/* A tree of stages with its decision rule, and passes over many rows. */
#pragma once

#include "model/decision.h"
#include "model/stage.h"
#include "runtime/parallel.h"

struct ftf_model {
    ftf_stage *root;
    ftf_decision decision;
    size_t block_rows, scratch_per_row;
};

/* Keeps a reference to `root`. */
ftf_status ftf_model_create(ftf_stage *root, ftf_decision decision, ftf_model **model,
                            ftf_error *error);

/* All but FTF_VALUES stop with FTF_NOT_FINITE at a row that holds or leads to NaN or infinity. */
typedef enum {
    FTF_VALUES,
    FTF_PREDICTIONS,   /* the same values, checked */
    FTF_SCORES,        /* the last layer's activations, before its output function */
    FTF_PROBABILITIES, /* the values, but [1 - p, p] under FTF_BINARY */
    FTF_LABELS         /* see ftf_decide */
} ftf_request;

size_t ftf_model_result_width(const ftf_model *model, ftf_request request);

typedef struct {
    ftf_request request;
    size_t n_rows;
    ftf_view x, y;   /* any layout and dtype, not overlapping */
    int64_t *labels; /* dense; takes the place of y for FTF_LABELS */
    ftf_cancel_hook cancel;
    size_t failed_row; /* set with FTF_NOT_FINITE to the first such row */
} ftf_model_call;

/* Views have any layout; dy and dx have the dtype of the model's results, and overlap nothing. */
typedef struct {
    size_t n_rows;
    ftf_view x, dy, dx;
    void *const *gradients; /* see ftf_stage.collect; NULL for dx alone */
    ftf_cancel_hook cancel;
} ftf_backward_call;

/* The gradients of sum(dy * model(x)), with the same bits on any number of threads. */
ftf_status ftf_model_backward(const ftf_model *model, const ftf_backward_call *call);

/* Without a workspace, the call allocates what it needs and chooses its own number of threads. */
ftf_status ftf_model_run(const ftf_model *model, ftf_workspace *workspace, ftf_model_call *call);
