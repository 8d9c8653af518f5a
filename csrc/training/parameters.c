#include "training/parameters.h"

#include "model/kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static ftf_segment *list_segments(const ftf_stage *stage, ftf_segment *next)
{
    for (size_t i = 0; stage->n_trained && i < ftf_count_layers(stage); i++)
        next = list_segments(stage->children[i], next);
    const ftf_layer_kind *kind = ftf_layer_kind_named(stage->kind);
    for (size_t i = 0; kind && i < stage->n_arrays; i++, next++) {
        const ftf_array_spec *spec = kind->arrays;
        while (strcmp(spec->name, stage->arrays[i].name) != 0)
            spec++;
        const bool is_logarithm = spec->range == FTF_POSITIVE;
        /* A width's square and its inverse stay in range. */
        const double most = !is_logarithm ? INFINITY : stage->dtype == FTF_FLOAT32 ? 40 : 300;
        *next = (ftf_segment){&stage->arrays[i],
                              .size = ftf_array_size(&stage->arrays[i]),
                              is_logarithm,
                              spec->range == FTF_NON_NEGATIVE ? 0 : -most,
                              most,
                              .rule = {.rate = spec->range != FTF_SIGN}};
    }
    return next;
}

ftf_status ftf_map_parameters(const ftf_stage *root, const ftf_array_rule *rules,
                              ftf_parameter_map *map, ftf_error *error)
{
    *map = (ftf_parameter_map){.root = root};
    FTF_TRY(ftf_output_by_name("exp", (ftf_arrays){0}, &map->exp, error));
    if (!(map->segments = calloc(root->n_trained, sizeof *map->segments)))
        return FTF_OUT_OF_MEMORY;
    list_segments(root, map->segments);
    for (size_t i = 0; i < root->n_trained; i++) {
        ftf_segment *segment = &map->segments[i];
        segment->rule = (ftf_array_rule){segment->rule.rate * rules[i].rate, rules[i].decay};
        segment->offset = map->size * ftf_item_size(root->dtype);
        map->size += segment->size;
    }
    map->exponentials = malloc(map->size * ftf_item_size(root->dtype));
    return map->exponentials ? FTF_OK : FTF_OUT_OF_MEMORY;
}

void ftf_parameter_map_release(ftf_parameter_map *map)
{
    ftf_output_release(&map->exp);
    free(map->segments);
    free(map->exponentials);
}

void ftf_parameters_read(const ftf_parameter_map *map, void *vector)
{
    const ftf_dtype dtype = map->root->dtype;
    for (const ftf_segment *s = map->segments; s < map->segments + map->root->n_trained; s++) {
        void *own =
            memcpy((char *)vector + s->offset, s->array->data, s->size * ftf_item_size(dtype));
        for (size_t i = 0; s->is_logarithm && i < s->size; i++)
            ftf_write(own, dtype, i, log(ftf_read(own, dtype, i)));
    }
}

typedef struct {
    const ftf_parameter_map *map;
    const ftf_segment *next;
    const char *vector;
    bool borrows;
    ftf_error *error;
} rebuilding;

static ftf_status rebuild_layer(rebuilding *r, const ftf_stage *layer, ftf_stage **result)
{
    ftf_array arrays[FTF_MAX_NAMED_ARRAYS + FTF_MAX_ARRAYS];
    for (size_t i = 0; i < layer->n_arrays; i++) {
        const ftf_segment *segment = r->next++;
        arrays[i] = *segment->array;
        if (segment->rule.rate == 0)
            continue;
        const ftf_view own = ftf_dense_view(r->vector + segment->offset, layer->dtype, 1);
        const ftf_view raised =
            ftf_dense_view(r->map->exponentials + segment->offset, layer->dtype, 1);
        if (segment->is_logarithm)
            ftf_output_map(&r->map->exp, false, &own, &raised, segment->size, false);
        arrays[i].data = segment->is_logarithm ? raised.data : own.data;
    }
    memcpy(arrays + layer->n_arrays, layer->options.items, layer->options.count * sizeof *arrays);
    const ftf_arrays all = {arrays, layer->n_arrays + layer->options.count};
    return r->borrows ? ftf_layer_borrowing(layer->kind, all, result, r->error)
                      : ftf_stage_create(layer->kind, all, NULL, 0, result, r->error);
}

static ftf_status rebuild(rebuilding *r, const ftf_stage *stage, bool is_head, ftf_stage **result)
{
    if (stage->n_trained == 0 || is_head) {
        *result = ftf_stage_retain((ftf_stage *)stage);
        return FTF_OK;
    }
    if (stage->n_children == 0)
        return rebuild_layer(r, stage, result);
    ftf_stage **children = calloc(stage->n_children, sizeof *children);
    ftf_status status = children ? FTF_OK : FTF_OUT_OF_MEMORY;
    for (size_t i = 0; status == FTF_OK && i < stage->n_children; i++)
        status = rebuild(r, stage->children[i], i >= ftf_count_layers(stage), &children[i]);
    if (status == FTF_OK)
        status = ftf_stage_create(stage->kind, stage->options, children, stage->n_children, result,
                                  r->error);
    for (size_t i = 0; children && i < stage->n_children; i++)
        ftf_stage_release(children[i]);
    free(children);
    return status;
}

ftf_status ftf_parameters_apply(const ftf_parameter_map *map, const void *vector, bool borrows,
                                ftf_stage **stage, ftf_error *error)
{
    const ftf_status status =
        rebuild(&(rebuilding){map, map->segments, vector, borrows, error}, map->root, false, stage);
    return status == FTF_INVALID_ARGUMENT ? FTF_NOT_FINITE : status;
}

void ftf_parameters_chain(const ftf_parameter_map *map, void *gradients)
{
    const ftf_kernels *kernels = map->root->isa->kernels[map->root->dtype];
    for (const ftf_segment *s = map->segments; s < map->segments + map->root->n_trained; s++) {
        char *own = (char *)gradients + s->offset;
        if (s->rule.rate == 0)
            memset(own, 0, s->size * ftf_item_size(map->root->dtype));
        else if (s->is_logarithm)
            kernels->multiply(own, map->exponentials + s->offset, own, s->size, false);
    }
}

void ftf_parameters_add_decay(const ftf_parameter_map *map, const void *vector, void *gradients)
{
    const ftf_kernels *kernels = map->root->isa->kernels[map->root->dtype];
    for (const ftf_segment *s = map->segments; s < map->segments + map->root->n_trained; s++)
        if (s->rule.rate != 0 && s->rule.decay != 0)
            kernels->add((char *)gradients + s->offset, (const char *)vector + s->offset,
                         s->rule.decay, s->size);
}
