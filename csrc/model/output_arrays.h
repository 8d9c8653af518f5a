/* Output functions on whole arrays, threaded where that pays. */
#pragma once

#include "model/output.h"
#include "runtime/parallel.h"

/* An elementwise function takes the first column of x and y, with any stride. Softmax takes any x
 * but plain rows for y, as its derivative does for `gradient`. All have one dtype; y is x or
 * overlaps nothing. */
typedef struct {
    const ftf_output *output;
    bool derivative;
    ftf_view x, y, gradient;
    size_t n_rows, n_columns;
    bool y_is_new; /* its pages are cached as they are first touched, so streaming would lose */
} ftf_output_call;

ftf_status ftf_output_run(const ftf_output_call *call, ftf_cancel_hook cancel);
