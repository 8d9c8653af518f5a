/* From a layer's totals to gradients in the shapes of its arrays. */
#include "model/layers/internal.h"

#include <stdlib.h>
#include <string.h>

static void add_line(const ftf_layer *layer, char *totals, size_t to, size_t from)
{
    layer->kernels->add(ftf_line(layer, totals, to), ftf_line(layer, totals, from), 1,
                        layer->stage.n_outputs);
}

static void copy_lines(const ftf_layer *layer, char *totals, size_t first, size_t count,
                       void *gradient)
{
    const ftf_dtype dtype = layer->stage.dtype;
    const ftf_view lines =
        ftf_dense_view(ftf_line(layer, totals, first), dtype, layer->padded_units);
    const ftf_view by_column = ftf_transposed(ftf_dense_view(gradient, dtype, count));
    if (count > 0)
        ftf_copy(layer->stage.isa, &lines, &by_column, count, layer->stage.n_outputs);
}

/* The totals hold the gradient of w = 4 t / b^2 in the place of t's. */
static void chain_ratio(const ftf_layer *layer, void *to_t, void *to_b)
{
    const ftf_dtype dtype = layer->stage.dtype;
    for (size_t i = 0, size = ftf_array_size(&layer->arrays[0]); i < size; i++) {
        double t = ftf_read(layer->arrays[0].data, dtype, i),
               b = ftf_read(layer->arrays[1].data, dtype, i);
        double inverse = 1 / b, by_t = 4 * ftf_read(to_t, dtype, i) * inverse * inverse;
        ftf_write(to_t, dtype, i, by_t);
        ftf_write(to_b, dtype, i, -2 * by_t * t * inverse);
    }
}

static void collect_pairs(const ftf_layer *layer, char *totals, void *const *gradients)
{
    const size_t d = layer->stage.n_inputs, m = layer->stage.n_outputs,
                 n_pairs = layer->next_offset;
    const size_t *lines = layer->sums[0].gradient_lines;
    const ftf_dtype dtype = layer->stage.dtype;
    for (size_t i = 0, pair = 0; i < d; i++) {
        for (size_t j = 0; j <= i; j++, pair++) {
            add_line(layer, totals, i, lines[0] + pair);
            add_line(layer, totals, j, lines[1] + pair);
        }
    }
    copy_lines(layer, totals, 0, d, gradients[0]);

    void *by_unit = ftf_line(layer, totals, lines[0]); /* free now */
    copy_lines(layer, totals, lines[2], n_pairs, by_unit);
    for (size_t unit = 0; unit < m; unit++) {
        for (size_t i = 0, pair = unit * n_pairs; i < d; i++) {
            for (size_t j = 0; j <= i; j++, pair++) {
                double value = ftf_read(by_unit, dtype, pair);
                ftf_write(gradients[1], dtype, (unit * d + i) * d + j, value);
                ftf_write(gradients[1], dtype, (unit * d + j) * d + i, value);
            }
        }
    }
}

/* `gradient` holds that of the first sum's mapped rows. A second sum's rows are the negated ones.
 */
static ftf_status pull_back_centers(const ftf_layer *layer, char *totals, void *gradient)
{
    const size_t d = layer->stage.n_inputs, m = layer->stage.n_outputs;
    if (!layer->metric_gradient.pulls_back && layer->n_sums == 1)
        return FTF_OK;
    double *scratch = malloc(4 * d * sizeof(double));
    if (!scratch)
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0; i < layer->n_sums; i++) {
        const ftf_layer_sum *sum = &layer->sums[i];
        /* The first sum's lines are free for the second's. */
        const ftf_view rows = ftf_dense_view(i ? totals : gradient, layer->stage.dtype, d);
        if (i)
            copy_lines(layer, totals, sum->gradient_lines[0], d, rows.data);
        if (layer->metric_gradient.pulls_back)
            ftf_pull_back(layer->metric, &sum->stored.rows, &rows, m, scratch);
        if (i)
            layer->kernels->add(gradient, rows.data, -1, m * d);
    }
    free(scratch);
    return FTF_OK;
}

void ftf_layer_open_totals(const ftf_stage *stage, char *totals, void *const *gradients)
{
    const ftf_layer *layer = (const ftf_layer *)stage;
    if (layer->matrix_size) {
        ftf_open_matrix_totals(layer, totals, gradients);
        return;
    }
    char *first = layer->totals_by_unit ? ftf_line(layer, totals, layer->first_lines[1]) : totals;
    memset(first, 0, (size_t)(totals + stage->totals_bytes - first));
    if (layer->totals_by_unit)
        ftf_diversion_in(layer, totals)->gradient = gradients[0];
}

ftf_status ftf_layer_collect(const ftf_stage *stage, char *totals, void *const *gradients)
{
    const ftf_layer *layer = (const ftf_layer *)stage;
    if (layer->kind->recipe == FTF_FULL_FORM) {
        (layer->matrix_size ? ftf_collect_matrices : collect_pairs)(layer, totals, gradients);
        return FTF_OK;
    }
    if (layer->totals_by_unit && !ftf_diversion_in(layer, totals)->gradient) {
        const size_t d = stage->n_inputs, padded = ftf_round_up(d, layer->kernels->lanes);
        const ftf_view from = ftf_dense_view(totals, stage->dtype, padded);
        const ftf_view to = ftf_dense_view(gradients[0], stage->dtype, d);
        ftf_copy(stage->isa, &from, &to, stage->n_outputs, d);
    }
    for (size_t k = layer->totals_by_unit; k < stage->n_arrays; k++) {
        const ftf_array *array = &layer->arrays[k];
        const size_t first = layer->first_lines[k];
        const bool is_tied =
            array->n_dimensions == 1 && layer->kind->arrays[k].extent != FTF_PER_UNIT;
        for (size_t i = 1; is_tied && i < stage->n_inputs; i++)
            add_line(layer, totals, first, first + i);
        copy_lines(layer, totals, first, array->n_dimensions == 1 ? 1 : array->shape[1],
                   gradients[k]);
    }
    if (layer->kind->recipe == FTF_GAUSSIAN_RATIO)
        chain_ratio(layer, gradients[0], gradients[1]);
    return layer->metric ? pull_back_centers(layer, totals, gradients[0]) : FTF_OK;
}
