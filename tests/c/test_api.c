/* The public calls on known answers and on bad arguments. The argument is a scratch folder. */
#include "check.h"

#include <errno.h>
#include <unistd.h>

#define NUMBERS(name, ...)                                                                         \
    {                                                                                              \
        name, (double[]){__VA_ARGS__}, FTF_FLOAT64, 1, { COUNT(((double[]){__VA_ARGS__})) }        \
    }
#define TEXTS(name, ...)                                                                           \
    {                                                                                              \
        name, (const char *[]){__VA_ARGS__}, FTF_TEXT, 1,                                          \
        {                                                                                          \
            COUNT(((const char *[]){__VA_ARGS__}))                                                 \
        }                                                                                          \
    }

/* One column of colours, whose logit of "warm" is 2 for red, -1 for blue and 0 for green. */
static ftf_model *make_classifier(void)
{
    const ftf_array coding[] = {NUMBERS("counts", 3), NUMBERS("values", 0, 1, 2),
                                NUMBERS("places", 0, 1, 2), NUMBERS("unknown", -2)};
    const ftf_array weights[] = {{"w", (float[]){2, -1, 0}, FTF_FLOAT32, 2, {1, 3}}};
    const ftf_array names[] = {TEXTS("columns", "colour"), TEXTS("classes", "cold", "warm"),
                               TEXTS("categories", "red", "blue", "green"),
                               NUMBERS("category_counts", 3), NUMBERS("class_numbers", NAN, 7)};
    ftf_model *stages[2], *model;
    CHECK(!ftf_model_create("OneHot", coding, COUNT(coding), NULL, 0, &stages[0]));
    CHECK(!ftf_model_create("logistic", weights, 1, NULL, 0, &stages[1]));
    CHECK(!ftf_model_create("Network", names, COUNT(names), stages, 2, &model));
    ftf_model_free(stages[0]);
    ftf_model_free(stages[1]);
    return model;
}

static void check_names(const ftf_model *model)
{
    CHECK(strcmp(ftf_model_column_name(model, 0), "colour") == 0);
    CHECK(!ftf_model_column_name(model, 1) && !ftf_model_category_name(model, 0, 3));
    CHECK(ftf_model_find_column(model, "colour") == 0 && ftf_model_find_column(model, "x") == -1);
    CHECK(ftf_model_n_categories(model, 0) == 3 && ftf_model_n_categories(model, 1) == 0);
    for (size_t code = 0; code < 3; code++)
        CHECK(ftf_model_category_code(model, 0, ftf_model_category_name(model, 0, code)) == code);
    CHECK(ftf_model_category_code(model, 0, "pink") == -1);
    CHECK(isnan(ftf_model_category_code(model, 0, NULL)));
    CHECK(ftf_model_n_classes(model) == 2 && strcmp(ftf_model_class_name(model, 1), "warm") == 0);
    CHECK(isnan(ftf_model_class_number(model, 0)) && ftf_model_class_number(model, 1) == 7);
    CHECK(!ftf_model_class_name(model, 2) && isnan(ftf_model_class_number(model, 2)));
}

static void check_classifier(const ftf_model *model)
{
    check_names(model);
    CHECK(ftf_model_n_labels(model) == 1 && ftf_model_n_probabilities(model) == 2);
    double x[] = {0, 1, 2, -1}, results[6];
    int64_t labels[4];
    ftf_workspace *work;
    CHECK(!ftf_workspace_create(model, 2, &work));
    CHECK(!ftf_predict_f64(model, work, x, 3, labels) && labels[0] && !labels[1] && !labels[2]);
    CHECK(!ftf_decision_function_f64(model, work, x, 3, results) && results[1] == -1);
    CHECK(!ftf_predict_proba_f64(model, work, x, 3, results));
    CHECK(fabs(results[0] - 1 / (1 + exp(2))) < 1e-6 && results[5] == 0.5);
    CHECK_FAILS(ftf_predict_f64(model, work, x, 4, labels), FTF_NOT_FINITE, "row 3");
    CHECK_FAILS(ftf_forward_f64(model, work, x, 2, x + 1), FTF_INVALID_ARGUMENT, "overwrite");
    CHECK_FAILS(ftf_forward_f64(model, NULL, x, 1, results), FTF_INVALID_ARGUMENT, "workspace");
    CHECK(!ftf_forward_f32(model, work, NULL, 0, NULL) && !ftf_jacobian_f32(model, work, 0, 0, 0));
    ftf_workspace_free(work);
    CHECK_FAILS(ftf_workspace_create(model, 0, &work), FTF_INVALID_ARGUMENT, "n_threads");
    CHECK(!work);
}

static void check_files(const ftf_model *model)
{
    ftf_model *copy;
    CHECK(!ftf_model_save(model, "m\xc3\xb6"
                                 "del.ftf") &&
          !ftf_model_load("m\xc3\xb6"
                          "del.ftf",
                          &copy));
    check_classifier(copy);
    ftf_model_free(copy);
    CHECK_FAILS(ftf_model_load("absent.ftf", &copy), FTF_IO_ERROR, "absent.ftf");
    CHECK(errno == ENOENT && !copy);
    CHECK_FAILS(ftf_model_save(model, "absent/model.ftf"), FTF_IO_ERROR, "absent");

    const size_t size = ftf_model_saved_size(model);
    char *memory = malloc(size + 1), *bytes = memory + 1;
    CHECK_FAILS(ftf_model_save_memory(model, bytes, size - 1), FTF_INVALID_ARGUMENT, "bytes");
    CHECK(!ftf_model_save_memory(model, bytes, size) && !ftf_model_load_memory(bytes, size, &copy));
    for (size_t length = 0; length < size; length++) {
        ftf_model *damaged;
        CHECK(ftf_model_load_memory(bytes, length, &damaged) == FTF_BAD_FILE && !damaged);
        bytes[length] ^= 0x10;
        CHECK(ftf_model_load_memory(bytes, size, &damaged) ==
              (length / 8 == 1 ? FTF_NEWER_FILE : FTF_BAD_FILE));
        bytes[length] ^= 0x10;
    }
    free(memory);
    check_classifier(copy);
    ftf_model_free(copy);
}

static void check_strides_and_jacobian(void)
{
    const ftf_array w = {"w", (double[]){1, 2, 3, 4, 5, 6}, FTF_FLOAT64, 2, {2, 3}};
    const float columns[] = {1, 0, 0, 1, 0, 1}, rows[] = {1, 0, 0, 0, 1, 1};
    float y[4], jacobian[12];
    int64_t labels[2];
    ftf_model *model;
    ftf_workspace *work;
    CHECK(!ftf_model_create("linear", &w, 1, NULL, 0, &model));
    CHECK(!ftf_workspace_create(model, 1, &work));
    CHECK(!ftf_forward_strided_f32(model, work, columns, 1, 2, 2, y, 1, 2));
    CHECK(y[0] == 1 && y[1] == 5 && y[2] == 4 && y[3] == 11);
    CHECK(!ftf_forward_strided_f32(model, work, rows + 3, -3, 1, 2, y, 2, 1));
    CHECK(y[0] == 5 && y[1] == 11 && y[2] == 1 && y[3] == 4);
    CHECK(!ftf_jacobian_f32(model, work, rows, 2, jacobian));
    for (int i = 0; i < 12; i++)
        CHECK(jacobian[i] == i % 6 + 1);
    CHECK_FAILS(ftf_predict_f32(model, work, rows, 2, labels), FTF_INVALID_ARGUMENT, "classifier");
    ftf_workspace_free(work);
    ftf_model_free(model);
}

static void check_refused_models(void)
{
    const ftf_array w = {"w", (double[]){NAN}, FTF_FLOAT64, 2, {1, 1}}, twice[] = {w, w};
    const ftf_array empty = {"w", NULL, FTF_FLOAT64, 2, {1, 1}},
                    text = {"w", "1", FTF_TEXT, 0, {0}};
    ftf_model *model, *none = NULL;
    CHECK_FAILS(ftf_model_create("sig", &w, 1, NULL, 0, &model), FTF_INVALID_ARGUMENT, "'sig'");
    CHECK_FAILS(ftf_model_create("tanh", &w, 1, NULL, 0, &model), FTF_INVALID_ARGUMENT, "finite");
    CHECK_FAILS(ftf_model_create("tanh", twice, 2, NULL, 0, &model), FTF_INVALID_ARGUMENT, "twice");
    CHECK_FAILS(ftf_model_create("tanh", &empty, 1, NULL, 0, &model), FTF_INVALID_ARGUMENT, "NULL");
    CHECK_FAILS(ftf_model_create("tanh", &text, 1, NULL, 0, &model), FTF_UNKNOWN_PARAMETER, "text");
    CHECK_FAILS(ftf_model_create("Sum", NULL, 0, &none, 1, &model), FTF_INVALID_ARGUMENT, "child");
    CHECK(!model && ftf_model_n_inputs(model) == 0);
}

static void check_outputs(void)
{
    const ftf_array s = {"s", &(double){2}, FTF_FLOAT64, 0, {0}};
    float x[] = {-2, 6};
    double slopes[2];
    CHECK(!ftf_output_f32("s1", &s, 1, x, 2, x) && x[0] == -0.5f && x[1] == 0.75f);
    CHECK(!ftf_derivative_f64("s1", &s, 1, (double[]){0, 2}, 2, slopes) && slopes[1] == 0.125);
    CHECK(!ftf_output_f64("softmax", NULL, 0, (double[]){3, 3}, 2, slopes) && slopes[0] == 0.5);
    CHECK_FAILS(ftf_derivative_f32("softmax", NULL, 0, x, 2, x), FTF_INVALID_ARGUMENT, "softmax");
    CHECK_FAILS(ftf_output_f32("relu", &s, 1, x, 2, x), FTF_UNKNOWN_PARAMETER, "'s'");
    CHECK_FAILS(ftf_output_f32("s9", NULL, 0, x, 2, x), FTF_INVALID_ARGUMENT, "'s9'");
    CHECK_FAILS(ftf_set_max_threads(-1), FTF_INVALID_ARGUMENT, "n_threads");
}

static void check_distances(void)
{
    const ftf_array p = {"p", &(double){1}, FTF_FLOAT64, 0, {0}};
    const float rows[] = {3, 4, 0, 1, -3, -4}, origin[] = {0, 0};
    float found[3];
    int64_t neighbors[3];
    CHECK(!ftf_cdist_f32("minkowski", &p, 1, origin, 1, rows, 3, 2, found) && found[2] == 7);
    CHECK_FAILS(ftf_cdist_f32("seuclidean", NULL, 0, origin, 1, rows, 3, 2, found),
                FTF_INVALID_ARGUMENT, "needs V");
    CHECK_FAILS(ftf_cdist_f32("far", NULL, 0, origin, 1, rows, 3, 2, found), FTF_INVALID_ARGUMENT,
                "'far'");
    ftf_index *index;
    CHECK(!ftf_index_create_f32("euclidean", NULL, 0, rows, 3, 2, &index));
    CHECK(!ftf_kneighbors_f32(index, origin, 1, 3, found, neighbors));
    CHECK(neighbors[0] == 1 && neighbors[1] == 0 && neighbors[2] == 2 && found[1] == 5);
    CHECK_FAILS(ftf_kneighbors_f32(index, origin, 1, 4, found, neighbors), FTF_INVALID_ARGUMENT,
                "k must");
    CHECK_FAILS(ftf_kneighbors_f32(index, (float[]){0, NAN}, 1, 1, found, neighbors),
                FTF_NOT_FINITE, "row 0");
    CHECK_FAILS(ftf_kneighbors_f64(index, NULL, 0, 1, NULL, NULL), FTF_INVALID_ARGUMENT,
                "precision");
    ftf_index_free(index);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 && chdir(argv[1]) == 0 && strcmp(ftf_version(), FTF_VERSION) == 0);
    ftf_model *model = make_classifier();
    check_classifier(model);
    check_files(model);
    ftf_model_free(model);
    check_strides_and_jacobian();
    check_refused_models();
    check_outputs();
    check_distances();
    for (ftf_status status = FTF_OK; status <= FTF_NEWER_FILE; status++)
        CHECK(strcmp(ftf_status_text(status), "unknown status") != 0);
    puts("passed");
}
