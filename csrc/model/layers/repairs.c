/* Redoes on the float64 kernels the rare results that float32 cannot get right, deciding from each
 * row alone. Forward, nothing may be allocated, so planes are widened a patch at a time. */
#include "model/layers/internal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Activations that overflowed ---- */

/* Sized for the stack. The units fill whole vectors of every kernel set. */
enum { ROWS = 24, UNITS = 8, FEATURES = 16 };

static const ftf_kernels *wide_kernels(const ftf_layer *layer)
{
    return layer->stage.isa->kernels[FTF_FLOAT64];
}

static ftf_view wide_view(double *values, size_t n_columns)
{
    return ftf_dense_view(values, FTF_FLOAT64, n_columns);
}

static void run_wide_sum(const ftf_layer *layer, const ftf_layer_sum *sum, const ftf_view *input,
                         const ftf_view *y, size_t n_rows, size_t first_unit, size_t n_units)
{
    if (layer->matrix_size) {
        for (size_t row = 0; row < n_rows; row++)
            for (size_t i = 0; i < n_units; i++)
                ((double *)ftf_row(y, row))[i] =
                    ftf_wide_form(layer, ftf_row(input, row), first_unit + i);
        return;
    }
    const ftf_kernels *kernels = wide_kernels(layer);
    const size_t n_planes = sum->packed.n_planes, n_features = sum->packed.n_features;
    _Alignas(FTF_ALIGNMENT) double values[(1 + FTF_MAX_PLANES * FEATURES) * UNITS];
    double starts[UNITS], dense[FTF_MAX_PLANES][UNITS * FEATURES], features[ROWS * 2 * FEATURES];
    const ftf_view x = wide_view(features, 2 * FEATURES), next = ftf_view_from(&x, 0, FEATURES);
    for (size_t unit = 0; sum->has_starts && unit < n_units; unit++)
        starts[unit] = ftf_read(sum->packed.values, FTF_FLOAT32, first_unit + unit);

    ftf_tile_start start = sum->has_starts ? FTF_FROM_STARTS : FTF_FROM_NOTHING;
    for (size_t first = 0; first < n_features; first += FEATURES, start = FTF_FROM_Y) {
        const size_t count = ftf_min(FEATURES, n_features - first);
        ftf_view planes[FTF_MAX_PLANES];
        for (size_t i = 0; i < n_planes; i++) {
            planes[i] = wide_view(dense[i], count);
            ftf_fill_plane(layer, sum->planes[i], (ftf_patch){first_unit, n_units, first, count},
                           &planes[i]);
        }
        ftf_packed packed = kernels->plan(n_units, count, n_planes, FTF_NO_LONE_UNITS);
        packed.values = values;
        kernels->pack(&packed, planes, sum->has_starts ? starts : NULL);
        const ftf_view own = ftf_view_from(input, 0, first);
        const ftf_view partners = ftf_view_from(&own, 0, layer->next_offset);
        ftf_copy(layer->stage.isa, &own, &x, n_rows, count);
        ftf_copy(layer->stage.isa, &partners, &next, n_rows, count);
        kernels->tiles[sum->term](
            &(ftf_tile_job){&packed, &x, y, n_rows, 0, count, 0, n_units, start, NULL, layer->power,
                            layer->stage.marginalizes, .next_offset = FEATURES});
    }
}

static void run_wide_units(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                           size_t n_rows, size_t first_unit, size_t n_units)
{
    double second[ROWS * UNITS], planes[FTF_MAX_PLANES][UNITS] = {0};
    const ftf_view sums[2] = {*y, wide_view(second, UNITS)};
    for (size_t i = 0; i < layer->n_sums; i++)
        run_wide_sum(layer, &layer->sums[i], input, &sums[i], n_rows, first_unit, n_units);
    ftf_combine_job job = ftf_combining(layer, sums, n_rows, first_unit, n_units);
    for (size_t i = 0; i < layer->n_unit_planes; i++)
        for (size_t unit = 0; unit < n_units; unit++)
            planes[i][unit] = ftf_read(job.planes, FTF_FLOAT32, i * job.plane_stride + unit);
    job.planes = planes;
    job.plane_stride = UNITS;
    wide_kernels(layer)->combine(&job, y);
}

/* Whether the row has a NaN that its results must pass on. */
static bool is_spoiled(const ftf_layer *layer, const ftf_view *input, size_t row)
{
    for (size_t i = 0; !layer->stage.marginalizes && i < ftf_sum_width(layer); i++)
        if (isnan(ftf_read(ftf_row(input, row), input->dtype, i)))
            return true;
    return false;
}

/* Of up to ROWS rows. Finite results stay, so no unit's bits depend on those beside it. */
static void widen_rows(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                       size_t n_rows, size_t first_unit, size_t n_units)
{
    bool spoiled[ROWS];
    for (size_t row = 0; row < n_rows; row++)
        spoiled[row] = is_spoiled(layer, input, row);
    for (size_t unit = 0; unit < n_units; unit += UNITS) {
        const size_t count = ftf_min(UNITS, n_units - unit);
        double wide[ROWS * UNITS];
        const ftf_view results = wide_view(wide, UNITS);
        bool has_results = false;
        for (size_t row = 0; row < n_rows; row++) {
            float *narrow = (float *)ftf_row(y, row) + unit;
            for (size_t i = 0; !spoiled[row] && i < count; i++) {
                if (isfinite(narrow[i]))
                    continue;
                if (!has_results)
                    run_wide_units(layer, input, &results, n_rows, first_unit + unit, count);
                has_results = true;
                narrow[i] = (float)wide[row * UNITS + i];
            }
        }
    }
}

/* A product of hinges is 0 if one is, even where the others overflow float64. */
static void close_hinges(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                         size_t n_rows, size_t n_units)
{
    for (size_t row = 0; row < n_rows; row++) {
        if (!ftf_stage_accepts(&layer->stage, input, row))
            continue;
        for (size_t unit = 0; unit < n_units; unit++)
            if (isnan(ftf_read(ftf_row(y, row), y->dtype, unit)))
                ftf_write(ftf_row(y, row), y->dtype, unit, 0);
    }
}

void ftf_repair_overflows(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                          size_t n_rows, size_t first_unit, size_t n_units)
{
    const bool has_hinges = layer->kind->term == FTF_TERM_hinge;
    if (!layer->overflows_partway && !has_hinges)
        return;
    for (size_t row = 0; row < n_rows; row += ROWS) {
        ftf_view rest = ftf_view_from(y, row, 0);
        if ((row += layer->kernels->find_non_finite(&rest, n_rows - row, n_units)) == n_rows)
            return;
        rest = ftf_view_from(y, row, 0);
        const ftf_view x = ftf_view_from(input, row, 0);
        const size_t count = ftf_min(ROWS, n_rows - row);
        if (layer->overflows_partway)
            widen_rows(layer, &x, &rest, count, first_unit, n_units);
        if (has_hinges)
            close_hinges(layer, &x, &rest, count, n_units);
    }
}

/* ---- Logits that lost their differences ---- */

/* Below this, float32 logits have too few digits left for their differences. */
#define FAR_LOGIT -512

static bool is_far(const ftf_layer *layer, const ftf_view *x, const ftf_view *logits, size_t row)
{
    const float *values = ftf_row(logits, row);
    for (size_t unit = 0; unit < layer->stage.n_outputs; unit++)
        if (!(values[unit] < FAR_LOGIT))
            return false;
    return ftf_stage_accepts(&layer->stage, x, row);
}

void ftf_repair_far_logits(const ftf_layer *layer, const ftf_view *x, const ftf_view *logits,
                           ftf_pass pass)
{
    const size_t m = layer->stage.n_outputs, n_rows = pass.n_rows;
    for (size_t first = 0, end; layer->wide_metric && first < n_rows; first = end + 1) {
        for (end = first; end < n_rows && is_far(layer, x, logits, end);)
            end++;
        if (end == first)
            continue;
        ftf_pass run = pass;
        run.n_rows = (uint16_t)(end - first);
        const ftf_view rows = ftf_view_from(x, first, 0);
        const ftf_view distances = ftf_take_scratch(&run, m, FTF_FLOAT64);
        ftf_run_distances(layer, &layer->wide_centers, &rows, &distances, run, 0, m);
        for (size_t row = first; row < end; row++)
            layer->wide_metric->kernels->shift_logits(ftf_row(&distances, row - first),
                                                      layer->unit_planes, ftf_row(logits, row), m,
                                                      FAR_LOGIT);
    }
}

/* ---- Gradients that would overflow ---- */

static ftf_status make_twin(const ftf_layer *layer)
{
    const ftf_layer_kind *kind = layer->kind;
    ftf_array arrays[FTF_MAX_ARRAYS + 1];
    size_t count = layer->stage.n_arrays;
    memcpy(arrays, layer->arrays, count * sizeof *arrays);
    const double power = kind->power.name ? layer->power / kind->fixed_power : 0;
    if (kind->power.name)
        arrays[count++] = (ftf_array){.name = kind->power.name, &power, FTF_FLOAT64};
    ftf_stage *twin, *none = NULL;
    ftf_error error;
    FTF_TRY(ftf_layer_create(kind->name, FTF_FLOAT64, (ftf_arrays){arrays, count},
                             &(ftf_layer_options){.marginalizes = layer->stage.marginalizes}, &twin,
                             &error));
    const ftf_status status = ftf_layer_prepare_backward(twin, true);
    if (status != FTF_OK ||
        !atomic_compare_exchange_strong(&((ftf_layer *)layer)->twin, &none, twin))
        ftf_stage_release(twin);
    return status;
}

static void add_narrowed(void *to, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((float *)to)[i] += (float)((const double *)from)[i];
}

static void add_wide_totals(const ftf_layer *layer, const ftf_layer *twin, char *totals,
                            char *wide_totals)
{
    if (layer->matrix_size) {
        add_narrowed(totals, wide_totals, ftf_array_size(&layer->arrays[0]));
        add_narrowed(ftf_matrix_totals(layer, totals), ftf_matrix_totals(twin, wide_totals),
                     ftf_array_size(&layer->arrays[1]));
        return;
    }
    for (size_t line = 0; line < layer->n_lines; line++)
        add_narrowed(ftf_line(layer, totals, line), ftf_line(twin, wide_totals, line),
                     layer->stage.n_outputs);
}

ftf_status ftf_widen_backward(const ftf_layer *layer, const ftf_view *x, const ftf_view *dy,
                              const ftf_view *dx, char *totals, ftf_pass pass)
{
    if (!layer->twin)
        FTF_TRY(make_twin(layer));
    const ftf_layer *twin = (const ftf_layer *)layer->twin;
    const ftf_stage *stage = &twin->stage;
    const size_t d = stage->n_inputs, m = stage->n_outputs;
    const size_t per_row = stage->backward_scratch_per_row + ftf_scratch_size(d, FTF_FLOAT64) +
                           ftf_scratch_size(m, FTF_FLOAT64);
    char *wide_totals = ftf_allocate(stage->totals_bytes + pass.n_rows * per_row);
    if (!wide_totals)
        return FTF_OUT_OF_MEMORY;
    memset(wide_totals, 0, stage->totals_bytes);
    const ftf_view plain = ftf_plain_input(&layer->stage, x, FTF_FLOAT32, &pass);
    pass.scratch = wide_totals + stage->totals_bytes;
    pass.has_notes = false;
    const ftf_view wide_dy = ftf_take_scratch(&pass, m, FTF_FLOAT64);
    const ftf_view wide_dx = ftf_take_scratch(&pass, d, FTF_FLOAT64);
    ftf_copy(stage->isa, dy, &wide_dy, pass.n_rows, m);
    ftf_layer_record(stage, &plain, NULL, pass);
    ftf_layer_backward(stage, &plain, &wide_dy, &wide_dx, wide_totals, pass);
    if (dx)
        ftf_copy(stage->isa, &wide_dx, dx, pass.n_rows, d);
    if (!pass.wants_only_dx) /* or the totals have not been opened */
        add_wide_totals(layer, twin, totals, wide_totals);
    free(wide_totals);
    return FTF_OK;
}
