#include "model/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The magnitudes within which kernels/formulas/ may square and invert a parameter. */
#define FLOAT64_LIMIT 1e150
#define FLOAT32_LIMIT 0x1p24

static bool is_within(double value, double limit)
{
    return value == 0 || (fabs(value) <= limit && fabs(value) >= 1 / limit);
}

static ftf_status prepare_scalar(size_t index, ftf_arrays arrays, ftf_output *output,
                                 ftf_error *error)
{
    const ftf_array_spec *spec = &output->kind->parameters[index];
    double value;
    FTF_TRY(ftf_read_scalar(spec, arrays, &value, error));

    /* A threshold may be any number; it is the distance between two that gets inverted. */
    double scale = spec->range == FTF_FINITE ? 1 : value;
    if (spec->range == FTF_ABOVE_PREVIOUS) {
        double previous = output->parameters[FTF_FLOAT64].scalars[index - 1];
        if (value <= previous)
            return FTF_REFUSE(error, "%s must be above %s, got %g and %g", spec->name,
                              spec[-1].name, value, previous);
        scale = value - previous;
    }
    if (!is_within(scale, FLOAT64_LIMIT))
        return FTF_REFUSE(error, "%s sets a scale of %g, beyond the limits of 1e-150 to 1e150",
                          spec->name, scale);
    if (!is_within(scale, FLOAT32_LIMIT) || !is_within(value, FLOAT32_LIMIT))
        output->needs_float64 = true;
    output->parameters[FTF_FLOAT32].scalars[index] = value;
    output->parameters[FTF_FLOAT64].scalars[index] = value;
    return FTF_OK;
}

/* The least float that compares with every float as `threshold` does. */
static float rounded_up(double threshold)
{
    float nearest = (float)threshold;
    return nearest < threshold ? nextafterf(nearest, INFINITY) : nearest;
}

static ftf_status prepare_steps(ftf_arrays arrays, ftf_output *output, ftf_error *error)
{
    static const ftf_array usual_thresholds = {
        NULL, ftf_default_thresholds, FTF_FLOAT64, 1, {FTF_N_DEFAULT_THRESHOLDS}};
    const ftf_array_spec *specs = output->kind->parameters;
    const ftf_array *thresholds = ftf_array_named(arrays, specs[0].name);
    const ftf_array *levels = ftf_array_named(arrays, specs[1].name);
    if (!thresholds)
        thresholds = &usual_thresholds;
    if (thresholds->n_dimensions != 1 || thresholds->shape[0] == 0)
        return FTF_REFUSE(error, "thresholds must be a list of at least one number");
    const size_t count = thresholds->shape[0], table_size = 2 * count + 1;
    if (levels && (levels->n_dimensions != 1 || levels->shape[0] != count + 1))
        return FTF_REFUSE(error, "levels must be a list of %zu numbers, one more than thresholds",
                          count + 1);

    double *wide = output->step_tables = malloc(table_size * (sizeof(double) + sizeof(float)));
    if (!wide)
        return FTF_OUT_OF_MEMORY;
    float *narrow = (float *)(wide + table_size);
    for (size_t i = 0; i < count; i++) {
        wide[i] = ftf_read(thresholds->data, thresholds->dtype, i);
        FTF_TRY(ftf_check_range(&specs[0], wide[i], error));
        if (i > 0 && wide[i] <= wide[i - 1])
            return FTF_REFUSE(error, "thresholds must strictly increase, got %g after %g", wide[i],
                              wide[i - 1]);
        narrow[i] = rounded_up(wide[i]);
    }
    for (size_t i = 0; i <= count; i++) {
        double level = levels ? ftf_read(levels->data, levels->dtype, i) : (double)i / count;
        FTF_TRY(ftf_check_range(&specs[1], level, error));
        wide[count + i] = level;
        narrow[count + i] = (float)level;
    }
    output->parameters[FTF_FLOAT32].steps = (ftf_steps){count, narrow, narrow + count};
    output->parameters[FTF_FLOAT64].steps = (ftf_steps){count, wide, wide + count};
    return FTF_OK;
}

ftf_status ftf_output_prepare(const ftf_output_kind *kind, ftf_arrays arrays, ftf_output *output,
                              ftf_error *error)
{
    *output = (ftf_output){.kind = kind};
    FTF_TRY(ftf_isa_current(&output->isa, error));
    if (kind->form == FTF_STEPS)
        return prepare_steps(arrays, output, error);
    for (size_t i = 0; i < kind->n_parameters; i++)
        FTF_TRY(prepare_scalar(i, arrays, output, error));
    return FTF_OK;
}

void ftf_output_release(ftf_output *output) { free(output->step_tables); }

static bool is_plain_array(const ftf_view *view)
{
    return ftf_has_plain_rows(view, 1) && ftf_rows_adjoin(view, 1);
}

void ftf_output_map(const ftf_output *output, bool derivative, const ftf_view *x, const ftf_view *y,
                    size_t n, bool stream)
{
    const ftf_dtype dtype = output->needs_float64 ? FTF_FLOAT64 : x->dtype;
    const ftf_output_kernels *pair = &output->isa->kernels[dtype]->outputs[output->kind->kernel];
    ftf_map_kernel *kernel = derivative ? pair->derivative : pair->value;
    const bool reads_x = x->dtype == dtype && is_plain_array(x);
    const bool writes_y = y->dtype == dtype && is_plain_array(y);
    if (reads_x && writes_y) {
        kernel(&output->parameters[dtype], x->data, y->data, n, stream);
        return;
    }

    enum { BUFFERED = 512 };
    _Alignas(64) union {
        float narrow[BUFFERED];
        double wide[BUFFERED];
    } storage;
    const ftf_view buffer = ftf_dense_view(&storage, dtype, 1);
    for (size_t first = 0; first < n; first += BUFFERED) {
        size_t count = ftf_min(BUFFERED, n - first);
        ftf_view from = ftf_view_from(x, first, 0), to = ftf_view_from(y, first, 0);
        if (!reads_x)
            ftf_copy(output->isa, &from, &buffer, count, 1);
        kernel(&output->parameters[dtype], reads_x ? from.data : buffer.data,
               writes_y ? to.data : buffer.data, count, false);
        if (!writes_y)
            ftf_copy(output->isa, &buffer, &to, count, 1);
    }
}

void ftf_output_map_rows(const ftf_output *output, const ftf_view *gradient, const ftf_view *x,
                         const ftf_view *y, size_t n_rows, size_t n_columns)
{
    const ftf_kernels *kernels = output->isa->kernels[x->dtype];
    const bool is_logarithm = output->kind->is_logarithm && !gradient;
    (is_logarithm ? kernels->log_softmax : kernels->softmax)(x, y, n_rows, n_columns);
    if (gradient)
        ftf_output_chain(output, gradient, y, y, n_rows, n_columns);
}

void ftf_output_apply(const ftf_output *output, const ftf_view *rows, size_t n_rows,
                      size_t n_columns)
{
    if (output->kind->form == FTF_SOFTMAX) {
        ftf_output_map_rows(output, NULL, rows, rows, n_rows, n_columns);
        return;
    }
    if (output->kind->kernel == FTF_OUTPUT_identity)
        return;
    if (ftf_rows_adjoin(rows, n_columns)) {
        n_columns *= n_rows;
        n_rows = 1;
    }
    for (size_t row = 0; row < n_rows; row++) {
        ftf_view values = ftf_dense_view(ftf_row(rows, row), rows->dtype, 1);
        ftf_output_map(output, false, &values, &values, n_columns, false);
    }
}

ftf_status ftf_output_by_name(const char *name, ftf_arrays parameters, ftf_output *output,
                              ftf_error *error)
{
    const ftf_output_kind *kind = ftf_output_kind_named(name);
    *output = (ftf_output){0};
    if (!kind)
        return FTF_REFUSE(error, "there is no output function named '%.40s'", name);
    FTF_TRY(ftf_check_names(name, parameters, kind->parameters, kind->n_parameters, error));
    return ftf_output_prepare(kind, parameters, output, error);
}

void ftf_output_find_slopes(const ftf_output *output, const ftf_view *values, size_t n_rows,
                            size_t n_columns)
{
    if (output->kind->form == FTF_SOFTMAX) {
        output->isa->kernels[values->dtype]->softmax(values, values, n_rows, n_columns);
        return;
    }
    /* One call covers the rows and their padding, whose leftovers could be slow subnormals. */
    const size_t item_size = ftf_item_size(values->dtype), stride = values->row_stride / item_size;
    for (size_t row = 0; stride > n_columns && row < n_rows; row++)
        memset((char *)ftf_row(values, row) + n_columns * item_size, 0,
               (stride - n_columns) * item_size);
    const ftf_view all = ftf_dense_view(values->data, values->dtype, 1);
    ftf_output_map(output, true, &all, &all, n_rows * stride, false);
}

void ftf_output_chain(const ftf_output *output, const ftf_view *dy, const ftf_view *slopes,
                      const ftf_view *dx, size_t n_rows, size_t n_columns)
{
    const ftf_kernels *kernels = output->isa->kernels[slopes->dtype];
    if (output->kind->form == FTF_SOFTMAX) {
        (output->kind->is_logarithm ? kernels->log_softmax_gradient
                                    : kernels->softmax_gradient)(dy, slopes, dx, n_rows, n_columns);
        return;
    }
    if (ftf_rows_adjoin(slopes, n_columns) && ftf_rows_adjoin(dy, n_columns) &&
        ftf_rows_adjoin(dx, n_columns)) {
        n_columns *= n_rows;
        n_rows = 1;
    }
    for (size_t row = 0; row < n_rows; row++)
        kernels->chain(ftf_row(dy, row), ftf_row(slopes, row), ftf_row(dx, row), n_columns, false);
}
