#include "model/catalogue.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

const double ftf_default_thresholds[] = {-1, 0, 1};

/* clang-format off */
#define SCALAR(name, range, value) {name, FTF_SCALAR, range, FTF_HAS_DEFAULT, value}
#define FINITE(name, value)       SCALAR(#name, FTF_FINITE, value)
#define POSITIVE(name, value)     SCALAR(#name, FTF_POSITIVE, value)
#define NON_NEGATIVE(name, value) SCALAR(#name, FTF_NON_NEGATIVE, value)
#define FRACTION(name, value)     SCALAR(#name, FTF_FRACTION, value)
#define ABOVE_FIRST(name, value)  SCALAR(#name, FTF_ABOVE_PREVIOUS, value)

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
    {.name = "log_softmax", .equation = "", .form = FTF_SOFTMAX, .is_logarithm = true,
     .formula = "x - log(sum(exp(x))) along the last axis"},
};

#define IN_TABLE_1  "table 1"
#define IN_PAPERS   "papers"
#define FOR_IMPORTS "imports"

#define MATRIX(name, range)          {#name, FTF_PER_UNIT_AND_FEATURE, range, FTF_REQUIRED, 0}
#define MATRIX_OR(name, value)       {#name, FTF_PER_UNIT_AND_FEATURE, FTF_FINITE, FTF_HAS_DEFAULT, value}
#define VECTOR(name, range)          {#name, FTF_PER_UNIT, range, FTF_REQUIRED, 0}
#define TIEABLE(name, value)         {#name, FTF_PER_UNIT_OR_FEATURE, FTF_FINITE, FTF_HAS_DEFAULT, value}
#define WEIGHTS         MATRIX(w, FTF_FINITE)
#define CENTERS         MATRIX(t, FTF_FINITE)
#define BIAS            {"bias", FTF_PER_UNIT, FTF_FINITE, FTF_HAS_DEFAULT, 0}
#define WIDTH           {"b", FTF_PER_UNIT, FTF_POSITIVE, FTF_HAS_DEFAULT, 1}
#define WIDTHS          {"b", FTF_PER_UNIT_AND_FEATURE, FTF_POSITIVE, FTF_HAS_DEFAULT, 1}
#define OPTIONAL_WIDTHS {"b", FTF_PER_UNIT_AND_FEATURE, FTF_POSITIVE, FTF_OPTIONAL, 0}
#define ROTATION        {"rotation", FTF_PER_UNIT_AND_GAP, FTF_FINITE, FTF_HAS_DEFAULT, 0}
#define WINDOWS         CENTERS, MATRIX_OR(b, 0), MATRIX_OR(s, 0)
#define TWO_SLOPES      CENTERS, MATRIX_OR(b, 0), MATRIX_OR(s_left, 0), MATRIX_OR(s_right, 0)

#define IS(name_, equation_, formula_) .name = #name_, .equation = equation_, .formula = formula_
#define TAXONOMY(family_, count_, reach_, separable_, symmetry_, source_)                          \
    .family = family_, .count = count_, .reach = reach_, .separable = separable_,                  \
    .symmetry = symmetry_, .source = source_

#define FAN_IN_FAMILY(symmetry, source)                                                            \
    TAXONOMY("fan-in", "d + 1", "NL", "no", symmetry, source), .recipe = FTF_FAN_IN,               \
    .takes_output_parameters = true, .arrays = {WEIGHTS, BIAS}
#define RADIAL(reach, separable, combination_)                                                     \
    TAXONOMY("distance", "d + 1", reach, separable, "S", IN_TABLE_1), .recipe = FTF_DISTANCE,      \
    .arrays = {CENTERS, WIDTH}, .combination = combination_, .unit_arrays = {"b"}
#define IMPORTED_RADIAL(function, reach)                                                           \
    TAXONOMY("distance", "d + 1", reach, "no", "S", FOR_IMPORTS), .recipe = FTF_DISTANCE,          \
    .arrays = {CENTERS, WIDTH}, .combination = FTF_OVER_WIDTH, .unit_arrays = {"b"},               \
    .output = #function, .takes_output_parameters = true
#define TERM_OF(name) .recipe = FTF_ONE_TERM, .term = FTF_TERM_##name

static const ftf_layer_kind LAYERS[] = {
#define OUTPUT(...)
#define FAN_IN(function, parameters, number, text, symmetry, source)                               \
    {IS(function, number, #function "(w @ x + bias)"), .output = #function,                        \
     FAN_IN_FAMILY(symmetry, source)},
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

size_t ftf_count_arrays(const ftf_layer_kind *kind)
{
    size_t count = 0;
    while (kind->arrays[count].name)
        count++;
    return count;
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
