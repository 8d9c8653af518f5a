/* clip((x - center) * factor + shift, low, high) for each column, in the precision of x. */
#pragma once

#include "model/stage.h"

/* `arrays` may hold center, factor and shift; at least one has a value for every column. */
ftf_status ftf_scale_create(ftf_arrays arrays, double low, double high, ftf_stage **scale,
                            ftf_error *error);
