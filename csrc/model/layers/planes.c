/* From a layer's arrays to the values that its kernels read. */
#include "model/layers/internal.h"

#include <math.h>

#define LOG2E 1.44269504088896340736

const ftf_array *ftf_layer_array(const ftf_layer *layer, const char *name)
{
    return ftf_array_named((ftf_arrays){layer->arrays, layer->stage.n_arrays}, name);
}

size_t ftf_first_line(const ftf_layer *layer, const char *name)
{
    return layer->first_lines[ftf_layer_array(layer, name) - layer->arrays];
}

static double entry(const ftf_array *array, size_t unit, size_t column)
{
    if (array->n_dimensions == 1)
        return ftf_read(array->data, array->dtype, unit);
    const size_t width = array->shape[1];
    return column < width ? ftf_read(array->data, array->dtype, unit * width + column) : 0;
}

/* A window too steep for the dtype keeps its edges where they are, and is made just steep enough.
 */
static double of_window(const ftf_layer *layer, ftf_derivation derivation, double log_slope,
                        double log_width)
{
    const double steepest = layer->stage.dtype == FTF_FLOAT32 ? 60 : 600;
    log_slope = fmin(log_slope, steepest - fmax(log_width, 0));
    if (derivation == FTF_SLOPE)
        return LOG2E * exp(log_slope);
    if (derivation == FTF_GAP_SLOPE && !layer->kind->has_gaps)
        return 0;
    const double steepness = exp(log_slope + log_width);
    switch (derivation) {
    case FTF_STEEPNESS:
        return LOG2E * steepness;
    case FTF_TAIL:
        return exp(-2 * steepness);
    case FTF_GAP:
        return -expm1(-2 * steepness);
    default:
        return steepness > 0 ? 2 * steepness / expm1(2 * steepness) : 1;
    }
}

static double derive(const ftf_layer *layer, ftf_derivation derivation, double value, double b)
{
    switch (derivation) {
    case FTF_PLAIN:
        return value;
    case FTF_INVERSE:
        return 1 / value;
    case FTF_BINARY_INVERSE:
        return sqrt(LOG2E) / value;
    case FTF_RATIO_WEIGHT:
        return 4 * (value / b) / b;
    default:
        return of_window(layer, derivation, value, b);
    }
}

bool ftf_fill_plane(const ftf_layer *layer, ftf_plane plane, size_t first, size_t count,
                    const ftf_view *to)
{
    const ftf_array *array = ftf_layer_array(layer, plane.array);
    const ftf_array *b = plane.derivation >= FTF_RATIO_WEIGHT ? ftf_layer_array(layer, "b") : NULL;
    bool finite = true;
    for (size_t unit = 0; unit < layer->stage.n_outputs; unit++) {
        for (size_t column = first; column < first + count; column++) {
            void *place = ftf_view_from(to, unit, column - first).data;
            ftf_write(place, to->dtype, 0,
                      derive(layer, plane.derivation, entry(array, unit, column),
                             b ? entry(b, unit, column) : 0));
            finite &= isfinite(ftf_read(place, to->dtype, 0)) != 0;
        }
    }
    return finite;
}

void ftf_fill_gap_starts(const ftf_layer *layer, void *starts)
{
    const ftf_array *s = ftf_layer_array(layer, "s"), *b = ftf_layer_array(layer, "b");
    for (size_t unit = 0; unit < layer->stage.n_outputs; unit++) {
        double product = 1;
        for (size_t i = 0; i < layer->stage.n_inputs; i++)
            product *= of_window(layer, FTF_GAP, entry(s, unit, i), entry(b, unit, i));
        ftf_write(starts, layer->stage.dtype, unit, 1 / product);
    }
}
