/* Stages with no parameters to train that work on a block's columns, so that lanes run over rows.
 * They compute in the precision of their input. */
#pragma once

#include "model/stage.h"

/* Column i of a block is `n_rows` values in a row. */
typedef struct {
    char *data;
    ftf_dtype dtype;
    size_t n_rows;
} ftf_columns;

static inline void *ftf_column(ftf_columns columns, size_t index)
{
    return columns.data + index * columns.n_rows * ftf_item_size(columns.dtype);
}

typedef struct ftf_transform ftf_transform;

struct ftf_transform {
    ftf_stage stage;
    /* `values` begins with the input's columns, and is to be filled up. */
    void (*extend)(const ftf_transform *self, ftf_columns values, void *spare);
    /* `cotangents` begins as that of the values, and is to begin with that of the input. `values`
     * is as `extend` left it. `spare` is one more column. */
    void (*retract)(const ftf_transform *self, ftf_columns values, ftf_columns cotangents,
                    void *spare);
};

/* Completes a transform from ftf_stage_allocate whose own two functions are set. It gives at least
 * as many columns as it takes. */
ftf_status ftf_transform_complete(ftf_transform *self, size_t n_inputs, double n_outputs,
                                  ftf_error *error);
