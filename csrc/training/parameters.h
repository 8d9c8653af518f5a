/* A tree's trainable arrays as one vector in the tree's dtype, in the order of its layers. An array
 * that must be positive is there as its logarithm. */
#pragma once

#include "model/output.h"
#include "model/stage.h"

/* How one array is trained. A rate of 0 leaves it exactly as it is. */
typedef struct {
    double rate, decay;
} ftf_array_rule;

typedef struct {
    const ftf_array *array;
    size_t offset, size; /* in bytes and in items */
    bool is_logarithm;
    double least, most;
    ftf_array_rule rule;
} ftf_segment;

typedef struct {
    const ftf_stage *root;
    ftf_segment *segments; /* root->n_trained of them */
    size_t size;
    char *exponentials; /* laid out as the vector; set by ftf_parameters_apply */
    ftf_output exp;
} ftf_parameter_map;

/* `root` has something to train, and outlives the map. Release it also after a failure. */
ftf_status ftf_map_parameters(const ftf_stage *root, const ftf_array_rule *rules,
                              ftf_parameter_map *map, ftf_error *error);
void ftf_parameter_map_release(ftf_parameter_map *map);

void ftf_parameters_read(const ftf_parameter_map *map, void *vector);

/* The tree with the vector's values. Fails with FTF_NOT_FINITE if a layer refuses them. One that
 * `borrows` must be released before the vector changes or another is applied. */
ftf_status ftf_parameters_apply(const ftf_parameter_map *map, const void *vector, bool borrows,
                                ftf_stage **stage, ftf_error *error);

/* Turns the gradients of the arrays last applied into the vector's. */
void ftf_parameters_chain(const ftf_parameter_map *map, void *gradients);

void ftf_parameters_add_decay(const ftf_parameter_map *map, const void *vector, void *gradients);
