/* Chooses between lanes over a layer's units and lanes over its rows, which give the same bits. */
#include "model/layers/internal.h"

/* Costs are in vector operations, for as many rows as a vector has lanes. */
static double cost_of_turning(size_t n_columns, size_t lanes)
{
    return n_columns == 1   ? 0
           : n_columns <= 4 ? 4.0 * (double)n_columns
                            : 9.0 * (double)ftf_round_up(n_columns, lanes);
}

/* The fewest rows that are quicker by columns, or SIZE_MAX. */
static size_t break_even(const ftf_layer *layer, ftf_term term, const ftf_packed *packed,
                         bool has_columns)
{
    const size_t lanes = layer->kernels->lanes, m = packed->n_units, d = packed->n_features;
    const size_t n_lone = m - packed->first_lone_unit;
    const double step = ftf_term_operations(term);
    const double turning = cost_of_turning(ftf_sum_width(layer), lanes);
    const size_t n_steps =
        ftf_divide_up(packed->first_lone_unit, lanes) * d + n_lone * ftf_divide_up(d, lanes);
    const double by_rows = (double)lanes * (step * (double)n_steps + 6 + 10 * (double)n_lone) +
                           (has_columns ? turning : 0);
    const double by_columns = (double)(m * d) * (step + 2.5) + (double)(3 * lanes * n_lone) +
                              (has_columns ? 0 : turning) + cost_of_turning(m, lanes);
    const double setting_out = 300 + 30 * (double)(m * d);
    return by_columns < 0.85 * by_rows
               ? lanes * (2 + (size_t)(setting_out / (by_rows - by_columns)))
               : SIZE_MAX;
}

void ftf_plan_few_units(ftf_layer *layer)
{
    const size_t m = layer->stage.n_outputs;
    for (ftf_layer_sum *sum = layer->sums; sum < layer->sums + layer->n_sums; sum++) {
        sum->least_rows_to_turn = SIZE_MAX;
        if (m >= layer->kernels->lanes || layer->matrix_size ||
            (layer->metric && !layer->radial_factors))
            continue;
        const ftf_packed packed = layer->metric ? ftf_stored_chunk(&sum->stored, 0) : sum->packed;
        const ftf_term term = layer->metric ? FTF_TERM_square : sum->term;
        const size_t least = break_even(layer, term, &packed, false);
        sum->least_rows_to_turn = least <= FTF_LIGHT_BLOCK_ROWS ? least : SIZE_MAX;
        if (layer->kind->recipe == FTF_FAN_IN) /* which has this sum alone */
            layer->stage.takes_columns =
                break_even(layer, term, &packed, true) <= FTF_LIGHT_BLOCK_ROWS;
    }
}

size_t ftf_few_units_scratch(const ftf_layer *layer)
{
    const ftf_stage *stage = &layer->stage;
    bool turns = false;
    for (size_t i = 0; i < layer->n_sums; i++)
        turns |= layer->sums[i].least_rows_to_turn != SIZE_MAX;
    if (!turns && !stage->takes_columns)
        return 0;
    return ftf_scratch_size(turns ? ftf_sum_width(layer) : 0, stage->dtype) +
           ftf_scratch_size(stage->n_outputs, stage->dtype) + FTF_COLUMN_SCRATCH;
}

void ftf_run_by_columns(const ftf_layer *layer, ftf_tile_kernel *tile, const ftf_tile_job *given,
                        ftf_pass pass)
{
    const ftf_isa *isa = layer->stage.isa;
    const size_t d = ftf_sum_width(layer), m = given->n_units;
    ftf_tile_job job = *given;
    ftf_view x = *given->x;
    if (!ftf_has_plain_columns(&x)) {
        x = ftf_take_columns(&pass, d, x.dtype);
        ftf_copy(isa, given->x, &x, pass.n_rows, d);
    }
    const bool is_direct = ftf_has_plain_columns(given->y);
    const ftf_view y = is_direct ? *given->y : ftf_take_columns(&pass, m, x.dtype);
    job.x = &x;
    job.y = &y;
    job.column_scratch = pass.scratch;
    tile(&job);
    if (!is_direct)
        ftf_copy(isa, &y, given->y, pass.n_rows, m);
}
