#include "model/names.h"

#include <stdlib.h>
#include <string.h>

static int compare_entries(const void *a, const void *b)
{
    return strcmp(**(const char *const *const *)a, **(const char *const *const *)b);
}

static ftf_status index_categories(const ftf_stage *root, ftf_names *names, ftf_error *error)
{
    const ftf_array *counts;
    FTF_TRY(ftf_find_list(root->options, "category_counts", FTF_REQUIRED, root->n_inputs, &counts,
                          error));
    size_t *firsts = names->first_categories = calloc(root->n_inputs + 1, sizeof *firsts);
    if (!firsts)
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0; i < root->n_inputs; i++) {
        const double count = ftf_read(counts->data, counts->dtype, i);
        /* Larger codes would not be exact in float32. */
        FTF_TRY(ftf_check_whole("a count of categories", count, 0, 0x1p24, error));
        firsts[i + 1] = firsts[i] + (size_t)count;
    }
    const size_t total = firsts[root->n_inputs];
    FTF_TRY(
        ftf_find_list(root->options, "categories", FTF_REQUIRED, total, &names->categories, error));
    if (!(names->sorted = malloc((total + 1) * sizeof *names->sorted)))
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0; i < total; i++)
        names->sorted[i] = (const char *const *)names->categories->data + i;
    for (size_t column = 0; column < root->n_inputs; column++) {
        qsort(names->sorted + firsts[column], firsts[column + 1] - firsts[column],
              sizeof *names->sorted, compare_entries);
        for (size_t i = firsts[column] + 1; i < firsts[column + 1]; i++)
            if (compare_entries(&names->sorted[i - 1], &names->sorted[i]) == 0)
                return FTF_REFUSE(error, "column %zu has the category '%.40s' twice", column,
                                  *names->sorted[i]);
    }
    return FTF_OK;
}

ftf_status ftf_names_read(const ftf_stage *root, ftf_names *names, ftf_error *error)
{
    *names = (ftf_names){0};
    if (root->n_children == 0) /* only containers have names */
        return FTF_OK;
    const ftf_arrays options = root->options;
    FTF_TRY(
        ftf_find_list(options, "columns", FTF_OPTIONAL, root->n_inputs, &names->columns, error));
    FTF_TRY(
        ftf_find_list(options, "classes", FTF_OPTIONAL, FTF_ANY_LENGTH, &names->classes, error));
    FTF_TRY(ftf_find_list(options, "class_numbers", FTF_OPTIONAL,
                          names->classes ? names->classes->shape[0] : 0, &names->class_numbers,
                          error));
    if (ftf_array_named(options, "categories") || ftf_array_named(options, "category_counts"))
        return index_categories(root, names, error);
    return FTF_OK;
}

void ftf_names_release(ftf_names *names)
{
    free(names->first_categories);
    free(names->sorted);
}

ptrdiff_t ftf_find_category(const ftf_names *names, size_t column, const char *name)
{
    const size_t first = names->first_categories[column];
    const char *const *key = &name;
    const char *const *const *found =
        bsearch(&key, names->sorted + first, names->first_categories[column + 1] - first,
                sizeof *names->sorted, compare_entries);
    return found ? *found - ((const char *const *)names->categories->data + first) : -1;
}
