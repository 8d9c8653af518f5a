/* Carries blocks of rows through a whole model while they are in cache; threads take blocks. */
#include "model/model.h"

#include "runtime/threads.h"

#include <stdlib.h>

/* Long enough to hide the cost of handing a task out. */
#define NANOSECONDS_PER_TASK 20e3

struct ftf_workspace {
    int n_threads;
    size_t bytes_per_thread;
    char *scratch;
};

typedef struct {
    const ftf_model *model;
    const ftf_model_call *call;
    const ftf_workspace *workspace;
    size_t block_rows, row_threads, unit_threads;
    atomic_size_t failed_row;
} forward_job;

static size_t count_finite_rows(const ftf_isa *isa, const ftf_view *rows, size_t n_rows,
                                size_t n_columns)
{
    return isa->kernels[rows->dtype]->find_non_finite(rows, n_rows, n_columns);
}

/* Returns how many of the block's rows are fine. */
static size_t run_block(const ftf_model *model, const ftf_model_call *call, size_t first,
                        ftf_pass pass)
{
    const ftf_stage *root = model->root;
    const size_t n_rows = pass.n_rows, width = ftf_model_result_width(model, call->request);
    const ftf_dtype dtype = ftf_stage_result_dtype(root, call->x.dtype);
    const bool wants_labels = call->request == FTF_LABELS;
    const ftf_view rows = ftf_view_from(&call->x, first, 0);
    const ftf_view x = ftf_plain_input(root, &rows, rows.dtype, &pass);
    const ftf_view y = wants_labels ? x : ftf_view_from(&call->y, first, 0);

    const bool direct = !wants_labels && width == root->n_outputs && y.dtype == dtype &&
                        ftf_has_plain_rows(&y, width);
    ftf_view values = direct ? y : ftf_take_scratch(&pass, root->n_outputs, dtype);
    root->forward(root, &x, &values, pass);

    if (call->request != FTF_VALUES) {
        size_t n_fine = count_finite_rows(root->isa, &x, n_rows, root->n_inputs);
        while (n_fine < n_rows && ftf_stage_accepts(root, &x, n_fine))
            n_fine++;
        n_fine = count_finite_rows(root->isa, &values, n_fine, root->n_outputs);
        if (n_fine < n_rows)
            return n_fine;
    }
    if (wants_labels) {
        ftf_decide(model->decision, root->isa, &values, n_rows, root->n_outputs,
                   call->labels + first * width);
    } else if (!direct) {
        if (width != root->n_outputs) {
            ftf_view pairs = ftf_take_scratch(&pass, width, dtype);
            ftf_pair_probabilities(&values, n_rows, pairs.data);
            values = pairs;
        }
        ftf_copy(root->isa, &values, &y, n_rows, width);
    }
    return n_rows;
}

static ftf_status run_blocks(void *context, size_t first, size_t count, int thread)
{
    forward_job *job = context;
    char *scratch = job->workspace->scratch + (size_t)thread * job->workspace->bytes_per_thread;
    for (size_t end = first + count; first < end; first += job->block_rows) {
        size_t n_rows = ftf_min(job->block_rows, end - first);
        ftf_pass pass = {scratch, (uint32_t)n_rows, (uint16_t)job->unit_threads,
                         job->call->request == FTF_SCORES};
        size_t n_fine = run_block(job->model, job->call, first, pass);
        if (n_fine < n_rows) {
            size_t known = job->failed_row;
            while (first + n_fine < known &&
                   !atomic_compare_exchange_weak(&job->failed_row, &known, first + n_fine)) {
            }
            return FTF_NOT_FINITE;
        }
    }
    return FTF_OK;
}

/* Evens the blocks out, so that every thread gets as many and the last is not a sliver. */
static size_t balance_block_rows(const ftf_model *model, size_t n_rows, size_t n_threads)
{
    if (n_threads == 1 && n_rows <= model->block_rows)
        return n_rows;
    size_t n_blocks = ftf_round_up(ftf_divide_up(n_rows, model->block_rows), n_threads);
    size_t block_rows = ftf_divide_up(n_rows, n_blocks);
    return block_rows < FTF_TILE_ROWS ? block_rows : ftf_round_up(block_rows, FTF_TILE_ROWS);
}

/* Threads that shared a few rows would each fetch all the weights, so they share units instead. */
static void share_work(forward_job *job, size_t n_threads)
{
    const size_t n_rows = job->call->n_rows;
    const bool by_rows = n_rows > n_threads * FTF_TILE_ROWS / 2 || n_rows > job->model->block_rows;
    job->row_threads = by_rows ? n_threads : 1;
    job->unit_threads = by_rows ? 1 : n_threads;
    job->block_rows = balance_block_rows(job->model, n_rows, job->row_threads);
}

static ftf_status run_job(forward_job *job, ftf_model_call *call)
{
    size_t rows_per_task = job->block_rows;
    if (call->n_rows > job->block_rows) {
        double block_time = ftf_stage_nanoseconds(job->model->root, job->block_rows);
        rows_per_task *= ftf_min(1 + NANOSECONDS_PER_TASK / block_time,
                                 ftf_divide_up(call->n_rows, job->block_rows * job->row_threads));
    }
    ftf_status status = ftf_parallel_for(&(ftf_job){
        .run = run_blocks,
        .context = job,
        .n_items = call->n_rows,
        .items_per_task = rows_per_task,
        .n_threads = (int)job->row_threads,
        .flush_subnormals = true,
        .cancel = call->cancel,
    });
    call->failed_row = job->failed_row;
    return status;
}

static size_t count_threads(const ftf_workspace *workspace, double nanoseconds)
{
    if (!workspace)
        return ftf_threads_for(nanoseconds);
    return workspace->n_threads > 1 ? ftf_min(workspace->n_threads, ftf_threads_worth(nanoseconds))
                                    : 1;
}

ftf_status ftf_model_run(const ftf_model *model, ftf_workspace *workspace, ftf_model_call *call)
{
    if (call->request == FTF_LABELS && model->decision == FTF_NO_DECISION)
        return FTF_INVALID_ARGUMENT;
    if (call->n_rows == 0)
        return FTF_OK;
    forward_job job = {model, call, workspace, .failed_row = SIZE_MAX};
    share_work(&job, count_threads(workspace, ftf_stage_nanoseconds(model->root, call->n_rows)));
    const size_t bytes_per_thread = job.block_rows * model->scratch_per_row;
    if (workspace)
        return bytes_per_thread <= workspace->bytes_per_thread ? run_job(&job, call)
                                                               : FTF_INVALID_ARGUMENT;

    char *memory = malloc(job.row_threads * bytes_per_thread + FTF_ALIGNMENT);
    if (!memory)
        return FTF_OUT_OF_MEMORY;
    const ftf_workspace own = {(int)job.row_threads, bytes_per_thread, ftf_align(memory)};
    job.workspace = &own;
    ftf_status status = run_job(&job, call);
    free(memory);
    return status;
}

ftf_status ftf_workspace_create(const ftf_model *model, int n_threads, ftf_workspace **result)
{
    if (!model || !result || n_threads < 1 || n_threads > FTF_MAX_THREADS)
        return FTF_INVALID_ARGUMENT;
    size_t bytes_per_thread = model->block_rows * model->scratch_per_row;
    ftf_workspace *workspace = ftf_allocate(FTF_ALIGNMENT + n_threads * bytes_per_thread);
    if (!workspace)
        return FTF_OUT_OF_MEMORY;
    *workspace = (ftf_workspace){n_threads, bytes_per_thread, (char *)workspace + FTF_ALIGNMENT};
    *result = workspace;
    return FTF_OK;
}

void ftf_workspace_free(ftf_workspace *workspace) { free(workspace); }

static ftf_status forward_dense(const ftf_model *model, ftf_workspace *workspace, ftf_dtype dtype,
                                const void *x, size_t n_rows, void *y)
{
    if (!model || !workspace || (n_rows > 0 && (!x || !y)))
        return FTF_INVALID_ARGUMENT;
    return ftf_model_run(model, workspace,
                         &(ftf_model_call){
                             .request = FTF_VALUES,
                             .n_rows = n_rows,
                             .x = ftf_dense_view(x, dtype, model->root->n_inputs),
                             .y = ftf_dense_view(y, dtype, model->root->n_outputs),
                         });
}

ftf_status ftf_forward_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                           size_t n_rows, float *y)
{
    return forward_dense(model, workspace, FTF_FLOAT32, x, n_rows, y);
}

ftf_status ftf_forward_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                           size_t n_rows, double *y)
{
    return forward_dense(model, workspace, FTF_FLOAT64, x, n_rows, y);
}
