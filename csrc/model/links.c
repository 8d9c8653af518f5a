#include "model/links.h"

#include "model/output.h"

#include <math.h>
#include <string.h>

#define SPARE_COLUMNS 16 /* for a vector that begins at the last column */

/* A block is worked on by columns, so that lanes run over rows: column i is `n_rows` values. */
typedef struct {
    char *data;
    ftf_dtype dtype;
    size_t n_rows;
} columns;

static void *column_at(columns block, size_t index)
{
    return block.data + index * block.n_rows * ftf_item_size(block.dtype);
}

static ftf_view as_rows(columns block)
{
    return ftf_transposed(ftf_dense_view(block.data, block.dtype, block.n_rows));
}

typedef struct {
    ftf_stage stage;
    size_t degree, n_monomials, harmonics, n_functions;
    ftf_output sine, functions[];
} link_stage;

static void map(const ftf_output *output, bool derivative, columns values, const void *x, void *y,
                size_t n_columns)
{
    const ftf_view from = ftf_dense_view(x, values.dtype, 1),
                   to = ftf_dense_view(y, values.dtype, 1);
    ftf_output_map(output, derivative, &from, &to, n_columns * values.n_rows, false);
}

/* Each degree takes every input in turn, times the last degree's monomials of no earlier input.
 * Those end the last degree's `count` columns, and this is how many are left for the next input. */
static size_t next_count(size_t count, size_t n_inputs_left, size_t last_degree)
{
    return count * (n_inputs_left - 1) / (n_inputs_left + last_degree - 1);
}

/* `values` lies by rows or by columns, and lanes run along that. */
static void extend_monomials(const link_stage *self, const ftf_view *values, size_t n_rows,
                             bool by_rows)
{
    const ftf_kernels *kernels = self->stage.isa->kernels[values->dtype];
    const size_t d = self->stage.n_inputs;
    for (size_t degree = 1, start = 0, column = d; degree < self->degree; degree++) {
        const size_t end = column;
        for (size_t input = 0, count = end - start; input < d; input++) {
            const ftf_view factors = ftf_view_from(values, 0, input);
            const ftf_view earlier = ftf_view_from(values, 0, end - count);
            const ftf_view products = ftf_view_from(values, 0, column);
            if (by_rows)
                kernels->multiply_rows(&factors, &earlier, &products, n_rows, count);
            for (size_t i = 0; !by_rows && i < count; i++)
                kernels->multiply(ftf_view_from(&earlier, 0, i).data, factors.data,
                                  ftf_view_from(&products, 0, i).data, n_rows, false);
            column += count;
            count = next_count(count, d - input, degree);
        }
        start = end;
    }
}

static void retract_monomials(const link_stage *self, columns values, columns cotangents)
{
    const ftf_kernels *kernels = self->stage.isa->kernels[values.dtype];
    const size_t d = self->stage.n_inputs;
    for (size_t degree = self->degree - 1, stop = self->n_monomials; degree > 0; degree--) {
        /* With the constant, there are C(d + k, k) monomials of degree k or less. */
        const size_t end = (stop + 1) * (degree + 1) / (d + degree + 1) - 1;
        const size_t start = (end + 1) * degree / (d + degree) - 1;
        for (size_t input = 0, count = end - start, column = end; input < d; input++) {
            for (size_t earlier = end - count; earlier < end; earlier++) {
                const void *above = column_at(cotangents, column++);
                kernels->chain(above, column_at(values, input), column_at(cotangents, earlier),
                               values.n_rows, true);
                kernels->chain(above, column_at(values, earlier), column_at(cotangents, input),
                               values.n_rows, true);
            }
            count = next_count(count, d - input, degree);
        }
        stop = end;
    }
}

/* `values` begins with the input's columns, and is filled up. */
static void extend(const link_stage *self, columns values)
{
    const ftf_kernels *kernels = self->stage.isa->kernels[values.dtype];
    const size_t d = self->stage.n_inputs, size = d * values.n_rows;
    const ftf_view rows = as_rows(values);
    extend_monomials(self, &rows, values.n_rows, false);
    size_t column = self->n_monomials;
    for (size_t k = 1; k <= self->harmonics; k++, column += 2 * d) {
        void *angles = memset(column_at(values, column), 0, size * ftf_item_size(values.dtype));
        kernels->add(angles, values.data, (double)k * M_PI, size);
        map(&self->sine, true, values, angles, column_at(values, column + d), d);
        map(&self->sine, false, values, angles, angles, d);
    }
    for (size_t i = 0; i < self->n_functions; i++, column += d)
        map(&self->functions[i], false, values, values.data, column_at(values, column), d);
}

/* `cotangents` begins as that of the values, and ends beginning with that of the input. */
static void retract(const link_stage *self, columns values, columns cotangents)
{
    const ftf_kernels *kernels = self->stage.isa->kernels[values.dtype];
    const size_t d = self->stage.n_inputs, size = d * values.n_rows;
    retract_monomials(self, values, cotangents);
    size_t column = self->n_monomials;
    for (size_t k = 1; k <= self->harmonics; k++, column += 2 * d) {
        for (size_t is_cosine = 0; is_cosine < 2; is_cosine++) {
            void *above = column_at(cotangents, column + is_cosine * d);
            kernels->chain(above, column_at(values, column + !is_cosine * d), above, size, false);
            kernels->add(cotangents.data, above, (is_cosine ? -M_PI : M_PI) * (double)k, size);
        }
    }
    for (size_t i = 0; i < self->n_functions; i++, column += d) {
        void *slopes = column_at(values, column);
        map(&self->functions[i], true, values, values.data, slopes, d);
        kernels->chain(column_at(cotangents, column), slopes, cotangents.data, size, true);
    }
}

static columns take_columns(const ftf_stage *stage, const ftf_view *rows, size_t n_columns,
                            ftf_dtype dtype, ftf_pass *pass)
{
    const ftf_view to = ftf_take_columns(pass, stage->n_outputs, dtype);
    ftf_copy(stage->isa, rows, &to, pass->n_rows, n_columns);
    return (columns){to.data, dtype, pass->n_rows};
}

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const link_stage *self = (const link_stage *)stage;
    const size_t d = stage->n_inputs;
    /* Long runs of monomials are quicker made along the rows than turned. */
    if (d > 5 && self->n_monomials == stage->n_outputs) {
        const ftf_view rows = ftf_take_padded(&pass, stage->n_outputs + SPARE_COLUMNS, x->dtype);
        ftf_copy(stage->isa, x, &rows, pass.n_rows, d);
        extend_monomials(self, &rows, pass.n_rows, true);
        ftf_copy(stage->isa, &rows, y, pass.n_rows, stage->n_outputs);
        return;
    }
    const columns values = take_columns(stage, x, d, x->dtype, &pass);
    extend(self, values);
    const ftf_view result = as_rows(values);
    ftf_copy(stage->isa, &result, y, pass.n_rows, stage->n_outputs);
}

static void backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)totals;
    const columns values = take_columns(stage, x, stage->n_inputs, x->dtype, &pass);
    const columns cotangents = take_columns(stage, dy, stage->n_outputs, x->dtype, &pass);
    extend((const link_stage *)stage, values);
    retract((const link_stage *)stage, values, cotangents);
    const ftf_view result = as_rows(cotangents);
    ftf_copy(stage->isa, &result, dx, pass.n_rows, stage->n_inputs);
}

static ftf_status build(link_stage *self, size_t d, size_t degree, const char *const *outputs,
                        size_t n_outputs, ftf_error *error)
{
    double n_monomials = 1;
    for (size_t k = 1; k <= degree; k++)
        n_monomials = n_monomials * (double)(d + k) / (double)k;
    n_monomials -= 1;
    double n_blocks = 2 * (double)self->harmonics + (double)n_outputs;
    const double width = n_monomials + n_blocks * (double)d;
    if (d < 1 || width > (double)FTF_MAX_WIDTH)
        return FTF_REFUSE(error,
                          "a transform takes at least one column and gives at most %zu, not %.0f",
                          FTF_MAX_WIDTH, width);
    ftf_stage *stage = &self->stage;
    FTF_TRY(ftf_isa_current(&stage->isa, error));
    stage->n_inputs = d;
    stage->n_outputs = (size_t)width;
    stage->scratch_per_row = ftf_padded_size(stage->n_outputs + SPARE_COLUMNS, FTF_FLOAT64);
    stage->backward_scratch_per_row = 2 * stage->scratch_per_row;
    stage->nanoseconds_per_row = 0.3 * width;
    self->n_monomials = (size_t)n_monomials;
    FTF_TRY(ftf_output_prepare(ftf_output_kind_named("sine"), (ftf_arrays){0}, &self->sine, error));
    for (size_t i = 0; i < n_outputs; i++) {
        const ftf_output_kind *kind = ftf_output_kind_named(outputs[i]);
        if (!kind || kind->form == FTF_SOFTMAX)
            return FTF_REFUSE(error,
                              "outputs holds '%.40s', which is no elementwise output function",
                              outputs[i]);
        FTF_TRY(ftf_output_prepare(kind, (ftf_arrays){0}, &self->functions[self->n_functions++],
                                   error));
    }
    return FTF_OK;
}

static void destroy(ftf_stage *stage)
{
    link_stage *self = (link_stage *)stage;
    for (size_t i = 0; i < self->n_functions; i++)
        ftf_output_release(&self->functions[i]);
}

ftf_status ftf_link_create(size_t n_inputs, size_t degree, size_t harmonics,
                           const char *const *outputs, size_t n_outputs, ftf_stage **result,
                           ftf_error *error)
{
    if (degree < 1 || degree > 1000 || n_outputs > FTF_MAX_LINK_OUTPUTS)
        return FTF_REFUSE(error, "degree must be 1 to 1000, with at most %d outputs",
                          FTF_MAX_LINK_OUTPUTS);
    link_stage *self = ftf_stage_allocate(sizeof *self + n_outputs * sizeof(ftf_output), destroy);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->stage.forward = forward;
    self->stage.takes_columns = true;
    self->stage.backward = backward;
    self->degree = degree;
    self->harmonics = harmonics;
    return ftf_stage_finish(&self->stage, build(self, n_inputs, degree, outputs, n_outputs, error),
                            result);
}
