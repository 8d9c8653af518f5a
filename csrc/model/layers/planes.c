/* From a layer's arrays to the values that its kernels read. */
#include "model/layers/internal.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define LOG2E 1.44269504088896340736

/* Values are derived in float64, this many at a time. */
#define PATCH_SIZE ((size_t)256)

const ftf_array *ftf_layer_array(const ftf_layer *layer, const char *name)
{
    return ftf_array_named((ftf_arrays){layer->arrays, layer->stage.n_arrays}, name);
}

size_t ftf_first_line(const ftf_layer *layer, const char *name)
{
    return layer->first_lines[ftf_layer_array(layer, name) - layer->arrays];
}

/* One value for each unit stands for all of its features. */
static ftf_view view_of(const ftf_array *array)
{
    const bool is_tied = array->n_dimensions == 1;
    ftf_view view = ftf_dense_view(array->data, array->dtype, is_tied ? 1 : array->shape[1]);
    view.column_stride *= !is_tied;
    return view;
}

static size_t count_columns(const ftf_array *array)
{
    return array->n_dimensions == 1 ? SIZE_MAX : array->shape[1];
}

/* `rest` gives the one column that the array may lack; without it, that column is 0. */
static void read_patch(const ftf_layer *layer, const ftf_array *array, const ftf_array *rest,
                       ftf_patch patch, double *values)
{
    const size_t count = ftf_min(patch.n_columns, count_columns(array) - patch.first_column);
    const ftf_view whole = view_of(array),
                   to = ftf_dense_view(values, FTF_FLOAT64, patch.n_columns);
    const ftf_view from = ftf_view_from(&whole, patch.first_unit, patch.first_column);
    if (count > 0)
        ftf_copy(layer->stage.isa, &from, &to, patch.n_units, count);
    for (size_t unit = 0; count < patch.n_columns && unit < patch.n_units; unit++)
        values[unit * patch.n_columns + count] =
            rest ? ftf_read(rest->data, rest->dtype, patch.first_unit + unit) : 0;
}

static void read_pairs(const ftf_layer *layer, const ftf_array *array, ftf_derivation derivation,
                       ftf_patch patch, double *values)
{
    const size_t d = layer->stage.n_inputs;
    const size_t *firsts = layer->pair_columns + patch.first_column;
    for (size_t unit = patch.first_unit; unit < patch.first_unit + patch.n_units; unit++) {
        for (size_t pair = 0; pair < patch.n_columns; pair++) {
            const size_t i = firsts[pair], j = firsts[layer->next_offset + pair];
            if (derivation == FTF_PAIR_WEIGHT)
                *values++ =
                    ftf_read(array->data, array->dtype, (unit * d + i) * d + j) +
                    (i == j ? 0 : ftf_read(array->data, array->dtype, (unit * d + j) * d + i));
            else
                *values++ = ftf_read(array->data, array->dtype,
                                     unit * d + (derivation == FTF_FIRST_OF_PAIR ? i : j));
        }
    }
}

static double ratio_weight(double t, double b) { return 4 * (t / b) / b; }

static void apply(const ftf_layer *layer, size_t output, double *values, size_t count)
{
    const ftf_parameters alpha_of_elu = {.scalars = {1}};
    layer->stage.isa->kernels[FTF_FLOAT64]->outputs[output].value(&alpha_of_elu, values, values,
                                                                  count, false);
}

/* Turns logarithms of slopes into the plane. A window too steep for the dtype keeps its edges where
 * they are, and is made just steep enough. */
static void derive_windows(const ftf_layer *layer, ftf_derivation derivation,
                           const double *log_widths, double *values, size_t count)
{
    const double steepest = layer->stage.dtype == FTF_FLOAT32 ? 60 : 600;
    if (derivation == FTF_GAP_SLOPE && !layer->kind->has_gaps) {
        memset(values, 0, count * sizeof *values);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const double most = log_widths[i] > 0 ? steepest - log_widths[i] : steepest;
        values[i] =
            (values[i] < most ? values[i] : most) + (derivation != FTF_SLOPE) * log_widths[i];
    }
    apply(layer, FTF_OUTPUT_exp, values, count);
    const bool is_linear = derivation == FTF_SLOPE || derivation == FTF_STEEPNESS;
    for (size_t i = 0; i < count; i++)
        values[i] *= is_linear ? LOG2E : -2;
    if (derivation == FTF_TAIL)
        apply(layer, FTF_OUTPUT_exp, values, count);
    if (derivation != FTF_GAP && derivation != FTF_GAP_SLOPE)
        return;
    double gaps[PATCH_SIZE]; /* negated, as elu gives exp(x) - 1 */
    apply(layer, FTF_OUTPUT_elu, memcpy(gaps, values, count * sizeof *values), count);
    for (size_t i = 0; i < count; i++)
        values[i] = derivation == FTF_GAP ? -gaps[i]
                    : gaps[i] < 0         ? values[i] * (gaps[i] + 1) / gaps[i]
                                          : 1;
}

static void derive(const ftf_layer *layer, ftf_derivation derivation, const double *b,
                   double *values, size_t count)
{
    if (derivation == FTF_INVERSE || derivation == FTF_BINARY_INVERSE) {
        const double above = derivation == FTF_INVERSE ? 1 : sqrt(LOG2E);
        for (size_t i = 0; i < count; i++)
            values[i] = above / values[i];
    } else if (derivation == FTF_RATIO_WEIGHT) {
        for (size_t i = 0; i < count; i++)
            values[i] = ratio_weight(values[i], b[i]);
    } else if (derivation >= FTF_SLOPE) {
        derive_windows(layer, derivation, b, values, count);
    }
}

void ftf_fill_plane(const ftf_layer *layer, ftf_plane plane, ftf_patch patch, const ftf_view *to)
{
    const ftf_derivation how = plane.derivation;
    const ftf_array *array = ftf_layer_array(layer, plane.array);
    const ftf_array *b = how >= FTF_RATIO_WEIGHT ? ftf_layer_array(layer, "b") : NULL;
    const ftf_array *rest = how == FTF_CIRCULAR_WEIGHT ? ftf_layer_array(layer, "w_sq") : NULL;
    const size_t height = ftf_max(PATCH_SIZE / ftf_max(patch.n_columns, 1), 1);
    double values[PATCH_SIZE], widths[PATCH_SIZE];
    for (size_t unit = 0; unit < patch.n_units; unit += height) {
        for (size_t column = 0; column < patch.n_columns; column += PATCH_SIZE) {
            const ftf_patch part = {patch.first_unit + unit, ftf_min(height, patch.n_units - unit),
                                    patch.first_column + column,
                                    ftf_min(PATCH_SIZE, patch.n_columns - column)};
            if (how >= FTF_FIRST_OF_PAIR && how <= FTF_PAIR_WEIGHT)
                read_pairs(layer, array, how, part, values);
            else
                read_patch(layer, array, rest, part, values);
            if (b)
                read_patch(layer, b, NULL, part, widths);
            derive(layer, how, widths, values, part.n_units * part.n_columns);
            const ftf_view from = ftf_dense_view(values, FTF_FLOAT64, part.n_columns);
            const ftf_view place = ftf_view_from(to, unit, column);
            ftf_copy(layer->stage.isa, &from, &place, part.n_units, part.n_columns);
        }
    }
}

static bool is_own_array(const ftf_layer *layer, ftf_plane plane, size_t n_features)
{
    return plane.derivation == FTF_PLAIN &&
           count_columns(ftf_layer_array(layer, plane.array)) >= n_features;
}

ftf_status ftf_view_planes(const ftf_layer *layer, const ftf_plane *planes, size_t n_features,
                           ftf_view *views, void **memory)
{
    const size_t m = layer->stage.n_outputs;
    const size_t size = m * n_features * ftf_item_size(layer->stage.dtype);
    size_t n_derived = 0;
    for (size_t i = 0; planes[i].array; i++)
        n_derived += !is_own_array(layer, planes[i], n_features);
    char *next = *memory = ftf_allocate(n_derived * size);
    if (!next)
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0; planes[i].array; i++) {
        if (is_own_array(layer, planes[i], n_features)) {
            views[i] = view_of(ftf_layer_array(layer, planes[i].array));
            continue;
        }
        views[i] = ftf_dense_view(next, layer->stage.dtype, n_features);
        ftf_fill_plane(layer, planes[i], (ftf_patch){0, m, 0, n_features}, &views[i]);
        next += size;
    }
    return FTF_OK;
}

ftf_status ftf_check_widths(const ftf_layer *layer, ftf_error *error)
{
    const ftf_array *b = ftf_layer_array(layer, "b"), *t = ftf_layer_array(layer, "t");
    if (!b || layer->kind->arrays[b - layer->arrays].range != FTF_POSITIVE)
        return FTF_OK;
    const bool is_narrow = b->dtype == FTF_FLOAT32;
    const size_t size = ftf_array_size(b);
    const ftf_view all = ftf_dense_view(b->data, b->dtype, size);
    /* The kernels read a subnormal width as 0. */
    bool fits =
        layer->kernels->smallest_magnitude(&all, 1, size) >= (is_narrow ? FLT_MIN : DBL_MIN);
    for (size_t i = 0; layer->kind->recipe == FTF_GAUSSIAN_RATIO && i < size; i++)
        fits &=
            fabs(ratio_weight(ftf_read(t->data, t->dtype, i), ftf_read(b->data, b->dtype, i))) <=
            (is_narrow ? FLT_MAX : DBL_MAX);
    return fits ? FTF_OK : FTF_REFUSE(error, "b is so small that dividing by it overflows");
}

void ftf_fill_gap_starts(const ftf_layer *layer, void *starts)
{
    const size_t d = layer->stage.n_inputs;
    double gaps[PATCH_SIZE];
    const ftf_view to = ftf_dense_view(gaps, FTF_FLOAT64, PATCH_SIZE);
    for (size_t unit = 0; unit < layer->stage.n_outputs; unit++) {
        double product = 1;
        for (size_t first = 0; first < d; first += PATCH_SIZE) {
            const ftf_patch patch = {unit, 1, first, ftf_min(PATCH_SIZE, d - first)};
            ftf_fill_plane(layer, (ftf_plane){FTF_GAP, "s"}, patch, &to);
            for (size_t i = 0; i < patch.n_columns; i++)
                product *= gaps[i];
        }
        ftf_write(starts, layer->stage.dtype, unit, 1 / product);
    }
}
