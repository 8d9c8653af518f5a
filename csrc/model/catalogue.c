#include "model/catalogue.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

const double FTF_DEFAULT_THRESHOLDS[] = {-1, 0, 1};

/* clang-format off */
#define SCALAR(name, range, value) {name, FTF_SCALAR, range, FTF_HAS_DEFAULT, value}
#define FINITE(name, value)      SCALAR(#name, FTF_FINITE, value)
#define POSITIVE(name, value)    SCALAR(#name, FTF_POSITIVE, value)
#define FRACTION(name, value)    SCALAR(#name, FTF_FRACTION, value)
#define ABOVE_FIRST(name, value) SCALAR(#name, FTF_ABOVE_PREVIOUS, value)

#define NONE      .n_parameters = 0
#define ONE(p)    .n_parameters = 1, .parameters = {p}
#define SCALED(s) ONE(POSITIVE(s, 1))
#define TWO(p, q) .n_parameters = 2, .parameters = {p, q}
#define STEPS     .n_parameters = 2, .form = FTF_STEPS, .parameters = {                            \
    {"thresholds", FTF_LIST, FTF_FINITE, FTF_HAS_DEFAULT, 0},                                      \
    {"levels",     FTF_LIST, FTF_FINITE, FTF_HAS_DEFAULT, 0}}

static const ftf_output_kind OUTPUTS[] = {
#define OUTPUT(function, parameters, number, text)                                                 \
    {.name = #function, .equation = number, .formula = text, .kernel = FTF_OUTPUT_##function,      \
     parameters},
#define FAN_IN(function, parameters, number, text, ...)                                            \
    {.name = #function, .equation = number, .formula = text, .kernel = FTF_OUTPUT_##function,      \
     parameters},
#define LAYER(...)
#include "catalogue.def"
    {.name = "softmax", .equation = "9", .form = FTF_SOFTMAX,
     .formula = "exp(x) / sum(exp(x)) along the last axis"},
};

#define IN_TABLE_1  "table 1"
#define IN_PAPERS   "papers"
#define FOR_IMPORTS "imports"

#define FAN_IN_TAXONOMY .family = "fan-in", .reach = "NL", .separable = "no"

#define FAN_IN_FAMILY(symmetry_, source_)                                                          \
    FAN_IN_TAXONOMY, .count = "d + 1", .symmetry = symmetry_, .source = source_,                   \
    .activation = FTF_FAN_IN, .activation_formula = "w @ x + bias",                                \
    .takes_output_parameters = true, .n_arrays = 2, .arrays = {                                    \
        {"w",    FTF_PER_UNIT_AND_FEATURE, FTF_FINITE, FTF_REQUIRED,    0},                        \
        {"bias", FTF_PER_UNIT,             FTF_FINITE, FTF_HAS_DEFAULT, 0}}

#define GAUSSIAN_RATIO_FAMILY                                                                      \
    FAN_IN_TAXONOMY, .count = "2d", .symmetry = "A", .source = IN_TABLE_1,                         \
    .activation = FTF_GAUSSIAN_RATIO, .activation_formula = "sum(4 * t * x / b^2)",                \
    .n_arrays = 2, .arrays = {                                                                     \
        {"t", FTF_PER_UNIT_AND_FEATURE, FTF_FINITE,   FTF_REQUIRED,    0},                         \
        {"b", FTF_PER_UNIT_AND_FEATURE, FTF_POSITIVE, FTF_HAS_DEFAULT, 1}}

static const ftf_layer_kind LAYERS[] = {
#define OUTPUT(...)
#define FAN_IN(function, parameters, number, text, symmetry, source)                               \
    {.name = #function, .equation = number, .output = #function, FAN_IN_FAMILY(symmetry, source)},
#define LAYER(...) {__VA_ARGS__},
#include "catalogue.def"
};
/* clang-format on */

const ftf_output_kind *ftf_output_kind_at(size_t index)
{
    return index < COUNT(OUTPUTS) ? &OUTPUTS[index] : NULL;
}

const ftf_output_kind *ftf_output_kind_named(const char *name)
{
    for (size_t i = 0; i < COUNT(OUTPUTS); i++)
        if (strcmp(OUTPUTS[i].name, name) == 0)
            return &OUTPUTS[i];
    return NULL;
}

const ftf_layer_kind *ftf_layer_kind_at(size_t index)
{
    return index < COUNT(LAYERS) ? &LAYERS[index] : NULL;
}

const ftf_layer_kind *ftf_layer_kind_named(const char *name)
{
    for (size_t i = 0; i < COUNT(LAYERS); i++)
        if (strcmp(LAYERS[i].name, name) == 0)
            return &LAYERS[i];
    return NULL;
}
