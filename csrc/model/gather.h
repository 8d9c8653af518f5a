/* Chosen columns of the input, in any order and as often as wanted. */
#pragma once

#include "model/stage.h"

/* The caller fills `*columns`, one index below n_inputs for each output, and then seals the stage.
 */
ftf_status ftf_gather_create(size_t n_inputs, size_t n_outputs, size_t **columns,
                             ftf_stage **gather, ftf_error *error);
void ftf_gather_seal(ftf_stage *gather);

/* The same, from the option "columns". */
ftf_status ftf_select_create(size_t n_inputs, ftf_arrays options, ftf_stage **select,
                             ftf_error *error);
