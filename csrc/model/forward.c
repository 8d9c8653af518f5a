/* Carries blocks of rows through a whole model while they are in cache; threads take blocks. */
#include "model/model.h"

#include "runtime/threads.h"

#include <stdlib.h>

typedef struct {
    const ftf_model *model;
    const ftf_model_call *call;
    const ftf_workspace *workspace;
    size_t block_rows, row_threads, unit_threads;
    bool streams;
    atomic_size_t failed_row;
} forward_job;

static size_t count_fine_rows(const ftf_isa *isa, const ftf_view *rows, size_t n_rows,
                              size_t n_columns, bool allows_nan)
{
    const ftf_kernels *kernels = isa->kernels[rows->dtype];
    ftf_find_kernel *find = allows_nan ? kernels->find_infinite : kernels->find_non_finite;
    if (ftf_has_plain_rows(rows, n_columns))
        return find(rows, n_rows, n_columns);
    const ftf_view columns = ftf_transposed(*rows);
    for (size_t i = find(&columns, n_columns, n_rows); i < n_columns; i++) {
        const ftf_view column = ftf_view_from(rows, 0, i);
        n_rows = find(&column, n_rows, 1);
    }
    return n_rows;
}

/* Returns how many of the block's rows are fine. */
static size_t run_block(const ftf_model *model, const ftf_model_call *call, size_t first,
                        ftf_pass pass)
{
    const ftf_stage *root = model->root;
    const ftf_answer *answer = &model->answers[call->request];
    const size_t n_rows = pass.n_rows;
    const ftf_dtype dtype = ftf_stage_result_dtype(root, call->x.dtype);
    const bool wants_labels = call->request == FTF_LABELS;
    const ftf_view rows = ftf_view_from(&call->x, first, 0);
    const ftf_view x = ftf_keeps_columns(root, &rows, n_rows)
                           ? rows
                           : ftf_plain_input(root, &rows, rows.dtype, &pass);
    const ftf_view y = wants_labels ? x : ftf_view_from(&call->y, first, 0);

    size_t width = root->n_outputs;
    const bool direct = answer->ending == FTF_AS_THEY_ARE && !answer->head && y.dtype == dtype &&
                        ftf_has_plain_rows(&y, width);
    ftf_view values = direct ? y : ftf_take_scratch(&pass, width, dtype);
    root->forward(root, &x, &values, pass);

    if (call->request != FTF_VALUES) {
        size_t n_fine = count_fine_rows(root->isa, &x, n_rows, root->n_inputs, root->marginalizes);
        n_fine = count_fine_rows(root->isa, &values, n_fine, width, false);
        if (answer->head) {
            const ftf_view results =
                ftf_take_scratch(&pass, width = answer->head->n_outputs, dtype);
            answer->head->forward(answer->head, &values, &results, pass);
            values = results;
            n_fine = count_fine_rows(root->isa, &values, n_fine, width, false);
        }
        if (n_fine < n_rows)
            return n_fine;
    }
    if (wants_labels) {
        ftf_decide(answer->ending, root->isa, &values, n_rows, width,
                   call->labels + first * answer->width);
    } else if (!direct) {
        if (answer->ending == FTF_PAIRED) {
            const ftf_view pairs = ftf_take_scratch(&pass, 2, dtype);
            ftf_pair_probabilities(&values, n_rows, pairs.data);
            values = pairs;
        }
        ftf_copy(root->isa, &values, &y, n_rows, answer->width);
    }
    return n_rows;
}

static ftf_status run_blocks(void *context, size_t first, size_t count, int thread)
{
    forward_job *job = context;
    char *scratch = job->workspace->scratch + (size_t)thread * job->workspace->bytes_per_thread;
    for (size_t end = first + count; first < end; first += job->block_rows) {
        size_t n_rows = ftf_min(job->block_rows, end - first);
        ftf_pass pass = {scratch, (uint16_t)n_rows, (uint16_t)job->unit_threads,
                         .omits_last_output =
                             job->model->answers[job->call->request].omits_last_output};
        if (job->streams)
            ftf_begin_notes(&pass)->upcoming = ftf_upcoming_rows(
                &job->call->x, job->model->root->n_inputs, first, job->block_rows, end);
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
static size_t balance_block_rows(size_t most_rows, size_t n_rows, size_t n_threads)
{
    if (n_threads == 1 && n_rows <= most_rows)
        return n_rows;
    size_t n_blocks = ftf_round_up(ftf_divide_up(n_rows, most_rows), n_threads);
    size_t block_rows = ftf_divide_up(n_rows, n_blocks);
    /* Either step divides `most_rows`, which is FTF_TILE_ROWS times a power of two. */
    const size_t step = block_rows > 2 * FTF_WHOLE_ROWS ? FTF_WHOLE_ROWS : FTF_TILE_ROWS;
    return block_rows < FTF_TILE_ROWS ? block_rows : ftf_round_up(block_rows, step);
}

/* Memory gives one long run of a column sooner than several short ones. Most of the scratch memory
 * of a layer is room for a copy of the rows, which columns never touch. */
static size_t tallest_block(const forward_job *job)
{
    const ftf_model *model = job->model;
    size_t rows = model->block_rows;
    if (!job->workspace && model->root->has_dtype &&
        ftf_keeps_columns(model->root, &job->call->x, job->call->n_rows))
        while (rows < 4 * FTF_LIGHT_BLOCK_ROWS && rows * model->scratch_per_row <= (size_t)12 << 20)
            rows *= 2;
    return rows;
}

/* Threads that shared a few rows would each fetch all the weights, so they share units instead. */
static void share_work(forward_job *job, size_t n_threads)
{
    const size_t n_rows = job->call->n_rows;
    const bool by_rows = n_rows > n_threads * FTF_TILE_ROWS / 2 || n_rows > job->model->block_rows;
    job->row_threads = by_rows ? n_threads : 1;
    job->unit_threads = by_rows ? 1 : n_threads;
    job->block_rows = balance_block_rows(tallest_block(job), n_rows, job->row_threads);
}

static ftf_status run_job(forward_job *job, ftf_model_call *call)
{
    size_t rows_per_task = job->block_rows;
    if (call->n_rows > job->block_rows) {
        const ftf_stage *root = job->model->root;
        const double block_time = ftf_stage_nanoseconds(root, job->block_rows);
        const size_t n_blocks = ftf_divide_up(call->n_rows, job->block_rows);
        job->streams = job->workspace->bytes_per_thread < FTF_MOST_SCRATCH &&
                       ftf_rows_stream(&call->x, call->n_rows, root->n_inputs);
        rows_per_task *= ftf_blocks_per_task(n_blocks, block_time, job->row_threads);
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

ftf_status ftf_model_run(const ftf_model *model, ftf_workspace *workspace, ftf_model_call *call)
{
    if (call->n_rows == 0)
        return FTF_OK;
    forward_job job = {model, call, workspace, .failed_row = SIZE_MAX};
    share_work(&job, ftf_threads_within(workspace ? workspace->n_threads : 0,
                                        ftf_stage_nanoseconds(model->root, call->n_rows)));
    const size_t bytes_per_thread = ftf_model_scratch(model, job.block_rows);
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
