#include "model/layers/internal.h"

#include <stdlib.h>
#include <string.h>

/* ---- What only the backward pass reads ---- */

/* A product's weights turned, or the planes of a term whose gradient takes no lone units. */
static ftf_status pack_planes_again(const ftf_layer *layer, const ftf_layer_sum *sum,
                                    ftf_packed *packed)
{
    const size_t d = sum->packed.n_features, m = layer->stage.n_outputs;
    ftf_view planes[FTF_MAX_PLANES];
    void *memory;
    FTF_TRY(ftf_view_planes(layer, sum->planes, d, planes, &memory));
    const ftf_view turned = ftf_transposed(planes[0]);
    const ftf_status status = sum->term == FTF_TERM_product
                                  ? ftf_pack_planes(layer->kernels, &turned, 1, d, m,
                                                    FTF_LONE_UNITS_TOGETHER, NULL, packed)
                                  : ftf_pack_planes(layer->kernels, planes, sum->packed.n_planes, m,
                                                    d, FTF_NO_LONE_UNITS, NULL, packed);
    free(memory);
    return status;
}

static ftf_status pack_mapped_rows(const ftf_layer *layer, const ftf_layer_sum *sum,
                                   ftf_packed *packed)
{
    const size_t d = layer->stage.n_inputs, m = layer->stage.n_outputs;
    ftf_view rows = sum->stored.rows;
    double *scratch = NULL;
    if (layer->metric_gradient.maps_rows) {
        if (!(scratch = malloc((4 + m) * d * sizeof(double))))
            return FTF_OUT_OF_MEMORY;
        rows.data = (char *)(scratch + 4 * d);
        ftf_map_rows(layer->metric, &sum->stored.rows, &rows, m, scratch);
    }
    const ftf_lone_units lone_units = ftf_gradient_takes_lone_units(layer->metric_gradient.term)
                                          ? FTF_LONE_UNITS_APART
                                          : FTF_NO_LONE_UNITS;
    ftf_status status = ftf_pack_planes(layer->kernels, &rows, 1, m, d, lone_units, NULL, packed);
    free(scratch);
    return status;
}

ftf_status ftf_layer_prepare_backward(const ftf_stage *stage, bool wants_dx)
{
    ftf_layer *layer = (ftf_layer *)stage; /* only this cache ever changes */
    for (ftf_layer_sum *sum = layer->sums; sum < layer->sums + layer->n_sums; sum++) {
        const bool has_misfits = sum->packed.first_lone_unit < sum->packed.n_units &&
                                 !ftf_gradient_takes_lone_units(sum->term);
        const bool is_product = !layer->metric && sum->term == FTF_TERM_product;
        if (sum->for_backward ||
            !(is_product ? wants_dx : layer->metric || layer->matrix_size || has_misfits))
            continue;
        ftf_packed *packed = calloc(1, sizeof *packed), *none = NULL;
        if (!packed)
            return FTF_OUT_OF_MEMORY;
        ftf_status status = layer->matrix_size ? ftf_pack_squares(layer, packed)
                            : layer->metric    ? pack_mapped_rows(layer, sum, packed)
                                               : pack_planes_again(layer, sum, packed);
        if (status != FTF_OK ||
            !atomic_compare_exchange_strong(&sum->for_backward, &none, packed)) {
            free(packed->values);
            free(packed);
        }
        FTF_TRY(status);
    }
    return FTF_OK;
}

/* ---- Sums ---- */

static bool is_one_product(const ftf_layer *layer)
{
    return layer->combination == FTF_ITSELF && !layer->metric &&
           layer->sums[0].term == FTF_TERM_product;
}

typedef struct {
    const ftf_layer *layer;
    ftf_view input, dx;
    char *totals;
    ftf_pass pass;
    bool *gives_up, wants_dx;
} backward_pass;

typedef struct {
    const ftf_layer *layer;
    ftf_view a, b, lines;
    size_t a_width, b_width, n_rows;
    ftf_tile_start start;
} turned_product;

static ftf_status run_lines(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const turned_product *p = context;
    /* The tile goes down all the lines for each panel, so long ones are taken a few at a time. */
    const size_t step = p->lines.row_stride > 1024 ? 4 * FTF_TILE_ROWS : count;
    for (const size_t end = first + count; first < end; first += step) {
        const ftf_view x = ftf_view_from(&p->a, 0, first), y = ftf_view_from(&p->lines, first, 0);
        ftf_run_turned_tile(p->layer, &x, &p->b, &y, ftf_min(step, end - first), p->b_width,
                            p->n_rows, p->start);
    }
    return FTF_OK;
}

static void run_turned_product(turned_product *p, size_t n_threads)
{
    if (n_threads == 1)
        run_lines(p, 0, p->a_width, 0);
    else
        ftf_parallel_for(&(ftf_job){run_lines, p, p->a_width, ftf_divide_up(p->a_width, n_threads),
                                    .n_threads = (int)n_threads});
}

/* Two more products on the forward tile: dx = G @ w, and the gradient x.T @ G or G.T @ x. */
static void product_backward(backward_pass b, const ftf_layer_sum *sum, const ftf_view *cotangents)
{
    const ftf_layer *layer = b.layer;
    const size_t d = sum->packed.n_features, m = layer->stage.n_outputs, n_rows = b.pass.n_rows;
    const size_t n_threads = ftf_unit_threads(layer, b.pass, 1);
    if (b.wants_dx)
        ftf_share_tile(
            layer->kernels->tiles[FTF_TERM_product],
            &(ftf_tile_job){sum->for_backward, cotangents, &b.dx, n_rows, 0, m, 0, d,
                            .start = is_one_product(layer) ? FTF_FROM_NOTHING : FTF_FROM_Y},
            n_threads);
    if (b.pass.wants_only_dx)
        return;
    const ftf_dtype dtype = layer->stage.dtype;
    void *total = ftf_line(layer, b.totals, sum->gradient_lines[0]);
    turned_product p = {
        layer, b.input, *cotangents, ftf_dense_view(total, dtype, layer->padded_units),
        d,     m,       n_rows,      FTF_FROM_Y};
    if (layer->totals_by_unit) {
        p = (turned_product){layer,
                             *cotangents,
                             ftf_take_padded(&b.pass, d, dtype),
                             ftf_dense_view(total, dtype, ftf_round_up(d, layer->kernels->lanes)),
                             m,
                             d,
                             n_rows,
                             FTF_FROM_Y};
        ftf_copy(layer->stage.isa, &b.input, &p.b, n_rows, d);
        ftf_diversion *diversion = ftf_diversion_in(layer, b.totals);
        if (diversion->gradient) {
            p.lines = ftf_dense_view(diversion->gradient, dtype, d);
            p.start = diversion->is_begun ? FTF_FROM_Y : FTF_FROM_NOTHING;
            diversion->is_begun = true;
        }
    }
    run_turned_product(&p, n_threads);
}

static void sum_backward(backward_pass b, const ftf_layer_sum *sum, const ftf_view *cotangents,
                         const ftf_view *results)
{
    const ftf_layer *layer = b.layer;
    const ftf_metric_gradient *metric = layer->metric ? &layer->metric_gradient : NULL;
    if (layer->matrix_size) {
        ftf_matrices_backward(layer, &b.input, cotangents, b.wants_dx ? &b.dx : NULL, b.totals,
                              b.pass);
        return;
    }
    if (!metric && sum->term == FTF_TERM_product) {
        product_backward(b, sum, cotangents);
        return;
    }
    const ftf_packed *for_backward = sum->for_backward;
    ftf_gradient_job job = {
        .packed = for_backward ? for_backward : &sum->packed,
        .x = &b.input,
        .dx = b.wants_dx ? &b.dx : NULL,
        .cotangents = cotangents,
        .results = results,
        .n_rows = b.pass.n_rows,
        .next_offset = layer->next_offset,
        .skips_nan = layer->stage.marginalizes,
        .power = metric                         ? metric->power
                 : sum->term == FTF_TERM_square ? 1
                                                : layer->power,
        .scratch = b.pass.scratch,
        .gives_up = b.gives_up,
    };
    for (size_t k = 0; k < FTF_MAX_GRADIENTS; k++)
        job.gradients[k] = ftf_line(layer, b.totals, sum->gradient_lines[k]);
    layer->kernels->gradients[metric ? metric->term : sum->term](&job);
}

static void sums_backward(backward_pass b, const ftf_view *cotangents, const ftf_view *results)
{
    const ftf_layer *layer = b.layer;
    const ftf_metric_gradient *metric = &layer->metric_gradient;
    const ftf_view rows = b.input;
    if (layer->metric ? metric->is_zero
                      : layer->sums[0].term == FTF_TERM_hinge && layer->power == 0)
        return;
    if (layer->metric && metric->maps_rows) {
        b.input = ftf_take_scratch(&b.pass, layer->stage.n_inputs, rows.dtype);
        ftf_map_rows(layer->metric, &rows, &b.input, b.pass.n_rows, (double *)b.pass.scratch);
    }
    if (layer->starts_from_bias && !b.pass.wants_only_dx)
        layer->kernels->total_columns(cotangents, b.pass.n_rows, layer->stage.n_outputs, NULL,
                                      false,
                                      ftf_line(layer, b.totals, ftf_first_line(layer, "bias")));
    for (size_t i = 0; i < layer->n_sums; i++)
        sum_backward(b, &layer->sums[i], &cotangents[i], &results[i]);
    if (layer->metric && metric->pulls_back && b.wants_dx)
        ftf_pull_back(layer->metric, &rows, &b.dx, b.pass.n_rows, (double *)b.pass.scratch);
}

/* ---- Layers ---- */

size_t ftf_layer_backward_scratch(const ftf_layer *layer)
{
    const ftf_stage *stage = &layer->stage;
    const size_t units = ftf_padded_size(stage->n_outputs, stage->dtype);
    const size_t features = ftf_scratch_size(ftf_sum_width(layer), stage->dtype);
    const size_t for_sums = ftf_scratch_size(4 * stage->n_inputs, FTF_FLOAT64);
    return stage->scratch_per_row + 2 * layer->n_sums * units + 2 * features +
           ftf_max(for_sums, FTF_GRADIENT_SCRATCH) +
           (layer->expansion ? layer->expansion->backward_scratch_per_row : 0);
}

static void take_sums(const ftf_layer *layer, ftf_view *sums, ftf_pass *pass)
{
    const size_t m = layer->stage.n_outputs;
    for (size_t i = 0; i < layer->n_sums; i++)
        sums[i] = ftf_take_padded(pass, m, layer->stage.dtype);
    /* A product never writes past a row, so narrow ones adjoin and their slopes waste no lanes. */
    if (is_one_product(layer) && m <= FTF_UNIT_BLOCK)
        sums[0] = ftf_dense_view(sums[0].data, layer->stage.dtype, m);
}

void ftf_layer_record(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const ftf_layer *layer = (const ftf_layer *)stage;
    if (!y && layer->combination == FTF_ITSELF && !layer->kind->output)
        return;
    ftf_view sums[2];
    take_sums(layer, sums, &pass);
    const ftf_view input = ftf_layer_input(layer, x, &pass);
    for (size_t i = 0; i < layer->n_sums; i++)
        ftf_run_sum(layer, &layer->sums[i], &input, &sums[i], pass, 0, stage->n_outputs);
    if (y)
        ftf_finish_units(layer, &input, sums, y, pass, 0, stage->n_outputs);
    /* A plain product needs no results, so it keeps slopes, which a Jacobian then finds only once.
     */
    if (layer->combination == FTF_ITSELF && layer->kind->output && !pass.omits_last_output)
        ftf_output_find_slopes(&layer->output, sums, pass.n_rows, stage->n_outputs);
}

/* Returns false, with the totals untouched, if a float32 kernel gave up. */
static bool try_backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                         const ftf_view *dx, char *totals, ftf_pass pass)
{
    bool gave_up = false, *const gives_up = stage->dtype == FTF_FLOAT32 ? &gave_up : NULL;
    const ftf_layer *layer = (const ftf_layer *)stage;
    const size_t m = stage->n_outputs, n_rows = pass.n_rows, width = ftf_sum_width(layer);
    const bool combines = layer->combination != FTF_ITSELF;
    const bool has_output = layer->kind->output && !pass.omits_last_output;
    ftf_view sums[2], cotangents[2];
    take_sums(layer, sums, &pass);
    take_sums(layer, cotangents, &pass);
    if (has_output && !combines) /* the slopes are there */
        cotangents[0] = sums[0];
    const ftf_view plain = ftf_plain_input(stage, x, stage->dtype, &pass);
    const ftf_view input = ftf_layer_input(layer, &plain, &pass);
    const ftf_view to_input = !dx                ? (ftf_view){0}
                              : layer->expansion ? ftf_take_scratch(&pass, width, stage->dtype)
                                                 : *dx;

    ftf_combine_job job = ftf_combining(layer, sums, n_rows, 0, m);
    if (combines && has_output) {
        layer->kernels->combine(&job, cotangents);
        ftf_repair_far_logits(layer, &input, cotangents, pass);
        ftf_output_find_slopes(&layer->output, cotangents, n_rows, m);
    }
    if (has_output)
        ftf_output_chain(&layer->output, dy, cotangents, cotangents, n_rows, m);
    else
        ftf_copy(stage->isa, dy, cotangents, n_rows, m);
    if (combines) {
        memcpy(job.cotangents, cotangents, layer->n_sums * sizeof *cotangents);
        for (size_t k = 0; k < FTF_MAX_GRADIENTS; k++)
            job.gradients[k] = ftf_line(layer, totals, layer->unit_lines[k]);
        job.gives_up = gives_up;
        layer->kernels->combine_backward(&job);
        if (gave_up)
            return false;
    }

    const size_t row_size = width * ftf_item_size(stage->dtype);
    const size_t n_runs = ftf_rows_adjoin(&to_input, width) ? 1 : n_rows;
    for (size_t run = 0; dx && !is_one_product(layer) && run < n_runs; run++)
        memset(ftf_row(&to_input, run), 0, row_size * (n_rows / n_runs));
    sums_backward((backward_pass){layer, input, to_input, totals, pass, gives_up, dx}, cotangents,
                  sums);
    if (layer->expansion && dx)
        layer->expansion->backward(layer->expansion, &plain, &to_input, dx, NULL, pass);
    return !gave_up;
}

void ftf_layer_backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                        const ftf_view *dx, char *totals, ftf_pass pass)
{
    if (try_backward(stage, x, dy, dx, totals, pass))
        return;
    /* Row by row, so that the others keep their float32 bits. */
    const size_t n_rows = pass.n_rows;
    pass.n_rows = 1;
    for (size_t row = 0; row < n_rows; row++) {
        const ftf_view own_x = ftf_view_from(x, row, 0), own_dy = ftf_view_from(dy, row, 0);
        const ftf_view place = dx ? ftf_view_from(dx, row, 0) : own_x, *own_dx = dx ? &place : NULL;
        ftf_layer_record(stage, &own_x, NULL, pass);
        if (try_backward(stage, &own_x, &own_dy, own_dx, totals, pass))
            continue;
        const ftf_status status =
            ftf_widen_backward((const ftf_layer *)stage, &own_x, &own_dy, own_dx, totals, pass);
        if (status != FTF_OK)
            ftf_notes_of(pass)->status = status;
    }
}

/* ---- Jacobians ---- */

bool ftf_layer_has_slopes(const ftf_layer *layer)
{
    return is_one_product(layer) && !layer->expansion && !layer->output.kind->is_logarithm;
}

void ftf_layer_apply_slopes(const ftf_stage *stage, ftf_slopes at, const ftf_view *from,
                            const ftf_view *to, ftf_pass pass)
{
    const ftf_layer *layer = (const ftf_layer *)stage;
    const size_t m = stage->n_outputs, n_rows = pass.n_rows;
    const bool has_output = layer->kind->output;
    ftf_view slopes[2];
    take_sums(layer, slopes, &(ftf_pass){at.kept, .n_rows = pass.n_rows});
    const ftf_view of_sums = ftf_take_scratch(&pass, m, stage->dtype);
    if (at.goes_back && has_output)
        ftf_output_chain(&layer->output, from, slopes, &of_sums, n_rows, m);
    const ftf_packed *weights = at.goes_back ? layer->sums[0].for_backward : &layer->sums[0].packed;
    ftf_share_tile(layer->kernels->tiles[FTF_TERM_product],
                   &(ftf_tile_job){weights, at.goes_back && has_output ? &of_sums : from,
                                   !at.goes_back && has_output ? &of_sums : to, n_rows,
                                   .n_features = weights->n_features, .n_units = weights->n_units},
                   ftf_unit_threads(layer, pass, 1));
    if (!at.goes_back && has_output)
        ftf_output_chain(&layer->output, &of_sums, slopes, to, n_rows, m);
}
