#include "model/layers/internal.h"
#include "runtime/threads.h"

#include <math.h>

/* ---- Sums ---- */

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
    job.upcoming = NULL; /* it belongs to one thread */
    shared->tile(&job);
    return FTF_OK;
}

size_t ftf_unit_threads(const ftf_layer *layer, ftf_pass pass, double share)
{
    if (pass.n_threads == 1)
        return 1;
    const double nanoseconds = share * ftf_stage_nanoseconds(&layer->stage, pass.n_rows);
    return ftf_min(pass.n_threads, ftf_threads_worth(nanoseconds));
}

void ftf_share_tile(ftf_tile_kernel *tile, const ftf_tile_job *job, size_t n_threads)
{
    if (n_threads == 1) {
        tile(job);
        return;
    }
    ftf_parallel_for(&(ftf_job){
        .run = run_some_units,
        .context = &(shared_units){tile, *job},
        .n_items = job->n_units,
        .items_per_task = ftf_round_up(ftf_divide_up(job->n_units, n_threads), FTF_UNIT_BLOCK),
        .n_threads = (int)n_threads,
    });
}

/* To hamming a NaN is one more mismatch, but a layer passes it on. */
static void spread_nan(const ftf_layer *layer, const ftf_view *x, const ftf_view *y, size_t n_rows,
                       size_t n_units)
{
    for (size_t row = 0; row < n_rows; row++) {
        const ftf_view rest = ftf_view_from(x, row, 0);
        row += layer->kernels->find_non_finite(&rest, n_rows - row, layer->stage.n_inputs);
        for (size_t unit = 0; row < n_rows && unit < n_units; unit++)
            ftf_write(ftf_row(y, row), y->dtype, unit, NAN);
    }
}

void ftf_run_distances(const ftf_layer *layer, const ftf_stored *stored, const ftf_view *x,
                       const ftf_view *y, ftf_pass pass, size_t first_unit, size_t n_units)
{
    atomic_bool cancelled = false;
    ftf_block block;
    block.cancel = NULL;
    block.cancelled = &cancelled;
    block.n_ever_redone = 0;
    ftf_block_lay_out(&block, stored, pass.n_rows, pass.scratch);
    block.upcoming = ftf_upcoming_of(pass);
    ftf_block_load_queries(&block, x, pass.n_rows);
    for (size_t column = 0; column < n_units; column += stored->chunk_rows) {
        ftf_block_load_chunk(&block, first_unit + column);
        for (size_t row = 0; row < pass.n_rows; row += block.strip_rows) {
            const ftf_view place = ftf_view_from(y, row, column);
            size_t count = ftf_min(block.strip_rows, pass.n_rows - row);
            stored->metric->kernels->distance->finish(ftf_block_sum_strip(&block, row, count),
                                                      &place);
        }
    }
    if (layer->metric->finishing.finish == FTF_SHARE)
        spread_nan(layer, x, y, pass.n_rows, n_units);
}

void ftf_run_sum(const ftf_layer *layer, const ftf_layer_sum *sum, const ftf_view *input,
                 const ftf_view *y, ftf_pass pass, size_t first_unit, size_t n_units)
{
    if (layer->metric) {
        ftf_run_distances(layer, &sum->stored, input, y, pass, first_unit, n_units);
    } else if (layer->matrix_size) {
        ftf_run_matrices(layer, input, y, pass, first_unit, n_units);
    } else if (sum->packed.n_features == 0) {
        ftf_view starts = ftf_dense_view(sum->packed.values, y->dtype, 0);
        starts = ftf_view_from(&starts, 0, first_unit);
        ftf_copy(layer->stage.isa, &starts, y, pass.n_rows, n_units);
    } else {
        /* Skipping costs this light term enough to be a kernel of its own. */
        const bool skips = layer->stage.marginalizes && sum->term == FTF_TERM_scaled_square;
        const ftf_tile_job job = {&sum->packed,
                                  input,
                                  y,
                                  pass.n_rows,
                                  0,
                                  sum->packed.n_features,
                                  first_unit,
                                  n_units,
                                  sum->has_starts ? FTF_FROM_STARTS : FTF_FROM_NOTHING,
                                  NULL,
                                  layer->power,
                                  layer->stage.marginalizes,
                                  .next_offset = layer->next_offset,
                                  .upcoming = ftf_upcoming_of(pass)};
        ftf_tile_kernel *tile =
            layer->kernels->tiles[skips ? FTF_TERM_known_scaled_square : sum->term];
        if (pass.n_rows >= sum->least_rows_to_turn ||
            ftf_keeps_columns(&layer->stage, input, pass.n_rows))
            ftf_run_by_columns(layer, tile, &job, pass);
        else
            ftf_share_tile(
                tile, &job,
                ftf_unit_threads(layer, pass, (double)n_units / (double)layer->stage.n_outputs));
    }
}

/* ---- Layers ---- */

size_t ftf_layer_scratch(const ftf_layer *layer)
{
    const ftf_stage *stage = &layer->stage, *expansion = layer->expansion;
    size_t size = ftf_scratch_size(stage->n_inputs, stage->dtype);
    if (expansion)
        size += ftf_scratch_size(expansion->n_outputs, stage->dtype) + expansion->scratch_per_row;
    if (layer->combination != FTF_ITSELF)
        size += ftf_scratch_size(ftf_min(stage->n_outputs, FTF_FEW_UNITS), stage->dtype);
    if (layer->n_sums == 2)
        size += ftf_scratch_size(stage->n_outputs, stage->dtype);
    ftf_block block;
    const size_t narrow =
        layer->metric ? ftf_block_lay_out(&block, &layer->sums[0].stored, 1, NULL) : 0;
    const size_t wide = layer->wide_metric
                            ? ftf_scratch_size(stage->n_outputs, FTF_FLOAT64) +
                                  ftf_block_lay_out(&block, &layer->wide_centers, 1, NULL)
                            : 0;
    return size + ftf_max(ftf_max(narrow, wide), ftf_few_units_scratch(layer)) +
           ftf_matrices_scratch(layer);
}

ftf_view ftf_layer_input(const ftf_layer *layer, const ftf_view *x, ftf_pass *pass)
{
    const ftf_view plain = ftf_plain_input(&layer->stage, x, layer->stage.dtype, pass);
    if (!layer->expansion)
        return plain;
    const ftf_view expanded = ftf_take_scratch(pass, layer->expansion->n_outputs, plain.dtype);
    layer->expansion->forward(layer->expansion, &plain, &expanded, *pass);
    return expanded;
}

ftf_combine_job ftf_combining(const ftf_layer *layer, const ftf_view *sums, size_t n_rows,
                              size_t first_unit, size_t n_units)
{
    return (ftf_combine_job){
        .combination = layer->combination,
        .sums = {sums[0], sums[layer->n_sums - 1]},
        .planes = (char *)layer->unit_planes + first_unit * ftf_item_size(layer->stage.dtype),
        .plane_stride = layer->padded_units,
        .n_rows = n_rows,
        .n_units = n_units,
        .power = layer->power,
    };
}

void ftf_finish_units(const ftf_layer *layer, const ftf_view *input, const ftf_view *sums,
                      const ftf_view *y, ftf_pass pass, size_t first_unit, size_t n_units)
{
    bool may_have_overflowed = true; /* two sums are checked as they are combined, for less */
    if (layer->combination != FTF_ITSELF) {
        ftf_combine_job job = ftf_combining(layer, sums, pass.n_rows, first_unit, n_units);
        job.gives_up = &may_have_overflowed;
        layer->kernels->combine(&job, y);
    } else if (sums->data != y->data) {
        ftf_copy(layer->stage.isa, sums, y, pass.n_rows, n_units);
    }
    if (may_have_overflowed)
        ftf_repair_overflows(layer, input, y, pass.n_rows, first_unit, n_units);
    if (pass.omits_last_output)
        return;
    ftf_repair_far_logits(layer, input, y, pass);
    ftf_output_apply(&layer->output, y, pass.n_rows, n_units);
}

void ftf_run_any_units(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                       ftf_pass pass, size_t first_unit, size_t n_units)
{
    ftf_view sums[2] = {*y, *y};
    if (layer->combination != FTF_ITSELF && n_units < FTF_FEW_UNITS)
        sums[0] = ftf_take_scratch(&pass, n_units, y->dtype);
    ftf_run_sum(layer, &layer->sums[0], input, sums, pass, first_unit, n_units);
    if (layer->n_sums == 2) {
        sums[1] = ftf_take_scratch(&pass, n_units, y->dtype);
        ftf_run_sum(layer, &layer->sums[1], input, &sums[1], pass, first_unit, n_units);
    }
    ftf_finish_units(layer, input, sums, y, pass, first_unit, n_units);
}

static void run_units(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                      ftf_pass pass, size_t first_unit, size_t n_units)
{
    if (layer->radial_factors)
        ftf_run_radial(layer, input, y, pass, first_unit, n_units);
    else
        ftf_run_any_units(layer, input, y, pass, first_unit, n_units);
}

void ftf_layer_forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const ftf_layer *layer = (const ftf_layer *)stage;
    const ftf_view input =
        ftf_keeps_columns(stage, x, pass.n_rows) ? *x : ftf_layer_input(layer, x, &pass);
    run_units(layer, &input, y, pass, 0, stage->n_outputs);
}

/* ---- A wide layer and a narrow one ---- */

bool ftf_layers_pair_up(const ftf_stage *first, const ftf_stage *second)
{
    return first->n_outputs > FTF_FEATURE_BLOCK && second->n_outputs <= FTF_FEATURE_BLOCK &&
           first->forward == ftf_layer_forward && second->forward == ftf_layer_forward &&
           ((const ftf_layer *)first)->output.kind->form != FTF_SOFTMAX &&
           ((const ftf_layer *)second)->kind->recipe == FTF_FAN_IN;
}

size_t ftf_layer_pair_scratch(const ftf_stage *first)
{
    return first->scratch_per_row + ftf_scratch_size(FTF_FEATURE_BLOCK, first->dtype);
}

void ftf_layer_pair_forward(const ftf_stage *first, const ftf_stage *second, const ftf_view *x,
                            const ftf_view *y, ftf_pass pass)
{
    const ftf_layer *wide = (const ftf_layer *)first, *next = (const ftf_layer *)second;
    const bool omits_output = pass.omits_last_output;
    pass.omits_last_output = false;
    const ftf_view input = ftf_layer_input(wide, x, &pass);
    char *buffer = ftf_take_scratch(&pass, FTF_FEATURE_BLOCK, first->dtype).data;
    for (size_t unit = 0; unit < first->n_outputs; unit += FTF_FEATURE_BLOCK) {
        size_t count = ftf_min(FTF_FEATURE_BLOCK, first->n_outputs - unit);
        ftf_view values = ftf_dense_view(buffer, first->dtype, count);
        run_units(wide, &input, &values, pass, unit, count);
        next->kernels->tiles[FTF_TERM_product](
            &(ftf_tile_job){&next->sums[0].packed, &values, y, pass.n_rows, unit, count, 0,
                            second->n_outputs, .start = unit ? FTF_FROM_Y : FTF_FROM_STARTS});
    }
    if (!omits_output)
        ftf_output_apply(&next->output, y, pass.n_rows, second->n_outputs);
}
