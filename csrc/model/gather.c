#include "model/gather.h"

#include <string.h>

typedef struct {
    ftf_stage stage;
    size_t columns[];
} gather;

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const size_t *columns = ((const gather *)stage)->columns;
    const ftf_dtype from = x->dtype, to = y->dtype;
    for (size_t row = 0; row < pass.n_rows; row++) {
        const void *source = ftf_row(x, row);
        void *target = ftf_row(y, row);
        for (size_t i = 0; i < stage->n_outputs; i++)
            ftf_write(target, to, i, ftf_read(source, from, columns[i]));
    }
}

static void backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)x, (void)totals;
    const size_t *columns = ((const gather *)stage)->columns;
    const ftf_dtype dtype = dx->dtype;
    for (size_t row = 0; row < pass.n_rows; row++) {
        const void *source = ftf_row(dy, row);
        void *target = memset(ftf_row(dx, row), 0, stage->n_inputs * ftf_item_size(dtype));
        for (size_t i = 0; i < stage->n_outputs; i++)
            ftf_write(target, dtype, columns[i],
                      ftf_read(target, dtype, columns[i]) + ftf_read(source, dtype, i));
    }
}

ftf_status ftf_gather_create(size_t n_inputs, size_t n_outputs, size_t **columns,
                             ftf_stage **result, ftf_error *error)
{
    if (n_outputs > FTF_MAX_WIDTH)
        return FTF_REFUSE(error, "%zu features make more than %zu columns", n_inputs,
                          FTF_MAX_WIDTH);
    gather *self = ftf_stage_allocate(sizeof *self + n_outputs * sizeof(size_t), NULL);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->stage.forward = forward;
    self->stage.backward = backward;
    self->stage.n_inputs = n_inputs;
    self->stage.n_outputs = n_outputs;
    *columns = self->columns;
    return ftf_stage_finish(&self->stage, ftf_isa_current(&self->stage.isa, error), result);
}
