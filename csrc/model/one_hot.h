/* A block of indicator columns for each column of categories, which are numbers or NaN. */
#pragma once

#include "model/stage.h"

/* The options are in docs/format.md. */
ftf_status ftf_one_hot_create(ftf_arrays options, ftf_stage **one_hot, ftf_error *error);
