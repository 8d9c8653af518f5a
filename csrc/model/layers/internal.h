/* What the files that build a layer and take it forward and backward share. */
#pragma once

#include "model/distance/gradient.h"
#include "model/distance/scan.h"
#include "model/layers/layer.h"
#include "model/output.h"
#include "model/packed.h"

typedef enum {
    FTF_PLAIN,           /* the array itself, which is 0 where it has no such column */
    FTF_INVERSE,         /* 1 / b */
    FTF_BINARY_INVERSE,  /* sqrt(log2(e)) / b */
    FTF_CIRCULAR_WEIGHT, /* w, and then w_sq */
    /* For a pair of features i and j: t[i], t[j], and the weight of their product in z @ Q @ z. */
    FTF_FIRST_OF_PAIR,
    FTF_SECOND_OF_PAIR,
    FTF_PAIR_WEIGHT,
    FTF_RATIO_WEIGHT, /* 4 t / b^2 */
    /* Of a window, given the array of its slope. See kernels/terms/windows.h. */
    FTF_SLOPE,
    FTF_STEEPNESS,
    FTF_TAIL,
    FTF_GAP,
    FTF_GAP_SLOPE
} ftf_derivation;

/* A list of these ends at a NULL array. */
typedef struct {
    ftf_derivation derivation;
    const char *array;
} ftf_plane;

static inline size_t ftf_count_planes(const ftf_plane *planes)
{
    size_t count = 0;
    while (planes[count].array)
        count++;
    return count;
}

/* Backward, each array's gradient gathers in totals with one line of units for each of its columns,
 * padded to whole vectors. Places in the totals count lines. */

/* One sum for each unit: a term on the tile, or the distance to the unit's row. */
typedef struct {
    ftf_term term;
    const ftf_plane *planes;
    ftf_packed packed; /* no values if there are no features */
    bool has_starts;
    size_t least_rows_to_turn; /* into columns; see few_units.c */
    size_t gradient_lines[FTF_MAX_GRADIENTS];

    ftf_stored stored; /* with a metric */
    void *rows;        /* what it stores, unless that is the layer's first array */

    /* Made on the first backward pass: the weights turned, the rows as the metric maps them, whole
     * matrices, or the planes without the lone units that their gradient cannot take. */
    _Atomic(ftf_packed *) for_backward;
} ftf_layer_sum;

typedef struct {
    ftf_stage stage;
    const ftf_layer_kind *kind;
    const ftf_kernels *kernels;
    ftf_array arrays[FTF_MAX_ARRAYS];
    size_t first_lines[FTF_MAX_ARRAYS], n_lines, padded_units;
    bool is_borrowed[FTF_MAX_ARRAYS];
    bool is_euclidean;
    bool totals_by_unit; /* those of w are a line of features for each unit instead */
    double power;

    ftf_stage *expansion; /* makes the rows that the sums read; NULL if they read x */
    size_t next_offset;
    const size_t *pair_columns; /* of a full form: each i, and then each j */
    size_t matrix_size;         /* in bytes, if the full form goes by matrices.c instead */

    ftf_metric *metric;
    ftf_metric_gradient metric_gradient;
    size_t n_sums;
    ftf_layer_sum sums[2];
    bool starts_from_bias;

    ftf_combination combination;
    void *unit_planes;
    size_t n_unit_planes;
    size_t unit_lines[FTF_MAX_GRADIENTS];
    ftf_output output;

    /* For radial.c; no factors if the layer cannot go that way. */
    ftf_radial_form radial_form;
    void *radial_factors;

    /* For repairs.c, and only in float32. */
    bool overflows_partway;  /* a finite activation may be reached through steps that are not */
    ftf_metric *wide_metric; /* under a softmax: the metric and the centres in float64 */
    ftf_stored wide_centers;
    _Atomic(ftf_stage *) twin; /* the layer in float64, made when a backward pass first needs it */
} ftf_layer;

/* Below this many units, rows are not changed in place one by one: each load of a part of a vector
 * would wait for the store of the row before, which it overlaps. */
#define FTF_FEW_UNITS ((size_t)64)

static inline size_t ftf_sum_width(const ftf_layer *layer)
{
    return layer->expansion ? layer->expansion->n_outputs : layer->stage.n_inputs;
}

static inline void *ftf_line(const ftf_layer *layer, char *totals, size_t line)
{
    return totals + line * layer->padded_units * ftf_item_size(layer->stage.dtype);
}

/* Ends the totals of a layer that keeps them by unit, or has matrices. */
typedef struct {
    void *gradient; /* of w or Q, if that is to take the place of its totals */
    bool is_begun;
} ftf_diversion;

static inline ftf_diversion *ftf_diversion_in(const ftf_layer *layer, char *totals)
{
    return (ftf_diversion *)(totals + layer->stage.totals_bytes - FTF_ALIGNMENT);
}

/* ---- planes.c ---- */

/* NULL if the layer has no such array. */
const ftf_array *ftf_layer_array(const ftf_layer *layer, const char *name);
size_t ftf_first_line(const ftf_layer *layer, const char *name);

/* Some units' values for some features. */
typedef struct {
    size_t first_unit, n_units, first_column, n_columns;
} ftf_patch;

/* `to` has either dtype. */
void ftf_fill_plane(const ftf_layer *layer, ftf_plane plane, ftf_patch patch, const ftf_view *to);

/* Views of a sum's whole planes: of the arrays themselves where they serve, or else of `*memory`.
 * Release that with free(). */
ftf_status ftf_view_planes(const ftf_layer *layer, const ftf_plane *planes, size_t n_features,
                           ftf_view *views, void **memory);

/* Refuses a width that the kernels cannot divide by. */
ftf_status ftf_check_widths(const ftf_layer *layer, ftf_error *error);

/* For each unit, 1 / the product of its gaps' constant factors. */
void ftf_fill_gap_starts(const ftf_layer *layer, void *starts);

/* ---- recipes.c: sets up the sums, the expansion and the combination ---- */

ftf_status ftf_follow_recipe(ftf_layer *layer, const ftf_layer_options *options, ftf_error *error);

/* ---- forward.c ---- */

void ftf_layer_forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass);
size_t ftf_layer_scratch(const ftf_layer *layer);

/* How many of the pass's threads this share of the layer's work is worth. */
size_t ftf_unit_threads(const ftf_layer *layer, ftf_pass pass, double share);
void ftf_share_tile(ftf_tile_kernel *tile, const ftf_tile_job *job, size_t n_threads);

/* a.T @ b for `n_rows` of each, where whole vectors of b's rows may be read. */
static inline void ftf_run_turned_tile(const ftf_layer *layer, const ftf_view *a, const ftf_view *b,
                                       const ftf_view *y, size_t a_width, size_t b_width,
                                       size_t n_rows, ftf_tile_start start)
{
    const ftf_packed units = {b_width, n_rows, 1, b_width, .values = b->data};
    layer->kernels->tiles[FTF_TERM_turned_product](
        &(ftf_tile_job){&units, a, y, a_width, 0, n_rows, 0, b_width, start,
                        .next_offset = (size_t)b->row_stride / ftf_item_size(b->dtype)});
}

/* The rows that the sums read. */
ftf_view ftf_layer_input(const ftf_layer *layer, const ftf_view *x, ftf_pass *pass);

void ftf_run_distances(const ftf_layer *layer, const ftf_stored *stored, const ftf_view *x,
                       const ftf_view *y, ftf_pass pass, size_t first_unit, size_t n_units);

void ftf_run_sum(const ftf_layer *layer, const ftf_layer_sum *sum, const ftf_view *input,
                 const ftf_view *y, ftf_pass pass, size_t first_unit, size_t n_units);

ftf_combine_job ftf_combining(const ftf_layer *layer, const ftf_view *sums, size_t n_rows,
                              size_t first_unit, size_t n_units);

/* From the units' sums, of which the first may be y, to their values. */
void ftf_finish_units(const ftf_layer *layer, const ftf_view *input, const ftf_view *sums,
                      const ftf_view *y, ftf_pass pass, size_t first_unit, size_t n_units);

/* The values of any layer's units. They are whole chunks, unless they end where the layer does. */
void ftf_run_any_units(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                       ftf_pass pass, size_t first_unit, size_t n_units);

/* ---- few_units.c ---- */

void ftf_plan_few_units(ftf_layer *layer);
size_t ftf_few_units_scratch(const ftf_layer *layer);

/* Does a job for all the units with lanes over its rows. x and y may have any layout. */
void ftf_run_by_columns(const ftf_layer *layer, ftf_tile_kernel *tile, const ftf_tile_job *job,
                        ftf_pass pass);

/* ---- matrices.c ---- */

bool ftf_prefers_matrices(const ftf_layer *layer);
ftf_status ftf_pack_triangles(ftf_layer *layer);
ftf_status ftf_pack_squares(const ftf_layer *layer, ftf_packed *all);
size_t ftf_matrices_scratch(const ftf_layer *layer);
void ftf_run_matrices(const ftf_layer *layer, const ftf_view *x, const ftf_view *y, ftf_pass pass,
                      size_t first_unit, size_t n_units);

/* One sum of a float32 layer, in float64. */
double ftf_wide_form(const ftf_layer *layer, const float *x, size_t unit);

/* Adds to dx, which may be NULL. */
void ftf_matrices_backward(const ftf_layer *layer, const ftf_view *x, const ftf_view *cotangents,
                           const ftf_view *dx, char *totals, ftf_pass pass);
void ftf_open_matrix_totals(const ftf_layer *layer, char *totals, void *const *gradients);
void *ftf_matrix_totals(const ftf_layer *layer, char *totals); /* those of Q */
void ftf_collect_matrices(const ftf_layer *layer, char *totals, void *const *gradients);

/* ---- radial.c ---- */

ftf_status ftf_prepare_radial(ftf_layer *layer);
void ftf_run_radial(const ftf_layer *layer, const ftf_view *input, const ftf_view *y, ftf_pass pass,
                    size_t first_unit, size_t n_units);

/* ---- backward.c and collect.c ---- */

void ftf_layer_record(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass);
void ftf_layer_backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                        const ftf_view *dx, char *totals, ftf_pass pass);
bool ftf_layer_has_slopes(const ftf_layer *layer);
void ftf_layer_apply_slopes(const ftf_stage *stage, ftf_slopes at, const ftf_view *from,
                            const ftf_view *to, ftf_pass pass);
size_t ftf_layer_backward_scratch(const ftf_layer *layer);
ftf_status ftf_layer_prepare_backward(const ftf_stage *stage, bool wants_dx);
void ftf_layer_open_totals(const ftf_stage *stage, char *totals, void *const *gradients);
ftf_status ftf_layer_collect(const ftf_stage *stage, char *totals, void *const *gradients);

/* ---- repairs.c ---- */

/* Redoes the activations that are not finite, if the layer's may overflow partway. */
void ftf_repair_overflows(const ftf_layer *layer, const ftf_view *input, const ftf_view *y,
                          size_t n_rows, size_t first_unit, size_t n_units);

/* Far from every centre, a float32 normalized_gaussian takes its logits from float64, shifted. */
void ftf_repair_far_logits(const ftf_layer *layer, const ftf_view *x, const ftf_view *logits,
                           ftf_pass pass);

/* A float32 layer's backward pass in float64. It does nothing if it fails. */
ftf_status ftf_widen_backward(const ftf_layer *layer, const ftf_view *x, const ftf_view *dy,
                              const ftf_view *dx, char *totals, ftf_pass pass);
