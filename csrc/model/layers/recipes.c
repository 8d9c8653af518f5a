/* How each family's arrays become sums. */
#include "model/gather.h"
#include "model/layers/internal.h"
#include "model/spheres.h"

#include <stdlib.h>
#include <string.h>

/* What a term reads, and the arrays that its gradients belong to; both end at a NULL name. */
typedef struct {
    ftf_plane planes[FTF_MAX_PLANES + 1];
    const char *gradients[FTF_MAX_GRADIENTS + 1];
} wiring;

/* clang-format off */
#define PLAIN(name) {FTF_PLAIN, name}
#define EDGE(name)  {FTF_SLOPE, name}, {FTF_STEEPNESS, name}
#define WINDOW      PLAIN("t"), EDGE("s"), {FTF_TAIL, "s"}, {FTF_GAP_SLOPE, "s"}
#define TWO_EDGES   PLAIN("t"), EDGE("s_left"), EDGE("s_right")
#define ELLIPSOID   {{PLAIN("t"), {FTF_INVERSE, "b"}}, {"t", "b"}}
#define BAR         {{PLAIN("t"), {FTF_BINARY_INVERSE, "b"}, PLAIN("v")}, {"t", "b", "v"}}

static const wiring WIRINGS[FTF_N_TERMS] = {
    [FTF_TERM_product]             = {{PLAIN("w")}, {"w"}},
    [FTF_TERM_square]              = {{PLAIN("t")}, {"t"}},
    [FTF_TERM_offset_product]      = {{PLAIN("t"), PLAIN("w")}, {"t", "w"}},
    [FTF_TERM_pair_product]        = {{{FTF_FIRST_OF_PAIR, "t"}, {FTF_SECOND_OF_PAIR, "t"},
                                       {FTF_PAIR_WEIGHT, "Q"}}, {NULL}},
    [FTF_TERM_scaled_square]       = ELLIPSOID,
    [FTF_TERM_lorentzian_factor]   = ELLIPSOID,
    [FTF_TERM_gaussian_bar]        = BAR,
    [FTF_TERM_sigmoidal_bar]       = BAR,
    [FTF_TERM_hinge]               = {{PLAIN("t"), PLAIN("direction")}, {"t"}},
    [FTF_TERM_window]              = {{WINDOW}, {"t", "b", "s"}},
    [FTF_TERM_sheared_window]      = {{WINDOW, PLAIN("rotation")}, {"t", "b", "s", "rotation"}},
    [FTF_TERM_window_sum]          = {{WINDOW, {FTF_GAP, "s"}, PLAIN("v")}, {"t", "b", "s", "v"}},
    [FTF_TERM_two_slopes]          = {{TWO_EDGES}, {"t", "b", "s_left", "s_right"}},
    [FTF_TERM_sheared_two_slopes]  = {{TWO_EDGES, PLAIN("rotation")},
                                      {"t", "b", "s_left", "s_right", "rotation"}},
    [FTF_TERM_semi_window]         = {{PLAIN("t"), EDGE("s"), PLAIN("alpha"), PLAIN("beta")},
                                      {"t", "b", "s", "alpha", "beta"}},
    [FTF_TERM_sheared_semi_window] = {{PLAIN("t"), EDGE("s"), PLAIN("p"), PLAIN("r"), {FTF_GAP, "s"},
                                       PLAIN("rotation")}, {"t", "b", "s", "p", "r", "rotation"}},
};
static const wiring RATIO_WIRING      = {{{FTF_RATIO_WEIGHT, "t"}}, {"t"}};
static const wiring CIRCULAR_WIRING   = {{{FTF_CIRCULAR_WEIGHT, "w"}}, {"w"}};
static const wiring PROJECTION_WIRING = {{PLAIN("k")}, {"k"}};
/* clang-format on */

static const wiring *product_wiring(const ftf_layer *layer)
{
    const ftf_recipe recipe = layer->kind->recipe;
    return recipe == FTF_GAUSSIAN_RATIO ? &RATIO_WIRING
           : recipe == FTF_CIRCULAR     ? &CIRCULAR_WIRING
           : recipe == FTF_PROJECTED    ? &PROJECTION_WIRING
                                        : &WIRINGS[FTF_TERM_product];
}

/* ---- Sums on the tile ---- */

static ftf_status pack_sum(const ftf_layer *layer, ftf_layer_sum *sum, size_t n_features,
                           const void *starts)
{
    ftf_view planes[FTF_MAX_PLANES];
    void *memory;
    FTF_TRY(ftf_view_planes(layer, sum->planes, n_features, planes, &memory));
    sum->has_starts = starts != NULL;
    /* Other terms need a second packing to go backward, which pays only in a narrow layer. */
    const size_t m = layer->stage.n_outputs;
    const ftf_lone_units lone_units = sum->term == FTF_TERM_product   ? FTF_LONE_UNITS_TOGETHER
                                      : m < 2 * layer->kernels->lanes ? FTF_LONE_UNITS_APART
                                                                      : FTF_NO_LONE_UNITS;
    ftf_status status = ftf_pack_planes(layer->kernels, planes, ftf_count_planes(sum->planes), m,
                                        n_features, lone_units, starts, &sum->packed);
    free(memory);
    return status;
}

static ftf_status add_sum(ftf_layer *layer, ftf_term term, size_t n_features)
{
    const wiring *wires = term == FTF_TERM_product ? product_wiring(layer) : &WIRINGS[term];
    ftf_layer_sum *sum = &layer->sums[layer->n_sums++];
    sum->term = term;
    sum->planes = wires->planes;
    for (size_t k = 0; wires->gradients[k]; k++)
        sum->gradient_lines[k] = ftf_first_line(layer, wires->gradients[k]);

    const ftf_array *bias = ftf_layer_array(layer, "bias");
    if (layer->n_sums == 1 && bias) {
        layer->starts_from_bias = true;
        return pack_sum(layer, sum, n_features, bias->data);
    }
    const bool multiplies_gaps =
        layer->kind->has_gaps && (term == FTF_TERM_window || term == FTF_TERM_sheared_window);
    if (!multiplies_gaps && n_features > 0)
        return pack_sum(layer, sum, n_features, NULL);
    void *starts = calloc(layer->stage.n_outputs, ftf_item_size(layer->stage.dtype));
    if (!starts)
        return FTF_OUT_OF_MEMORY;
    if (multiplies_gaps)
        ftf_fill_gap_starts(layer, starts);
    ftf_status status = pack_sum(layer, sum, n_features, starts);
    free(starts);
    return status;
}

static ftf_status add_term(ftf_layer *layer, ftf_term term)
{
    return add_sum(layer, term, layer->stage.n_inputs);
}

/* The combination's planes are the given column of each. */
static ftf_status wire_combination(ftf_layer *layer, const wiring *wires, size_t column)
{
    const size_t n_planes = layer->n_unit_planes = ftf_count_planes(wires->planes);
    const ftf_dtype dtype = layer->stage.dtype;
    if (!(layer->unit_planes = calloc(1 + n_planes * layer->padded_units, ftf_item_size(dtype))))
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0; i < n_planes; i++) {
        const ftf_view to = ftf_dense_view(ftf_line(layer, layer->unit_planes, i), dtype, 1);
        ftf_fill_plane(layer, wires->planes[i], (ftf_patch){0, layer->stage.n_outputs, column, 1},
                       &to);
    }
    for (size_t k = 0; wires->gradients[k]; k++)
        layer->unit_lines[k] = ftf_first_line(layer, wires->gradients[k]) + column;
    return FTF_OK;
}

/* ---- Terms that read two features ---- */

static ftf_status shear(ftf_layer *layer, ftf_error *error)
{
    const size_t d = layer->stage.n_inputs;
    size_t *columns;
    FTF_TRY(ftf_gather_create(d, d + 1, &columns, &layer->expansion, error));
    for (size_t i = 0; i <= d; i++)
        columns[i] = ftf_min(i, d - 1); /* the last feature's rotation is 0 */
    ftf_gather_seal(layer->expansion);
    layer->next_offset = 1;
    return FTF_OK;
}

/* A feature for each pair j <= i, in that order. Their gradients gather after the arrays' own. */
static ftf_status full_form(ftf_layer *layer, ftf_error *error)
{
    const size_t d = layer->stage.n_inputs, n_pairs = d * (d + 1) / 2;
    size_t *columns;
    FTF_TRY(ftf_gather_create(d, 2 * n_pairs, &columns, &layer->expansion, error));
    layer->next_offset = n_pairs;
    layer->pair_columns = columns;
    for (size_t i = 0, pair = 0; i < d; i++) {
        for (size_t j = 0; j <= i; j++, pair++) {
            columns[pair] = i;
            columns[n_pairs + pair] = j;
        }
    }
    ftf_gather_seal(layer->expansion);
    for (size_t k = 0; k < 3; k++)
        layer->sums[0].gradient_lines[k] = layer->n_lines + k * n_pairs;
    layer->n_lines += 3 * n_pairs;
    return add_sum(layer, FTF_TERM_pair_product, n_pairs);
}

/* ---- Distances ---- */

static ftf_status create_metric(ftf_layer *layer, const ftf_layer_options *options, ftf_dtype dtype,
                                ftf_metric **result, ftf_error *error)
{
    const char *name = options->metric ? options->metric : "euclidean";
    const ftf_metric_kind *kind;
    FTF_TRY(ftf_find_metric_kind(name, &kind, error));
    FTF_TRY(ftf_metric_create(kind, dtype, layer->stage.n_inputs, options->metric_parameters,
                              result, error));
    ftf_metric *metric = *result;
    metric->serves_layer = true;
    if (!ftf_describe_gradient(metric, &layer->metric_gradient))
        return FTF_REFUSE(error, "the metric %s cannot serve a layer", name);
    layer->is_euclidean =
        metric->passes[0].term == FTF_TERM_square && metric->finishing.finish == FTF_ROOT;
    if (!layer->stage.marginalizes)
        return FTF_OK;
    if (!layer->is_euclidean)
        return FTF_REFUSE(error, "missing='marginalize' needs the plain euclidean metric");
    metric->passes[0].term = FTF_TERM_known_square;
    metric->skips_nan = true;
    metric->careful = NULL;
    return FTF_OK;
}

static ftf_status add_distance(ftf_layer *layer, double sign, size_t gradient_line)
{
    const ftf_array *centers = &layer->arrays[0];
    const size_t size = ftf_array_size(centers);
    ftf_layer_sum *sum = &layer->sums[layer->n_sums++];
    sum->gradient_lines[0] = gradient_line;
    if (sign != 1) {
        if (!(sum->rows = calloc(size, ftf_item_size(centers->dtype))))
            return FTF_OUT_OF_MEMORY;
        layer->kernels->add(sum->rows, centers->data, sign, size);
    }
    const ftf_view rows = ftf_dense_view(sum->rows ? sum->rows : centers->data, centers->dtype,
                                         layer->stage.n_inputs);
    return ftf_stored_pack(layer->metric, &rows, layer->stage.n_outputs, NULL, &sum->stored);
}

static ftf_status add_wide_centers(ftf_layer *layer, const ftf_layer_options *options,
                                   ftf_error *error)
{
    FTF_TRY(create_metric(layer, options, FTF_FLOAT64, &layer->wide_metric, error));
    return ftf_stored_pack(layer->wide_metric, &layer->sums[0].stored.rows, layer->stage.n_outputs,
                           NULL, &layer->wide_centers);
}

static ftf_status polarized(ftf_layer *layer)
{
    if (layer->is_euclidean) {
        /* Euclidean, it is a fan-in layer, whose product does not cancel far out. */
        ftf_metric_free(layer->metric);
        layer->metric = NULL;
        layer->combination = FTF_ITSELF;
        return add_term(layer, FTF_TERM_product);
    }
    FTF_TRY(add_distance(layer, 1, 0));
    layer->n_lines += layer->stage.n_inputs;
    return add_distance(layer, -1, layer->n_lines - layer->stage.n_inputs);
}

/* Whether a step that overflows may be undone, by a root, a small factor or an opposite sign. In
 * the other kinds it means that the unit has faded, or a metric takes care of it. */
static bool can_come_back(const ftf_layer_kind *kind)
{
    return kind->recipe == FTF_MIXED || kind->recipe == FTF_FULL_FORM ||
           kind->term == FTF_TERM_hinge || kind->term == FTF_TERM_semi_window ||
           kind->term == FTF_TERM_sheared_semi_window;
}

ftf_status ftf_follow_recipe(ftf_layer *layer, const ftf_layer_options *options, ftf_error *error)
{
    const ftf_layer_kind *kind = layer->kind;
    const size_t d = layer->stage.n_inputs;
    const char *const *names = kind->unit_arrays;
    FTF_TRY(ftf_check_widths(layer, error));
    layer->combination = kind->combination;
    const bool is_narrow = layer->stage.dtype == FTF_FLOAT32;
    layer->overflows_partway = is_narrow && can_come_back(kind);
    if (kind->recipe == FTF_PROJECTED)
        FTF_TRY(wire_combination(layer, &WIRINGS[kind->term], d - 1));
    else
        FTF_TRY(wire_combination(
            layer, &(wiring){{PLAIN(names[0]), PLAIN(names[1])}, {names[0], names[1]}}, 0));
    if (ftf_takes_metric(kind))
        FTF_TRY(create_metric(layer, options, layer->stage.dtype, &layer->metric, error));

    switch (kind->recipe) {
    case FTF_FAN_IN:
    case FTF_GAUSSIAN_RATIO: /* as a ratio of Gaussians it would be 0 / 0 far out */
        return add_term(layer, FTF_TERM_product);
    case FTF_CIRCULAR: /* the line of w_sq follows those of w */
        FTF_TRY(ftf_circular_create(d, &layer->expansion, error));
        return add_sum(layer, FTF_TERM_product, d + 1);
    case FTF_DISTANCE:
        FTF_TRY(add_distance(layer, 1, 0));
        FTF_TRY(ftf_prepare_radial(layer));
        return is_narrow && kind->combination == FTF_MINUS_SQUARE
                   ? add_wide_centers(layer, options, error)
                   : FTF_OK;
    case FTF_POLARIZED:
        return polarized(layer);
    case FTF_ONE_TERM:
        if (ftf_layer_array(layer, "rotation"))
            FTF_TRY(shear(layer, error));
        return add_term(layer, kind->term);
    case FTF_FULL_FORM:
        return ftf_prefers_matrices(layer) ? ftf_pack_triangles(layer) : full_form(layer, error);
    case FTF_MIXED:
        FTF_TRY(add_term(layer, kind->term));
        return add_term(layer,
                        ftf_layer_array(layer, "b") ? FTF_TERM_scaled_square : FTF_TERM_square);
    default: /* the combination takes the last window, at k @ x */
        FTF_TRY(add_sum(layer, kind->term, d - 1));
        return add_term(layer, FTF_TERM_product);
    }
}
