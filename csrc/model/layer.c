#include "model/layer.h"

#include "model/output.h"
#include "runtime/parallel.h"
#include "runtime/threads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NANOSECONDS_PER_VECTOR_STEP 0.15

typedef struct {
    ftf_stage stage;
    const ftf_layer_kind *kind;
    ftf_array arrays[FTF_MAX_ARRAYS];
    ftf_output output;
    ftf_tile_kernel *tile;
    ftf_packed packed;
} layer;

/* ---- Forward ---- */

typedef struct {
    ftf_tile_kernel *tile;
    ftf_tile_job job;
} shared_units;

static ftf_status run_some_units(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const shared_units *shared = context;
    const ftf_view y = ftf_view_from(shared->job.y, 0, first);
    ftf_tile_job job = shared->job;
    job.y = &y;
    job.first_unit += first;
    job.n_units = count;
    shared->tile(&job);
    return FTF_OK;
}

static void activate_units(const layer *self, const ftf_view *x, const ftf_view *y, ftf_pass pass,
                           size_t first_unit, size_t n_units)
{
    shared_units shared = {self->tile,
                           {&self->packed, x, y, pass.n_rows, 0, self->stage.n_inputs, first_unit,
                            n_units, .start = FTF_FROM_STARTS}};
    size_t n_threads = pass.n_threads;
    if (n_threads > 1) {
        double share = (double)n_units / (double)self->stage.n_outputs;
        double nanoseconds = share * ftf_stage_nanoseconds(&self->stage, pass.n_rows);
        n_threads = ftf_min(n_threads, ftf_threads_worth(nanoseconds));
    }
    if (n_threads == 1) {
        self->tile(&shared.job);
        return;
    }
    ftf_parallel_for(&(ftf_job){
        .run = run_some_units,
        .context = &shared,
        .n_items = n_units,
        .items_per_task = ftf_round_up(ftf_divide_up(n_units, n_threads), FTF_UNIT_BLOCK),
        .n_threads = (int)n_threads,
    });
}

static void apply_output(const layer *self, const ftf_view *y, ftf_pass pass)
{
    if (!pass.omits_last_output)
        ftf_output_apply(&self->output, y, pass.n_rows, self->stage.n_outputs);
}

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const layer *self = (const layer *)stage;
    const ftf_view input = ftf_plain_input(stage, x, stage->dtype, &pass);
    activate_units(self, &input, y, pass, 0, stage->n_outputs);
    apply_output(self, y, pass);
}

bool ftf_layers_pair_up(const ftf_stage *first, const ftf_stage *second)
{
    return first->forward == forward && second->forward == forward &&
           first->n_outputs > FTF_FEATURE_BLOCK && second->n_outputs <= FTF_FEATURE_BLOCK &&
           ((const layer *)first)->output.kind->form != FTF_SOFTMAX;
}

size_t ftf_layer_pair_scratch(const ftf_stage *first)
{
    return first->scratch_per_row + ftf_scratch_size(FTF_FEATURE_BLOCK, first->dtype);
}

void ftf_layer_pair_forward(const ftf_stage *first, const ftf_stage *second, const ftf_view *x,
                            const ftf_view *y, ftf_pass pass)
{
    const layer *wide = (const layer *)first, *next = (const layer *)second;
    const ftf_view input = ftf_plain_input(first, x, first->dtype, &pass);
    for (size_t unit = 0; unit < first->n_outputs; unit += FTF_FEATURE_BLOCK) {
        size_t count = ftf_min(FTF_FEATURE_BLOCK, first->n_outputs - unit);
        ftf_view values = ftf_dense_view(pass.scratch, first->dtype, count);
        activate_units(wide, &input, &values, pass, unit, count);
        ftf_output_apply(&wide->output, &values, pass.n_rows, count);
        next->tile(&(ftf_tile_job){&next->packed, &values, y, pass.n_rows, unit, count, 0,
                                   second->n_outputs,
                                   .start = unit ? FTF_FROM_Y : FTF_FROM_STARTS});
    }
    apply_output(next, y, pass);
}

/* ---- Construction ---- */

static ftf_status pack_fan_in(layer *self, const void *weights, const void *bias)
{
    ftf_stage *stage = &self->stage;
    const ftf_kernels *kernels = stage->isa->kernels[stage->dtype];
    self->tile = kernels->tiles[FTF_TERM_product];
    self->packed = kernels->plan(stage->n_outputs, stage->n_inputs, 1, true);
    if (!(self->packed.values = ftf_allocate(self->packed.size)))
        return FTF_OUT_OF_MEMORY;
    const ftf_view plane = ftf_dense_view(weights, stage->dtype, stage->n_inputs);
    kernels->pack(&self->packed, &plane, bias);
    return FTF_OK;
}

/* G(x; t) / (G(x; t) + G(x; -t)) is a logistic unit with w = 4 t / b^2, and is 0 / 0 far out. */
static ftf_status pack_gaussian_ratio(layer *self, ftf_error *error)
{
    const ftf_dtype dtype = self->stage.dtype;
    const size_t size = ftf_array_size(&self->arrays[0]);
    char *weights = calloc(size + self->stage.n_outputs, ftf_item_size(dtype));
    if (!weights)
        return FTF_OUT_OF_MEMORY;
    bool finite = true;
    for (size_t i = 0; i < size; i++) {
        double t = ftf_read(self->arrays[0].data, dtype, i);
        double b = ftf_read(self->arrays[1].data, dtype, i);
        ftf_write(weights, dtype, i, 4 * (t / b) / b);
        finite &= isfinite(ftf_read(weights, dtype, i)) != 0;
    }
    ftf_status status = finite ? pack_fan_in(self, weights, weights + size * ftf_item_size(dtype))
                               : FTF_REFUSE(error, "b is so small that 4 * t / b^2 overflows");
    free(weights);
    return status;
}

static ftf_status check_names(const ftf_layer_kind *kind, const ftf_output_kind *output,
                              ftf_arrays arrays, ftf_error *error)
{
    ftf_array_spec specs[FTF_MAX_ARRAYS + FTF_MAX_PARAMETERS];
    size_t n_options = kind->takes_output_parameters ? output->n_parameters : 0;
    memcpy(specs, kind->arrays, kind->n_arrays * sizeof *specs);
    memcpy(specs + kind->n_arrays, output->parameters, n_options * sizeof *specs);
    return ftf_check_names(kind->name, arrays, specs, kind->n_arrays + n_options, error);
}

static ftf_status read_shape(layer *self, ftf_arrays arrays, ftf_error *error)
{
    const char *name = self->kind->arrays[0].name;
    const ftf_array *leading = ftf_array_named(arrays, name);
    if (!leading || leading->n_dimensions != 2)
        return FTF_REFUSE(error, "%s needs %s, a 2-D array of shape (n_units, n_inputs)",
                          self->kind->name, name);
    size_t n_units = leading->shape[0], n_inputs = leading->shape[1];
    if (ftf_min(n_units, n_inputs) < 1 || ftf_max(n_units, n_inputs) > FTF_MAX_WIDTH)
        return FTF_REFUSE(error, "%s must have 1 to %zu rows and columns, got shape (%zu, %zu)",
                          name, FTF_MAX_WIDTH, n_units, n_inputs);
    self->stage.n_outputs = n_units;
    self->stage.n_inputs = n_inputs;
    return FTF_OK;
}

static ftf_status build(layer *self, ftf_arrays arrays, ftf_error *error)
{
    ftf_stage *stage = &self->stage;
    const ftf_layer_kind *kind = self->kind;
    const ftf_output_kind *output = ftf_output_kind_named(kind->output);
    FTF_TRY(check_names(kind, output, arrays, error));
    FTF_TRY(read_shape(self, arrays, error));
    FTF_TRY(ftf_output_prepare(output, arrays, &self->output, error));
    stage->isa = self->output.isa;
    for (size_t i = 0; i < kind->n_arrays; i++)
        FTF_TRY(ftf_array_adopt(&kind->arrays[i], arrays, stage->dtype, stage->n_outputs,
                                stage->n_inputs, &self->arrays[i], error));
    if (kind->activation == FTF_GAUSSIAN_RATIO)
        FTF_TRY(pack_gaussian_ratio(self, error));
    else
        FTF_TRY(pack_fan_in(self, self->arrays[0].data, self->arrays[1].data));

    size_t vector_bytes = stage->isa->kernels[stage->dtype]->lanes * ftf_item_size(stage->dtype);
    stage->weight_bytes = self->packed.size;
    stage->scratch_per_row = ftf_scratch_size(stage->n_inputs, stage->dtype);
    stage->nanoseconds_per_row =
        NANOSECONDS_PER_VECTOR_STEP * (double)(self->packed.size / vector_bytes) +
        ftf_output_nanoseconds(stage->isa, stage->dtype, stage->n_outputs);
    return FTF_OK;
}

static void destroy(ftf_stage *stage)
{
    layer *self = (layer *)stage;
    for (size_t i = 0; i < FTF_MAX_ARRAYS; i++)
        ftf_array_free(&self->arrays[i]);
    ftf_output_release(&self->output);
    free(self->packed.values);
}

ftf_status ftf_layer_create(const char *name, ftf_dtype dtype, ftf_arrays arrays,
                            ftf_stage **result, ftf_error *error)
{
    const ftf_layer_kind *kind = ftf_layer_kind_named(name);
    if (!kind)
        return FTF_REFUSE(error, "there is no layer named '%.40s'", name);
    layer *self = ftf_stage_allocate(sizeof *self, destroy);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->kind = kind;
    self->stage.forward = forward;
    self->stage.has_dtype = true;
    self->stage.dtype = dtype;
    self->stage.n_arrays = kind->n_arrays;
    self->stage.arrays = self->arrays;
    return ftf_stage_finish(&self->stage, build(self, arrays, error), result);
}
