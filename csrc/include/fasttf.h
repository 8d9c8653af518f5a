/* fasttf: score networks built from any neural transfer function.
 *
 * A model is immutable and any number of threads may share it. A workspace holds one caller's
 * scratch memory and serves one call at a time. No call prints, aborts or changes process state,
 * though an OpenMP runtime that cannot start the threads asked of it ends the process. */
#ifndef FASTTF_H
#define FASTTF_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers never change. */
typedef enum {
    FTF_OK = 0,
    FTF_INVALID_ARGUMENT = 1,
    FTF_OUT_OF_MEMORY = 2,
    FTF_UNSUPPORTED_CPU = 3, /* FASTTF_ISA names a kernel set that cannot run here */
    FTF_CANCELLED = 4,
    FTF_NOT_FINITE = 5, /* a prediction met NaN or infinity */
    FTF_UNKNOWN_PARAMETER = 6
} ftf_status;

/* A static string. */
const char *ftf_status_text(ftf_status status);

typedef struct ftf_model ftf_model;

size_t ftf_model_n_inputs(const ftf_model *model);
size_t ftf_model_n_outputs(const ftf_model *model);

/* Accepts NULL. */
void ftf_model_free(ftf_model *model);

typedef struct ftf_workspace ftf_workspace;

/* Scratch memory for passes over any number of rows, on at most n_threads >= 1 threads. With one
 * thread, a pass neither allocates nor locks. */
ftf_status ftf_workspace_create(const ftf_model *model, int n_threads, ftf_workspace **workspace);

/* Accepts NULL. */
void ftf_workspace_free(ftf_workspace *workspace);

/* The last layer's values for n_rows contiguous rows; x and y must not overlap. The suffix is the
 * type of x and y, and the layers compute in the model's own precision. A row's result has the same
 * bits in any batch and on any number of threads. */
ftf_status ftf_forward_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                           size_t n_rows, float *y);
ftf_status ftf_forward_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                           size_t n_rows, double *y);

#ifdef __cplusplus
}
#endif

#endif
