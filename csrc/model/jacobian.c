/* A block goes forward once. Then a change of one output at a time is carried back or, where the
 * inputs are fewer and every stage can, a change of one input is carried forward. */
#include "model/model.h"
#include "model/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NANOSECONDS_PER_BLOCK 20e6

typedef struct {
    const ftf_stage *root;
    const ftf_backward_call *call;
    bool goes_back;
    size_t first_seed, n_seeds; /* the outputs or inputs to change */
} jacobian_job;

/* One row or column of each of a block's Jacobians. */
static ftf_view place_of(const jacobian_job *job, size_t first_row, size_t seed)
{
    const size_t d = job->root->n_inputs;
    ftf_view place = ftf_view_from(&job->call->dx, first_row, job->goes_back ? seed * d : seed);
    place.column_stride *= job->goes_back ? 1 : (ptrdiff_t)d;
    return place;
}

static void mark_non_finite_rows(const ftf_stage *root, const ftf_view *x, const ftf_view *result,
                                 size_t n_rows)
{
    for (size_t row = 0; row < n_rows; row++) {
        const ftf_view rest = ftf_view_from(x, row, 0);
        row += root->isa->kernels[x->dtype]->find_non_finite(&rest, n_rows - row, root->n_inputs);
        if (row < n_rows)
            ftf_write(ftf_row(result, row), result->dtype, 0, NAN);
    }
}

static void run_block(void *context, size_t first, size_t slice, char *totals, ftf_pass pass)
{
    (void)slice;
    const jacobian_job *job = context;
    const ftf_stage *root = job->root;
    const size_t width = job->goes_back ? root->n_inputs : root->n_outputs;
    const ftf_view rows = ftf_view_from(&job->call->x, first, 0);
    const ftf_dtype dtype = ftf_stage_result_dtype(root, rows.dtype);
    const ftf_view x = ftf_plain_input(root, &rows, rows.dtype, &pass);
    const ftf_view spare = ftf_take_scratch(&pass, width, dtype);
    const ftf_view change =
        ftf_take_scratch(&pass, job->goes_back ? root->n_outputs : root->n_inputs, dtype);
    memset(change.data, 0, pass.n_rows * (size_t)change.row_stride);

    const size_t kept_size = pass.n_rows * root->kept_per_row;
    char *const kept = pass.scratch;
    ftf_record(root, &x, NULL, pass);
    for (size_t i = 0, seed = job->first_seed; i < job->n_seeds; i++, seed++) {
        for (size_t row = 0; row < pass.n_rows; row++) {
            ftf_write(ftf_row(&change, row), dtype, seed - (i > 0), 0);
            ftf_write(ftf_row(&change, row), dtype, seed, 1);
        }
        const ftf_view place = place_of(job, first, seed);
        const bool direct = place.dtype == dtype && ftf_has_plain_rows(&place, width);
        const ftf_view *result = direct ? &place : &spare;
        pass.scratch = kept + kept_size;
        if (root->apply_slopes) {
            root->apply_slopes(root, (ftf_slopes){&x, kept, job->goes_back}, &change, result, pass);
        } else {
            /* Going back spends what was kept, so all but the last output get a copy. */
            pass.scratch = i + 1 < job->n_seeds ? memcpy(pass.scratch, kept, kept_size) : kept;
            root->backward(root, &x, &change, result, totals, pass);
        }
        if (!job->goes_back && seed == 0)
            mark_non_finite_rows(root, &x, result, pass.n_rows);
        if (!direct)
            ftf_copy(root->isa, &spare, &place, pass.n_rows, width);
    }
}

static ftf_status sweep_rows(jacobian_job job, ftf_error *error)
{
    const ftf_stage *root = job.root;
    ftf_sweep sweep = {
        .root = root,
        .n_rows = job.call->n_rows,
        .run_block = run_block,
        .context = &job,
        .scratch_per_row = 2 * ftf_scratch_size(root->n_inputs, FTF_FLOAT64) +
                           ftf_scratch_size(root->n_outputs, FTF_FLOAT64) + root->kept_per_row,
        .n_more_passes = job.n_seeds - 1,
        .omits_dx = !job.goes_back,
        .n_threads = job.call->n_threads,
        .cancel = job.call->cancel,
    };
    const ftf_status status = ftf_sweep_run(&sweep, error);
    free(sweep.memory);
    return status;
}

static ftf_status differentiate(const ftf_stage *root, ftf_backward_call call, bool goes_back,
                                ftf_error *error)
{
    const size_t n_seeds = goes_back ? root->n_outputs : root->n_inputs;
    /* A block cannot be interrupted, so it takes only as many seeds as it can do in good time. */
    const double pass_time = 1 + ftf_stage_nanoseconds(root, ftf_min(call.n_rows, FTF_SWEEP_ROWS));
    const size_t step = 1 + (size_t)(NANOSECONDS_PER_BLOCK / pass_time);
    for (size_t first = 0; first < n_seeds; first += step) {
        if (first > 0 && ftf_is_cancelled(call.cancel))
            return FTF_CANCELLED;
        FTF_TRY(sweep_rows(
            (jacobian_job){root, &call, goes_back, first, ftf_min(step, n_seeds - first)}, error));
    }
    return FTF_OK;
}

/* Only going back does a slope of 0 cancel an infinite one before it, as it does in `backward`. */
static ftf_status redo_non_finite_rows(const ftf_stage *root, const ftf_backward_call *call,
                                       ftf_error *error)
{
    ftf_find_kernel *find = root->isa->kernels[call->dx.dtype]->find_non_finite;
    const size_t width = root->n_inputs * root->n_outputs, step = ftf_divide_up(2048, width);
    ftf_backward_call some = *call;
    for (size_t row = 0, turn = 1; row < call->n_rows; row += some.n_rows, turn++) {
        if (turn % 64 == 0 && ftf_is_cancelled(call->cancel))
            return FTF_CANCELLED;
        some.x = ftf_view_from(&call->x, row, 0);
        some.dx = ftf_view_from(&call->dx, row, 0);
        some.n_rows = find(&some.dx, ftf_min(step, call->n_rows - row), width);
        if (some.n_rows > 0)
            continue;
        for (ftf_view next = some.dx;
             row + some.n_rows < call->n_rows && find(&next, 1, width) == 0;)
            next = ftf_view_from(&some.dx, ++some.n_rows, 0);
        FTF_TRY(differentiate(root, some, true, error));
    }
    return FTF_OK;
}

ftf_status ftf_model_jacobian(const ftf_model *model, ftf_backward_call call, ftf_error *error)
{
    const ftf_stage *root = model->root;
    const bool goes_back = !root->apply_slopes || root->n_outputs <= root->n_inputs;
    FTF_TRY(differentiate(root, call, goes_back, error));
    return goes_back ? FTF_OK : redo_non_finite_rows(root, &call, error);
}
