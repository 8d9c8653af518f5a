/* Replaces each column's mark for a missing value, in the precision of the input. */
#pragma once

#include "model/stage.h"

/* From the options "fill" and "missing", which must outlive the stage. */
ftf_status ftf_impute_create(ftf_arrays options, ftf_stage **impute, ftf_error *error);
