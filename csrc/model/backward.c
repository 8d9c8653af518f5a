/* The gradients of a whole model. */
#include "model/model.h"
#include "model/sweep.h"

#include <stdlib.h>

typedef struct {
    const ftf_stage *root;
    const ftf_backward_call *call;
    bool streams;
} backward_job;

static void run_block(void *context, size_t first, size_t slice, char *totals, ftf_pass pass)
{
    (void)slice;
    const backward_job *job = context;
    const ftf_stage *root = job->root;
    const ftf_view rows = ftf_view_from(&job->call->x, first, 0);
    const ftf_view cotangents = ftf_view_from(&job->call->dy, first, 0);
    const ftf_view wanted = ftf_view_from(&job->call->dx, first, 0);
    const ftf_dtype dtype = ftf_stage_result_dtype(root, rows.dtype);
    if (job->streams)
        *ftf_upcoming_of(pass) =
            ftf_upcoming_rows(&job->call->x, root->n_inputs, first, pass.n_rows, job->call->n_rows);
    const ftf_view x = ftf_plain_input(root, &rows, rows.dtype, &pass);
    const ftf_view dy = ftf_plain_rows(root->isa, &cotangents, root->n_outputs, dtype, &pass);
    const bool direct = wanted.dtype == dtype && ftf_has_plain_rows(&wanted, root->n_inputs);
    const ftf_view dx = direct ? wanted : ftf_take_scratch(&pass, root->n_inputs, dtype);
    ftf_record(root, &x, NULL, pass);
    root->backward(root, &x, &dy, &dx, totals, pass);
    if (!direct)
        ftf_copy(root->isa, &dx, &wanted, pass.n_rows, root->n_inputs);
}

ftf_status ftf_model_backward(const ftf_model *model, const ftf_backward_call *call,
                              ftf_error *error)
{
    const ftf_stage *root = model->root;
    ftf_sweep sweep = {
        .root = root,
        .n_rows = call->n_rows,
        .run_block = run_block,
        .context =
            &(backward_job){root, call, ftf_rows_stream(&call->x, call->n_rows, root->n_inputs)},
        .scratch_per_row = 2 * ftf_scratch_size(root->n_inputs, FTF_FLOAT64) +
                           ftf_scratch_size(root->n_outputs, FTF_FLOAT64),
        .gradients = call->gradients,
        .n_threads = call->n_threads,
        .cancel = call->cancel,
    };
    const ftf_status status = ftf_sweep_run(&sweep, error);
    free(sweep.memory);
    return status;
}
