/* A full quadratic form of many features or few units, one unit at a time. With z = x - t and
 * S = Q / 2 + Q.T / 2 it is z @ S @ z, which is mostly a plain product. */
#include "model/layers/internal.h"

#include <stdlib.h>
#include <string.h>

#define MIRRORED_ROWS ((size_t)16)

/* Costs are in multiply-adds for a row. A float32 layer and its float64 twin must choose alike. */
bool ftf_prefers_matrices(const ftf_layer *layer)
{
    const size_t lanes = layer->stage.isa->kernels[FTF_FLOAT32]->lanes;
    const double d = (double)layer->stage.n_inputs, m = (double)layer->stage.n_outputs;
    const double n_vectors = (double)ftf_divide_up(layer->stage.n_inputs, lanes);
    const double by_pairs = d * (d + 1) / 2 * (3 * m / (double)lanes + 12);
    return m * ((d + 4) * n_vectors + 30) < by_pairs;
}

/* Unit after unit, each has `n_rows` rows of a value for each feature. */
static ftf_view rows_of(const ftf_layer *layer, const void *values, size_t unit, size_t n_rows)
{
    const ftf_view all = ftf_dense_view(values, layer->stage.dtype, layer->stage.n_inputs);
    return ftf_view_from(&all, unit * n_rows, 0);
}

/* ---- Packing ---- */

/* Forward reads only the blocks of S on and below its diagonal, in panels that follow each other.
 */
static ftf_packed panel_at(const ftf_layer *layer, size_t first, void *memory)
{
    const size_t height = layer->stage.n_inputs - first;
    ftf_packed panel = layer->kernels->plan(ftf_min(layer->kernels->panel_units, height), height, 1,
                                            FTF_NO_LONE_UNITS);
    panel.values = memory;
    return panel;
}

/* It gives half of the form, so the blocks on the diagonal are halved. */
static void pack_triangle(const ftf_layer *layer, const ftf_view *S, char *memory)
{
    for (size_t first = 0; first < layer->stage.n_inputs; first += layer->kernels->panel_units) {
        const ftf_packed panel = panel_at(layer, first, memory);
        memory += panel.size;
        const ftf_view rest = ftf_view_from(S, first, first), turned = ftf_transposed(rest);
        for (size_t i = 0; i < panel.n_units; i++)
            layer->kernels->multiply_all(ftf_row(&rest, i), 0.5, panel.n_units);
        layer->kernels->pack(&panel, &turned, NULL);
    }
}

/* Backward reads all of S. */
static ftf_packed square_at(const ftf_layer *layer, void *memory)
{
    ftf_packed square =
        layer->kernels->plan(layer->stage.n_inputs, layer->stage.n_inputs, 1, FTF_NO_LONE_UNITS);
    square.values = memory;
    return square;
}

static void pack_square(const ftf_layer *layer, const ftf_view *S, char *memory)
{
    const ftf_packed square = square_at(layer, memory);
    const ftf_view turned = ftf_transposed(*S);
    layer->kernels->pack(&square, &turned, NULL);
}

/* `all` gets the size of them all, from which the tile decides whether to fetch ahead. */
static ftf_status pack_each(const ftf_layer *layer, size_t size,
                            void (*pack)(const ftf_layer *, const ftf_view *, char *),
                            ftf_packed *all)
{
    const size_t d = layer->stage.n_inputs, m = layer->stage.n_outputs;
    *all = square_at(layer, ftf_allocate(m * size));
    all->size = m * size;
    void *spare = all->values ? malloc(d * d * ftf_item_size(layer->stage.dtype)) : NULL;
    if (!spare)
        return FTF_OUT_OF_MEMORY;
    const ftf_view S = rows_of(layer, spare, 0, d), turned = ftf_transposed(S);
    for (size_t unit = 0; unit < m; unit++) {
        const ftf_view Q = rows_of(layer, layer->arrays[1].data, unit, d);
        ftf_copy(layer->stage.isa, &Q, &turned, d, d);
        layer->kernels->multiply_all(S.data, 0.5, d * d);
        layer->kernels->add(S.data, Q.data, 0.5, d * d);
        pack(layer, &S, (char *)all->values + unit * size);
    }
    free(spare);
    return FTF_OK;
}

ftf_status ftf_pack_triangles(ftf_layer *layer)
{
    for (size_t first = 0; first < layer->stage.n_inputs; first += layer->kernels->panel_units)
        layer->matrix_size += panel_at(layer, first, NULL).size;
    layer->n_lines += ftf_divide_up(ftf_array_size(&layer->arrays[1]), layer->padded_units);
    layer->n_sums = 1;
    layer->sums[0].term = FTF_TERM_pair_product;
    return pack_each(layer, layer->matrix_size, pack_triangle, &layer->sums[0].packed);
}

ftf_status ftf_pack_squares(const ftf_layer *layer, ftf_packed *all)
{
    return pack_each(layer, square_at(layer, NULL).size, pack_square, all);
}

/* ---- Forward ---- */

typedef struct {
    ftf_view offsets, products;
} buffers;

size_t ftf_matrices_scratch(const ftf_layer *layer)
{
    return layer->matrix_size ? 2 * ftf_padded_size(layer->stage.n_inputs, layer->stage.dtype) : 0;
}

static buffers take_buffers(const ftf_layer *layer, ftf_pass pass)
{
    const ftf_view offsets = ftf_take_padded(&pass, layer->stage.n_inputs, layer->stage.dtype);
    return (buffers){offsets, ftf_take_padded(&pass, layer->stage.n_inputs, layer->stage.dtype)};
}

static void find_offsets(const ftf_layer *layer, const ftf_view *x, const buffers *b, size_t unit,
                         size_t n_rows)
{
    layer->kernels->offsets(x, rows_of(layer, layer->arrays[0].data, unit, 1).data, &b->offsets,
                            n_rows, layer->stage.n_inputs);
}

static void multiply_by_triangle(const ftf_layer *layer, const buffers *b, size_t unit,
                                 size_t n_rows)
{
    const ftf_packed *all = &layer->sums[0].packed;
    char *next = (char *)all->values + unit * layer->matrix_size;
    for (size_t first = 0; first < layer->stage.n_inputs; first += layer->kernels->panel_units) {
        ftf_packed panel = panel_at(layer, first, next);
        next += panel.size;
        panel.size = all->size;
        const ftf_view z = ftf_view_from(&b->offsets, 0, first);
        const ftf_view y = ftf_view_from(&b->products, 0, first);
        layer->kernels->tiles[FTF_TERM_product](
            &(ftf_tile_job){&panel, &z, &y, n_rows, .n_features = panel.n_features,
                            .n_units = panel.n_units, .y_is_padded = true});
    }
}

void ftf_run_matrices(const ftf_layer *layer, const ftf_view *x, const ftf_view *y, ftf_pass pass,
                      size_t first_unit, size_t n_units)
{
    const buffers b = take_buffers(layer, pass);
    for (size_t i = 0; i < n_units; i++) {
        const ftf_view sums = ftf_view_from(y, 0, i);
        find_offsets(layer, x, &b, first_unit + i, pass.n_rows);
        multiply_by_triangle(layer, &b, first_unit + i, pass.n_rows);
        layer->kernels->doubled_dots(&b.offsets, &b.products, &sums, pass.n_rows,
                                     layer->stage.n_inputs);
    }
}

double ftf_wide_form(const ftf_layer *layer, const float *x, size_t unit)
{
    const size_t d = layer->stage.n_inputs;
    const float *t = (const float *)rows_of(layer, layer->arrays[0].data, unit, 1).data;
    const float *Q = (const float *)rows_of(layer, layer->arrays[1].data, unit, d).data;
    double sum = 0;
    for (size_t i = 0; i < d; i++) {
        double product = 0;
        for (size_t j = 0; j < i; j++)
            product +=
                ((double)Q[i * d + j] + (double)Q[j * d + i]) * ((double)x[j] - (double)t[j]);
        const double z = (double)x[i] - (double)t[i];
        sum += z * (product + (double)Q[i * d + i] * z);
    }
    return sum;
}

/* ---- Backward ----
 *
 * With W the offsets times their cotangents, dx is 2 W @ S. Each unit's totals are the sum of the
 * rows of W @ S, in the place of t's, and the lower triangle of W.T @ z, in the place of Q's. */

void *ftf_matrix_totals(const ftf_layer *layer, char *totals)
{
    void *gradient = ftf_diversion_in(layer, totals)->gradient;
    return gradient ? gradient : ftf_line(layer, totals, layer->stage.n_inputs);
}

void ftf_open_matrix_totals(const ftf_layer *layer, char *totals, void *const *gradients)
{
    const size_t item_size = ftf_item_size(layer->stage.dtype);
    memset(totals, 0, ftf_array_size(&layer->arrays[0]) * item_size);
    ftf_diversion_in(layer, totals)->gradient =
        memset(gradients[1], 0, ftf_array_size(&layer->arrays[1]) * item_size);
}

/* y += x @ S. */
static void add_product(const ftf_layer *layer, size_t unit, const ftf_view *x, const ftf_view *y,
                        size_t n_rows)
{
    const size_t d = layer->stage.n_inputs;
    ftf_packed square = *layer->sums[0].for_backward;
    square.values = (char *)square.values + unit * (square.size / layer->stage.n_outputs);
    layer->kernels->tiles[FTF_TERM_product](
        &(ftf_tile_job){&square, x, y, n_rows, 0, d, 0, d, .start = FTF_FROM_Y});
}

static void add_triangle(const ftf_layer *layer, const buffers *b, const ftf_view *total,
                         size_t n_rows)
{
    const size_t d = layer->stage.n_inputs, step = 2 * FTF_TILE_ROWS;
    for (size_t first = 0; first < d; first += step) {
        const size_t end = ftf_min(first + step, d);
        const size_t width = ftf_min(ftf_round_up(end, layer->kernels->lanes), d);
        const ftf_view x = ftf_view_from(&b->products, 0, first);
        const ftf_view lines = ftf_view_from(total, first, 0);
        ftf_run_turned_tile(layer, &x, &b->offsets, &lines, end - first, width, n_rows, FTF_FROM_Y);
    }
}

void ftf_matrices_backward(const ftf_layer *layer, const ftf_view *x, const ftf_view *cotangents,
                           const ftf_view *dx, char *totals, ftf_pass pass)
{
    const size_t d = layer->stage.n_inputs, n_rows = pass.n_rows;
    const buffers b = take_buffers(layer, pass);
    for (size_t unit = 0; unit < layer->stage.n_outputs; unit++) {
        const ftf_view factors = ftf_view_from(cotangents, 0, unit);
        find_offsets(layer, x, &b, unit, n_rows);
        layer->kernels->multiply_rows(&factors, &b.offsets, &b.products, n_rows, d);
        if (dx)
            add_product(layer, unit, &b.products, dx, n_rows);
        if (pass.wants_only_dx)
            continue;
        const ftf_view total = rows_of(layer, ftf_matrix_totals(layer, totals), unit, d);
        add_triangle(layer, &b, &total, n_rows);
        const ftf_view pull = rows_of(layer, totals, unit, 1);
        memset(b.offsets.data, 0, (size_t)b.offsets.row_stride); /* free now, for the sum */
        layer->kernels->total_columns(&b.products, n_rows, d, NULL, false, b.offsets.data);
        add_product(layer, unit, &b.offsets, &pull, 1);
    }
    for (size_t row = 0; dx && row < n_rows; row++)
        layer->kernels->multiply_all(ftf_row(dx, row), 2, d);
}

static void mirror_triangle(const ftf_layer *layer, const ftf_view *matrix)
{
    const ftf_view turned = ftf_transposed(*matrix);
    for (size_t first = 0, d = layer->stage.n_inputs; first < d; first += MIRRORED_ROWS) {
        const size_t end = ftf_min(first + MIRRORED_ROWS, d);
        const ftf_view from = ftf_view_from(matrix, first, 0),
                       to = ftf_view_from(&turned, first, 0);
        if (first > 0)
            ftf_copy(layer->stage.isa, &from, &to, end - first, first);
        for (size_t i = first; i < end; i++)
            for (size_t j = first; j < i; j++)
                ftf_write(ftf_row(matrix, j), matrix->dtype, i,
                          ftf_read(ftf_row(matrix, i), matrix->dtype, j));
    }
}

void ftf_collect_matrices(const ftf_layer *layer, char *totals, void *const *gradients)
{
    const size_t d = layer->stage.n_inputs;
    const void *forms = ftf_matrix_totals(layer, totals);
    const size_t n_centers = ftf_array_size(&layer->arrays[0]);
    memcpy(gradients[0], totals, n_centers * ftf_item_size(layer->stage.dtype));
    layer->kernels->multiply_all(gradients[0], -2, n_centers);
    for (size_t unit = 0; unit < layer->stage.n_outputs; unit++) {
        const ftf_view to_Q = rows_of(layer, gradients[1], unit, d);
        if (forms != gradients[1])
            memcpy(to_Q.data, rows_of(layer, forms, unit, d).data, d * (size_t)to_Q.row_stride);
        mirror_triangle(layer, &to_Q);
    }
}
