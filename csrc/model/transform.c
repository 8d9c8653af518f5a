#include "model/transform.h"

static ftf_view as_rows(ftf_columns columns)
{
    return ftf_transposed(ftf_dense_view(columns.data, columns.dtype, columns.n_rows));
}

static ftf_columns take_columns(const ftf_stage *stage, const ftf_view *rows, size_t n_columns,
                                ftf_dtype dtype, ftf_pass *pass)
{
    const ftf_columns columns = {ftf_take_scratch(pass, stage->n_outputs, dtype).data, dtype,
                                 pass->n_rows};
    const ftf_view to = as_rows(columns);
    ftf_copy(stage->isa, rows, &to, pass->n_rows, n_columns);
    return columns;
}

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const ftf_transform *self = (const ftf_transform *)stage;
    const ftf_columns values = take_columns(stage, x, stage->n_inputs, x->dtype, &pass);
    self->extend(self, values, pass.scratch);
    const ftf_view result = as_rows(values);
    ftf_copy(stage->isa, &result, y, pass.n_rows, stage->n_outputs);
}

static void backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)totals;
    const ftf_transform *self = (const ftf_transform *)stage;
    const ftf_columns values = take_columns(stage, x, stage->n_inputs, x->dtype, &pass);
    const ftf_columns cotangents = take_columns(stage, dy, stage->n_outputs, x->dtype, &pass);
    self->extend(self, values, pass.scratch);
    self->retract(self, values, cotangents, pass.scratch);
    const ftf_view result = as_rows(cotangents);
    ftf_copy(stage->isa, &result, dx, pass.n_rows, stage->n_inputs);
}

ftf_status ftf_transform_complete(ftf_transform *self, size_t n_inputs, double n_outputs,
                                  ftf_error *error)
{
    ftf_stage *stage = &self->stage;
    FTF_TRY(ftf_isa_current(&stage->isa, error));
    if (n_inputs < 1 || n_outputs > (double)FTF_MAX_WIDTH)
        return FTF_REFUSE(error,
                          "a transform takes at least one column and gives at most %zu, not %.0f",
                          FTF_MAX_WIDTH, n_outputs);
    stage->forward = forward;
    stage->backward = backward;
    stage->n_inputs = n_inputs;
    stage->n_outputs = (size_t)n_outputs;
    stage->scratch_per_row = ftf_scratch_size(stage->n_outputs, FTF_FLOAT64) + FTF_ALIGNMENT;
    stage->backward_scratch_per_row = 2 * stage->scratch_per_row;
    stage->nanoseconds_per_row = 0.5 * n_outputs;
    return FTF_OK;
}
