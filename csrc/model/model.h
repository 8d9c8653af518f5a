/* A tree of stages with its decision rule, and passes over many rows. */
#pragma once

#include "model/decision.h"
#include "model/names.h"
#include "runtime/parallel.h"

struct ftf_model {
    ftf_stage *root;
    ftf_answer answers[FTF_N_REQUESTS];
    ftf_names names;
    size_t block_rows, scratch_per_row;
};

/* For one thread: the notes, and then a block of rows. */
static inline size_t ftf_model_scratch(const ftf_model *model, size_t n_rows)
{
    return FTF_ALIGNMENT + n_rows * model->scratch_per_row;
}

struct ftf_workspace {
    int n_threads;
    size_t bytes_per_thread;
    char *scratch;
};

/* Takes over the caller's reference to `root`, also if it fails. */
ftf_status ftf_model_adopt(ftf_stage *root, ftf_model **model, ftf_error *error);

/* ftf_stage_create for models. */
ftf_status ftf_model_assemble(const char *kind, ftf_arrays arrays, ftf_model *const *children,
                              size_t n_children, ftf_model **model, ftf_error *error);

/* Accepts NULL. */
void ftf_model_destroy(ftf_model *model);

typedef struct {
    ftf_request request; /* one that the model offers */
    size_t n_rows;
    ftf_view x, y;   /* any layout and dtype, not overlapping */
    int64_t *labels; /* dense; takes the place of y for FTF_LABELS */
    ftf_cancel_hook cancel;
    size_t failed_row; /* set with FTF_NOT_FINITE to the first such row */
} ftf_model_call;

/* Views have any layout and dtype, and dx overlaps nothing. */
typedef struct {
    size_t n_rows;
    ftf_view x, dy, dx;
    void *const *gradients; /* see ftf_stage.collect; NULL for dx alone */
    int n_threads;          /* the most to use, or 0 to choose */
    ftf_cancel_hook cancel;
} ftf_backward_call;

/* The gradients of sum(dy * model(x)), with the same bits on any number of threads. */
ftf_status ftf_model_backward(const ftf_model *model, const ftf_backward_call *call,
                              ftf_error *error);

/* Sets dy itself. Each row of dx is dense, and holds n_inputs derivatives for each output. */
ftf_status ftf_model_jacobian(const ftf_model *model, ftf_backward_call call, ftf_error *error);

/* Without a workspace, the call allocates what it needs and chooses its own number of threads. */
ftf_status ftf_model_run(const ftf_model *model, ftf_workspace *workspace, ftf_model_call *call);
