/* The rows of catalogue.def as data. */
#pragma once

#include "kernels/kernels.h"
#include "model/arrays.h"

/* ---- Output functions ---- */

/* FTF_SOFTMAX works along rows, and covers log_softmax too. */
typedef enum { FTF_ELEMENTWISE, FTF_STEPS, FTF_SOFTMAX } ftf_output_form;

typedef struct {
    const char *name, *equation, *formula;
    ftf_output_form form;
    bool is_logarithm; /* of softmax */
    size_t kernel;     /* its place in ftf_kernels.outputs */
    size_t n_parameters;
    ftf_array_spec parameters[FTF_MAX_PARAMETERS];
} ftf_output_kind;

enum { FTF_N_DEFAULT_THRESHOLDS = 3 };
extern const double ftf_default_thresholds[FTF_N_DEFAULT_THRESHOLDS];

/* NULL after the last, and for an unknown name. */
const ftf_output_kind *ftf_output_kind_at(size_t index);
const ftf_output_kind *ftf_output_kind_named(const char *name);

/* ---- Layers ---- */

#define FTF_MAX_ARRAYS 6

/* How a kind's arrays become sums; layers/recipes.c has one recipe for each. */
typedef enum {
    FTF_FAN_IN,
    FTF_GAUSSIAN_RATIO,
    FTF_CIRCULAR,
    FTF_DISTANCE,
    FTF_POLARIZED,
    FTF_ONE_TERM,
    FTF_FULL_FORM,
    FTF_MIXED,
    FTF_PROJECTED
} ftf_recipe;

typedef struct {
    const char *name, *equation, *formula;
    ftf_array_spec
        arrays[FTF_MAX_ARRAYS + 1]; /* up to one with no name; the first gives the shape */
    ftf_array_spec power;           /* an option, if it has a name */
    bool takes_output_parameters;   /* as options, except those that name one of its arrays */
    bool marginalizes;

    ftf_recipe recipe;
    ftf_term term;
    bool has_gaps; /* its windows are differences of logistics, not products */
    ftf_combination combination;
    const char *unit_arrays[2]; /* the combination's p and q */
    double fixed_power;         /* the power without the option, or else the option's factor */
    const char *output;         /* NULL for none */

    /* The taxonomy, after the survey's Table 1. */
    const char *family, *count, *reach, *separable, *symmetry, *source;
} ftf_layer_kind;

size_t ftf_count_arrays(const ftf_layer_kind *kind);

static inline bool ftf_takes_metric(const ftf_layer_kind *kind)
{
    return kind->recipe == FTF_DISTANCE || kind->recipe == FTF_POLARIZED;
}

const ftf_layer_kind *ftf_layer_kind_at(size_t index);
const ftf_layer_kind *ftf_layer_kind_named(const char *name);
