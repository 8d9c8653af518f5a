#include "model/arrays.h"

#include "runtime/dispatch.h"
#include "runtime/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t ftf_array_size(const ftf_array *array)
{
    size_t size = 1;
    for (size_t axis = 0; axis < array->n_dimensions; axis++)
        size *= array->shape[axis];
    return size;
}

const ftf_array *ftf_array_named(ftf_arrays arrays, const char *name)
{
    for (size_t i = 0; i < arrays.count; i++)
        if (strcmp(arrays.items[i].name, name) == 0)
            return &arrays.items[i];
    return NULL;
}

static ftf_status refuse_name(const char *owner, const char *name, const ftf_array_spec *specs,
                              size_t n_specs, ftf_error *error)
{
    char names[128] = "none";
    for (size_t i = 0, length = 0; i < n_specs && length < sizeof names; i++)
        if (specs[i].name[0] != '_') /* those are the library's own */
            length += snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "",
                               specs[i].name);
    return ftf_fail(error, FTF_UNKNOWN_PARAMETER, "%s has no parameter '%.40s'; it takes %s", owner,
                    name, names);
}

ftf_status ftf_check_names(const char *owner, ftf_arrays arrays, const ftf_array_spec *specs,
                           size_t n_specs, ftf_error *error)
{
    for (size_t i = 0; i < arrays.count; i++) {
        size_t match = 0;
        while (match < n_specs && strcmp(specs[match].name, arrays.items[i].name) != 0)
            match++;
        if (match == n_specs)
            return refuse_name(owner, arrays.items[i].name, specs, n_specs, error);
    }
    return FTF_OK;
}

ftf_status ftf_check_range(const ftf_array_spec *spec, double value, ftf_error *error)
{
    if (!isfinite(value))
        return FTF_REFUSE(error, "%s must be finite, got %g", spec->name, value);
    if (spec->range == FTF_NON_NEGATIVE && value < 0)
        return FTF_REFUSE(error, "%s must not be negative, got %g", spec->name, value);
    if (spec->range == FTF_POSITIVE && value <= 0)
        return FTF_REFUSE(error, "%s must be positive, got %g", spec->name, value);
    if (spec->range == FTF_SIGN && value != 0 && fabs(value) != 1)
        return FTF_REFUSE(error, "%s must be -1, 0 or 1, got %g", spec->name, value);
    if (spec->range == FTF_FRACTION && (value <= 0 || value >= 1))
        return FTF_REFUSE(error, "%s must be above 0 and below 1, got %g", spec->name, value);
    return FTF_OK;
}

ftf_status ftf_read_scalar(const ftf_array_spec *spec, ftf_arrays arrays, double *value,
                           ftf_error *error)
{
    const ftf_array *given = ftf_array_named(arrays, spec->name);
    if (given && given->n_dimensions > 0)
        return FTF_REFUSE(error, "%s must be a scalar, not an array", spec->name);
    *value = given ? ftf_read(given->data, given->dtype, 0) : spec->default_value;
    return ftf_check_range(spec, *value, error);
}

static ftf_status check_array(const ftf_array *array, bool allows_text, ftf_error *error)
{
    if (!array->name)
        return FTF_REFUSE(error, "an array has no name");
    const bool is_text = allows_text && array->dtype == FTF_TEXT;
    if (!is_text && array->dtype != FTF_FLOAT32 && array->dtype != FTF_FLOAT64)
        return FTF_REFUSE(error, "%.40s must be float32 or float64", array->name);
    if (array->n_dimensions > (is_text ? 1 : FTF_MAX_DIMENSIONS))
        return FTF_REFUSE(error, "%.40s has too many dimensions", array->name);
    double size = 1;
    for (size_t axis = 0; axis < array->n_dimensions; axis++)
        size *= (double)ftf_max(array->shape[axis], 1);
    if (size > 0x1p48)
        return FTF_REFUSE(error, "%.40s has an impossible shape", array->name);
    bool has_data = array->data || ftf_array_size(array) == 0;
    for (size_t i = 0; is_text && has_data && i < ftf_array_size(array); i++)
        has_data = ftf_text_at(array, i);
    return has_data ? FTF_OK : FTF_REFUSE(error, "%.40s points at NULL", array->name);
}

ftf_status ftf_check_arrays(ftf_arrays arrays, bool allows_text, ftf_error *error)
{
    if (arrays.count > FTF_MAX_NAMED_ARRAYS || (arrays.count && !arrays.items))
        return FTF_REFUSE(error, "the arrays must be a list of at most %d", FTF_MAX_NAMED_ARRAYS);
    for (size_t i = 0; i < arrays.count; i++) {
        FTF_TRY(check_array(&arrays.items[i], allows_text, error));
        if (ftf_array_named((ftf_arrays){arrays.items, i}, arrays.items[i].name))
            return FTF_REFUSE(error, "%.40s is given twice", arrays.items[i].name);
    }
    return FTF_OK;
}

ftf_status ftf_check_whole(const char *name, double value, double least, double most,
                           ftf_error *error)
{
    if (value >= least && value <= most && value == floor(value))
        return FTF_OK;
    return FTF_REFUSE(error, "%s must be a whole number from %.0f to %.0f, got %.10g", name, least,
                      most, value);
}

ftf_status ftf_find_list(ftf_arrays arrays, const char *name, ftf_need need, size_t length,
                         const ftf_array **result, ftf_error *error)
{
    const ftf_array *list = *result = ftf_array_named(arrays, name);
    if (!list)
        return need == FTF_REQUIRED ? FTF_REFUSE(error, "%s is required", name) : FTF_OK;
    if (list->n_dimensions != 1)
        return FTF_REFUSE(error, "%s must be a list", name);
    if (length != FTF_ANY_LENGTH && list->shape[0] != length)
        return FTF_REFUSE(error, "%s must be a list of %zu, not %zu", name, length, list->shape[0]);
    return FTF_OK;
}

typedef struct {
    char text[80];
} shape_text;

static shape_text describe_shape(const ftf_array *array)
{
    shape_text shape;
    static const char *const formats[] = {"()", "(%zu,)", "(%zu, %zu)", "(%zu, %zu, %zu)"};
    snprintf(shape.text, sizeof shape.text, formats[array->n_dimensions], array->shape[0],
             array->shape[1], array->shape[2]);
    return shape;
}

static bool same_shape(const ftf_array *a, const ftf_array *b)
{
    return a->n_dimensions == b->n_dimensions &&
           memcmp(a->shape, b->shape, a->n_dimensions * sizeof *a->shape) == 0;
}

ftf_status ftf_array_adopt(const ftf_array_spec *spec, ftf_arrays arrays, ftf_dtype dtype,
                           size_t n_units, size_t n_features, bool borrows, ftf_array *copy,
                           ftf_error *error)
{
    const ftf_array fallback = {.data = &spec->default_value, .dtype = FTF_FLOAT64};
    const ftf_array *given = ftf_array_named(arrays, spec->name);
    const bool tied = spec->extent == FTF_PER_UNIT_OR_FEATURE && given && given->n_dimensions == 1;
    *copy = (ftf_array){spec->name, NULL, dtype, 2, {n_units, n_features, n_features}};
    if (spec->extent == FTF_PER_FEATURE)
        copy->shape[0] = n_features;
    if (spec->extent == FTF_PER_FEATURE || spec->extent == FTF_PER_UNIT || tied)
        copy->n_dimensions = 1;
    copy->shape[1] -= spec->extent == FTF_PER_UNIT_AND_GAP;
    copy->n_dimensions += spec->extent == FTF_PER_UNIT_AND_PAIR;
    if (copy->n_dimensions == 3 && (double)n_units * n_features * n_features > 0x1p56)
        return FTF_OUT_OF_MEMORY;
    if (!given && spec->need == FTF_REQUIRED)
        return FTF_REFUSE(error, "%s is required", spec->name);
    if (!given)
        given = &fallback;
    if (given->n_dimensions > 0 && !same_shape(given, copy))
        return FTF_REFUSE(error, "%s must be a scalar or have shape %s, got %s", spec->name,
                          describe_shape(copy).text, describe_shape(given).text);

    const size_t size = ftf_array_size(copy), item_size = ftf_item_size(dtype);
    borrows &= given->n_dimensions > 0 && given->dtype == dtype;
    const void *data = borrows ? given->data : ftf_allocate(size * item_size);
    if (!(copy->data = data))
        return FTF_OUT_OF_MEMORY;
    const ftf_isa *isa;
    FTF_TRY(ftf_isa_current(&isa, error));
    const ftf_view from = ftf_dense_view(given->data, given->dtype, given->n_dimensions > 0);
    const ftf_view to = ftf_dense_view(data, dtype, 1);
    const size_t step = 4096; /* so that values are checked while they are in cache */
    for (size_t first = 0; first < size; first += step) {
        const size_t count = ftf_min(step, size - first);
        const ftf_view source = ftf_view_from(&from, first, 0), part = ftf_view_from(&to, first, 0);
        if (!borrows)
            ftf_copy(isa, &source, &part, count, 1);
        if (spec->range == FTF_FINITE &&
            isa->kernels[dtype]->find_non_finite(&part, count, 1) == count)
            continue;
        for (size_t i = 0; i < count; i++) {
            if (ftf_check_range(spec, ftf_read(part.data, dtype, i), error) == FTF_OK)
                continue;
            const double value = ftf_read(ftf_row(&source, i), source.dtype, 0);
            FTF_TRY(ftf_check_range(spec, value, error));
            return FTF_REFUSE(error, "%s holds %g, which float32 cannot", spec->name, value);
        }
    }
    return FTF_OK;
}

void ftf_array_free(ftf_array *array) { free((void *)array->data); }
