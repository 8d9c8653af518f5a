/* The stages that turn a classifier's values into one for each class. They have no gradient. */
#pragma once

#include "model/stage.h"

/* FTF_SHARES takes a value for each class, and the others one for each pair of classes. */
ftf_status ftf_tally_create(ftf_tally tally, size_t n_classes, ftf_stage **stage, ftf_error *error);
