#include "workloads.h"

#include "model/catalogue.h"
#include "model/distance/columns.h"
#include "model/distance/matrix.h"
#include "model/distance/mixed.h"
#include "model/model.h"
#include "training/epoch.h"

#include <unistd.h>

enum { N_ROWS = 53, N_FEW = 7, N_STORED = 301, N_COLUMNS = 9, K = 3 };

#define UNUSED __attribute__((unused))

/* The public call for the workload's precision. */
#define CALL(name, ...)                                                                            \
    (work->dtype == FTF_FLOAT32 ? name##_f32(__VA_ARGS__) : name##_f64(__VA_ARGS__))

#define BUFFER(name, count, dtype)                                                                 \
    _Alignas(double) char name##_bytes[ftf_max((count) * ftf_item_size(dtype), 1)];                \
    void *const name = name##_bytes

/* From 0 to 4. Columns 1 and 2 hold 0 or 1, which every sample model has as categories. */
static void draw_rows(void *x, ftf_dtype dtype, size_t n_rows, size_t n_columns)
{
    for (size_t i = 0; i < n_rows * n_columns; i++) {
        const uint64_t bits = ftf_random(n_rows, i) >> 44;
        const bool is_code = i % n_columns == 1 || i % n_columns == 2;
        ftf_write(x, dtype, i, is_code ? bits & 1 : bits * 0x1p-18);
    }
}

#define ROWS(name, n_rows, n_columns, dtype)                                                       \
    BUFFER(name, (n_rows) * (n_columns), dtype);                                                   \
    draw_rows(name, dtype, n_rows, n_columns)

static ftf_status keep(results *found, const void *values, ftf_dtype dtype, size_t count)
{
    CHECK(found->count + count <= COUNT(found->values));
    for (size_t i = 0; i < count; i++)
        found->values[found->count++] = ftf_read(values, dtype, i);
    return FTF_OK;
}

/* ---- Output functions ---- */

static ftf_status apply_output(const workload *work, UNUSED const ftf_model *model, results *found)
{
    BUFFER(x, N_ROWS, work->dtype);
    BUFFER(y, N_ROWS, work->dtype);
    for (size_t i = 0; i < N_ROWS; i++)
        ftf_write(x, work->dtype, i, ((double)i - N_ROWS / 2) * 0.23);
    FTF_TRY(CALL(ftf_output, work->subject, NULL, 0, x, N_ROWS, y));
    keep(found, y, work->dtype, N_ROWS);
    if (ftf_output_kind_named(work->subject)->form == FTF_SOFTMAX)
        return FTF_OK;
    FTF_TRY(CALL(ftf_derivative, work->subject, NULL, 0, x, N_ROWS, y));
    return keep(found, y, work->dtype, N_ROWS);
}

/* ---- Distances ---- */

/* The metric's first parameter, if it has one. A matrix is positive definite. */
static ftf_arrays choose_parameter(const char *metric, ftf_array *array, double *values)
{
    const ftf_metric_kind *kind;
    CHECK(!ftf_find_metric_kind(metric, &kind, &(ftf_error){0}));
    const ftf_extent extent = kind->parameters[0].extent;
    const size_t n_dimensions = extent == FTF_SCALAR ? 0 : extent == FTF_LIST ? 2 : 1;
    for (size_t i = 0; i < N_COLUMNS * N_COLUMNS; i++)
        values[i] = i % (N_COLUMNS + 1) ? 0.25 : 2.5;
    *array = (ftf_array){
        kind->parameters[0].name, values, FTF_FLOAT64, n_dimensions, {N_COLUMNS, N_COLUMNS}};
    return (ftf_arrays){array, kind->n_parameters > 0};
}

static ftf_status compare_rows(const workload *work, UNUSED const ftf_model *model, results *found)
{
    double values[N_COLUMNS * N_COLUMNS];
    const ftf_arrays given = choose_parameter(work->subject, &(ftf_array){0}, values);
    ROWS(queries, N_FEW, N_COLUMNS, work->dtype);
    ROWS(stored, N_STORED, N_COLUMNS, work->dtype);
    BUFFER(matrix, N_FEW * N_STORED, work->dtype);
    FTF_TRY(CALL(ftf_cdist, work->subject, given.items, given.count, queries, N_FEW, stored,
                 N_STORED, N_COLUMNS, matrix));
    keep(found, matrix, work->dtype, N_FEW * N_STORED);

    BUFFER(nearest, N_FEW * K, work->dtype);
    int64_t neighbors[N_FEW * K];
    ftf_index *index;
    FTF_TRY(CALL(ftf_index_create, work->subject, given.items, given.count, stored, N_STORED,
                 N_COLUMNS, &index));
    const ftf_status status = CALL(ftf_kneighbors, index, queries, N_FEW, K, nearest, neighbors);
    ftf_index_free(index);
    return status ? status : keep(found, nearest, work->dtype, N_FEW * K);
}

/* Their sums underflow, so they are scaled up and done again. */
static ftf_status compare_tiny_rows(const workload *work, UNUSED const ftf_model *model,
                                    results *found)
{
    double rows[N_STORED * N_COLUMNS], matrix[N_FEW * N_STORED];
    draw_rows(rows, FTF_FLOAT64, N_STORED, N_COLUMNS);
    for (size_t i = 0; i < COUNT(rows); i++)
        rows[i] *= 0x1p-1000;
    FTF_TRY(ftf_cdist_f64(work->subject, NULL, 0, rows, N_FEW, rows, N_STORED, N_COLUMNS, matrix));
    for (size_t i = 0; i < COUNT(matrix); i++)
        matrix[i] *= matrix[i] < 0x1p-900 ? 0x1p1000 : 1;
    return keep(found, matrix, FTF_FLOAT64, COUNT(matrix));
}

/* As Python passes bool and uint8, in C order and in Fortran order. */
static ftf_status compare_bytes(const workload *work, UNUSED const ftf_model *model, results *found)
{
    enum { WIDTH = 77 };
    char bytes[N_ROWS * WIDTH];
    for (size_t i = 0; i < COUNT(bytes); i++)
        bytes[i] = (char)(ftf_random(1, i) % 3);
    const ftf_view rows = {bytes, FTF_BOOLEANS, WIDTH, 1}, columns = {bytes, FTF_BYTES, 1, N_ROWS};
    double matrix[N_ROWS * N_ROWS];
    const ftf_view distances = ftf_dense_view(matrix, FTF_FLOAT64, N_ROWS);
    const ftf_metric_kind *kind;
    ftf_metric *metric;
    ftf_error error;
    CHECK(!ftf_find_metric_kind(work->subject, &kind, &error));
    FTF_TRY(ftf_metric_create(kind, FTF_FLOAT64, WIDTH, (ftf_arrays){0}, &metric, &error));
    const ftf_status status = ftf_cdist(metric, &columns, N_ROWS, &rows, N_ROWS, &distances, NULL);
    ftf_metric_free(metric);
    return status ? status : keep(found, matrix, FTF_FLOAT64, COUNT(matrix));
}

static ftf_status search_points(const workload *work, size_t n_queries, size_t n_stored,
                                results *found)
{
    enum { WIDTH = 2 };
    ROWS(points, ftf_max(n_queries, n_stored), WIDTH, work->dtype);
    BUFFER(nearest, n_queries * K, work->dtype);
    int64_t neighbors[n_queries * K];
    ftf_index *index;
    FTF_TRY(CALL(ftf_index_create, "euclidean", NULL, 0, points, n_stored, WIDTH, &index));
    const ftf_status status = CALL(ftf_kneighbors, index, points, n_queries, K, nearest, neighbors);
    ftf_index_free(index);
    return status ? status : keep(found, nearest, work->dtype, n_queries * K);
}

static ftf_status search_a_tree(const workload *work, UNUSED const ftf_model *model, results *found)
{
    return search_points(work, N_FEW, 9001, found);
}

static ftf_status search_a_few(const workload *work, UNUSED const ftf_model *model, results *found)
{
    return search_points(work, N_STORED, N_FEW, found);
}

/* What only Python offers: column totals, a mixed metric and pdist. */
static ftf_status compare_mixed_rows(const workload *work, UNUSED const ftf_model *model,
                                     results *found)
{
    enum { WIDTH = 3, N_PAIRS = N_ROWS * (N_ROWS - 1) / 2 };
    ROWS(x, N_ROWS, WIDTH, work->dtype);
    BUFFER(pairs, N_PAIRS, work->dtype);
    const ftf_view rows = ftf_dense_view(x, work->dtype, WIDTH);
    const ftf_view column = ftf_dense_view(pairs, work->dtype, 1);
    double totals[WIDTH] = {0};
    ftf_error error;
    FTF_TRY(
        ftf_total_columns(&rows, N_ROWS, WIDTH, (double[WIDTH]){0}, true, totals, NULL, &error));
    keep(found, totals, FTF_FLOAT64, WIDTH);

    const ftf_mixed_description table = {.total = FTF_MIXED_SQUARES,
                                         .n_continuous = 1,
                                         .n_compared = 1,
                                         .n_tabled = 1,
                                         .n_classes = 2,
                                         .weights = (double[]){0.25},
                                         .first_entries = (size_t[]){0, 2},
                                         .probabilities = (double[]){1, 0, 0.5, 0.5},
                                         .power = 2,
                                         .factor = 1};
    ftf_metric *metric;
    FTF_TRY(ftf_mixed_metric_create(&table, work->dtype, &metric, &error));
    const ftf_status status = ftf_pdist(metric, &rows, N_ROWS, &column, NULL);
    ftf_metric_free(metric);
    return status ? status : keep(found, pairs, work->dtype, N_PAIRS);
}

/* ---- Models ---- */

static ftf_status score_in(ftf_workspace *space, const workload *work, const ftf_model *model,
                           results *found)
{
    const size_t d = ftf_model_n_inputs(model), m = ftf_model_n_outputs(model);
    const size_t n_shares = ftf_model_n_probabilities(model);
    ROWS(x, N_ROWS, d, work->dtype);
    BUFFER(y, N_ROWS * m, work->dtype);
    FTF_TRY(CALL(ftf_forward, model, space, x, N_ROWS, y));
    keep(found, y, work->dtype, N_ROWS * m);
    if (n_shares) {
        BUFFER(shares, N_ROWS * n_shares, work->dtype);
        FTF_TRY(CALL(ftf_predict_proba, model, space, x, N_ROWS, shares));
        keep(found, shares, work->dtype, N_ROWS * n_shares);
    }
    BUFFER(jacobian, N_FEW * m * d, work->dtype);
    FTF_TRY(CALL(ftf_jacobian, model, space, x, N_FEW, jacobian));
    keep(found, jacobian, work->dtype, N_FEW * m * d);

    /* As Python calls it, with no workspace, and here in Fortran order. */
    BUFFER(turned, N_ROWS * d, work->dtype);
    const ftf_view rows = ftf_dense_view(x, work->dtype, d);
    const ftf_view columns = ftf_transposed(ftf_dense_view(turned, work->dtype, N_ROWS));
    ftf_copy(model->root->isa, &rows, &columns, N_ROWS, d);
    ftf_model_call call = {FTF_VALUES, N_ROWS, columns, .y = ftf_dense_view(y, work->dtype, m)};
    FTF_TRY(ftf_model_run(model, NULL, &call));
    return keep(found, y, work->dtype, N_ROWS * m);
}

static ftf_status score(const workload *work, const ftf_model *model, results *found)
{
    ftf_workspace *space;
    FTF_TRY(ftf_workspace_create(model, 3, &space));
    const ftf_status status = score_in(space, work, model, found);
    ftf_workspace_free(space);
    return status;
}

/* Saves to a file through a link, and loads from memory that is not aligned. */
static ftf_status save_and_load(const workload *work, const ftf_model *model, results *found)
{
    static _Atomic unsigned serial;
    char target[32], link[32];
    const unsigned number = serial++;
    snprintf(target, sizeof target, "saved-%u.ftf", number);
    snprintf(link, sizeof link, "link-%u.ftf", number);
    CHECK(symlink(target, link) == 0);
    ftf_status status = ftf_model_save(model, link);
    CHECK(unlink(link) == 0 && (unlink(target) == 0) == (status == FTF_OK));
    FTF_TRY(status);

    const size_t size = ftf_model_saved_size(model);
    _Alignas(8) char bytes[size + 1];
    ftf_model *copy;
    FTF_TRY(ftf_model_save_memory(model, bytes + 1, size));
    FTF_TRY(ftf_model_load_memory(bytes + 1, size, &copy));
    status = score(work, copy, found);
    ftf_model_free(copy);
    return status;
}

/* The model, shared by both branches of a new tree. */
static ftf_status build_on(const workload *work, const ftf_model *model, results *found)
{
    ftf_model *twice[] = {(ftf_model *)model, (ftf_model *)model}, *tree;
    FTF_TRY(ftf_model_create("Sum", NULL, 0, twice, 2, &tree));
    const ftf_status status = score(work, tree, found);
    ftf_model_free(tree);
    return status;
}

/* The square of the first feature overflows float32, which then goes backward in float64. */
static ftf_status overflow_partway(const workload *work, UNUSED const ftf_model *none,
                                   results *found)
{
    const float t[] = {0, 0}, direction[] = {1, 1}, q = 2, x[] = {0x1p70f, 0x1p-60f}, dy = 1;
    const ftf_array arrays[] = {{"t", t, FTF_FLOAT32, 2, {1, 2}},
                                {"direction", direction, FTF_FLOAT32, 2, {1, 2}},
                                {.name = "q", &q, FTF_FLOAT32}};
    ftf_model *layer;
    FTF_TRY(ftf_model_create(work->subject, arrays, COUNT(arrays), NULL, 0, &layer));
    float dx[2];
    const ftf_backward_call call = {1, ftf_dense_view(x, FTF_FLOAT32, 2),
                                    ftf_dense_view(&dy, FTF_FLOAT32, 1),
                                    .dx = ftf_dense_view(dx, FTF_FLOAT32, 2)};
    const ftf_status status = ftf_model_backward(layer, &call, &(ftf_error){0});
    ftf_model_free(layer);
    FTF_TRY(status);
    CHECK(fabs(dx[0] / 0x1p-49 - 1) < 1e-6 && fabs(dx[1] / 0x1p81 - 1) < 1e-6);
    return keep(found, dx, FTF_FLOAT32, 2);
}

static ftf_status descend(ftf_objective *objective, results *found)
{
    const ftf_stage *root = objective->map.root;
    const size_t size = objective->map.size;
    ROWS(x, N_FEW, root->n_inputs, root->dtype);
    ROWS(targets, N_FEW, root->n_outputs, root->dtype);
    BUFFER(parameters, size, root->dtype);
    BUFFER(means, size, root->dtype);
    memset(means, 0, sizeof means_bytes);
    ftf_parameters_read(&objective->map, parameters);
    ftf_descent descent = {parameters, means, .momentum = 0.9, .batch_size = N_FEW / 2 + 1};
    double loss;
    FTF_TRY(ftf_run_epoch(objective, &descent, &(ftf_examples){N_FEW, x, .targets = targets},
                          (double[]){1, 1}, &loss, &(ftf_error){0}));
    keep(found, &loss, FTF_FLOAT64, 1);
    return keep(found, means, root->dtype, size);
}

static ftf_status train(UNUSED const workload *work, const ftf_model *model, results *found)
{
    ftf_array_rule rules[model->root->n_trained];
    for (size_t i = 0; i < COUNT(rules); i++)
        rules[i] = (ftf_array_rule){1e-6, 0.01};
    ftf_objective objective;
    ftf_status status = ftf_objective_prepare(&objective, model->root, rules, &(ftf_error){0});
    objective.loss = FTF_SQUARED;
    if (status == FTF_OK)
        status = descend(&objective, found);
    ftf_objective_release(&objective);
    return status;
}

/* In float32 the row is redone in float64, by a pass that has no totals. */
static ftf_status differentiate_far_away(const workload *work, const ftf_model *model,
                                         results *found)
{
    const size_t d = ftf_model_n_inputs(model), m = ftf_model_n_outputs(model);
    ROWS(x, 1, d, work->dtype);
    ftf_write(x, work->dtype, 0, 1e15);
    BUFFER(jacobian, m * d, work->dtype);
    ftf_workspace *space;
    FTF_TRY(ftf_workspace_create(model, 1, &space));
    const ftf_status status = CALL(ftf_jacobian, model, space, x, 1, jacobian);
    ftf_workspace_free(space);
    return status ? status : keep(found, jacobian, work->dtype, m * d);
}

/* Of so many features that each unit is a matrix product. */
static ftf_status use_a_full_form(const workload *work, UNUSED const ftf_model *none,
                                  results *found)
{
    enum { WIDTH = 19, N_UNITS = 2 };
    ROWS(t, N_UNITS, WIDTH, work->dtype);
    ROWS(Q, N_UNITS * WIDTH, WIDTH, work->dtype);
    for (size_t i = 0; i < N_UNITS * WIDTH * WIDTH; i++)
        ftf_write(Q, work->dtype, i, ftf_read(Q, work->dtype, i) / 1024);
    const ftf_array arrays[] = {{"t", t, work->dtype, 2, {N_UNITS, WIDTH}},
                                {"Q", Q, work->dtype, 3, {N_UNITS, WIDTH, WIDTH}}};
    ftf_model *layer;
    FTF_TRY(ftf_model_create(work->subject, arrays, COUNT(arrays), NULL, 0, &layer));
    ftf_status status = score(work, layer, found);
    if (status == FTF_OK)
        status = train(work, layer, found);
    if (status == FTF_OK)
        status = differentiate_far_away(work, layer, found);
    ftf_model_free(layer);
    return status;
}

ftf_status run_workload(const workload *work, results *found)
{
    ftf_model *model = NULL;
    found->count = 0;
    if (work->takes_model)
        FTF_TRY(ftf_model_load(work->subject, &model));
    const ftf_status status = work->run(work, model, found);
    ftf_model_free(model);
    return status;
}

static void visit_model(const char *path, void (*visit)(const workload *work))
{
    ftf_model *model;
    CHECK(!ftf_model_load(path, &model));
    const ftf_dtype dtype = model->root->dtype;
    ftf_model_free(model);
    visit(&(workload){"scoring", score, path, FTF_FLOAT32, true});
    visit(&(workload){"saving", save_and_load, path, dtype, true});
    visit(&(workload){"building", build_on, path, dtype, true});
    visit(&(workload){"training", train, path, dtype, true});
}

void for_each_workload(char **paths, void (*visit)(const workload *work))
{
    CHECK(*paths && !ftf_set_max_threads(3));
    for (ftf_dtype dtype = FTF_FLOAT32; dtype <= FTF_FLOAT64; dtype++) {
        for (size_t i = 0; ftf_output_kind_at(i); i++)
            visit(&(workload){"values", apply_output, ftf_output_kind_at(i)->name, dtype, false});
        for (size_t i = 0; ftf_metric_kind_at(i); i++)
            visit(&(workload){"matrix", compare_rows, ftf_metric_kind_at(i)->name, dtype, false});
        visit(&(workload){"pairs", compare_mixed_rows, "a mixed table", dtype, false});
        visit(&(workload){"neighbours", search_a_tree, "two columns", dtype, false});
        visit(&(workload){"neighbours", search_a_few, "a few rows", dtype, false});
        visit(&(workload){"training", use_a_full_form, "mahalanobis_gaussian", dtype, false});
    }
    visit(&(workload){"tiny rows", compare_tiny_rows, "euclidean", FTF_FLOAT64, false});
    visit(&(workload){"tiny rows", compare_tiny_rows, "canberra", FTF_FLOAT64, false});
    visit(&(workload){"bytes", compare_bytes, "jaccard", FTF_FLOAT64, false});
    visit(&(workload){"bytes", compare_bytes, "euclidean", FTF_FLOAT64, false});
    visit(&(workload){"gradient", overflow_partway, "tensor_product", FTF_FLOAT32, false});
    for (; *paths; paths++)
        visit_model(*paths, visit);
}
