/* The C library without Python: networks of awkward shapes against plain loops, on every kernel
 * set. Buffers have their exact sizes, so that a sanitizer sees any stray access. */
#include "check.h"
#include "runtime/dispatch.h"

#include <pthread.h>

enum { N_LAYERS = 3, N_ROWS = 107, N_CALLERS = 8 };

typedef struct {
    const size_t *widths;
    ftf_model *model;
    double *weights[N_LAYERS], *x;
} problem;

static problem make_problem(const size_t *widths, ftf_dtype dtype)
{
    problem p = {.widths = widths, .x = random_values(N_ROWS * widths[0], 2)};
    ftf_model *layers[N_LAYERS];
    const double bias = 0.25;
    for (size_t i = 0; i < N_LAYERS; i++) {
        p.weights[i] = random_values(widths[i] * widths[i + 1], 1 / sqrt((double)widths[i]));
        ftf_array arrays[] = {
            {"w", p.weights[i], FTF_FLOAT64, 2, {widths[i + 1], widths[i]}},
            {"bias", &bias, FTF_FLOAT64, 0, {0}},
            {"dtype", dtype == FTF_FLOAT32 ? "float32" : "float64", FTF_TEXT, 0, {0}}};
        CHECK(!ftf_model_create("tanh", arrays, 3, NULL, 0, &layers[i]));
    }
    CHECK(!ftf_model_create("Network", NULL, 0, layers, N_LAYERS, &p.model));
    for (size_t i = 0; i < N_LAYERS; i++)
        ftf_model_free(layers[i]);
    return p;
}

static double *plain_forward(const problem *p, size_t layer, const double *x)
{
    size_t d = p->widths[layer], m = p->widths[layer + 1];
    double *y = malloc(N_ROWS * m * sizeof *y);
    for (size_t i = 0; i < N_ROWS * m; i++) {
        double sum = 0.25;
        for (size_t k = 0; k < d; k++)
            sum += x[i / m * d + k] * p->weights[layer][i % m * d + k];
        y[i] = tanh(sum);
    }
    if (layer + 1 == N_LAYERS)
        return y;
    double *result = plain_forward(p, layer + 1, y);
    free(y);
    return result;
}

static double *score(const problem *p, int n_threads, size_t rows_per_call)
{
    size_t d = ftf_model_n_inputs(p->model), m = ftf_model_n_outputs(p->model);
    double *y = malloc(N_ROWS * m * sizeof *y);
    ftf_workspace *workspace;
    CHECK(!ftf_workspace_create(p->model, n_threads, &workspace));
    for (size_t row = 0; row < N_ROWS; row += rows_per_call)
        CHECK(!ftf_forward_f64(p->model, workspace, p->x + row * d,
                               ftf_min(rows_per_call, N_ROWS - row), y + row * m));
    CHECK(ftf_forward_f32(p->model, workspace, NULL, 1, NULL) == FTF_INVALID_ARGUMENT);
    ftf_workspace_free(workspace);
    return y;
}

static void *score_as_one_of_many(void *p) { return score(p, 1, 5); }

static void check_same_bits(const problem *p, const double *expected, double *y)
{
    CHECK(memcmp(expected, y, N_ROWS * p->widths[N_LAYERS] * sizeof *y) == 0);
    free(y);
}

static void check_network(const size_t *widths, ftf_dtype dtype)
{
    problem p = make_problem(widths, dtype);
    double *expected = plain_forward(&p, 0, p.x), *y = score(&p, 1, N_ROWS);
    for (size_t i = 0; i < N_ROWS * widths[N_LAYERS]; i++)
        CHECK(fabs(y[i] - expected[i]) < (dtype == FTF_FLOAT32 ? 5e-6 : 1e-14));

    check_same_bits(&p, y, score(&p, 3, N_ROWS));
    check_same_bits(&p, y, score(&p, 3, 1));
    pthread_t callers[N_CALLERS];
    for (int i = 0; i < N_CALLERS; i++)
        CHECK(!pthread_create(&callers[i], NULL, score_as_one_of_many, &p));
    for (int i = 0; i < N_CALLERS; i++) {
        void *result;
        CHECK(!pthread_join(callers[i], &result));
        check_same_bits(&p, y, result);
    }

    ftf_model_free(p.model);
    for (size_t i = 0; i < N_LAYERS; i++)
        free(p.weights[i]);
    free(p.x);
    free(expected);
    free(y);
}

int main(void)
{
    static const size_t shapes[][N_LAYERS + 1] = {
        {1, 1, 1, 1}, {16, 64, 64, 1}, {7, 33, 19, 3}, {301, 50, 515, 7}, {5, 700, 321, 257}};
    ftf_error error;
    for (size_t set = 0; ftf_isa_at(set); set++) {
        CHECK(!ftf_isa_select(ftf_isa_at(set)->name, &error));
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
            check_network(shapes[i], FTF_FLOAT32);
            check_network(shapes[i], FTF_FLOAT64);
        }
        printf("%s passed\n", ftf_isa_at(set)->name);
    }
    ftf_model_free(NULL);
    ftf_workspace_free(NULL);
}
