#include "training/objective.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const ftf_objective *objective;
    const ftf_stage *root;
    const ftf_batch *batch;
    bool with_gradients;
    struct {
        _Alignas(FTF_ALIGNMENT) double sum;
    } losses[FTF_MOST_SLICES];
} evaluation;

static size_t row_at(const ftf_batch *batch, size_t place)
{
    return batch->rows ? batch->rows[place] : place;
}

static ftf_view gather_rows(const evaluation *e, size_t first, ftf_pass *pass)
{
    const ftf_batch *batch = e->batch;
    const size_t d = e->root->n_inputs, item_size = ftf_item_size(e->root->dtype);
    const ftf_view all = ftf_dense_view(batch->examples->x, e->root->dtype, d);
    if (!batch->rows)
        return ftf_view_from(&all, first, 0);
    const ftf_view x = ftf_take_scratch(pass, d, all.dtype);
    for (size_t row = 0; row < pass->n_rows; row++)
        memcpy(ftf_row(&x, row), ftf_row(&all, batch->rows[first + row]), d * item_size);
    if (batch->noise) {
        ftf_pass spare = *pass;
        const ftf_view noise = ftf_take_scratch(&spare, d, all.dtype);
        for (size_t row = 0; row < pass->n_rows; row++) {
            const size_t start = ftf_random(batch->noise_seed, first + row) % FTF_NOISE_RUNS;
            memcpy(ftf_row(&noise, row), (const char *)batch->noise + start * item_size,
                   d * item_size);
        }
        e->root->isa->kernels[all.dtype]->add(x.data, noise.data, 1, pass->n_rows * d);
    }
    return x;
}

/* A block of one value for each row and output, laid out as the losses take it. */
static ftf_view take_columns(const ftf_stage *root, ftf_pass *pass)
{
    return ftf_take_columns(pass, root->n_outputs, root->dtype);
}

static void gather_targets(const evaluation *e, size_t first, size_t n_rows, void *targets,
                           void *weights)
{
    const ftf_examples *examples = e->batch->examples;
    const ftf_dtype dtype = e->root->dtype;
    const size_t m = e->root->n_outputs, column_size = n_rows * ftf_item_size(dtype);
    const double share = 1 / (double)e->batch->n_rows;
    if (examples->labels)
        memset(targets, 0, m * column_size);
    for (size_t row = 0; row < n_rows; row++) {
        const size_t own = row_at(e->batch, first + row);
        ftf_write(weights, dtype, row,
                  examples->weights ? share * ftf_read(examples->weights, dtype, own) : share);
        if (examples->labels)
            ftf_write(targets, dtype, (size_t)examples->labels[own] * n_rows + row, 1);
        for (size_t i = 0; !examples->labels && i < m; i++)
            ftf_write(targets, dtype, i * n_rows + row,
                      ftf_read(examples->targets, dtype, own * m + i));
    }
    for (size_t i = 1; e->objective->loss != FTF_SOFTMAX_ENTROPY && i < m; i++)
        memcpy((char *)weights + i * column_size, weights, column_size);
}

enum { N_OUTPUT_BUFFERS = 5 };

static void run_block(void *context, size_t first, size_t slice, char *totals, ftf_pass pass)
{
    evaluation *e = context;
    const ftf_stage *root = e->root;
    const size_t m = root->n_outputs, n_rows = pass.n_rows;
    const ftf_view x = gather_rows(e, first, &pass), y = ftf_take_scratch(&pass, m, root->dtype);
    const ftf_view activations = take_columns(root, &pass), slopes = take_columns(root, &pass);
    const ftf_view targets = take_columns(root, &pass), weights = take_columns(root, &pass);
    gather_targets(e, first, n_rows, targets.data, weights.data);

    pass.omits_last_output = e->objective->omits_last_output;
    if (e->with_gradients)
        ftf_record(root, &x, &y, pass);
    else
        root->forward(root, &x, &y, pass);
    ftf_copy(root->isa, &y, &activations, n_rows, m);
    e->losses[slice].sum += root->isa->kernels[root->dtype]->loss(
        e->objective->loss,
        &(ftf_loss_job){activations.data, targets.data, weights.data, slopes.data, n_rows, m});
    if (e->with_gradients) {
        ftf_copy(root->isa, &slopes, &y, n_rows, m);
        root->backward(root, &x, &y, NULL, totals, pass);
    }
}

ftf_status ftf_objective_evaluate(ftf_objective *objective, const void *parameters,
                                  const ftf_batch *batch, bool with_gradients, double *loss,
                                  ftf_error *error)
{
    ftf_stage *root;
    FTF_TRY(ftf_parameters_apply(&objective->map, parameters, true, &root, error));
    evaluation e = {objective, root, batch, with_gradients, {{0}}};
    ftf_sweep *sweep = &objective->sweep;
    sweep->root = root;
    sweep->n_rows = batch->n_rows;
    sweep->context = &e;
    sweep->gradients = with_gradients ? objective->gradient_arrays : NULL;
    const ftf_status status = ftf_sweep_run(sweep, error);
    ftf_stage_release(root);
    FTF_TRY(status);
    if (with_gradients)
        ftf_parameters_chain(&objective->map, objective->gradients);
    *loss = 0;
    for (size_t slice = 0; slice < FTF_MOST_SLICES; slice++)
        *loss += e.losses[slice].sum;
    return FTF_OK;
}

ftf_status ftf_objective_prepare(ftf_objective *objective, const ftf_stage *root,
                                 const ftf_array_rule *rules, ftf_error *error)
{
    *objective = (ftf_objective){
        .sweep = {.run_block = run_block,
                  .omits_dx = true,
                  .scratch_per_row =
                      2 * ftf_scratch_size(root->n_inputs, root->dtype) +
                      N_OUTPUT_BUFFERS * ftf_scratch_size(root->n_outputs, root->dtype)}};
    FTF_TRY(ftf_map_parameters(root, rules, &objective->map, error));
    objective->gradients = ftf_allocate(objective->map.size * ftf_item_size(root->dtype));
    objective->gradient_arrays = malloc(root->n_trained * sizeof(void *));
    if (!objective->gradients || !objective->gradient_arrays)
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0; i < root->n_trained; i++)
        objective->gradient_arrays[i] = objective->gradients + objective->map.segments[i].offset;
    return FTF_OK;
}

void ftf_objective_release(ftf_objective *objective)
{
    ftf_parameter_map_release(&objective->map);
    free(objective->gradients);
    free(objective->gradient_arrays);
    free(objective->sweep.memory);
}
