/* Named arrays: how every parameter and option reaches a stage, and how it is checked. */
#pragma once

#include "kernels/view.h"
#include "runtime/error.h"

#define FTF_MAX_DIMENSIONS 3

/* C order, aligned. A scalar has no dimensions. */
typedef struct {
    const char *name;
    const void *data;
    ftf_dtype dtype;
    size_t n_dimensions, shape[FTF_MAX_DIMENSIONS];
} ftf_array;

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

/* A checked copy in `dtype`, at full shape, of the array that `spec` names. A scalar or the default
 * fills the shape. Release it with ftf_array_free, also after a failure. */
ftf_status ftf_array_adopt(const ftf_array_spec *spec, ftf_arrays arrays, ftf_dtype dtype,
                           size_t n_units, size_t n_features, ftf_array *copy, ftf_error *error);

void ftf_array_free(ftf_array *array);
