/* The inner nodes of a network's tree. The children must outlive them. */
#pragma once

#include "model/stage.h"

/* Each child feeds the next. */
ftf_status ftf_sequence_create(ftf_stage *const *children, size_t n_children, ftf_stage **sequence,
                               ftf_error *error);

/* Every child takes the same input, and their outputs stand side by side. */
ftf_status ftf_concat_create(ftf_stage *const *children, size_t n_children, ftf_stage **concat,
                             ftf_error *error);

/* Every child takes the same input, and their outputs are added. */
ftf_status ftf_sum_create(ftf_stage *const *children, size_t n_children, ftf_stage **sum,
                          ftf_error *error);
