/* The forward pass of Euclidean radial layers, which is nearly all the time of a kernel machine. It
 * leaves to the general path any row whose squares are too small or large for it. */
#include "model/layers/internal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With the most units of a chunk, these fit in L1 beside a panel. */
#define STRIP_ROWS (2 * FTF_TILE_ROWS)

/* A few units go as one long row of several of their own, whose factors repeat. */
static size_t rows_at_once(const ftf_layer *layer)
{
    const size_t m = layer->stage.n_outputs;
    return m < FTF_FEW_UNITS ? STRIP_ROWS * (FTF_FEW_UNITS / m) : 1;
}

typedef struct {
    ftf_radial_form form;
    double factor; /* of (r / b)^2 */
} shortcut;

static shortcut shortcut_to(size_t output)
{
    static const shortcut known[FTF_N_ELEMENTWISE_OUTPUTS] = {
        [FTF_OUTPUT_gaussian] = {FTF_DECAY, -M_LOG2E}, [FTF_OUTPUT_thin_plate] = {FTF_SPLINE, 1},
        [FTF_OUTPUT_g1] = {FTF_SIGMOID_BELL, -1},      [FTF_OUTPUT_g2] = {FTF_SIGMOID_BELL, -2},
        [FTF_OUTPUT_g3] = {FTF_OVER_SQUARE, 1},        [FTF_OUTPUT_g4] = {FTF_OVER_FOURTH, 1},
    };
    const bool is_known = output < FTF_N_ELEMENTWISE_OUTPUTS && known[output].factor != 0;
    return is_known ? known[output] : (shortcut){FTF_RATIO_OF_ROOT, 1};
}

ftf_status ftf_prepare_radial(ftf_layer *layer)
{
    const bool multiplies = layer->combination == FTF_TIMES_WIDTH;
    if (!layer->is_euclidean || layer->stage.marginalizes ||
        !(multiplies || layer->combination == FTF_OVER_WIDTH))
        return FTF_OK;
    const ftf_dtype dtype = layer->stage.dtype;
    const double limit = dtype == FTF_FLOAT32 ? 0x1p20 : 0x1p200;
    const void *widths = ftf_layer_array(layer, "b")->data;
    for (size_t unit = 0; unit < layer->stage.n_outputs; unit++)
        if (ftf_read(widths, dtype, unit) > limit || ftf_read(widths, dtype, unit) < 1 / limit)
            return FTF_OK;

    const shortcut way = shortcut_to(layer->output.kind->kernel);
    layer->radial_form = way.form;
    const size_t m = layer->stage.n_outputs, item_size = ftf_item_size(dtype);
    const size_t n_factors = rows_at_once(layer) * m;
    char *factors = layer->radial_factors = calloc(n_factors + layer->kernels->lanes, item_size);
    if (!factors)
        return FTF_OUT_OF_MEMORY;
    for (size_t unit = 0; unit < m; unit++) {
        const double b = ftf_read(widths, dtype, unit);
        const double factor = multiplies ? b * b : 1 / (b * b);
        ftf_write(factors, dtype, unit, way.factor * factor);
    }
    for (size_t done = m; done < n_factors; done *= 2)
        memcpy(factors + done * item_size, factors, ftf_min(done, n_factors - done) * item_size);
    return FTF_OK;
}

/* Returns a bit for each row that it could not do, or any if they are `as_one`. */
static uint32_t map_strip(const ftf_layer *layer, const ftf_packed *chunk, size_t unit,
                          const ftf_view *x, const ftf_view *y, ftf_pass pass, bool as_one)
{
    const size_t m = chunk->n_units, n_rows = pass.n_rows;
    ftf_tile_kernel *tile = layer->kernels->tiles[FTF_TERM_square];
    const ftf_tile_job job = {chunk,
                              x,
                              y,
                              n_rows,
                              .n_features = layer->stage.n_inputs,
                              .n_units = m,
                              .upcoming = ftf_upcoming_of(pass)};
    if (n_rows >= layer->sums[0].least_rows_to_turn)
        ftf_run_by_columns(layer, tile, &job, pass);
    else
        tile(&job);
    const uint32_t failed = layer->kernels->radial(
        layer->radial_form, y, (char *)layer->radial_factors + unit * ftf_item_size(y->dtype),
        as_one ? 1 : n_rows, as_one ? n_rows * m : m);
    if (layer->radial_form == FTF_RATIO_OF_ROOT)
        ftf_output_apply(&layer->output, y, n_rows, m);
    return failed;
}

static void run_strips(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                       ftf_pass pass, size_t first_unit, size_t n_units)
{
    const ftf_stored *stored = &layer->sums[0].stored;
    const size_t n_rows = pass.n_rows;
    for (size_t column = 0; column < n_units; column += stored->chunk_rows) {
        const size_t unit = first_unit + column;
        const ftf_packed chunk = ftf_stored_chunk(stored, unit);
        for (size_t row = 0; row < n_rows; row += STRIP_ROWS) {
            const ftf_view x = ftf_view_from(input, row, 0), strip = ftf_view_from(y, row, column);
            pass.n_rows = (uint16_t)ftf_min(STRIP_ROWS, n_rows - row);
            uint32_t failed = map_strip(layer, &chunk, unit, &x, &strip, pass, false);
            for (pass.n_rows = 1; failed; failed &= failed - 1) {
                const size_t i = (size_t)__builtin_ctz(failed);
                const ftf_view own_x = ftf_view_from(&x, i, 0), own_y = ftf_view_from(&strip, i, 0);
                ftf_run_any_units(layer, &own_x, &own_y, pass, unit, chunk.n_units);
            }
        }
    }
}

void ftf_run_radial(const ftf_layer *layer, const ftf_view *input, const ftf_view *y, ftf_pass pass,
                    size_t first_unit, size_t n_units)
{
    const ftf_stored *stored = &layer->sums[0].stored;
    if (layer->stage.n_outputs >= FTF_FEW_UNITS || n_units > stored->chunk_rows ||
        !ftf_rows_adjoin(y, n_units)) {
        run_strips(layer, input, y, pass, first_unit, n_units);
        return;
    }
    const ftf_packed chunk = ftf_stored_chunk(stored, 0);
    for (size_t row = 0, n_rows = pass.n_rows, step = rows_at_once(layer); row < n_rows;
         row += step) {
        const ftf_view x = ftf_view_from(input, row, 0), strip = ftf_view_from(y, row, 0);
        pass.n_rows = (uint16_t)ftf_min(step, n_rows - row);
        if (map_strip(layer, &chunk, 0, &x, &strip, pass, true))
            run_strips(layer, &x, &strip, pass, 0, n_units);
    }
}
