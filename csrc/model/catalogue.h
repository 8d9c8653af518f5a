/* The rows of catalogue.def as data. */
#pragma once

#include "kernels/kernels.h"
#include "model/arrays.h"

/* ---- Output functions ---- */

typedef enum { FTF_ELEMENTWISE, FTF_STEPS, FTF_SOFTMAX } ftf_output_form;

typedef struct {
    const char *name, *equation, *formula;
    ftf_output_form form;
    size_t kernel; /* its place in ftf_kernels.outputs */
    size_t n_parameters;
    ftf_array_spec parameters[FTF_MAX_PARAMETERS];
} ftf_output_kind;

enum { FTF_N_DEFAULT_THRESHOLDS = 3 };
extern const double FTF_DEFAULT_THRESHOLDS[FTF_N_DEFAULT_THRESHOLDS];

/* NULL after the last, and for an unknown name. */
const ftf_output_kind *ftf_output_kind_at(size_t index);
const ftf_output_kind *ftf_output_kind_named(const char *name);

/* ---- Layers ---- */

#define FTF_MAX_ARRAYS 2

typedef enum { FTF_FAN_IN, FTF_GAUSSIAN_RATIO } ftf_activation;

typedef struct {
    const char *name, *equation, *output;
    bool takes_output_parameters;
    ftf_activation activation;
    size_t n_arrays;
    ftf_array_spec arrays[FTF_MAX_ARRAYS]; /* the first has no default and gives the shape */

    /* The taxonomy, after the survey's Table 1. */
    const char *family, *activation_formula, *count, *reach, *separable, *symmetry, *source;
} ftf_layer_kind;

const ftf_layer_kind *ftf_layer_kind_at(size_t index);
const ftf_layer_kind *ftf_layer_kind_named(const char *name);
