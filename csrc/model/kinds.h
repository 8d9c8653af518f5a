/* The one way to make a stage, shared by Python, the C API and the loader: from the name of its
 * kind, named arrays and children. The stage keeps all three, so that it can be saved. */
#pragma once

#include "model/stage.h"

/* The arrays are checked and copied, and the stage takes a reference to each child. */
ftf_status ftf_stage_create(const char *kind, ftf_arrays arrays, ftf_stage *const *children,
                            size_t n_children, ftf_stage **stage, ftf_error *error);

/* How many of a Network's children are its layers. The rest are its heads. */
size_t ftf_count_layers(const ftf_stage *network);

/* A layer that points at the arrays which have its dtype and full shape, instead of copying them.
 * They must outlast it unchanged, which a `lender` may see to. */
ftf_status ftf_layer_borrowing(const char *kind, ftf_arrays arrays, ftf_stage **layer,
                               ftf_error *error);
