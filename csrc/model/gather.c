#include "model/gather.h"

#include <string.h>

typedef struct {
    ftf_stage stage;
    size_t n_runs, *lengths; /* the second follows the columns, and is set where a run begins */
    size_t columns[];
} gather;

static inline __attribute__((always_inline)) void pick(const gather *self, ftf_view x, ftf_view y,
                                                       ftf_dtype from, ftf_dtype to, size_t n_rows)
{
    const size_t n_columns = self->stage.n_outputs;
    for (size_t row = 0; row < n_rows; row++)
        for (size_t i = 0; i < n_columns; i++)
            ftf_write(ftf_row(&y, row), to, i, ftf_read(ftf_row(&x, row), from, self->columns[i]));
}

/* How many columns from `first` on follow one another, or are all the same. */
static size_t run_length(const gather *self, size_t first)
{
    const size_t *columns = self->columns + first, n_left = self->stage.n_outputs - first;
    const size_t step = n_left > 1 && columns[1] != columns[0];
    size_t length = 1;
    while (length < n_left && columns[length] == columns[0] + length * step)
        length++;
    return length;
}

static void copy_runs(const gather *self, const ftf_view *x, const ftf_view *y, size_t n_rows)
{
    for (size_t i = 0, length; i < self->stage.n_outputs; i += length) {
        length = self->lengths[i];
        ftf_view from = ftf_view_from(x, 0, self->columns[i]);
        const ftf_view to = ftf_view_from(y, 0, i);
        if (length > 1 && self->columns[i + 1] == self->columns[i])
            from.column_stride = 0;
        ftf_copy(self->stage.isa, &from, &to, n_rows, length);
    }
}

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const gather *self = (const gather *)stage;
    if (self->n_runs == 1 ||
        self->n_runs * (4 * pass.n_rows + 60) < pass.n_rows * stage->n_outputs) {
        copy_runs(self, x, y, pass.n_rows);
    } else if (x->dtype != y->dtype) {
        pick(self, *x, *y, x->dtype, y->dtype, pass.n_rows);
    } else if (x->dtype == FTF_FLOAT32) {
        pick(self, *x, *y, FTF_FLOAT32, FTF_FLOAT32, pass.n_rows);
    } else {
        pick(self, *x, *y, FTF_FLOAT64, FTF_FLOAT64, pass.n_rows);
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
    gather *self = ftf_stage_allocate(sizeof *self + 2 * n_outputs * sizeof(size_t), NULL);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->stage.forward = forward;
    self->stage.backward = backward;
    self->stage.n_inputs = n_inputs;
    self->stage.n_outputs = n_outputs;
    *columns = self->columns;
    return ftf_stage_finish(&self->stage, ftf_isa_current(&self->stage.isa, error), result);
}

void ftf_gather_seal(ftf_stage *stage)
{
    gather *self = (gather *)stage;
    self->lengths = self->columns + stage->n_outputs;
    for (size_t i = 0; i < stage->n_outputs; i += self->lengths[i], self->n_runs++)
        self->lengths[i] = run_length(self, i);
}

ftf_status ftf_select_create(size_t n_inputs, ftf_arrays options, ftf_stage **result,
                             ftf_error *error)
{
    const ftf_array *list;
    FTF_TRY(ftf_find_list(options, "columns", FTF_REQUIRED, FTF_ANY_LENGTH, &list, error));
    const double *wanted = list->data;
    const size_t count = list->shape[0];
    if (count == 0)
        return FTF_REFUSE(error, "Select needs at least one column");
    for (size_t i = 0; i < count; i++)
        FTF_TRY(ftf_check_whole("a column", wanted[i], 0, (double)n_inputs - 1, error));
    size_t *columns;
    FTF_TRY(ftf_gather_create(n_inputs, count, &columns, result, error));
    gather *self = (gather *)*result;
    for (size_t i = 0; i < count; i++)
        columns[i] = (size_t)wanted[i];
    ftf_gather_seal(*result);
    self->stage.marginalizes = true; /* in the columns that it leaves out */
    self->stage.nanoseconds_per_row = 0.3 * (double)count;
    return FTF_OK;
}
