#include "model/spheres.h"

#include "model/transform.h"

#include <math.h>
#include <string.h>

/* ---- The circular input ---- */

static void append_square(const ftf_transform *self, ftf_columns values, void *spare)
{
    (void)spare;
    const size_t d = self->stage.n_inputs;
    for (size_t i = 0; i < d; i++)
        self->stage.isa->kernels[values.dtype]->multiply(
            ftf_column(values, i), ftf_column(values, i), ftf_column(values, d), values.n_rows,
            i > 0);
}

static void retract_square(const ftf_transform *self, ftf_columns values, ftf_columns cotangents,
                           void *spare)
{
    (void)spare;
    const ftf_kernels *kernels = self->stage.isa->kernels[values.dtype];
    void *doubled = ftf_column(cotangents, self->stage.n_inputs);
    kernels->add(doubled, doubled, 1, values.n_rows);
    for (size_t i = 0; i < self->stage.n_inputs; i++)
        kernels->chain(doubled, ftf_column(values, i), ftf_column(cotangents, i), values.n_rows,
                       true);
}

ftf_status ftf_circular_create(size_t n_inputs, ftf_stage **result, ftf_error *error)
{
    ftf_transform *self = ftf_stage_allocate(sizeof *self, NULL);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->extend = append_square;
    self->retract = retract_square;
    return ftf_stage_finish(
        &self->stage, ftf_transform_complete(self, n_inputs, (double)n_inputs + 1, error), result);
}

/* ---- The Minkowski sphere, in float64: its root magnifies rounding near the rim ---- */

typedef struct {
    ftf_transform transform;
    double p, radius;
} sphere;

static double raised(double base, double power)
{
    return power == 1     ? base
           : power == 2   ? base * base
           : power == 0.5 ? sqrt(base)
                          : pow(base, power);
}

/* Any alignment. */
static double value_at(const ftf_view *rows, size_t row, size_t column)
{
    union {
        float narrow;
        double wide;
    } value;
    const char *place = ftf_view_from(rows, row, column).data;
    if (rows->dtype == FTF_FLOAT32)
        return memcpy(&value, place, sizeof value.narrow), value.narrow;
    return memcpy(&value, place, sizeof value.wide), value.wide;
}

static double norm_of(const ftf_view *rows, size_t row, size_t d, double p)
{
    double largest = 0, sum = 0;
    for (size_t i = 0; i < d; i++) {
        double size = fabs(value_at(rows, row, i));
        largest = size > largest ? size : largest;
    }
    /* A power of two, so that scaling into range rounds nothing; but a high power needs exactly 1.
     */
    const double unit = largest == 0 ? 1 : p > 64 ? largest : ldexp(1, ilogb(largest));
    for (size_t i = 0; i < d; i++)
        sum += raised(fabs(value_at(rows, row, i)) / unit, p);
    return unit * raised(sum, 1 / p);
}

static void project(const ftf_transform *transform, ftf_columns values, void *norms)
{
    const sphere *self = (const sphere *)transform;
    const size_t d = transform->stage.n_inputs;
    const ftf_view rows = ftf_transposed(ftf_dense_view(values.data, values.dtype, values.n_rows));
    for (size_t row = 0; row < values.n_rows; row++) {
        const double norm = ((double *)norms)[row] = norm_of(&rows, row, d, self->p);
        const double reach = norm < self->radius ? self->radius : norm;
        for (size_t i = 0; i < d; i++)
            ftf_write(ftf_column(values, i), values.dtype, row, value_at(&rows, row, i) / reach);
        ftf_write(ftf_column(values, d), values.dtype, row,
                  raised(1 - raised(norm / reach, self->p), 1 / self->p));
    }
}

/* Inside the sphere the last column moves with x; outside, x loses its pull along the normal. */
static void retract_projection(const ftf_transform *transform, ftf_columns values,
                               ftf_columns cotangents, void *norms)
{
    const sphere *self = (const sphere *)transform;
    const size_t d = transform->stage.n_inputs;
    const ftf_dtype dtype = values.dtype;
    for (size_t row = 0; row < values.n_rows; row++) {
        const double norm = ((double *)norms)[row],
                     last = ftf_read(ftf_column(values, d), dtype, row);
        const bool inside = norm < self->radius;
        double pull = inside && last > 0 ? ftf_read(ftf_column(cotangents, d), dtype, row) : 0;
        for (size_t i = 0; !inside && i < d; i++)
            pull += ftf_read(ftf_column(cotangents, i), dtype, row) *
                    ftf_read(ftf_column(values, i), dtype, row);
        for (size_t i = 0; i < d; i++) {
            const double y = ftf_read(ftf_column(values, i), dtype, row);
            const double ratio = fabs(y) / (inside && last > 0 ? last : 1);
            const double normal = y == 0 ? 0 : copysign(raised(ratio, self->p - 1), y);
            void *to = ftf_column(cotangents, i);
            ftf_write(to, dtype, row,
                      (ftf_read(to, dtype, row) - pull * normal) / (inside ? self->radius : norm));
        }
    }
}

static ftf_status check_positive(const char *name, double value, ftf_error *error)
{
    return ftf_check_range(&(ftf_array_spec){.name = name, .range = FTF_POSITIVE}, value, error);
}

ftf_status ftf_sphere_create(size_t n_inputs, double p, double radius, ftf_stage **result,
                             ftf_error *error)
{
    FTF_TRY(check_positive("p", p, error));
    FTF_TRY(check_positive("radius", radius, error));
    sphere *self = ftf_stage_allocate(sizeof *self, NULL);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->transform.extend = project;
    self->transform.retract = retract_projection;
    self->p = p;
    self->radius = radius;
    return ftf_stage_finish(
        &self->transform.stage,
        ftf_transform_complete(&self->transform, n_inputs, (double)n_inputs + 1, error), result);
}

ftf_status ftf_largest_norm(const ftf_view *rows, size_t n_rows, size_t n_columns, double p,
                            double *largest, ftf_error *error)
{
    FTF_TRY(check_positive("p", p, error));
    *largest = 0;
    for (size_t row = 0; row < n_rows && !isnan(*largest); row++) {
        double norm = norm_of(rows, row, n_columns, p);
        *largest = norm <= *largest ? *largest : norm;
    }
    return FTF_OK;
}
