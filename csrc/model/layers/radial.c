/* The forward pass of Euclidean radial layers, which is nearly all the time of a kernel machine. It
 * leaves to the general path any row whose squares are too small or large for it. */
#include "model/layers/internal.h"

#include <math.h>
#include <stdlib.h>

/* With the most units of a chunk, these fit in L1 beside a panel. */
#define STRIP_ROWS (2 * FTF_TILE_ROWS)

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

    const size_t output = layer->output.kind->kernel;
    layer->radial_form = output == FTF_OUTPUT_gaussian     ? FTF_DECAY
                         : output == FTF_OUTPUT_thin_plate ? FTF_SPLINE
                                                           : FTF_RATIO_OF_ROOT;
    if (!(layer->radial_factors = calloc(layer->padded_units, ftf_item_size(dtype))))
        return FTF_OUT_OF_MEMORY;
    for (size_t unit = 0; unit < layer->stage.n_outputs; unit++) {
        const double b = ftf_read(widths, dtype, unit);
        const double factor = multiplies ? b * b : 1 / (b * b);
        ftf_write(layer->radial_factors, dtype, unit,
                  layer->radial_form == FTF_DECAY ? -M_LOG2E * factor : factor);
    }
    return FTF_OK;
}

void ftf_run_radial(const ftf_layer *layer, const ftf_view *input, const ftf_view *y, ftf_pass pass,
                    size_t first_unit, size_t n_units)
{
    const ftf_stored *stored = &layer->sums[0].stored;
    const size_t d = layer->stage.n_inputs, item_size = ftf_item_size(y->dtype);
    ftf_pass one_row = pass;
    one_row.n_rows = 1;
    for (size_t column = 0; column < n_units; column += stored->chunk_rows) {
        const size_t unit = first_unit + column;
        const ftf_packed chunk = ftf_stored_chunk(stored, unit);
        for (size_t row = 0; row < pass.n_rows; row += STRIP_ROWS) {
            const size_t n_rows = ftf_min(STRIP_ROWS, pass.n_rows - row), count = chunk.n_units;
            const ftf_view x = ftf_view_from(input, row, 0), strip = ftf_view_from(y, row, column);
            layer->kernels->tiles[FTF_TERM_square](
                &(ftf_tile_job){&chunk, &x, &strip, n_rows, .n_features = d, .n_units = count});
            uint32_t failed = layer->kernels->radial(
                layer->radial_form, &strip, (char *)layer->radial_factors + unit * item_size,
                n_rows, count);
            if (layer->radial_form == FTF_RATIO_OF_ROOT)
                ftf_output_apply(&layer->output, &strip, n_rows, count);
            for (; failed; failed &= failed - 1) {
                const size_t i = (size_t)__builtin_ctz(failed);
                const ftf_view own_x = ftf_view_from(&x, i, 0), own_y = ftf_view_from(&strip, i, 0);
                ftf_run_any_units(layer, &own_x, &own_y, one_row, unit, count);
            }
        }
    }
}
