#include "model/impute.h"

#include <math.h>

typedef struct {
    ftf_stage stage;
    const double *fill, *missing;
} impute;

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const impute *self = (const impute *)stage;
    const size_t width = stage->n_inputs;
    const ftf_view filled = y->dtype == x->dtype ? *y : ftf_take_scratch(&pass, width, x->dtype);
    stage->isa->kernels[x->dtype]->impute(self->missing, self->fill, x, &filled, pass.n_rows,
                                          width);
    if (y->dtype != x->dtype)
        ftf_copy(stage->isa, &filled, y, pass.n_rows, width);
}

static void backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)totals;
    const double *marks = ((const impute *)stage)->missing;
    ftf_copy(stage->isa, dy, dx, pass.n_rows, stage->n_inputs);
    for (size_t row = 0; row < pass.n_rows; row++) {
        for (size_t i = 0; i < stage->n_inputs; i++) {
            const double value = ftf_read(ftf_row(x, row), x->dtype, i);
            const double mark = x->dtype == FTF_FLOAT32 ? (float)marks[i] : marks[i];
            if (value == mark || (isnan(value) && isnan(mark)))
                ftf_write(ftf_row(dx, row), dx->dtype, i, 0);
        }
    }
}

ftf_status ftf_impute_create(ftf_arrays options, ftf_stage **result, ftf_error *error)
{
    const ftf_array *fill, *missing;
    FTF_TRY(ftf_find_list(options, "fill", FTF_REQUIRED, FTF_ANY_LENGTH, &fill, error));
    const size_t width = fill->shape[0];
    FTF_TRY(ftf_check_whole("the length of fill", (double)width, 1, FTF_MAX_WIDTH, error));
    FTF_TRY(ftf_find_list(options, "missing", FTF_REQUIRED, width, &missing, error));
    for (size_t i = 0; i < width; i++)
        FTF_TRY(ftf_check_range(&(ftf_array_spec){.name = "fill"},
                                ftf_read(fill->data, FTF_FLOAT64, i), error));

    impute *self = ftf_stage_allocate(sizeof *self, NULL);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    ftf_stage *stage = &self->stage;
    self->fill = fill->data;
    self->missing = missing->data;
    stage->forward = forward;
    stage->backward = backward;
    stage->n_inputs = stage->n_outputs = width;
    stage->scratch_per_row = ftf_scratch_size(width, FTF_FLOAT64);
    stage->nanoseconds_per_row = 1 + 0.1 * (double)width;
    stage->marginalizes = true;
    return ftf_stage_finish(stage, ftf_isa_current(&stage->isa, error), result);
}
