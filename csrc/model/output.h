/* An output function with checked parameters. */
#pragma once

#include "model/catalogue.h"
#include "runtime/dispatch.h"

typedef struct {
    const ftf_output_kind *kind;
    const ftf_isa *isa;
    ftf_parameters parameters[2]; /* by dtype */
    bool needs_float64;           /* a parameter is too large or small for float32 arithmetic */
    void *step_tables;
} ftf_output;

/* Takes the kind's parameters from `arrays` and passes over the rest. Release the result with
 * ftf_output_release, also after a failure. */
ftf_status ftf_output_prepare(const ftf_output_kind *kind, ftf_arrays arrays, ftf_output *output,
                              ftf_error *error);

void ftf_output_release(ftf_output *output);

/* An elementwise function or its derivative, on the first column of any two views of one dtype.
 * y is x or does not overlap it. `stream` writes y past the cache. */
void ftf_output_map(const ftf_output *output, bool derivative, const ftf_view *x, const ftf_view *y,
                    size_t n, bool stream);

/* A function of the form FTF_SOFTMAX on plain rows or, given the `gradient` of its result, the
 * gradient of x. y is x or overlaps nothing. */
void ftf_output_map_rows(const ftf_output *output, const ftf_view *gradient, const ftf_view *x,
                         const ftf_view *y, size_t n_rows, size_t n_columns);

/* Any function, in place on plain rows. */
void ftf_output_apply(const ftf_output *output, const ftf_view *rows, size_t n_rows,
                      size_t n_columns);

/* Replaces any function's arguments by its slopes, or for a softmax by its shares. `values` must be
 * plain rows of scratch: the padding after each is overwritten. */
void ftf_output_find_slopes(const ftf_output *output, const ftf_view *values, size_t n_rows,
                            size_t n_columns);

/* The arguments' cotangents from those and the results'. dx may be either, and all have one dtype.
 */
void ftf_output_chain(const ftf_output *output, const ftf_view *dy, const ftf_view *slopes,
                      const ftf_view *dx, size_t n_rows, size_t n_columns);

/* A rough time for a typical function, to size tasks and choose the number of threads. */
static inline double ftf_output_nanoseconds(const ftf_isa *isa, ftf_dtype dtype, size_t n)
{
    return 1.5 * (double)n / (double)isa->kernels[dtype]->lanes;
}

/* As ftf_output_prepare, but refuses an unknown name or parameter. */
ftf_status ftf_output_by_name(const char *name, ftf_arrays parameters, ftf_output *output,
                              ftf_error *error);
