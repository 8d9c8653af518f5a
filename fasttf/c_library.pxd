# fasttf.h for Cython: `from fasttf.c_library cimport *`. No call needs the GIL.
# Compile with fasttf.get_include() and link fasttf.get_library().
from libc.stdint cimport int64_t

cdef extern from "fasttf.h" nogil:
    const char *FTF_VERSION
    const char *ftf_version()

    ctypedef enum ftf_status:
        FTF_OK
        FTF_INVALID_ARGUMENT
        FTF_OUT_OF_MEMORY
        FTF_UNSUPPORTED_CPU
        FTF_CANCELLED
        FTF_NOT_FINITE
        FTF_UNKNOWN_PARAMETER
        FTF_IO_ERROR
        FTF_BAD_FILE
        FTF_NEWER_FILE
    ctypedef enum ftf_dtype:
        FTF_FLOAT32
        FTF_FLOAT64
        FTF_TEXT
    enum: FTF_MAX_DIMENSIONS
    ctypedef struct ftf_array:
        const char *name
        const void *data
        ftf_dtype dtype
        size_t n_dimensions
        size_t shape[FTF_MAX_DIMENSIONS]
    ctypedef struct ftf_model
    ctypedef struct ftf_workspace
    ctypedef struct ftf_index

    const char *ftf_status_text(ftf_status status)
    const char *ftf_error_message()
    ftf_status ftf_model_load(const char *path, ftf_model **model)
    ftf_status ftf_model_load_memory(const void *bytes, size_t size, ftf_model **model)
    ftf_status ftf_model_save(const ftf_model *model, const char *path)
    ftf_status ftf_model_save_memory(const ftf_model *model, void *bytes, size_t capacity)
    size_t ftf_model_saved_size(const ftf_model *model)
    void ftf_model_free(ftf_model *model)
    size_t ftf_model_n_inputs(const ftf_model *model)
    size_t ftf_model_n_outputs(const ftf_model *model)
    const char *ftf_model_column_name(const ftf_model *model, size_t column)
    ptrdiff_t ftf_model_find_column(const ftf_model *model, const char *name)
    size_t ftf_model_n_categories(const ftf_model *model, size_t column)
    const char *ftf_model_category_name(const ftf_model *model, size_t column, size_t code)
    double ftf_model_category_code(const ftf_model *model, size_t column, const char *name)
    size_t ftf_model_n_classes(const ftf_model *model)
    const char *ftf_model_class_name(const ftf_model *model, size_t index)
    double ftf_model_class_number(const ftf_model *model, size_t index)
    size_t ftf_model_n_labels(const ftf_model *model)
    size_t ftf_model_n_probabilities(const ftf_model *model)
    size_t ftf_model_n_scores(const ftf_model *model)
    ftf_status ftf_workspace_create(const ftf_model *model, int n_threads,
                                    ftf_workspace **workspace)
    void ftf_workspace_free(ftf_workspace *workspace)
    ftf_status ftf_forward_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                               size_t n_rows, float *y)
    ftf_status ftf_forward_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                               size_t n_rows, double *y)
    ftf_status ftf_forward_strided_f32(const ftf_model *model, ftf_workspace *workspace,
                                       const float *x, ptrdiff_t x_row_stride,
                                       ptrdiff_t x_column_stride, size_t n_rows, float *y,
                                       ptrdiff_t y_row_stride, ptrdiff_t y_column_stride)
    ftf_status ftf_forward_strided_f64(const ftf_model *model, ftf_workspace *workspace,
                                       const double *x, ptrdiff_t x_row_stride,
                                       ptrdiff_t x_column_stride, size_t n_rows, double *y,
                                       ptrdiff_t y_row_stride, ptrdiff_t y_column_stride)
    ftf_status ftf_predict_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                               size_t n_rows, int64_t *labels)
    ftf_status ftf_predict_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                               size_t n_rows, int64_t *labels)
    ftf_status ftf_predict_proba_f32(const ftf_model *model, ftf_workspace *workspace,
                                     const float *x, size_t n_rows, float *probabilities)
    ftf_status ftf_predict_proba_f64(const ftf_model *model, ftf_workspace *workspace,
                                     const double *x, size_t n_rows, double *probabilities)
    ftf_status ftf_decision_function_f32(const ftf_model *model, ftf_workspace *workspace,
                                         const float *x, size_t n_rows, float *scores)
    ftf_status ftf_decision_function_f64(const ftf_model *model, ftf_workspace *workspace,
                                         const double *x, size_t n_rows, double *scores)
    ftf_status ftf_jacobian_f32(const ftf_model *model, ftf_workspace *workspace, const float *x,
                                size_t n_rows, float *jacobian)
    ftf_status ftf_jacobian_f64(const ftf_model *model, ftf_workspace *workspace, const double *x,
                                size_t n_rows, double *jacobian)
    ftf_status ftf_model_create(const char *kind, const ftf_array *arrays, size_t n_arrays,
                                ftf_model **children, size_t n_children, ftf_model **model)
    ftf_status ftf_set_max_threads(int n_threads)
    ftf_status ftf_output_f32(const char *name, const ftf_array *parameters, size_t n_parameters,
                              const float *x, size_t n, float *y)
    ftf_status ftf_output_f64(const char *name, const ftf_array *parameters, size_t n_parameters,
                              const double *x, size_t n, double *y)
    ftf_status ftf_derivative_f32(const char *name, const ftf_array *parameters,
                                  size_t n_parameters, const float *x, size_t n, float *y)
    ftf_status ftf_derivative_f64(const char *name, const ftf_array *parameters,
                                  size_t n_parameters, const double *x, size_t n, double *y)
    ftf_status ftf_cdist_f32(const char *metric, const ftf_array *parameters, size_t n_parameters,
                             const float *a, size_t n_a, const float *b, size_t n_b,
                             size_t n_columns, float *distances)
    ftf_status ftf_cdist_f64(const char *metric, const ftf_array *parameters, size_t n_parameters,
                             const double *a, size_t n_a, const double *b, size_t n_b,
                             size_t n_columns, double *distances)
    ftf_status ftf_index_create_f32(const char *metric, const ftf_array *parameters,
                                    size_t n_parameters, const float *rows, size_t n_rows,
                                    size_t n_columns, ftf_index **index)
    ftf_status ftf_index_create_f64(const char *metric, const ftf_array *parameters,
                                    size_t n_parameters, const double *rows, size_t n_rows,
                                    size_t n_columns, ftf_index **index)
    void ftf_index_free(ftf_index *index)
    ftf_status ftf_kneighbors_f32(const ftf_index *index, const float *queries, size_t n_queries,
                                  size_t k, float *distances, int64_t *neighbors)
    ftf_status ftf_kneighbors_f64(const ftf_index *index, const double *queries, size_t n_queries,
                                  size_t k, double *distances, int64_t *neighbors)
