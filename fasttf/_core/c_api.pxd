# The C declarations that the binding uses; the headers document them.
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef extern from "runtime/error.h" nogil:
    ctypedef enum ftf_status:
        FTF_OK
        FTF_INVALID_ARGUMENT
        FTF_OUT_OF_MEMORY
        FTF_UNSUPPORTED_CPU
        FTF_CANCELLED
        FTF_NOT_FINITE
        FTF_UNKNOWN_PARAMETER
        FTF_IO_ERROR
    ctypedef struct ftf_error:
        char message[256]
        int system_error
    const char *ftf_status_text(ftf_status status)


cdef extern from "kernels/view.h" nogil:
    ctypedef enum ftf_dtype:
        FTF_FLOAT32
        FTF_FLOAT64
        FTF_TEXT
        FTF_BOOLEANS
        FTF_BYTES
    ctypedef struct ftf_view:
        char *data
        ftf_dtype dtype
        ptrdiff_t row_stride, column_stride
    ftf_view ftf_dense_view(const void *data, ftf_dtype dtype, size_t n_columns)


cdef extern from "runtime/dispatch.h" nogil:
    ctypedef struct ftf_isa:
        const char *name
    const ftf_isa *ftf_isa_at(size_t index)
    ftf_status ftf_isa_current(const ftf_isa **isa, ftf_error *error)
    ftf_status ftf_isa_select(const char *name, ftf_error *error)


cdef extern from "runtime/threads.h" nogil:
    enum: FTF_MAX_THREADS
    bint ftf_has_openmp()
    void ftf_set_num_threads(int n_threads)
    int ftf_max_threads()
    bint ftf_stay_on_this_thread(bint stays)


cdef extern from "runtime/cgroup.h" nogil:
    int ftf_cgroup_cpu_limit(const char *root)


cdef extern from "runtime/parallel.h" nogil:
    ctypedef bint c_bool "bool"
    ctypedef c_bool (*ftf_cancel_hook)() noexcept nogil
    bint ftf_is_cancelled(ftf_cancel_hook cancel)


cdef extern from "model/arrays.h" nogil:
    enum: FTF_MAX_DIMENSIONS
    enum: FTF_MAX_NAMED_ARRAYS
    ctypedef struct ftf_array:
        const char *name
        const void *data
        ftf_dtype dtype
        size_t n_dimensions
        size_t shape[FTF_MAX_DIMENSIONS]
    ctypedef struct ftf_arrays:
        const ftf_array *items
        size_t count
    ctypedef enum ftf_need:
        FTF_REQUIRED
        FTF_HAS_DEFAULT
        FTF_OPTIONAL
    ctypedef struct ftf_array_spec:
        const char *name
        ftf_need need
        double default_value
    const char *ftf_text_at(const ftf_array *array, size_t index)
    ftf_status ftf_check_names(const char *owner, ftf_arrays arrays, const ftf_array_spec *specs,
                               size_t n_specs, ftf_error *error)


cdef extern from "model/catalogue.h" nogil:
    ctypedef enum ftf_output_form:
        FTF_STEPS
        FTF_SOFTMAX
    ctypedef struct ftf_output_kind:
        const char *name
        const char *equation
        const char *formula
        ftf_output_form form
        size_t n_parameters
        ftf_array_spec *parameters
    const ftf_output_kind *ftf_output_kind_at(size_t index)
    const double *ftf_default_thresholds
    enum: FTF_N_DEFAULT_THRESHOLDS

    ctypedef struct ftf_layer_kind:
        const char *name
        const char *equation
        const char *formula
        const char *output
        bint takes_output_parameters, marginalizes
        ftf_array_spec *arrays
        ftf_array_spec power
        const char *family
        const char *count
        const char *reach
        const char *separable
        const char *symmetry
        const char *source
    size_t ftf_count_arrays(const ftf_layer_kind *kind)
    bint ftf_takes_metric(const ftf_layer_kind *kind)
    const ftf_layer_kind *ftf_layer_kind_at(size_t index)


cdef extern from "model/output_arrays.h" nogil:
    ctypedef struct ftf_output:
        const ftf_output_kind *kind
        const ftf_isa *isa
    ftf_status ftf_output_prepare(const ftf_output_kind *kind, ftf_arrays arrays,
                                  ftf_output *output, ftf_error *error)
    void ftf_output_release(ftf_output *output)
    void ftf_output_map(const ftf_output *output, bint derivative, const ftf_view *x,
                        const ftf_view *y, size_t n, bint stream)
    double ftf_output_nanoseconds(const ftf_isa *isa, ftf_dtype dtype, size_t n)

    ctypedef struct ftf_output_call:
        const ftf_output *output
        bint derivative
        ftf_view x, y, gradient
        size_t n_rows, n_columns
        bint y_is_new
    ftf_status ftf_output_run(const ftf_output_call *call, ftf_cancel_hook cancel)


cdef extern from "model/stage.h" nogil:
    const size_t FTF_MAX_WIDTH
    ctypedef struct ftf_stage:
        size_t n_inputs, n_outputs
        bint has_dtype
        ftf_dtype dtype
        size_t n_arrays, n_trained
        const ftf_array *arrays
        const char *kind
        ftf_arrays options
        size_t n_children
        ftf_stage **children
    double ftf_stage_nanoseconds(const ftf_stage *stage, size_t n_rows)
    ftf_stage *ftf_stage_retain(ftf_stage *stage)
    ftf_dtype ftf_stage_result_dtype(const ftf_stage *stage, ftf_dtype input)


cdef extern from "model/spheres.h" nogil:
    ftf_status ftf_largest_norm(const ftf_view *rows, size_t n_rows, size_t n_columns, double p,
                                double *largest, ftf_error *error)


cdef extern from "model/model.h" nogil:
    ctypedef struct ftf_workspace
    ctypedef struct ftf_answer:
        size_t width
    ctypedef struct ftf_model:
        ftf_stage *root
        ftf_answer *answers
    ftf_status ftf_model_adopt(ftf_stage *root, ftf_model **model, ftf_error *error)
    ftf_status ftf_model_assemble(const char *kind, ftf_arrays arrays, ftf_model **children,
                                  size_t n_children, ftf_model **model, ftf_error *error)
    void ftf_model_destroy(ftf_model *model)

    ctypedef enum ftf_request:
        FTF_VALUES
        FTF_PREDICTIONS
        FTF_SCORES
        FTF_PROBABILITIES
        FTF_LABELS
    ctypedef struct ftf_model_call:
        ftf_request request
        size_t n_rows
        ftf_view x, y
        int64_t *labels
        ftf_cancel_hook cancel
        size_t failed_row
    ctypedef struct ftf_backward_call:
        size_t n_rows
        ftf_view x, dy, dx
        void **gradients
        int n_threads
        ftf_cancel_hook cancel
    ftf_status ftf_model_backward(const ftf_model *model, const ftf_backward_call *call,
                                  ftf_error *error)
    ftf_status ftf_model_jacobian(const ftf_model *model, ftf_backward_call call, ftf_error *error)
    ftf_status ftf_model_run(const ftf_model *model, ftf_workspace *workspace, ftf_model_call *call)


cdef extern from "file/format.h" nogil:
    ctypedef struct ftf_checksum:
        pass
    ftf_checksum ftf_checksum_start()
    ftf_status ftf_encoded_size(const ftf_stage *root, size_t *size, ftf_error *error)
    void ftf_encode(const ftf_stage *root, void *bytes, size_t size)
    ftf_status ftf_decode(const void *bytes, size_t size, ftf_checksum checksum, ftf_stage *lender,
                          ftf_model **model, ftf_error *error)
    ftf_status ftf_load_file(const char *path, ftf_model **model, ftf_error *error)
    ftf_status ftf_save_file(const ftf_stage *root, const char *path, ftf_error *error)


cdef extern from "model/distance/matrix.h" nogil:
    ctypedef struct ftf_metric_kind:
        const char *name
        const char *aliases
        size_t n_parameters
        ftf_array_spec *parameters
    const ftf_metric_kind *ftf_metric_kind_at(size_t index)
    ctypedef struct ftf_metric:
        ftf_dtype dtype
        size_t n_features
    ftf_status ftf_metric_create(const ftf_metric_kind *kind, ftf_dtype dtype, size_t n_features,
                                 ftf_arrays arrays, ftf_metric **metric, ftf_error *error)
    void ftf_metric_free(ftf_metric *metric)
    ftf_status ftf_cdist(const ftf_metric *metric, const ftf_view *a, size_t n_a, const ftf_view *b,
                         size_t n_b, const ftf_view *distances, ftf_cancel_hook cancel)
    ftf_status ftf_pdist(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                         const ftf_view *distances, ftf_cancel_hook cancel)


cdef extern from "model/distance/mixed.h" nogil:
    ctypedef enum ftf_mixed_total:
        FTF_MIXED_SQUARES
        FTF_MIXED_POWERS
        FTF_MIXED_MEAN
    ctypedef struct ftf_mixed_description:
        ftf_mixed_total total
        size_t n_continuous, n_compared, n_tabled, n_classes
        const double *weights
        const size_t *first_entries
        const double *probabilities
        double power, factor
        bint squares_sum, blends
    ftf_status ftf_mixed_metric_create(const ftf_mixed_description *description, ftf_dtype dtype,
                                       ftf_metric **metric, ftf_error *error)


cdef extern from "model/distance/neighbors.h" nogil:
    const int64_t FTF_NO_NEIGHBOR
    ctypedef struct ftf_stored:
        const ftf_metric *metric
        size_t n_rows
    ctypedef struct ftf_neighbors:
        size_t k
        void *distances
        int64_t *indices
    double ftf_scan_nanoseconds(const ftf_metric *metric, size_t n_queries, size_t n_stored)
    ftf_stored ftf_stored_in_place(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                                   size_t n_queries)
    ftf_status ftf_stored_index(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                                ftf_cancel_hook cancel, ftf_stored *stored)
    void ftf_stored_release(ftf_stored *stored)
    ftf_status ftf_kneighbors(const ftf_stored *stored, const ftf_view *queries, size_t n_queries,
                              bint excludes_self, const ftf_neighbors *nearest, ftf_cancel_hook cancel)


cdef extern from "model/distance/columns.h" nogil:
    ftf_status ftf_all_finite(const void *values, ftf_dtype dtype, size_t count, bint allows_nan,
                              c_bool *are_finite, ftf_error *error)
    ftf_status ftf_reorder_columns(const ftf_view *rows, size_t n_rows, size_t n_columns,
                                   const size_t *order, void *to, ftf_error *error)
    ftf_status ftf_total_columns(const ftf_view *rows, size_t n_rows, size_t n_columns,
                                 const double *center, bint squares, double *totals,
                                 ftf_cancel_hook cancel, ftf_error *error)


cdef extern from "training/epoch.h" nogil:
    const size_t FTF_NOISE_RUNS
    ctypedef enum ftf_loss:
        FTF_SQUARED
        FTF_LOGISTIC_ENTROPY
        FTF_SOFTMAX_ENTROPY
        FTF_VALUE_UNIT_LOSS
    ctypedef struct ftf_array_rule:
        double rate, decay
    ctypedef struct ftf_segment:
        size_t size
        double least, most
        ftf_array_rule rule
    ctypedef struct ftf_parameter_map:
        const ftf_stage *root
        ftf_segment *segments
        size_t size
    void ftf_parameters_read(const ftf_parameter_map *map, void *vector)
    void ftf_parameters_add_decay(const ftf_parameter_map *map, const void *vector, void *gradients)
    ftf_status ftf_parameters_apply(const ftf_parameter_map *map, const void *vector, c_bool borrows,
                                    ftf_stage **stage, ftf_error *error)

    ctypedef struct ftf_examples:
        size_t n_rows
        const void *x
        const void *targets
        const int32_t *labels
        const void *weights
    ctypedef struct ftf_batch:
        const ftf_examples *examples
        size_t n_rows
    ctypedef struct ftf_sweep:
        ftf_cancel_hook cancel
    ctypedef struct ftf_objective:
        ftf_parameter_map map
        ftf_loss loss
        bint omits_last_output
        char *gradients
        ftf_sweep sweep
    ftf_status ftf_objective_prepare(ftf_objective *objective, const ftf_stage *root,
                                     const ftf_array_rule *rules, ftf_error *error)
    void ftf_objective_release(ftf_objective *objective)
    ftf_status ftf_objective_evaluate(ftf_objective *objective, const void *parameters,
                                      const ftf_batch *batch, bint with_gradients, double *loss,
                                      ftf_error *error)

    ctypedef struct ftf_window_edge:
        pass
    ctypedef struct ftf_crispness:
        const ftf_window_edge *edges
        size_t n_edges, n_steps
        double penalty
    ctypedef struct ftf_descent:
        ftf_crispness crispness
        void *parameters
        void *means
        void *squares
        double momentum
        size_t batch_size
        const void *noise
        uint64_t seed
    ftf_status ftf_run_epoch(ftf_objective *objective, ftf_descent *descent,
                             const ftf_examples *examples, const double *rate_factors, double *loss,
                             ftf_error *error)
