/* Distance matrices and neighbour search. */
#include "api/report.h"
#include "model/distance/matrix.h"
#include "model/distance/neighbors.h"

#include <stdlib.h>
#include <string.h>

struct ftf_index {
    ftf_metric *metric;
    ftf_stored stored;
    void *rows;
};

static ftf_status create_metric(const char *metric, ftf_arrays parameters, ftf_dtype dtype,
                                size_t n_columns, ftf_metric **result, ftf_error *error)
{
    const ftf_metric_kind *kind;
    FTF_REQUIRE(metric);
    FTF_TRY(ftf_find_metric_kind(metric, &kind, error));
    FTF_TRY(ftf_check_arrays(parameters, false, error));
    return ftf_metric_create(kind, dtype, n_columns, parameters, result, error);
}

/* Neighbours must be finite, and the shares that chisquare compares must not be negative. */
static ftf_status check_rows(const ftf_metric *metric, const char *name, const ftf_view *rows,
                             size_t n_rows, bool must_be_finite, ftf_error *error)
{
    const size_t d = metric->n_features;
    if (n_rows > 0 && !rows->data)
        return FTF_REFUSE(error, "%s is NULL", name);
    const size_t n_fine =
        must_be_finite && n_rows ? metric->kernels->find_non_finite(rows, n_rows, d) : n_rows;
    if (n_fine < n_rows)
        return ftf_fail(error, FTF_NOT_FINITE, "row %zu of %s holds NaN or infinity", n_fine, name);
    const size_t n_shares = strcmp(metric->kind->name, "chisquare") == 0 ? n_rows * d : 0;
    for (size_t i = 0; i < n_shares; i++)
        if (ftf_read(rows->data, rows->dtype, i) < 0)
            return FTF_REFUSE(error, "chisquare takes no negative values, but %s holds some", name);
    return FTF_OK;
}

static ftf_status fill_matrix(const ftf_metric *metric, const void *a, size_t n_a, const void *b,
                              size_t n_b, void *distances, ftf_error *error)
{
    const ftf_view rows = ftf_dense_view(a, metric->dtype, metric->n_features);
    const ftf_view columns = ftf_dense_view(b, metric->dtype, metric->n_features);
    const ftf_view matrix = ftf_dense_view(distances, metric->dtype, n_b);
    FTF_TRY(check_rows(metric, "a", &rows, n_a, false, error));
    FTF_TRY(check_rows(metric, "b", &columns, n_b, false, error));
    if (n_a > 0 && n_b > 0)
        FTF_REQUIRE(distances);
    const size_t size = n_a * (size_t)matrix.row_stride;
    FTF_TRY(ftf_check_apart(a, n_a * (size_t)rows.row_stride, distances, size, error));
    FTF_TRY(ftf_check_apart(b, n_b * (size_t)rows.row_stride, distances, size, error));
    return ftf_cdist(metric, &rows, n_a, &columns, n_b, &matrix, NULL);
}

static ftf_status cdist(const char *name, ftf_arrays parameters, ftf_dtype dtype, const void *a,
                        size_t n_a, const void *b, size_t n_b, size_t n_columns, void *distances,
                        ftf_error *error)
{
    ftf_metric *metric;
    FTF_TRY(create_metric(name, parameters, dtype, n_columns, &metric, error));
    const ftf_status status = fill_matrix(metric, a, n_a, b, n_b, distances, error);
    ftf_metric_free(metric);
    return status;
}

void ftf_index_free(ftf_index *index)
{
    if (index) {
        ftf_metric_free(index->metric);
        ftf_stored_release(&index->stored);
        free(index->rows);
    }
    free(index);
}

static ftf_status store_rows(ftf_index *index, const void *rows, size_t n_rows, ftf_error *error)
{
    ftf_view view = ftf_dense_view(rows, index->metric->dtype, index->metric->n_features);
    if (n_rows == 0)
        return FTF_REFUSE(error, "an index needs at least one row");
    FTF_TRY(check_rows(index->metric, "rows", &view, n_rows, true, error));
    const size_t size = n_rows * (size_t)view.row_stride;
    if (!(index->rows = malloc(size + 1)))
        return FTF_OUT_OF_MEMORY;
    view.data = memcpy(index->rows, rows, size);
    return ftf_stored_index(index->metric, &view, n_rows, NULL, &index->stored);
}

static ftf_status create_index(const char *name, ftf_arrays parameters, ftf_dtype dtype,
                               const void *rows, size_t n_rows, size_t n_columns, ftf_index **index,
                               ftf_error *error)
{
    FTF_REQUIRE_RESULT(index);
    ftf_index *own = calloc(1, sizeof *own);
    if (!own)
        return FTF_OUT_OF_MEMORY;
    ftf_status status = create_metric(name, parameters, dtype, n_columns, &own->metric, error);
    if (status == FTF_OK)
        status = store_rows(own, rows, n_rows, error);
    if (status == FTF_OK)
        *index = own;
    else
        ftf_index_free(own);
    return status;
}

static ftf_status search(const ftf_index *index, ftf_dtype dtype, const void *queries,
                         size_t n_queries, ftf_neighbors nearest, ftf_error *error)
{
    FTF_REQUIRE(index);
    const size_t k = nearest.k;
    if (dtype != index->metric->dtype)
        return FTF_REFUSE(error, "the index has the other precision");
    FTF_TRY(ftf_check_whole("k", (double)k, 1, (double)index->stored.n_rows, error));
    const ftf_view rows = ftf_dense_view(queries, dtype, index->metric->n_features);
    FTF_TRY(check_rows(index->metric, "queries", &rows, n_queries, true, error));
    if (n_queries > 0 && !(nearest.distances && nearest.indices))
        return FTF_REFUSE(error, "distances or neighbors is NULL");
    FTF_TRY(ftf_check_apart(queries, n_queries * (size_t)rows.row_stride, nearest.distances,
                            n_queries * k * ftf_item_size(dtype), error));
    FTF_TRY(ftf_kneighbors(&index->stored, &rows, n_queries, false, &nearest, NULL));
    for (size_t query = 0; query < n_queries; query++)
        if (nearest.indices[query * k + k - 1] == FTF_NO_NEIGHBOR)
            return ftf_fail(error, FTF_NOT_FINITE,
                            "query %zu has fewer than %zu neighbours: its other distances are NaN",
                            query, k);
    return FTF_OK;
}

#define CALLS(suffix, real, dtype)                                                                 \
    ftf_status ftf_cdist_##suffix(const char *metric, const ftf_array *parameters,                 \
                                  size_t n_parameters, const real *a, size_t n_a, const real *b,   \
                                  size_t n_b, size_t n_columns, real *distances)                   \
    {                                                                                              \
        FTF_REPORTING(cdist(metric, (ftf_arrays){parameters, n_parameters}, dtype, a, n_a, b, n_b, \
                            n_columns, distances, error));                                         \
    }                                                                                              \
    ftf_status ftf_index_create_##suffix(const char *metric, const ftf_array *parameters,          \
                                         size_t n_parameters, const real *rows, size_t n_rows,     \
                                         size_t n_columns, ftf_index **index)                      \
    {                                                                                              \
        FTF_REPORTING(create_index(metric, (ftf_arrays){parameters, n_parameters}, dtype, rows,    \
                                   n_rows, n_columns, index, error));                              \
    }                                                                                              \
    ftf_status ftf_kneighbors_##suffix(const ftf_index *index, const real *queries,                \
                                       size_t n_queries, size_t k, real *distances,                \
                                       int64_t *neighbors)                                         \
    {                                                                                              \
        FTF_REPORTING(search(index, dtype, queries, n_queries,                                     \
                             (ftf_neighbors){k, distances, neighbors}, error));                    \
    }

CALLS(f32, float, FTF_FLOAT32)
CALLS(f64, double, FTF_FLOAT64)
