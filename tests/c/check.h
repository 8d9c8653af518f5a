#pragma once

#include "fasttf.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition,                    \
                    ftf_error_message());                                                          \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define CHECK_FAILS(call, status, words)                                                           \
    CHECK((call) == (status) && strstr(ftf_error_message(), words))

static inline double *random_values(size_t count, double size)
{
    double *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = size * (2.0 * rand() / RAND_MAX - 1);
    return values;
}

static inline size_t widest_result(const ftf_model *model)
{
    const size_t widths[] = {ftf_model_n_outputs(model), ftf_model_n_labels(model),
                             ftf_model_n_probabilities(model), ftf_model_n_scores(model)};
    size_t widest = 0;
    for (size_t i = 0; i < 4; i++)
        widest = widths[i] > widest ? widths[i] : widest;
    return widest;
}
