/* Gradients and Jacobians of a whole model. */
#include "model/model.h"
#include "model/sweep.h"

#include <stdlib.h>

typedef struct {
    const ftf_stage *root;
    const ftf_backward_call *call;
} backward_job;

static ftf_view plain_rows(const ftf_stage *root, const ftf_view *rows, size_t first, size_t width,
                           ftf_dtype dtype, bool reads, ftf_pass *pass)
{
    const ftf_view block = ftf_view_from(rows, first, 0);
    if (block.dtype == dtype && ftf_has_plain_rows(&block, width))
        return block;
    const ftf_view copy = ftf_take_scratch(pass, width, dtype);
    if (reads)
        ftf_copy(root->isa, &block, &copy, pass->n_rows, width);
    return copy;
}

static void run_block(void *context, size_t first, size_t slice, char *totals, ftf_pass pass)
{
    (void)slice;
    const backward_job *job = context;
    const ftf_stage *root = job->root;
    const ftf_backward_call *call = job->call;
    const ftf_dtype given = call->x.dtype, dtype = ftf_stage_result_dtype(root, given);
    const ftf_view x = plain_rows(root, &call->x, first, root->n_inputs, given, true, &pass);
    const ftf_view dy = plain_rows(root, &call->dy, first, root->n_outputs, dtype, true, &pass);
    const ftf_view dx = plain_rows(root, &call->dx, first, root->n_inputs, dtype, false, &pass);
    ftf_record(root, &x, NULL, pass);
    root->backward(root, &x, &dy, &dx, totals, pass);
    const ftf_view wanted = ftf_view_from(&call->dx, first, 0);
    if (dx.data != wanted.data)
        ftf_copy(root->isa, &dx, &wanted, pass.n_rows, root->n_inputs);
}

ftf_status ftf_model_backward(const ftf_model *model, const ftf_backward_call *call,
                              ftf_error *error)
{
    const ftf_stage *root = model->root;
    ftf_sweep sweep = {root,
                       call->n_rows,
                       run_block,
                       &(backward_job){root, call},
                       2 * ftf_scratch_size(root->n_inputs, FTF_FLOAT64) +
                           ftf_scratch_size(root->n_outputs, FTF_FLOAT64),
                       call->gradients,
                       call->n_threads,
                       .cancel = call->cancel};
    const ftf_status status = ftf_sweep_run(&sweep, error);
    free(sweep.memory);
    return status;
}

ftf_status ftf_model_jacobian(const ftf_model *model, ftf_backward_call call, ftf_error *error)
{
    const ftf_stage *root = model->root;
    double *one_hot = calloc(root->n_outputs, sizeof *one_hot);
    if (!one_hot)
        return FTF_OUT_OF_MEMORY;
    call.dy = ftf_dense_view(one_hot, FTF_FLOAT64, 0);
    ftf_status status = FTF_OK;
    for (size_t output = 0; output < root->n_outputs && status == FTF_OK; output++) {
        one_hot[output] = 1;
        status =
            ftf_is_cancelled(call.cancel) ? FTF_CANCELLED : ftf_model_backward(model, &call, error);
        one_hot[output] = 0;
        if (call.n_rows > 0)
            call.dx = ftf_view_from(&call.dx, 0, root->n_inputs);
    }
    free(one_hot);
    return status;
}
