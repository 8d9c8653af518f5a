/* The names of a model's columns, categories and classes. They point into its root's options. */
#pragma once

#include "model/stage.h"

typedef struct {
    const ftf_array *columns, *categories, *classes, *class_numbers; /* each may be NULL */
    size_t *first_categories;   /* of each column, and then the end; NULL if there are none */
    const char *const **sorted; /* each column's categories, in the order of strcmp */
} ftf_names;

/* Release them with ftf_names_release, also after a failure. */
ftf_status ftf_names_read(const ftf_stage *root, ftf_names *names, ftf_error *error);
void ftf_names_release(ftf_names *names);

/* For a column that has categories; -1 if none has this name. */
ptrdiff_t ftf_find_category(const ftf_names *names, size_t column, const char *name);
