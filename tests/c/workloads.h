/* A small piece of every kind of work that the library does, with inputs that are the same on any
 * machine. They allocate nothing themselves, and their buffers have exact sizes. */
#pragma once

#include "check.h"

#include <stdbool.h>

typedef struct {
    size_t count;
    double values[1 << 13];
} results;

typedef struct workload workload;

struct workload {
    const char *name;
    ftf_status (*run)(const workload *work, const ftf_model *model, results *found);
    const char *subject; /* a function, a metric, or the path of a model file */
    ftf_dtype dtype;
    bool takes_model;
};

/* Visits those of each function, each metric and each of the model files, in both precisions. */
void for_each_workload(char **paths, void (*visit)(const workload *work));

/* On a model of its own, if it takes one. */
ftf_status run_workload(const workload *work, results *found);

static inline bool have_same_bits(const results *a, const results *b)
{
    return a->count == b->count && !memcmp(a->values, b->values, a->count * sizeof *a->values);
}

#define CHECK_WORK(work, condition)                                                                \
    CHECK((condition) || !fprintf(stderr, "in the %s of %s, float%d:\n", (work)->name,             \
                                  (work)->subject, (work)->dtype == FTF_FLOAT32 ? 32 : 64))
