/* Checks and copies what a layer is given. */
#include "model/layers/internal.h"

#include <stdlib.h>
#include <string.h>

#define NANOSECONDS_PER_OPERATION 0.12

static bool is_option(const ftf_layer_kind *kind, const ftf_array_spec *parameter)
{
    for (const ftf_array_spec *spec = kind->arrays; spec->name; spec++)
        if (strcmp(spec->name, parameter->name) == 0)
            return false;
    return kind->takes_output_parameters;
}

static ftf_status check_names(const ftf_layer_kind *kind, const ftf_output_kind *output,
                              ftf_arrays arrays, ftf_error *error)
{
    ftf_array_spec specs[FTF_MAX_ARRAYS + FTF_MAX_PARAMETERS + 1];
    size_t count = ftf_count_arrays(kind);
    memcpy(specs, kind->arrays, count * sizeof *specs);
    for (size_t i = 0; i < output->n_parameters; i++)
        if (is_option(kind, &output->parameters[i]))
            specs[count++] = output->parameters[i];
    if (kind->power.name)
        specs[count++] = kind->power;
    return ftf_check_names(kind->name, arrays, specs, count, error);
}

static ftf_status prepare_output(ftf_layer *layer, const ftf_output_kind *output, ftf_arrays arrays,
                                 ftf_error *error)
{
    ftf_array options[FTF_MAX_PARAMETERS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < output->n_parameters; i++) {
        const ftf_array *given = ftf_array_named(arrays, output->parameters[i].name);
        if (given && is_option(layer->kind, &output->parameters[i]))
            options[count++] = *given;
    }
    return ftf_output_prepare(output, (ftf_arrays){options, count}, &layer->output, error);
}

static ftf_status read_options(ftf_layer *layer, ftf_arrays arrays,
                               const ftf_layer_options *options, ftf_error *error)
{
    const ftf_layer_kind *kind = layer->kind;
    if (options->marginalizes && !kind->marginalizes)
        return FTF_REFUSE(error, "%s is not separable, so it cannot take missing='marginalize'",
                          kind->name);
    if ((options->metric || options->metric_parameters.count) && !ftf_takes_metric(kind))
        return ftf_fail(error, FTF_UNKNOWN_PARAMETER, "%s takes no metric", kind->name);
    layer->stage.marginalizes = options->marginalizes;
    double factor = 1;
    if (kind->power.name)
        FTF_TRY(ftf_read_scalar(&kind->power, arrays, &factor, error));
    layer->power = kind->fixed_power * factor;
    return FTF_OK;
}

static ftf_status read_shape(ftf_layer *layer, ftf_arrays arrays, ftf_error *error)
{
    const char *name = layer->kind->arrays[0].name;
    const ftf_array *leading = ftf_array_named(arrays, name);
    if (!leading || leading->n_dimensions != 2)
        return FTF_REFUSE(error, "%s needs %s, a 2-D array of shape (n_units, n_inputs)",
                          layer->kind->name, name);
    size_t n_units = leading->shape[0], n_inputs = leading->shape[1];
    if (ftf_min(n_units, n_inputs) < 1 || ftf_max(n_units, n_inputs) > FTF_MAX_WIDTH)
        return FTF_REFUSE(error, "%s must have 1 to %zu rows and columns, got shape (%zu, %zu)",
                          name, FTF_MAX_WIDTH, n_units, n_inputs);
    layer->stage.n_outputs = n_units;
    layer->stage.n_inputs = n_inputs;
    layer->padded_units = ftf_round_up(n_units, layer->kernels->lanes);
    return FTF_OK;
}

/* Lanes run over the features where fewer are idle that way, or where the weights are so many that
 * turning them round would cost more. */
static bool keeps_totals_by_unit(const ftf_layer *layer)
{
    const size_t d = layer->stage.n_inputs, m = layer->stage.n_outputs;
    const double by_unit = (double)m * (double)ftf_round_up(d, layer->kernels->lanes);
    const double by_feature = (double)d * (double)layer->padded_units;
    return layer->kind->recipe == FTF_FAN_IN &&
           by_unit < by_feature * (by_feature > 4096 ? 1.1 : 0.6);
}

static ftf_status adopt_arrays(ftf_layer *layer, ftf_arrays arrays, bool borrows, ftf_error *error)
{
    ftf_stage *stage = &layer->stage;
    layer->totals_by_unit = keeps_totals_by_unit(layer);
    for (const ftf_array_spec *spec = layer->kind->arrays; spec->name; spec++) {
        if (spec->need == FTF_OPTIONAL && !ftf_array_named(arrays, spec->name))
            continue;
        layer->first_lines[stage->n_arrays] = layer->n_lines;
        if (layer->totals_by_unit && stage->n_arrays == 0)
            layer->n_lines += ftf_divide_up(
                stage->n_outputs * ftf_round_up(stage->n_inputs, layer->kernels->lanes),
                layer->padded_units);
        else if (spec->extent != FTF_PER_UNIT_AND_PAIR)
            layer->n_lines += spec->extent == FTF_PER_UNIT ? 1 : stage->n_inputs;
        ftf_array *own = &layer->arrays[stage->n_arrays];
        const ftf_array *given = ftf_array_named(arrays, spec->name);
        const ftf_status status = ftf_array_adopt(spec, arrays, stage->dtype, stage->n_outputs,
                                                  stage->n_inputs, borrows, own, error);
        layer->is_borrowed[stage->n_arrays++] = borrows && given && given->data == own->data;
        FTF_TRY(status);
    }
    return FTF_OK;
}

static void estimate_costs(ftf_layer *layer)
{
    ftf_stage *stage = &layer->stage;
    stage->nanoseconds_per_row = ftf_output_nanoseconds(stage->isa, stage->dtype, stage->n_outputs);
    for (const ftf_layer_sum *sum = layer->sums; sum < layer->sums + layer->n_sums; sum++) {
        if (layer->metric) {
            stage->weight_bytes +=
                stage->n_outputs * layer->metric->width * ftf_item_size(stage->dtype);
            stage->nanoseconds_per_row +=
                ftf_pair_nanoseconds(layer->metric) * (double)stage->n_outputs;
            continue;
        }
        const size_t vector_bytes = layer->kernels->lanes * ftf_item_size(stage->dtype);
        const size_t n_steps = sum->packed.size / vector_bytes / sum->packed.n_planes;
        stage->weight_bytes += sum->packed.size;
        const ftf_term term = layer->matrix_size ? FTF_TERM_product : sum->term;
        stage->nanoseconds_per_row +=
            NANOSECONDS_PER_OPERATION * ftf_term_operations(term) * (double)n_steps;
    }
    stage->scratch_per_row = ftf_layer_scratch(layer);
    stage->kept_per_row = layer->n_sums * ftf_padded_size(stage->n_outputs, stage->dtype);
    stage->backward_scratch_per_row = ftf_layer_backward_scratch(layer);
    stage->totals_bytes = ftf_scratch_size(layer->n_lines * layer->padded_units, stage->dtype) +
                          (layer->totals_by_unit || layer->matrix_size) * FTF_ALIGNMENT;
    stage->n_trained = stage->n_arrays;
}

static ftf_status build(ftf_layer *layer, ftf_arrays arrays, const ftf_layer_options *options,
                        ftf_error *error)
{
    const ftf_layer_kind *kind = layer->kind;
    const ftf_output_kind *output = ftf_output_kind_named(kind->output ? kind->output : "identity");
    FTF_TRY(check_names(kind, output, arrays, error));
    FTF_TRY(prepare_output(layer, output, arrays, error));
    layer->stage.isa = layer->output.isa;
    layer->kernels = layer->stage.isa->kernels[layer->stage.dtype];
    FTF_TRY(read_options(layer, arrays, options, error));
    FTF_TRY(read_shape(layer, arrays, error));
    FTF_TRY(adopt_arrays(layer, arrays, options->borrows, error));
    FTF_TRY(ftf_follow_recipe(layer, options, error));
    ftf_plan_few_units(layer);
    estimate_costs(layer);
    if (ftf_layer_has_slopes(layer))
        layer->stage.apply_slopes = ftf_layer_apply_slopes;
    return FTF_OK;
}

static void destroy(ftf_stage *stage)
{
    ftf_layer *layer = (ftf_layer *)stage;
    for (size_t i = 0; i < FTF_MAX_ARRAYS; i++)
        if (!layer->is_borrowed[i])
            ftf_array_free(&layer->arrays[i]);
    for (ftf_layer_sum *sum = layer->sums; sum < layer->sums + layer->n_sums; sum++) {
        ftf_packed *for_backward = sum->for_backward;
        free(for_backward ? for_backward->values : NULL);
        free(for_backward);
        free(sum->packed.values);
        free(sum->stored.chunks);
        free(sum->rows);
    }
    ftf_stage_release(layer->expansion);
    ftf_metric_free(layer->metric);
    ftf_metric_free(layer->wide_metric);
    free(layer->wide_centers.chunks);
    ftf_stage_release(layer->twin);
    ftf_output_release(&layer->output);
    free(layer->unit_planes);
    free(layer->radial_factors);
}

ftf_status ftf_layer_create(const char *name, ftf_dtype dtype, ftf_arrays arrays,
                            const ftf_layer_options *options, ftf_stage **result, ftf_error *error)
{
    const ftf_layer_kind *kind = ftf_layer_kind_named(name);
    if (!kind)
        return FTF_REFUSE(error, "there is no layer named '%.40s'", name);
    ftf_layer *layer = ftf_stage_allocate(sizeof *layer, destroy);
    if (!layer)
        return FTF_OUT_OF_MEMORY;
    ftf_stage *stage = &layer->stage;
    layer->kind = kind;
    stage->forward = ftf_layer_forward;
    stage->record = ftf_layer_record;
    stage->backward = ftf_layer_backward;
    stage->prepare_backward = ftf_layer_prepare_backward;
    stage->open_totals = ftf_layer_open_totals;
    stage->collect = ftf_layer_collect;
    stage->has_dtype = true;
    stage->dtype = dtype;
    stage->arrays = layer->arrays;
    const ftf_layer_options none = {0};
    return ftf_stage_finish(stage, build(layer, arrays, options ? options : &none, error), result);
}
