#include "model/links.h"

#include "model/output.h"
#include "model/transform.h"

#include <math.h>
#include <string.h>

typedef struct {
    ftf_transform transform;
    size_t degree, n_monomials, harmonics, n_functions;
    ftf_output sine, functions[];
} link_stage;

static void map(const ftf_output *output, bool derivative, ftf_columns values, const void *x,
                void *y, size_t n_columns)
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

static size_t extend_monomials(const link_stage *self, ftf_columns values)
{
    const ftf_kernels *kernels = self->transform.stage.isa->kernels[values.dtype];
    const size_t d = self->transform.stage.n_inputs;
    size_t column = d;
    for (size_t degree = 1, start = 0; degree < self->degree; degree++) {
        const size_t end = column;
        for (size_t input = 0, count = end - start; input < d; input++) {
            for (size_t earlier = end - count; earlier < end; earlier++)
                kernels->multiply(ftf_column(values, earlier), ftf_column(values, input),
                                  ftf_column(values, column++), values.n_rows, false);
            count = next_count(count, d - input, degree);
        }
        start = end;
    }
    return column;
}

static void retract_monomials(const link_stage *self, ftf_columns values, ftf_columns cotangents)
{
    const ftf_kernels *kernels = self->transform.stage.isa->kernels[values.dtype];
    const size_t d = self->transform.stage.n_inputs;
    for (size_t degree = self->degree - 1, stop = self->n_monomials; degree > 0; degree--) {
        /* With the constant, there are C(d + k, k) monomials of degree k or less. */
        const size_t end = (stop + 1) * (degree + 1) / (d + degree + 1) - 1;
        const size_t start = (end + 1) * degree / (d + degree) - 1;
        for (size_t input = 0, count = end - start, column = end; input < d; input++) {
            for (size_t earlier = end - count; earlier < end; earlier++) {
                const void *above = ftf_column(cotangents, column++);
                kernels->chain(above, ftf_column(values, input), ftf_column(cotangents, earlier),
                               values.n_rows, true);
                kernels->chain(above, ftf_column(values, earlier), ftf_column(cotangents, input),
                               values.n_rows, true);
            }
            count = next_count(count, d - input, degree);
        }
        stop = end;
    }
}

static void extend(const ftf_transform *transform, ftf_columns values, void *spare)
{
    (void)spare;
    const link_stage *self = (const link_stage *)transform;
    const ftf_kernels *kernels = transform->stage.isa->kernels[values.dtype];
    const size_t d = transform->stage.n_inputs, size = d * values.n_rows;
    size_t column = extend_monomials(self, values);
    for (size_t k = 1; k <= self->harmonics; k++, column += 2 * d) {
        void *angles = memset(ftf_column(values, column), 0, size * ftf_item_size(values.dtype));
        kernels->add(angles, values.data, (double)k * M_PI, size);
        map(&self->sine, true, values, angles, ftf_column(values, column + d), d);
        map(&self->sine, false, values, angles, angles, d);
    }
    for (size_t i = 0; i < self->n_functions; i++, column += d)
        map(&self->functions[i], false, values, values.data, ftf_column(values, column), d);
}

static void retract(const ftf_transform *transform, ftf_columns values, ftf_columns cotangents,
                    void *spare)
{
    (void)spare;
    const link_stage *self = (const link_stage *)transform;
    const ftf_kernels *kernels = transform->stage.isa->kernels[values.dtype];
    const size_t d = transform->stage.n_inputs, size = d * values.n_rows;
    retract_monomials(self, values, cotangents);
    size_t column = self->n_monomials;
    for (size_t k = 1; k <= self->harmonics; k++, column += 2 * d) {
        for (size_t is_cosine = 0; is_cosine < 2; is_cosine++) {
            void *above = ftf_column(cotangents, column + is_cosine * d);
            kernels->chain(above, ftf_column(values, column + !is_cosine * d), above, size, false);
            kernels->add(cotangents.data, above, (is_cosine ? -M_PI : M_PI) * (double)k, size);
        }
    }
    for (size_t i = 0; i < self->n_functions; i++, column += d) {
        void *slopes = ftf_column(values, column);
        map(&self->functions[i], true, values, values.data, slopes, d);
        kernels->chain(ftf_column(cotangents, column), slopes, cotangents.data, size, true);
    }
}

static ftf_status build(link_stage *self, size_t d, size_t degree, const char *const *outputs,
                        size_t n_outputs, ftf_error *error)
{
    double n_monomials = 1;
    for (size_t k = 1; k <= degree; k++)
        n_monomials = n_monomials * (double)(d + k) / (double)k;
    n_monomials -= 1;
    double n_blocks = 2 * (double)self->harmonics + (double)n_outputs;
    FTF_TRY(ftf_transform_complete(&self->transform, d, n_monomials + n_blocks * (double)d, error));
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
    self->transform.extend = extend;
    self->transform.retract = retract;
    self->degree = degree;
    self->harmonics = harmonics;
    return ftf_stage_finish(&self->transform.stage,
                            build(self, n_inputs, degree, outputs, n_outputs, error), result);
}
