/* Output functions on buffers. */
#include "api/report.h"
#include "model/output_arrays.h"
#include "runtime/threads.h"

static ftf_status set_max_threads(int n_threads, ftf_error *error)
{
    FTF_TRY(ftf_check_whole("n_threads", n_threads, 0, FTF_MAX_THREADS, error));
    ftf_set_num_threads(n_threads);
    return FTF_OK;
}

ftf_status ftf_set_max_threads(int n_threads) { FTF_REPORTING(set_max_threads(n_threads, error)); }

static ftf_status run(const ftf_output *output, bool derivative, ftf_dtype dtype, const void *x,
                      size_t n, void *y, ftf_error *error)
{
    const bool takes_rows = output->kind->form == FTF_SOFTMAX;
    if (takes_rows && derivative)
        return FTF_REFUSE(error, "%s has no elementwise derivative", output->kind->name);
    const size_t n_columns = takes_rows ? n : 1;
    const ftf_output_call call = {output,
                                  derivative,
                                  ftf_dense_view(x, dtype, n_columns),
                                  ftf_dense_view(y, dtype, n_columns),
                                  .n_rows = takes_rows ? 1 : n,
                                  .n_columns = n_columns};
    return ftf_output_run(&call, NULL);
}

static ftf_status map(const char *name, ftf_arrays parameters, bool derivative, ftf_dtype dtype,
                      const void *x, size_t n, void *y, ftf_error *error)
{
    FTF_REQUIRE(name);
    FTF_TRY(ftf_check_arrays(parameters, false, error));
    if (n > 0 && !(x && y))
        return FTF_REFUSE(error, "x or y is NULL");
    if (x != y)
        FTF_TRY(ftf_check_apart(x, n * ftf_item_size(dtype), y, n * ftf_item_size(dtype), error));
    ftf_output output;
    ftf_status status = ftf_output_by_name(name, parameters, &output, error);
    if (status == FTF_OK)
        status = run(&output, derivative, dtype, x, n, y, error);
    ftf_output_release(&output);
    return status;
}

#define MAP(function, derivative, real, dtype)                                                     \
    ftf_status function(const char *name, const ftf_array *parameters, size_t n_parameters,        \
                        const real *x, size_t n, real *y)                                          \
    {                                                                                              \
        FTF_REPORTING(                                                                             \
            map(name, (ftf_arrays){parameters, n_parameters}, derivative, dtype, x, n, y, error)); \
    }

MAP(ftf_output_f32, false, float, FTF_FLOAT32)
MAP(ftf_output_f64, false, double, FTF_FLOAT64)
MAP(ftf_derivative_f32, true, float, FTF_FLOAT32)
MAP(ftf_derivative_f64, true, double, FTF_FLOAT64)
