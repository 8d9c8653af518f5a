/* Carries blocks of rows backward through a whole model.
 *
 * The rows are cut into slices by their number alone. Each slice adds its blocks in order to totals
 * of its own, and the slices are added in order, so the threads change no bit. */
#include "model/model.h"

#include "runtime/threads.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SLICES ((size_t)16)
#define MOST_TOTALS_BYTES ((size_t)64 << 20)
#define NANOSECONDS_PER_TASK 20e6

/* A backward pass, with the forward work that it repeats. */
#define FORWARD_PASSES 4

typedef struct {
    const ftf_stage *root;
    const ftf_backward_call *call;
    size_t block_rows, slice_rows, first_offset, round_rows, scratch_bytes;
    char *scratch, *totals;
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

static void run_block(const backward_job *job, size_t first, char *totals, ftf_pass pass)
{
    const ftf_stage *root = job->root;
    const ftf_backward_call *call = job->call;
    const ftf_dtype given = call->x.dtype, dtype = ftf_stage_result_dtype(root, given);
    const ftf_view x = plain_rows(root, &call->x, first, root->n_inputs, given, true, &pass);
    const ftf_view dy = plain_rows(root, &call->dy, first, root->n_outputs, dtype, true, &pass);
    const ftf_view dx = plain_rows(root, &call->dx, first, root->n_inputs, dtype, false, &pass);
    root->backward(root, &x, &dy, &dx, totals, pass);
    const ftf_view wanted = ftf_view_from(&call->dx, first, 0);
    if (dx.data != wanted.data)
        ftf_copy(root->isa, &dx, &wanted, pass.n_rows, root->n_inputs);
}

static ftf_status run_slices(void *context, size_t first, size_t count, int thread)
{
    const backward_job *job = context;
    for (size_t slice = first; slice < first + count; slice++) {
        char *totals = job->totals + slice * job->root->totals_bytes;
        if (job->first_offset == 0)
            memset(totals, 0, job->root->totals_bytes);
        const size_t start = slice * job->slice_rows;
        const size_t end =
            ftf_min(start + ftf_min(job->first_offset + job->round_rows, job->slice_rows),
                    job->call->n_rows);
        for (size_t row = start + job->first_offset; row < end; row += job->block_rows)
            run_block(job, row, totals,
                      (ftf_pass){job->scratch + (size_t)thread * job->scratch_bytes,
                                 (uint32_t)ftf_min(job->block_rows, end - row), 1, false});
    }
    return FTF_OK;
}

static ftf_status run_rounds(backward_job *job, size_t n_slices, int n_threads)
{
    const ftf_stage *root = job->root;
    const ftf_backward_call *call = job->call;
    for (; job->first_offset < job->slice_rows; job->first_offset += job->round_rows) {
        if (job->first_offset > 0 && ftf_is_cancelled(call->cancel))
            return FTF_CANCELLED;
        FTF_TRY(ftf_parallel_for(
            &(ftf_job){run_slices, job, n_slices, 1, n_threads, true, call->cancel}));
    }
    if (!call->gradients || root->n_trained == 0)
        return FTF_OK;
    for (size_t slice = 1; slice < n_slices; slice++)
        root->isa->kernels[root->dtype]->add(job->totals, job->totals + slice * root->totals_bytes,
                                             1, root->totals_bytes / ftf_item_size(root->dtype));
    return root->collect(root, job->totals, call->gradients);
}

/* A power of two, so that they share out evenly, and few where each brings much to clear and add.
 */
static size_t count_slices(const ftf_stage *root, size_t n_rows)
{
    size_t n_slices = MOST_SLICES;
    const bool are_small = root->totals_bytes < MOST_TOTALS_BYTES / MOST_SLICES;
    while (n_slices > 1 && n_rows < (n_slices == 2 && are_small ? 24 : 192) * n_slices)
        n_slices /= 2;
    while (n_slices > 2 && n_slices * root->totals_bytes > MOST_TOTALS_BYTES)
        n_slices /= 2;
    return n_slices;
}

ftf_status ftf_model_backward(const ftf_model *model, const ftf_backward_call *call,
                              ftf_error *error)
{
    const ftf_stage *root = model->root;
    if (root->without_gradient)
        return FTF_REFUSE(error, "a %s stage has no gradient", root->without_gradient);
    if (root->prepare_backward)
        FTF_TRY(root->prepare_backward(root));
    const size_t n_slices = count_slices(root, call->n_rows);
    const size_t slice_rows = ftf_max(ftf_divide_up(call->n_rows, n_slices), 1);
    const size_t scratch_per_row = root->backward_scratch_per_row +
                                   2 * ftf_scratch_size(root->n_inputs, FTF_FLOAT64) +
                                   ftf_scratch_size(root->n_outputs, FTF_FLOAT64);
    size_t most_rows = 12 * FTF_TILE_ROWS;
    while (most_rows > FTF_TILE_ROWS && most_rows * scratch_per_row > (size_t)32 << 20)
        most_rows /= 2;
    const size_t even_rows = ftf_divide_up(slice_rows, ftf_divide_up(slice_rows, most_rows));
    const size_t block_rows = ftf_min(ftf_round_up(even_rows, FTF_TILE_ROWS), slice_rows);
    const double block_time = FORWARD_PASSES * ftf_stage_nanoseconds(root, block_rows);
    const int n_threads = (int)ftf_min(
        n_slices, ftf_threads_within(call->n_threads,
                                     FORWARD_PASSES * ftf_stage_nanoseconds(root, call->n_rows)));

    backward_job job = {root,
                        call,
                        block_rows,
                        slice_rows,
                        0,
                        block_rows * (size_t)(1 + NANOSECONDS_PER_TASK / block_time),
                        block_rows * scratch_per_row,
                        NULL,
                        NULL};
    if (!(job.scratch =
              ftf_allocate(n_threads * job.scratch_bytes + n_slices * root->totals_bytes)))
        return FTF_OUT_OF_MEMORY;
    job.totals = job.scratch + n_threads * job.scratch_bytes;
    ftf_status status = run_rounds(&job, n_slices, n_threads);
    free(job.scratch);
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
