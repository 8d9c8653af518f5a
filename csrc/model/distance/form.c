#include "model/distance/form.h"

#include "model/distance/careful.h"
#include "model/packed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct ftf_form {
    ftf_packed transform; /* T, with z @ Q @ z = sum(signs * (T @ z)^2) */
    ftf_packed matrix;    /* Q in float64, for pairs that are redone */
    double reach;         /* as ftf_rounding_reach, for the transformed rows */
    void *column_squares; /* of T: how far the rounding of each feature is carried */
} form;

void ftf_form_free(form *self)
{
    if (self) {
        free(self->transform.values);
        free(self->matrix.values);
        free(self->column_squares);
    }
    free(self);
}

static void multiply(const ftf_kernels *kernels, const ftf_packed *matrix, const ftf_view *x,
                     const ftf_view *y, size_t n_rows)
{
    const size_t d = matrix->n_features;
    kernels->tiles[FTF_TERM_product](
        &(ftf_tile_job){matrix, x, y, n_rows, 0, d, 0, d, .start = FTF_FROM_NOTHING});
}

static void transform_rows(const ftf_metric *metric, const ftf_prepare_job *job,
                           const ftf_view *spare)
{
    const ftf_distance_kernels *kernels = metric->kernels->distance;
    const double reach = metric->form->reach;
    ftf_prepare_job centering = *job;
    ftf_view centered = *spare;
    centering.y = &centered;
    kernels->prepare(&centering);
    multiply(metric->kernels, &metric->form->transform, spare, job->y, job->n_rows);
    kernels->add_norms(spare, job->n_rows, metric->width, metric->form->column_squares, reach,
                       job->summaries);
    kernels->add_norms(job->y, job->n_rows, metric->width, NULL, reach, job->summaries);
}

void ftf_apply_form(const ftf_metric *metric, const double *z, double *image)
{
    const size_t d = metric->n_features;
    const ftf_view from = ftf_dense_view(z, FTF_FLOAT64, d),
                   to = ftf_dense_view(image, FTF_FLOAT64, d);
    if (metric->form)
        multiply(metric->isa->kernels[FTF_FLOAT64], &metric->form->matrix, &from, &to, 1);
    for (size_t i = 0; !metric->form && i < d; i++)
        image[i] = metric->exact_weights[i] == 0 ? 0 : metric->exact_weights[i] * z[i];
}

static double careful_form(const ftf_metric *metric, double *x, double *y)
{
    const size_t d = metric->n_features;
    int exponent;
    double largest = ftf_scale_difference(metric->exact_weights, d, x, y, &exponent), sum = 0;
    if (largest == 0 || !isfinite(largest))
        return largest;
    ftf_apply_form(metric, x, y);
    for (size_t i = 0; i < d; i++)
        sum += x[i] * y[i];
    return metric->finishing.finish == FTF_FORM ? ldexp(sum, 2 * exponent)
                                                : ldexp(sqrt(sum), exponent);
}

/* ---- Lagrange's reduction, which unlike Cholesky's takes singular and indefinite matrices ---- */

typedef struct {
    size_t d;
    double *left;        /* what remains of Q */
    double *row_largest; /* the largest magnitude in each of its rows */
    double *transform;   /* T, row by row */
    const ftf_kernels *kernels;
} reduction;

/* Sets v = Q e and returns e @ Q @ e. e is the axis of the largest diagonal entry, or the sum of
 * two axes where the entry between them is much larger still. `axis` is d in that case. */
static double choose_direction(const reduction *r, double *v, size_t *axis)
{
    const size_t d = r->d;
    const double *q = r->left;
    size_t diagonal = 0, row = 0, column = 0;
    for (size_t i = 1; i < d; i++) {
        diagonal = fabs(q[i * d + i]) > fabs(q[diagonal * d + diagonal]) ? i : diagonal;
        row = r->row_largest[i] > r->row_largest[row] ? i : row;
    }
    if (2 * fabs(q[diagonal * d + diagonal]) >= r->row_largest[row]) {
        memcpy(v, q + diagonal * d, d * sizeof *v);
        return v[*axis = diagonal];
    }
    for (size_t j = 1; j < d; j++)
        column = fabs(q[row * d + j]) > fabs(q[row * d + column]) ? j : column;
    for (size_t j = 0; j < d; j++)
        v[j] = q[row * d + j] + q[column * d + j];
    *axis = d;
    return v[row] + v[column];
}

/* Each step takes one signed square off the form. Returns whether any sign is negative. */
static bool reduce(const reduction *r, ftf_metric *metric)
{
    const size_t d = r->d;
    bool indefinite = false;
    for (size_t i = 0; i < d; i++)
        r->row_largest[i] = r->kernels->add(r->left + i * d, r->left + i * d, 0, d);
    for (size_t step = 0, axis; step < d; step++) {
        double *v = r->transform + step * d, pivot = choose_direction(r, v, &axis);
        if (pivot == 0)
            break;
        /* What is eliminated becomes exactly 0, so that its rounding is never taken as a pivot. */
        for (size_t i = 0; axis < d && i < d; i++)
            r->left[i * d + axis] = r->left[axis * d + i] = 0;
        if (axis < d)
            v[axis] = r->row_largest[axis] = 0;
        for (size_t i = 0; i < d; i++)
            if (r->row_largest[i] > 0)
                r->row_largest[i] = r->kernels->add(r->left + i * d, v, -v[i] / pivot, d);
        if (axis < d)
            v[axis] = pivot;
        const double scale = 1 / sqrt(fabs(pivot));
        for (size_t j = 0; j < d; j++)
            v[j] *= scale;
        ftf_write(metric->weights, metric->dtype, step, pivot < 0 ? -1 : 1);
        indefinite |= pivot < 0;
    }
    return indefinite;
}

/* The rows of T that are more than rounding, and at least one. */
static double count_rank(const reduction *r, const double *column_squares)
{
    size_t rank = 1;
    for (size_t i = 1; i < r->d; i++) {
        const double *row = r->transform + i * r->d;
        size_t j = 0;
        while (j < r->d && row[j] * row[j] <= 1e-6 * column_squares[j])
            j++;
        rank += j < r->d;
    }
    return (double)rank;
}

static ftf_status factor(ftf_metric *metric, const ftf_array *given, const reduction *r,
                         bool *indefinite, ftf_error *error)
{
    const size_t d = r->d;
    for (size_t i = 0; i < d; i++) {
        for (size_t j = 0; j < d; j++) {
            double entry = ftf_read(given->data, given->dtype, i * d + j);
            if (!isfinite(entry))
                return ftf_check_range(metric->kind->parameters, entry, error);
            r->left[i * d + j] = entry / 2 + ftf_read(given->data, given->dtype, j * d + i) / 2;
        }
    }
    form *self = metric->form = calloc(1, sizeof *self);
    if (!self || !(self->column_squares = malloc(d * sizeof(double))))
        return FTF_OUT_OF_MEMORY;
    const ftf_view wide = ftf_dense_view(r->left, FTF_FLOAT64, d);
    FTF_TRY(ftf_pack_planes(metric->isa->kernels[FTF_FLOAT64], &wide, 1, d, d,
                            FTF_LONE_UNITS_TOGETHER, NULL, &self->matrix));
    *indefinite = reduce(r, metric);

    const ftf_view transform = ftf_dense_view(r->transform, FTF_FLOAT64, d);
    const ftf_view narrow = ftf_dense_view(r->left, metric->dtype, d);
    double *squares = memset(r->row_largest, 0, d * sizeof(double));
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j < d; j++)
            squares[j] += r->transform[i * d + j] * r->transform[i * d + j];
    for (size_t j = 0; j < d; j++) {
        ftf_write(self->column_squares, metric->dtype, j, squares[j]);
        if (squares[j] != 0 && !isnormal((float)squares[j]) && metric->dtype == FTF_FLOAT32)
            metric->finishing.least_trusted = INFINITY;
    }
    /* A sum's rounding grows with the root of its length, and averages out over the squares. */
    const double length = (double)ftf_min(d, FTF_FEATURE_BLOCK);
    self->reach = ftf_rounding_reach(metric) * sqrt(1 + length / count_rank(r, squares));
    ftf_copy(metric->isa, &transform, &narrow, d, d);
    return ftf_pack_planes(metric->kernels, &narrow, 1, d, d, FTF_LONE_UNITS_TOGETHER, NULL,
                           &self->transform);
}

static ftf_status full_matrix(ftf_metric *metric, const ftf_array *given, ftf_error *error)
{
    const size_t d = metric->n_features;
    double *memory = ftf_allocate((2 * d * d + d) * sizeof(double));
    if (!memory)
        return FTF_OUT_OF_MEMORY;
    const reduction r = {d, memory, memory + 2 * d * d, memory + d * d,
                         metric->isa->kernels[FTF_FLOAT64]};
    memset(r.transform, 0, d * d * sizeof(double));
    bool indefinite = false;
    ftf_status status = factor(metric, given, &r, &indefinite, error);
    free(memory);

    metric->preparing.preparation = FTF_WEIGHTED_OFFSETS;
    metric->preparing.weights = metric->ones;
    metric->prepare = transform_rows;
    if (indefinite)
        ftf_add_pass(metric, FTF_TERM_weighted_square, metric->weights);
    ftf_add_pass(metric, FTF_TERM_square, NULL);
    return status;
}

static ftf_status diagonal_matrix(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    double *diagonal = metric->exact_weights;
    FTF_TRY(ftf_read_per_feature(metric, metric->kind->parameters, arrays, diagonal, error));
    void *sizes = metric->center; /* unused, since these rows are not prepared */
    bool indefinite = false;
    for (size_t i = 0; i < metric->n_features; i++) {
        ftf_write(sizes, metric->dtype, i, fabs(diagonal[i]));
        indefinite |= diagonal[i] < 0;
    }
    metric->finishing.least_trusted = 0;
    ftf_narrow_weights(metric);
    ftf_add_pass(metric, FTF_TERM_weighted_square, metric->weights);
    if (indefinite)
        ftf_add_pass(metric, FTF_TERM_weighted_square, sizes);
    return FTF_OK;
}

ftf_status ftf_form_recipe(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    const ftf_metric_kind *kind = metric->kind;
    const char *name = kind->parameters[0].name;
    const ftf_array *given = ftf_array_named(arrays, name);
    const size_t d = metric->n_features;
    metric->finishing.finish = kind->variant;
    metric->finishing.least_trusted = ftf_least_safe_sum(metric, true);
    metric->careful = careful_form;
    if (given && given->n_dimensions == 1 && kind->variant == FTF_FORM)
        return diagonal_matrix(metric, arrays, error);
    if (!given || given->n_dimensions != 2 || given->shape[0] != d || given->shape[1] != d)
        return FTF_REFUSE(error, "%s needs %s, of shape (%zu, %zu)", kind->name, name, d, d);
    if (d == 0) {
        ftf_add_pass(metric, FTF_TERM_square, NULL);
        return FTF_OK;
    }
    if (kind->n_parameters > 1 && ftf_array_named(arrays, kind->parameters[1].name))
        FTF_TRY(ftf_read_center(metric, &kind->parameters[1], arrays, error));
    return full_matrix(metric, given, error);
}
