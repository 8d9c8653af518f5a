#include "model/activation.h"

#include "model/output.h"

typedef struct {
    ftf_stage stage;
    ftf_output output;
} activation;

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const size_t width = stage->n_inputs;
    const ftf_view values = y->dtype == x->dtype ? *y : ftf_take_scratch(&pass, width, x->dtype);
    ftf_copy(stage->isa, x, &values, pass.n_rows, width);
    if (!pass.omits_last_output)
        ftf_output_apply(&((const activation *)stage)->output, &values, pass.n_rows, width);
    if (y->dtype != x->dtype)
        ftf_copy(stage->isa, &values, y, pass.n_rows, width);
}

/* The same either way, but for log_softmax. */
static void apply_slopes(const ftf_stage *stage, ftf_slopes at, const ftf_view *from,
                         const ftf_view *to, ftf_pass pass)
{
    const size_t width = stage->n_inputs;
    const ftf_view values = ftf_take_scratch(&pass, width, from->dtype);
    ftf_copy(stage->isa, at.x, &values, pass.n_rows, width);
    const ftf_output *output = &((const activation *)stage)->output;
    ftf_output_find_slopes(output, &values, pass.n_rows, width);
    ftf_output_chain(output, from, &values, to, pass.n_rows, width);
}

static void backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)totals;
    if (pass.omits_last_output)
        ftf_copy(stage->isa, dy, dx, pass.n_rows, stage->n_inputs);
    else
        apply_slopes(stage, (ftf_slopes){.x = x}, dy, dx, pass);
}

static void destroy(ftf_stage *stage) { ftf_output_release(&((activation *)stage)->output); }

ftf_status ftf_activation_create(const char *function, size_t n_inputs, ftf_arrays parameters,
                                 ftf_stage **result, ftf_error *error)
{
    activation *self = ftf_stage_allocate(sizeof *self, destroy);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    ftf_stage *stage = &self->stage;
    const ftf_status status = ftf_output_by_name(function, parameters, &self->output, error);
    stage->forward = forward;
    stage->backward = backward;
    stage->isa = self->output.isa;
    stage->n_inputs = stage->n_outputs = n_inputs;
    stage->scratch_per_row = ftf_scratch_size(n_inputs, FTF_FLOAT64);
    stage->backward_scratch_per_row = stage->scratch_per_row;
    if (status == FTF_OK && !self->output.kind->is_logarithm)
        stage->apply_slopes = apply_slopes;
    if (status == FTF_OK)
        stage->nanoseconds_per_row = ftf_output_nanoseconds(stage->isa, FTF_FLOAT64, n_inputs);
    return ftf_stage_finish(stage, status, result);
}
