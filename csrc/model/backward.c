/* Gradients and Jacobians of a whole model. */
#include "model/model.h"
#include "model/sweep.h"

#include <stdlib.h>
#include <string.h>

#define NANOSECONDS_PER_BLOCK 20e6

typedef struct {
    const ftf_stage *root;
    const ftf_backward_call *call;
    size_t first_output, n_outputs; /* of a Jacobian; otherwise there are none */
} backward_job;

static ftf_view plain_rows(const ftf_stage *root, const ftf_view *rows, size_t first, size_t width,
                           ftf_dtype dtype, ftf_pass *pass)
{
    const ftf_view block = ftf_view_from(rows, first, 0);
    if (block.dtype == dtype && ftf_has_plain_rows(&block, width))
        return block;
    const ftf_view copy = ftf_take_scratch(pass, width, dtype);
    ftf_copy(root->isa, &block, &copy, pass->n_rows, width);
    return copy;
}

static void write_dx(const ftf_stage *root, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *all_dx, size_t first, char *totals, ftf_pass pass,
                     const ftf_view *spare)
{
    const ftf_view wanted = ftf_view_from(all_dx, first, 0);
    const bool direct = wanted.dtype == dy->dtype && ftf_has_plain_rows(&wanted, root->n_inputs);
    root->backward(root, x, dy, direct ? &wanted : spare, totals, pass);
    if (!direct)
        ftf_copy(root->isa, spare, &wanted, pass.n_rows, root->n_inputs);
}

static void backward_block(void *context, size_t first, size_t slice, char *totals, ftf_pass pass)
{
    (void)slice;
    const backward_job *job = context;
    const ftf_stage *root = job->root;
    const ftf_backward_call *call = job->call;
    const ftf_dtype given = call->x.dtype, dtype = ftf_stage_result_dtype(root, given);
    const ftf_view x = plain_rows(root, &call->x, first, root->n_inputs, given, &pass);
    const ftf_view dy = plain_rows(root, &call->dy, first, root->n_outputs, dtype, &pass);
    const ftf_view spare = ftf_take_scratch(&pass, root->n_inputs, dtype);
    ftf_record(root, &x, NULL, pass);
    write_dx(root, &x, &dy, &call->dx, first, totals, pass, &spare);
}

/* The block goes forward once. Going back spends what it kept, so each output gets a copy. */
static void jacobian_block(void *context, size_t first, size_t slice, char *totals, ftf_pass pass)
{
    (void)slice;
    const backward_job *job = context;
    const ftf_stage *root = job->root;
    const ftf_backward_call *call = job->call;
    const ftf_dtype given = call->x.dtype, dtype = ftf_stage_result_dtype(root, given);
    const ftf_view x = plain_rows(root, &call->x, first, root->n_inputs, given, &pass);
    const ftf_view dy = ftf_take_scratch(&pass, root->n_outputs, dtype);
    const ftf_view spare = ftf_take_scratch(&pass, root->n_inputs, dtype);
    const size_t kept_size = pass.n_rows * root->kept_per_row;
    char *kept = pass.scratch;
    pass.scratch += kept_size;
    ftf_record(root, &x, NULL, pass);
    if (job->n_outputs > 1)
        memcpy(kept, pass.scratch, kept_size);
    memset(dy.data, 0, pass.n_rows * (size_t)dy.row_stride);
    for (size_t i = 0, output = job->first_output; i < job->n_outputs; i++, output++) {
        for (size_t row = 0; row < pass.n_rows; row++) {
            ftf_write(ftf_row(&dy, row), dtype, output - (i > 0), 0);
            ftf_write(ftf_row(&dy, row), dtype, output, 1);
        }
        if (i > 0)
            memcpy(pass.scratch, kept, kept_size);
        const ftf_view dx = ftf_view_from(&call->dx, 0, output * root->n_inputs);
        write_dx(root, &x, &dy, &dx, first, totals, pass, &spare);
    }
}

static ftf_status sweep_rows(backward_job job, ftf_error *error)
{
    const ftf_stage *root = job.root;
    const ftf_backward_call *call = job.call;
    const bool is_jacobian = job.n_outputs > 0;
    ftf_sweep sweep = {
        .root = root,
        .n_rows = call->n_rows,
        .run_block = is_jacobian ? jacobian_block : backward_block,
        .context = &job,
        .scratch_per_row = 2 * ftf_scratch_size(root->n_inputs, FTF_FLOAT64) +
                           ftf_scratch_size(root->n_outputs, FTF_FLOAT64) +
                           (is_jacobian ? root->kept_per_row : 0),
        .n_more_passes = is_jacobian ? job.n_outputs - 1 : 0,
        .gradients = call->gradients,
        .n_threads = call->n_threads,
        .cancel = call->cancel,
    };
    const ftf_status status = ftf_sweep_run(&sweep, error);
    free(sweep.memory);
    return status;
}

ftf_status ftf_model_backward(const ftf_model *model, const ftf_backward_call *call,
                              ftf_error *error)
{
    return sweep_rows((backward_job){model->root, .call = call}, error);
}

ftf_status ftf_model_jacobian(const ftf_model *model, ftf_backward_call call, ftf_error *error)
{
    /* A block cannot be interrupted, so it takes only as many outputs as it can do in good time. */
    const ftf_stage *root = model->root;
    const double pass_time =
        1 + ftf_stage_nanoseconds(root, ftf_min(call.n_rows, 12 * FTF_TILE_ROWS));
    const size_t step = 1 + (size_t)(NANOSECONDS_PER_BLOCK / pass_time);
    for (size_t first = 0; first < root->n_outputs; first += step) {
        if (first > 0 && ftf_is_cancelled(call.cancel))
            return FTF_CANCELLED;
        FTF_TRY(sweep_rows(
            (backward_job){root, &call, first, ftf_min(step, root->n_outputs - first)}, error));
    }
    return FTF_OK;
}
