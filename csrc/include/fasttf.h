/* fasttf: score networks built from any neural transfer function, from C, C++ or Fortran.
 *
 *     ftf_model *model;
 *     ftf_workspace *work;
 *     if (ftf_model_load("model.ftf", &model) || ftf_workspace_create(model, 1, &work))
 *         return fprintf(stderr, "%s\n", ftf_error_message());
 *     ftf_forward_f32(model, work, x, n_rows, y);
 *     ftf_workspace_free(work);
 *     ftf_model_free(model);
 *
 * Memory: you own every buffer, and none is kept after a call returns. Text that the library
 * returns is UTF-8 and lives as long as its model. A call that fails leaves its new object NULL,
 * and the free functions accept NULL.
 *
 * Threads: a model never changes, so any number of threads may share it. A workspace serves one
 * call at a time. A row's result has the same bits in any batch, on any number of threads, and from
 * Python.
 *
 * No call prints, aborts, or leaves the floating-point mode changed. An OpenMP runtime that cannot
 * start the threads asked of it does end the process. */
#ifndef FASTTF_H
#define FASTTF_H

#include <stddef.h>
#include <stdint.h>

#define FTF_VERSION "0.2.0"

#ifdef __cplusplus
extern "C" {
#endif
#ifdef FTF_EXPORTING
#pragma GCC visibility push(default)
#endif

/* FTF_VERSION of the library that is linked. */
const char *ftf_version(void);

/* ==== Errors ==== */

/* The numbers never change. */
typedef enum {
    FTF_OK = 0,
    FTF_INVALID_ARGUMENT = 1,
    FTF_OUT_OF_MEMORY = 2,
    FTF_UNSUPPORTED_CPU = 3, /* FASTTF_ISA names a kernel set that cannot run here */
    FTF_CANCELLED = 4,
    FTF_NOT_FINITE = 5, /* a row holds or leads to NaN or infinity */
    FTF_UNKNOWN_PARAMETER = 6,
    FTF_IO_ERROR = 7,  /* errno has the cause */
    FTF_BAD_FILE = 8,  /* not a model file, cut short, or damaged */
    FTF_NEWER_FILE = 9 /* in a format version that this library does not know */
} ftf_status;

/* A static string. */
const char *ftf_status_text(ftf_status status);

/* Why this thread's latest failed call failed, with the names and numbers involved. */
const char *ftf_error_message(void);

/* ==== Loading and saving ==== */

typedef struct ftf_model ftf_model;

/* Nothing in a file is trusted. Loading starts no threads. */
ftf_status ftf_model_load(const char *path, ftf_model **model);

/* From a file's bytes at any alignment, such as the array that `fasttf embed` writes. */
ftf_status ftf_model_load_memory(const void *bytes, size_t size, ftf_model **model);

/* Atomic: `path` holds either what it held before or the whole model. */
ftf_status ftf_model_save(const ftf_model *model, const char *path);

/* `capacity` is at least ftf_model_saved_size, which is how many bytes are written. */
ftf_status ftf_model_save_memory(const ftf_model *model, void *bytes, size_t capacity);
size_t ftf_model_saved_size(const ftf_model *model);

void ftf_model_free(ftf_model *model);

/* ==== What a model takes and gives ==== */

size_t ftf_model_n_inputs(const ftf_model *model);
size_t ftf_model_n_outputs(const ftf_model *model);

/* NULL if the columns have no names, or there is no such column. */
const char *ftf_model_column_name(const ftf_model *model, size_t column);

/* -1 if no column has exactly this name. */
ptrdiff_t ftf_model_find_column(const ftf_model *model, const char *name);

/* 0 for a column of numbers. A column with categories takes their codes, 0 to this count - 1. */
size_t ftf_model_n_categories(const ftf_model *model, size_t column);

/* NULL if there is no such code. */
const char *ftf_model_category_name(const ftf_model *model, size_t column, size_t code);

/* The value to put in the row: the code, -1 for a name that the model has not seen, or NaN
 * (missing) for NULL. It never allocates. */
double ftf_model_category_code(const ftf_model *model, size_t column, const char *name);

/* 0 unless the model is a classifier. */
size_t ftf_model_n_classes(const ftf_model *model);

/* A class's label as text, and as a number. NULL and NaN if there is no such class; the number is
 * also NaN for a label that is text. */
const char *ftf_model_class_name(const ftf_model *model, size_t index);
double ftf_model_class_number(const ftf_model *model, size_t index);

/* How many values a row gets from ftf_predict (1, or one for each class of a multilabel model),
 * ftf_predict_proba and ftf_decision_function. 0 if the model does not offer the call. */
size_t ftf_model_n_labels(const ftf_model *model);
size_t ftf_model_n_probabilities(const ftf_model *model);
size_t ftf_model_n_scores(const ftf_model *model);

/* ==== Scoring ====
 *
 * x is n_rows rows of n_inputs values, one row after another, and results are laid out alike. They
 * must not overlap x. The suffix is the type of your buffers: scaling works in that precision, and
 * the layers in the model's own. */

typedef struct ftf_workspace ftf_workspace;

/* Scratch memory for any number of rows of this model, on 1 to 1024 threads. With one thread, no
 * call in this section but the Jacobian allocates, locks, calls the system or enters OpenMP, unless
 * it fails. A library built without OpenMP always uses one thread. */
ftf_status ftf_workspace_create(const ftf_model *model, int n_threads, ftf_workspace **workspace);
void ftf_workspace_free(ftf_workspace *workspace);

/* The last stage's values, n_outputs a row: a regressor's predictions. NaN passes through. */
ftf_status ftf_forward_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                           size_t n_rows, float *y);
ftf_status ftf_forward_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                           size_t n_rows, double *y);

/* The same, where row r and column c are at x[r * x_row_stride + c * x_column_stride]. A Fortran
 * array x(n_rows, n_inputs) has strides 1 and n_rows. */
ftf_status ftf_forward_strided_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                                   ptrdiff_t x_row_stride, ptrdiff_t x_column_stride, size_t n_rows,
                                   float *y, ptrdiff_t y_row_stride, ptrdiff_t y_column_stride);
ftf_status ftf_forward_strided_f64(const ftf_model *model, ftf_workspace *workspace,
                                   const double *x, ptrdiff_t x_row_stride,
                                   ptrdiff_t x_column_stride, size_t n_rows, double *y,
                                   ptrdiff_t y_row_stride, ptrdiff_t y_column_stride);

/* A classifier's answers. Each stops with FTF_NOT_FINITE at a row that holds or leads to NaN or
 * infinity, such as one with a category that the model refuses. A NaN that the model imputes,
 * encodes or leaves out is no error. */

/* The index of each row's class, or for a multilabel model a 0 or 1 for each class. */
ftf_status ftf_predict_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                           size_t n_rows, int64_t *labels);
ftf_status ftf_predict_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                           size_t n_rows, int64_t *labels);

ftf_status ftf_predict_proba_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                                 size_t n_rows, float *probabilities);
ftf_status ftf_predict_proba_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                                 size_t n_rows, double *probabilities);

ftf_status ftf_decision_function_f32(const ftf_model *model, ftf_workspace *workspace,
                                     const float *x, size_t n_rows, float *scores);
ftf_status ftf_decision_function_f64(const ftf_model *model, ftf_workspace *workspace,
                                     const double *x, size_t n_rows, double *scores);

/* The derivatives of ftf_forward, as jacobian[row][output][input]. It allocates, and takes up to
 * one backward pass for each output. */
ftf_status ftf_jacobian_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                            size_t n_rows, float *jacobian);
ftf_status ftf_jacobian_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                            size_t n_rows, double *jacobian);

/* ==== Building a model from arrays ==== */

typedef enum { FTF_FLOAT32 = 0, FTF_FLOAT64 = 1, FTF_TEXT = 2 } ftf_dtype;

#define FTF_MAX_DIMENSIONS 3

/* A named parameter or option, in C order. With no dimensions, `data` points at one number or is
 * one string. Text with one dimension is an array of `const char *`. */
typedef struct {
    const char *name;
    const void *data;
    ftf_dtype dtype;
    size_t n_dimensions, shape[FTF_MAX_DIMENSIONS];
} ftf_array;

/* A stage, which is a model in itself. `kind` is a layer of `fasttf list`, or a stage such as
 * "Scale" or "Network"; docs/format.md gives the arrays of each. The arrays are copied and the
 * children shared, so both may be freed at once. A layer has the precision of its w or t.
 *
 *     ftf_array hidden[] = {{"w", w, FTF_FLOAT32, 2, {64, 16}}, {"bias", b, FTF_FLOAT32, 1, {64}}};
 *     ftf_array head[] = {{"w", v, FTF_FLOAT32, 2, {1, 64}}};
 *     ftf_model *layers[2], *net;
 *     ftf_model_create("tanh", hidden, 2, NULL, 0, &layers[0]);
 *     ftf_model_create("linear", head, 1, NULL, 0, &layers[1]);
 *     ftf_model_create("Network", NULL, 0, layers, 2, &net); */
ftf_status ftf_model_create(const char *kind, const ftf_array *arrays, size_t n_arrays,
                            ftf_model *const *children, size_t n_children, ftf_model **model);

/* ==== Output functions and distances ====
 *
 * These take no workspace. Large calls use as many threads as OpenMP, the affinity mask and the
 * cgroup quota all allow, unless a number from 1 to 1024 is set here; 0 unsets it. */
ftf_status ftf_set_max_threads(int n_threads);

/* y = name(x), or its derivative, for a function of `fasttf list` such as "s1"; y may be x.
 * Parameters that are left out take their defaults. Softmax takes the n values as one row, and has
 * no elementwise derivative. */
ftf_status ftf_output_f32(const char *name, const ftf_array *parameters, size_t n_parameters,
                          const float *x, size_t n, float *y);
ftf_status ftf_output_f64(const char *name, const ftf_array *parameters, size_t n_parameters,
                          const double *x, size_t n, double *y);
ftf_status ftf_derivative_f32(const char *name, const ftf_array *parameters, size_t n_parameters,
                              const float *x, size_t n, float *y);
ftf_status ftf_derivative_f64(const char *name, const ftf_array *parameters, size_t n_parameters,
                              const double *x, size_t n, double *y);

/* distances[n_a][n_b] between the rows of a and b. Metrics and their parameters have SciPy's names,
 * such as "minkowski" with "p". Those that SciPy would take from the rows (V, VI) must be given. */
ftf_status ftf_cdist_f32(const char *metric, const ftf_array *parameters, size_t n_parameters,
                         const float *a, size_t n_a, const float *b, size_t n_b, size_t n_columns,
                         float *distances);
ftf_status ftf_cdist_f64(const char *metric, const ftf_array *parameters, size_t n_parameters,
                         const double *a, size_t n_a, const double *b, size_t n_b, size_t n_columns,
                         double *distances);

/* A copy of finite rows, ready for exact neighbour search. Threads may share it. */
typedef struct ftf_index ftf_index;

ftf_status ftf_index_create_f32(const char *metric, const ftf_array *parameters,
                                size_t n_parameters, const float *rows, size_t n_rows,
                                size_t n_columns, ftf_index **index);
ftf_status ftf_index_create_f64(const char *metric, const ftf_array *parameters,
                                size_t n_parameters, const double *rows, size_t n_rows,
                                size_t n_columns, ftf_index **index);
void ftf_index_free(ftf_index *index);

/* Each query's k nearest rows, as distances[n_queries][k] and neighbors[n_queries][k]: nearest
 * first, and ties to the lower row. The suffix is the index's own. */
ftf_status ftf_kneighbors_f32(const ftf_index *index, const float *queries, size_t n_queries,
                              size_t k, float *distances, int64_t *neighbors);
ftf_status ftf_kneighbors_f64(const ftf_index *index, const double *queries, size_t n_queries,
                              size_t k, double *distances, int64_t *neighbors);

#ifdef FTF_EXPORTING
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
