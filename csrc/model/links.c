#include "model/links.h"

#include "model/output.h"
#include "model/transform.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A monomial is an earlier one times a column of the input. */
typedef struct {
    size_t earlier, input;
} monomial;

typedef struct {
    ftf_transform transform;
    size_t n_monomials, harmonics, n_functions;
    monomial *monomials;
    ftf_output sine, functions[FTF_MAX_LINK_OUTPUTS];
} link_stage;

static void map(const ftf_output *output, bool derivative, ftf_columns values, const void *x,
                void *y, size_t n_columns)
{
    const ftf_view from = ftf_dense_view(x, values.dtype, 1),
                   to = ftf_dense_view(y, values.dtype, 1);
    ftf_output_map(output, derivative, &from, &to, n_columns * values.n_rows, false);
}

static void extend(const ftf_transform *transform, ftf_columns values, void *spare)
{
    (void)spare;
    const link_stage *self = (const link_stage *)transform;
    const ftf_kernels *kernels = transform->stage.isa->kernels[values.dtype];
    const size_t d = transform->stage.n_inputs, size = d * values.n_rows;
    size_t column = d;
    for (; column < self->n_monomials; column++)
        kernels->multiply(ftf_column(values, self->monomials[column].earlier),
                          ftf_column(values, self->monomials[column].input),
                          ftf_column(values, column), values.n_rows, false);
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
    const size_t d = transform->stage.n_inputs, n_rows = values.n_rows, size = d * n_rows;
    for (size_t column = self->n_monomials; column-- > d;) {
        const monomial factors = self->monomials[column];
        const void *above = ftf_column(cotangents, column);
        kernels->chain(above, ftf_column(values, factors.input),
                       ftf_column(cotangents, factors.earlier), n_rows, true);
        kernels->chain(above, ftf_column(values, factors.earlier),
                       ftf_column(cotangents, factors.input), n_rows, true);
    }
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

/* Each degree takes every input in turn, times the last degree's monomials of no earlier input. */
static ftf_status list_monomials(link_stage *self, size_t d)
{
    monomial *list = self->monomials = malloc(self->n_monomials * sizeof *list);
    if (!list)
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0; i < d; i++)
        list[i] = (monomial){0, i};
    for (size_t first = 0, end = d, count = d; count < self->n_monomials;
         first = end, end = count) {
        for (size_t input = 0; input < d; input++) {
            while (list[first].input < input)
                first++;
            for (size_t earlier = first; earlier < end; earlier++)
                list[count++] = (monomial){earlier, input};
        }
    }
    return FTF_OK;
}

static ftf_status build(link_stage *self, size_t d, size_t degree, const char *const *outputs,
                        size_t n_outputs, ftf_error *error)
{
    if (degree < 1 || degree > 1000 || n_outputs > FTF_MAX_LINK_OUTPUTS)
        return FTF_REFUSE(error, "degree must be 1 to 1000, with at most %d outputs",
                          FTF_MAX_LINK_OUTPUTS);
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
    return list_monomials(self, d);
}

static void destroy(ftf_stage *stage)
{
    link_stage *self = (link_stage *)stage;
    for (size_t i = 0; i < self->n_functions; i++)
        ftf_output_release(&self->functions[i]);
    free(self->monomials);
}

ftf_status ftf_link_create(size_t n_inputs, size_t degree, size_t harmonics,
                           const char *const *outputs, size_t n_outputs, ftf_stage **result,
                           ftf_error *error)
{
    link_stage *self = ftf_stage_allocate(sizeof *self, destroy);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->transform.extend = extend;
    self->transform.retract = retract;
    self->harmonics = harmonics;
    return ftf_stage_finish(&self->transform.stage,
                            build(self, n_inputs, degree, outputs, n_outputs, error), result);
}
