/* Named arrays: how every parameter and option reaches a stage, and how it is checked. */
#pragma once

#include "kernels/view.h"
#include "runtime/error.h"

#define FTF_MAX_NAMED_ARRAYS 16

typedef struct {
    const ftf_array *items;
    size_t count;
} ftf_arrays;

typedef enum {
    FTF_SCALAR,
    FTF_LIST,
    FTF_PER_UNIT,
    FTF_PER_FEATURE,
    FTF_PER_UNIT_AND_FEATURE,
    FTF_PER_UNIT_OR_FEATURE, /* as the last, or one value that ties a unit's features */
    FTF_PER_UNIT_AND_GAP,    /* between neighbouring features */
    FTF_PER_UNIT_AND_PAIR
} ftf_extent;

typedef enum {
    FTF_FINITE,
    FTF_NON_NEGATIVE,
    FTF_POSITIVE,
    FTF_FRACTION,
    FTF_SIGN,
    FTF_ABOVE_PREVIOUS
} ftf_range;
typedef enum { FTF_REQUIRED, FTF_HAS_DEFAULT, FTF_OPTIONAL } ftf_need;

typedef struct {
    const char *name;
    ftf_extent extent;
    ftf_range range;
    ftf_need need;
    double default_value;
} ftf_array_spec;

static inline double ftf_read(const void *data, ftf_dtype dtype, size_t index)
{
    return dtype == FTF_FLOAT32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

static inline void ftf_write(void *data, ftf_dtype dtype, size_t index, double value)
{
    if (dtype == FTF_FLOAT32)
        ((float *)data)[index] = (float)value;
    else
        ((double *)data)[index] = value;
}

size_t ftf_array_size(const ftf_array *array);

/* NULL if there is none. */
const ftf_array *ftf_array_named(ftf_arrays arrays, const char *name);

/* Refuses an array that no spec names. `owner` is what the message calls the receiver. */
ftf_status ftf_check_names(const char *owner, ftf_arrays arrays, const ftf_array_spec *specs,
                           size_t n_specs, ftf_error *error);

ftf_status ftf_check_range(const ftf_array_spec *spec, double value, ftf_error *error);

/* The checked value of the scalar that `spec` names, or its default. */
ftf_status ftf_read_scalar(const ftf_array_spec *spec, ftf_arrays arrays, double *value,
                           ftf_error *error);

/* Refuses what is no well-formed list of arrays with different names, or is too long for any use.
 */
ftf_status ftf_check_arrays(ftf_arrays arrays, bool allows_text, ftf_error *error);

static inline const char *ftf_text_at(const ftf_array *array, size_t index)
{
    return array->n_dimensions ? ((const char *const *)array->data)[index] : array->data;
}

/* Refuses a value that is no whole number from `least` to `most`. */
ftf_status ftf_check_whole(const char *name, double value, double least, double most,
                           ftf_error *error);

/* The array of this name, which must have one dimension, and `length` items unless that is
 * FTF_ANY_LENGTH. It is NULL if it is absent and not required. */
#define FTF_ANY_LENGTH SIZE_MAX
ftf_status ftf_find_list(ftf_arrays arrays, const char *name, ftf_need need, size_t length,
                         const ftf_array **list, ftf_error *error);

/* A checked copy in `dtype`, at full shape, of the array that `spec` names. A scalar or the default
 * fills the shape. Release it with ftf_array_free, also after a failure. If it `borrows`, an
 * array that is just so already is only checked, and is not to be released. */
ftf_status ftf_array_adopt(const ftf_array_spec *spec, ftf_arrays arrays, ftf_dtype dtype,
                           size_t n_units, size_t n_features, bool borrows, ftf_array *copy,
                           ftf_error *error);

void ftf_array_free(ftf_array *array);
