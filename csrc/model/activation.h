/* An output function as a stage of its own, in the precision of its input. */
#pragma once

#include "model/stage.h"

ftf_status ftf_activation_create(const char *function, size_t n_inputs, ftf_arrays parameters,
                                 ftf_stage **activation, ftf_error *error);
