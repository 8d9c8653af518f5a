/* Making, saving and describing models. */
#include "api/report.h"
#include "file/format.h"

#include <math.h>

static ftf_status load(const char *path, ftf_model **model, ftf_error *error)
{
    FTF_REQUIRE_RESULT(model);
    FTF_REQUIRE(path);
    return ftf_load_file(path, model, error);
}

ftf_status ftf_model_load(const char *path, ftf_model **model)
{
    FTF_REPORTING(load(path, model, error));
}

static ftf_status load_memory(const void *bytes, size_t size, ftf_model **model, ftf_error *error)
{
    FTF_REQUIRE_RESULT(model);
    FTF_REQUIRE(bytes);
    return ftf_decode(bytes, size, ftf_checksum_start(), NULL, model, error);
}

ftf_status ftf_model_load_memory(const void *bytes, size_t size, ftf_model **model)
{
    FTF_REPORTING(load_memory(bytes, size, model, error));
}

static ftf_status save(const ftf_model *model, const char *path, ftf_error *error)
{
    FTF_REQUIRE(model);
    FTF_REQUIRE(path);
    return ftf_save_file(model->root, path, error);
}

ftf_status ftf_model_save(const ftf_model *model, const char *path)
{
    FTF_REPORTING(save(model, path, error));
}

static ftf_status save_memory(const ftf_model *model, void *bytes, size_t capacity,
                              ftf_error *error)
{
    FTF_REQUIRE(model);
    FTF_REQUIRE(bytes);
    size_t size;
    FTF_TRY(ftf_encoded_size(model->root, &size, error));
    if (size > capacity)
        return FTF_REFUSE(error, "the model takes %zu bytes, not %zu", size, capacity);
    ftf_encode(model->root, bytes, size);
    return FTF_OK;
}

ftf_status ftf_model_save_memory(const ftf_model *model, void *bytes, size_t capacity)
{
    FTF_REPORTING(save_memory(model, bytes, capacity, error));
}

size_t ftf_model_saved_size(const ftf_model *model)
{
    size_t size = 0;
    if (model)
        ftf_encoded_size(model->root, &size, &(ftf_error){0});
    return size;
}

static ftf_status create(const char *kind, ftf_arrays arrays, ftf_model *const *children,
                         size_t n_children, ftf_model **model, ftf_error *error)
{
    FTF_REQUIRE_RESULT(model);
    FTF_REQUIRE(kind);
    for (size_t i = 0; i < n_children; i++)
        if (!children || !children[i])
            return FTF_REFUSE(error, "child %zu is NULL", i);
    return ftf_model_assemble(kind, arrays, children, n_children, model, error);
}

ftf_status ftf_model_create(const char *kind, const ftf_array *arrays, size_t n_arrays,
                            ftf_model *const *children, size_t n_children, ftf_model **model)
{
    FTF_REPORTING(create(kind, (ftf_arrays){arrays, n_arrays}, children, n_children, model, error));
}

void ftf_model_free(ftf_model *model) { ftf_model_destroy(model); }

/* ---- What a model takes and gives; NULL has nothing ---- */

static size_t width_of(const ftf_model *model, ftf_request request)
{
    return model ? model->answers[request].width : 0;
}

size_t ftf_model_n_inputs(const ftf_model *model) { return model ? model->root->n_inputs : 0; }
size_t ftf_model_n_outputs(const ftf_model *model) { return width_of(model, FTF_VALUES); }
size_t ftf_model_n_labels(const ftf_model *model) { return width_of(model, FTF_LABELS); }
size_t ftf_model_n_scores(const ftf_model *model) { return width_of(model, FTF_SCORES); }

size_t ftf_model_n_probabilities(const ftf_model *model)
{
    return width_of(model, FTF_PROBABILITIES);
}

static const char *text_in(const ftf_array *list, size_t index)
{
    return list && index < list->shape[0] ? ftf_text_at(list, index) : NULL;
}

const char *ftf_model_column_name(const ftf_model *model, size_t column)
{
    return model ? text_in(model->names.columns, column) : NULL;
}

ptrdiff_t ftf_model_find_column(const ftf_model *model, const char *name)
{
    for (size_t column = 0; name && ftf_model_column_name(model, column); column++)
        if (strcmp(ftf_model_column_name(model, column), name) == 0)
            return (ptrdiff_t)column;
    return -1;
}

size_t ftf_model_n_categories(const ftf_model *model, size_t column)
{
    const size_t *firsts =
        column < ftf_model_n_inputs(model) ? model->names.first_categories : NULL;
    return firsts ? firsts[column + 1] - firsts[column] : 0;
}

const char *ftf_model_category_name(const ftf_model *model, size_t column, size_t code)
{
    if (code >= ftf_model_n_categories(model, column))
        return NULL;
    return text_in(model->names.categories, model->names.first_categories[column] + code);
}

double ftf_model_category_code(const ftf_model *model, size_t column, const char *name)
{
    if (!name)
        return NAN;
    return ftf_model_n_categories(model, column)
               ? (double)ftf_find_category(&model->names, column, name)
               : -1;
}

size_t ftf_model_n_classes(const ftf_model *model)
{
    return model && model->names.classes ? model->names.classes->shape[0] : 0;
}

const char *ftf_model_class_name(const ftf_model *model, size_t index)
{
    return model ? text_in(model->names.classes, index) : NULL;
}

double ftf_model_class_number(const ftf_model *model, size_t index)
{
    if (index >= ftf_model_n_classes(model) || !model->names.class_numbers)
        return NAN;
    return ftf_read(model->names.class_numbers->data, FTF_FLOAT64, index);
}
