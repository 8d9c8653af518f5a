"""The binding to csrc/. It is one module, so that there is one copy of the C library's state."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fasttf._core.c_api cimport *

import numpy as np

cnp.import_array()
cnp.import_ufunc()

include "errors.pxi"
include "arrays.pxi"
include "runtime.pxi"
include "catalogue.pxi"
include "outputs.pxi"
include "model.pxi"
include "files.pxi"
include "training.pxi"
include "distance.pxi"
include "recode.pxi"
include "timing.pxi"
