/* A layer: one or two sums over its features, combined, and then an output function. */
#pragma once

#include "model/stage.h"

typedef struct {
    const char *metric; /* NULL for euclidean */
    ftf_arrays metric_parameters;
    bool marginalizes; /* a NaN feature is left out of the row */
    bool borrows;      /* see ftf_layer_borrowing */
} ftf_layer_options;

/* `arrays` holds the kind's arrays and numeric options, which are checked and copied. `options` may
 * be NULL. */
ftf_status ftf_layer_create(const char *kind, ftf_dtype dtype, ftf_arrays arrays,
                            const ftf_layer_options *options, ftf_stage **layer, ftf_error *error);

/* Whether `first` is a layer so wide that it should feed `second` a few units at a time, instead
 * of writing whole rows that would not stay in cache. */
bool ftf_layers_pair_up(const ftf_stage *first, const ftf_stage *second);

size_t ftf_layer_pair_scratch(const ftf_stage *first);

/* The same bits as one layer after the other. */
void ftf_layer_pair_forward(const ftf_stage *first, const ftf_stage *second, const ftf_view *x,
                            const ftf_view *y, ftf_pass pass);
