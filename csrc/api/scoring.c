/* Workspaces, and passes over rows. */
#include "api/report.h"
#include "model/model.h"
#include "runtime/threads.h"

#include <stdlib.h>

static ftf_status create_workspace(const ftf_model *model, int n_threads, ftf_workspace **workspace,
                                   ftf_error *error)
{
    FTF_REQUIRE_RESULT(workspace);
    FTF_REQUIRE(model);
    FTF_TRY(ftf_check_whole("n_threads", n_threads, 1, FTF_MAX_THREADS, error));
    n_threads = ftf_has_openmp() ? n_threads : 1;
    const size_t bytes_per_thread = ftf_model_scratch(model, model->block_rows);
    char *memory = ftf_allocate(FTF_ALIGNMENT + (size_t)n_threads * bytes_per_thread);
    if (!(*workspace = (ftf_workspace *)memory))
        return FTF_OUT_OF_MEMORY;
    **workspace = (ftf_workspace){n_threads, bytes_per_thread, memory + FTF_ALIGNMENT};
    return FTF_OK;
}

ftf_status ftf_workspace_create(const ftf_model *model, int n_threads, ftf_workspace **workspace)
{
    FTF_REPORTING(create_workspace(model, n_threads, workspace, error));
}

void ftf_workspace_free(ftf_workspace *workspace) { free(workspace); }

static ftf_status check_call(const ftf_model *model, const ftf_workspace *workspace, const void *x,
                             size_t n_rows, const void *y, ftf_error *error)
{
    FTF_REQUIRE(model);
    FTF_REQUIRE(workspace);
    if (n_rows > 0 && !(x && y))
        return FTF_REFUSE(error, "the rows or their results are NULL");
    if (workspace->bytes_per_thread < ftf_model_scratch(model, model->block_rows))
        return FTF_REFUSE(error, "the workspace was made for a smaller model");
    return FTF_OK;
}

static ftf_status run_dense(const ftf_model *model, ftf_workspace *workspace, ftf_request request,
                            ftf_dtype dtype, const void *x, size_t n_rows, void *y,
                            ftf_error *error)
{
    FTF_TRY(check_call(model, workspace, x, n_rows, y, error));
    const size_t width = model->answers[request].width, n_inputs = model->root->n_inputs;
    if (width == 0)
        return FTF_REFUSE(error, model->names.classes ? "this classifier gives no probabilities"
                                                      : "this model is not a classifier");
    const size_t item_size = request == FTF_LABELS ? sizeof(int64_t) : ftf_item_size(dtype);
    FTF_TRY(ftf_check_apart(x, n_rows * n_inputs * ftf_item_size(dtype), y,
                            n_rows * width * item_size, error));
    ftf_model_call call = {
        request, n_rows, ftf_dense_view(x, dtype, n_inputs), ftf_dense_view(y, dtype, width), y,
        NULL,    0};
    const ftf_status status = ftf_model_run(model, workspace, &call);
    if (status == FTF_NOT_FINITE)
        return ftf_fail(error, status,
                        "row %zu holds or leads to NaN or infinity, or has an unknown category",
                        call.failed_row);
    return status;
}

static ftf_view strided(const void *data, ftf_dtype dtype, ptrdiff_t row_stride,
                        ptrdiff_t column_stride)
{
    const ptrdiff_t item_size = (ptrdiff_t)ftf_item_size(dtype);
    return (ftf_view){(char *)data, dtype, row_stride * item_size, column_stride * item_size};
}

static ftf_status run_strided(const ftf_model *model, ftf_workspace *workspace, ftf_view x,
                              size_t n_rows, ftf_view y, ftf_error *error)
{
    FTF_TRY(check_call(model, workspace, x.data, n_rows, y.data, error));
    /* Strided buffers may interleave, so only their first values can be held apart. */
    FTF_TRY(ftf_check_apart(x.data, n_rows > 0, y.data, 1, error));
    return ftf_model_run(model, workspace, &(ftf_model_call){FTF_VALUES, n_rows, x, .y = y});
}

static ftf_status differentiate(const ftf_model *model, const ftf_workspace *workspace,
                                ftf_dtype dtype, const void *x, size_t n_rows, void *jacobian,
                                ftf_error *error)
{
    FTF_TRY(check_call(model, workspace, x, n_rows, jacobian, error));
    const size_t n_inputs = model->root->n_inputs, width = model->root->n_outputs * n_inputs;
    const size_t column_size = n_rows * ftf_item_size(dtype);
    FTF_TRY(ftf_check_apart(x, column_size * n_inputs, jacobian, column_size * width, error));
    const ftf_backward_call call = {n_rows, ftf_dense_view(x, dtype, n_inputs),
                                    .dx = ftf_dense_view(jacobian, dtype, width),
                                    .n_threads = workspace->n_threads};
    return ftf_model_jacobian(model, call, error);
}

#define DENSE(name, request, real, dtype, result)                                                  \
    ftf_status name(const ftf_model *model, ftf_workspace *workspace, const real *x,               \
                    size_t n_rows, result *y)                                                      \
    {                                                                                              \
        FTF_REPORTING(run_dense(model, workspace, request, dtype, x, n_rows, y, error));           \
    }

#define CALLS(suffix, real, dtype)                                                                 \
    DENSE(ftf_forward_##suffix, FTF_VALUES, real, dtype, real)                                     \
    DENSE(ftf_predict_##suffix, FTF_LABELS, real, dtype, int64_t)                                  \
    DENSE(ftf_predict_proba_##suffix, FTF_PROBABILITIES, real, dtype, real)                        \
    DENSE(ftf_decision_function_##suffix, FTF_SCORES, real, dtype, real)                           \
    ftf_status ftf_forward_strided_##suffix(                                                       \
        const ftf_model *model, ftf_workspace *workspace, const real *x, ptrdiff_t x_row,          \
        ptrdiff_t x_column, size_t n_rows, real *y, ptrdiff_t y_row, ptrdiff_t y_column)           \
    {                                                                                              \
        FTF_REPORTING(run_strided(model, workspace, strided(x, dtype, x_row, x_column), n_rows,    \
                                  strided(y, dtype, y_row, y_column), error));                     \
    }                                                                                              \
    ftf_status ftf_jacobian_##suffix(const ftf_model *model, ftf_workspace *workspace,             \
                                     const real *x, size_t n_rows, real *jacobian)                 \
    {                                                                                              \
        FTF_REPORTING(differentiate(model, workspace, dtype, x, n_rows, jacobian, error));         \
    }

CALLS(f32, float, FTF_FLOAT32)
CALLS(f64, double, FTF_FLOAT64)
