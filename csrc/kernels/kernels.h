/* What one kernel set offers for one dtype. Kernels neither allocate nor fail, and a `void *`
 * points at that dtype. */
#pragma once

#include "kernels/distance/kernels.h"
#include "kernels/stream.h"

/* ---- Output functions ---- */

enum {
#define OUTPUT(name, ...) FTF_OUTPUT_##name,
#define FAN_IN(name, ...) FTF_OUTPUT_##name,
#define LAYER(...)
#include "catalogue.def"
    FTF_N_ELEMENTWISE_OUTPUTS
};

/* `count` increasing thresholds and one more level. */
typedef struct {
    size_t count;
    const void *thresholds, *levels;
} ftf_steps;

#define FTF_MAX_PARAMETERS 2

typedef struct {
    double scalars[FTF_MAX_PARAMETERS];
    ftf_steps steps;
} ftf_parameters;

/* y may be x. `stream` writes y past the cache. */
typedef void ftf_map_kernel(const ftf_parameters *parameters, const void *x, void *y, size_t n,
                            bool stream);

typedef struct {
    ftf_map_kernel *value, *derivative;
} ftf_output_kernels;

/* y may be x. */
typedef void ftf_softmax_kernel(const ftf_view *x, const ftf_view *y, size_t n_rows,
                                size_t n_columns);

/* In the float64 set only: one row's -(distance / width)^2, less the largest of those, and no lower
 * than `lowest`. The distances are spent, and the widths have whole vectors. */
typedef void ftf_shift_logits_kernel(double *distances, const float *widths, float *logits,
                                     size_t n, double lowest);

/* Of a softmax f: y = f * (g - sum(f * g)), or for log_softmax g - f * sum(g). y may be f or g. */
typedef void ftf_softmax_gradient_kernel(const ftf_view *g, const ftf_view *f, const ftf_view *y,
                                         size_t n_rows, size_t n_columns);

/* ---- Tiles: see tile.h ---- */

/* Results add up their features in blocks of this many. */
#define FTF_FEATURE_BLOCK ((size_t)256)

/* Every panel's width divides this. */
#define FTF_UNIT_BLOCK ((size_t)64)

/* Blocks of rows are best a multiple of this. */
#define FTF_TILE_ROWS ((size_t)6)

/* So many fill whole tiles, and whole vectors of every kernel set. */
#define FTF_WHOLE_ROWS (8 * FTF_TILE_ROWS)

typedef struct {
    size_t n_units, n_features, n_planes, first_lone_unit;
    size_t size; /* bytes */
    void *values;
} ftf_packed;

/* How a term runs lone units, if they are allowed. Only the product takes several together. */
typedef enum { FTF_NO_LONE_UNITS, FTF_LONE_UNITS_APART, FTF_LONE_UNITS_TOGETHER } ftf_lone_units;

/* Chooses the layout; the caller then points `values` at `size` bytes aligned to 64. Lone units
 * sum in another order, so allow them only where n_units is no accident of the batch. */
typedef ftf_packed ftf_plan_kernel(size_t n_units, size_t n_features, size_t n_planes,
                                   ftf_lone_units lone_units);

/* Each plane is a (n_units, n_features) matrix in any layout. `starts` may be NULL. */
typedef void ftf_pack_kernel(const ftf_packed *packed, const ftf_view *planes, const void *starts);

/* Packs rows with their FTF_KNOWN_BITS, whose summaries are the starts. There are no lone units. */
typedef void ftf_pack_known_kernel(const ftf_packed *packed, const ftf_view *rows,
                                   size_t n_columns);

typedef enum { FTF_FROM_NOTHING, FTF_FROM_STARTS, FTF_FROM_Y } ftf_tile_start;

/* Column 0 of x is `first_feature` and column 0 of y is `first_unit`. The units are whole panels,
 * unless they end where the packed ones do. There is at least one feature. */
typedef struct {
    const ftf_packed *packed;
    const ftf_view *x, *y;
    size_t n_rows, first_feature, n_features, first_unit, n_units;
    ftf_tile_start start;
    const void *weights; /* one for each column of x, if the term is weighted */
    double power;
    bool skips_nan;     /* for terms that may */
    size_t next_offset; /* from a column of x to its partner, or between the rows of turned units */
    bool y_is_padded;   /* so that whole vectors may be written, as a metric's terms do anyway */
    ftf_stream *upcoming; /* may be NULL; moves past what is fetched */
    void *column_scratch; /* if not NULL, x and y have plain columns instead; see columns.h */
} ftf_tile_job;

/* Bytes for each row. Such a job has at least a vector's worth of rows, and all the units and
 * features of a term that may have lone units. */
#define FTF_COLUMN_SCRATCH ((size_t)64)

typedef void ftf_tile_kernel(const ftf_tile_job *job);

typedef enum {
#define TERM(name, ...) FTF_TERM_##name,
#define GRADIENT(...)
#include "kernels/terms.def"
    FTF_N_TERMS
} ftf_term;

static inline double ftf_term_operations(ftf_term term)
{
    static const double operations[] = {
#define TERM(name, cost) cost,
#define GRADIENT(...)
#include "kernels/terms.def"
    };
    return operations[term];
}

static inline bool ftf_gradient_takes_lone_units(ftf_term term)
{
    static const bool takes[FTF_N_TERMS] = {
#define TERM(...)
#define GRADIENT(name, lone) [FTF_TERM_##name] = lone,
#include "kernels/terms.def"
    };
    return takes[term];
}

#define FTF_MAX_PLANES 7
#define FTF_MAX_GRADIENTS 6

/* Bytes for each row. */
#define FTF_GRADIENT_SCRATCH ((size_t)576)

/* Adds to dx and to the gradients what follows from the cotangents of a term's results. Cotangents
 * and results have rows of whole vectors, one stride, and both are overwritten. Each gradient is a
 * matrix (features, units padded to whole vectors). */
typedef struct {
    const ftf_packed *packed;
    const ftf_view *x, *dx, *cotangents, *results; /* dx may be NULL */
    size_t n_rows, next_offset;
    bool skips_nan;
    double power;
    void *gradients[FTF_MAX_GRADIENTS], *scratch;
    bool *gives_up; /* if not NULL, a kernel near overflow sets it and adds nothing */
} ftf_gradient_job;

typedef void ftf_gradient_kernel(const ftf_gradient_job *job);

/* ---- A layer's activation, from its sums S and T and its units' values p and q ---- */

typedef enum {
    FTF_ITSELF,          /* S */
    FTF_MINUS,           /* -S */
    FTF_LORENTZ,         /* 1 / (1 + S) */
    FTF_RECIPROCAL,      /* 1 / S, where the cotangent of S is that of log(1 / S) */
    FTF_OVER_WIDTH,      /* S / p */
    FTF_TIMES_WIDTH,     /* S p */
    FTF_QUADRIC,         /* (S^2 + p^2)^power */
    FTF_MINUS_SQUARE,    /* -(S / p)^2, compressed where it would overflow a softmax */
    FTF_BELOW_BIAS,      /* q - (S / p)^2 / 2 */
    FTF_POLARIZATION,    /* (T^2 - S^2) / 4 + p */
    FTF_CONE,            /* S + p sqrt(T) */
    FTF_LORENTZ_SQUARES, /* 1 / (1 + p S^2 + q T) */
    FTF_SIGNED_SQUARES,  /* p S^2 - q T */
    FTF_PLUS_WINDOW,     /* S plus the term window_sum at T */
    FTF_TIMES_WINDOW     /* as FTF_RECIPROCAL, of S times the term window at T */
} ftf_combination;

typedef struct {
    ftf_combination combination;
    ftf_view sums[2];
    const void *planes; /* (planes, plane_stride), from the job's first unit */
    size_t plane_stride, n_rows, n_units;
    double power;

    /* Backward, in rows of whole vectors: the activation's cotangents are in the first, and become
     * those of S; those of T go to the second. The gradients have one value for each unit. */
    ftf_view cotangents[2];
    void *gradients[FTF_MAX_GRADIENTS];
    bool *gives_up; /* as in ftf_gradient_job; forward, two sums set it for a NaN or infinity */
} ftf_combine_job;

/* y may be the first sums. */
typedef void ftf_combine_kernel(const ftf_combine_job *job, const ftf_view *y);
typedef void ftf_combine_backward_kernel(const ftf_combine_job *job);

/* ---- Radial units, from q = factor * squared distance ---- */

typedef enum {
    FTF_DECAY,        /* 2^q */
    FTF_SPLINE,       /* q log(q) / 2 */
    FTF_SIGMOID_BELL, /* 2 sig(q) */
    FTF_OVER_SQUARE,  /* 1 / (1 + q) */
    FTF_OVER_FOURTH,  /* 1 / (1 + q^2) */
    FTF_RATIO_OF_ROOT /* sqrt(q) */
} ftf_radial_form;

/* In place on up to 32 rows, with a factor for each unit, padded to whole vectors. Returns a bit
 * for each row that it could not do. */
typedef uint32_t ftf_radial_kernel(ftf_radial_form form, const ftf_view *squares,
                                   const void *factors, size_t n_rows, size_t n_units);

/* ---- Training ---- */

typedef enum {
    FTF_SQUARED,          /* (a - t)^2 / 2 */
    FTF_LOGISTIC_ENTROPY, /* of each logit */
    FTF_SOFTMAX_ENTROPY,  /* of a row of logits, whose targets add up to 1 */
    FTF_VALUE_UNIT_LOSS   /* ((t - exp(-pi a^2))^2 + t a^2) / 2 */
} ftf_loss;

/* Each holds one column of n_rows values after another. Softmax reads the first weights alone. */
typedef struct {
    const void *activations, *targets, *weights;
    void *slopes;
    size_t n_rows, n_columns;
} ftf_loss_job;

/* Returns the weighted sum, and writes its slopes. */
typedef double ftf_loss_kernel(ftf_loss loss, const ftf_loss_job *job);

/* means = momentum * means + gradients + decay * parameters is the step. With `squares`, their
 * running mean, it is divided by their root plus epsilon. Parameters stay between `least` and
 * `most`. */
typedef struct {
    void *parameters, *means, *squares;
    const void *gradients;
    size_t n;
    double decay, rate, momentum, forgetting, epsilon, least, most;
} ftf_update_job;

typedef void ftf_update_kernel(const ftf_update_job *job);

/* ---- Rows ---- */

/* y = a * b, or y += a * b. y may be a or b. In `chain`, a is a cotangent, and where it is 0 so is
 * the product, whatever the slope b. */
typedef void ftf_multiply_kernel(const void *a, const void *b, void *y, size_t n, bool accumulates);

/* Each row of x times the first value in that row of `factors`. Whole vectors are touched. */
typedef void ftf_multiply_rows_kernel(const ftf_view *factors, const ftf_view *x, const ftf_view *y,
                                      size_t n_rows, size_t n_columns);

/* y += factor * x; returns the largest magnitude in y. */
typedef double ftf_add_kernel(void *y, const void *x, double factor, size_t n);

/* y *= factor. */
typedef void ftf_multiply_all_kernel(void *y, double factor, size_t n);

/* Any strides and alignment. `from` has the kernel's dtype and `to` has either. */
typedef void ftf_copy_kernel(const ftf_view *from, const ftf_view *to, size_t n_rows,
                             size_t n_columns);

/* clip((x - center) * factor + shift, low, high), with one center, factor and shift a column. */
typedef struct {
    const void *center, *factor, *shift;
    double low, high;
} ftf_scaling;

typedef void ftf_scale_kernel(const ftf_scaling *scaling, const ftf_view *x, const ftf_view *y,
                              size_t n_rows, size_t n_columns);

/* fill where x is `missing`, which may be NaN, with one of each for a column. */
typedef void ftf_impute_kernel(const double *missing, const double *fill, const ftf_view *x,
                               const ftf_view *y, size_t n_rows, size_t n_columns);

/* Makes n_classes columns of y from those of x; each column is n_rows values in a row. `spare`
 * holds three vectors for each class. */
typedef void ftf_tally_kernel(const void *x, void *y, size_t n_rows, size_t n_classes, void *spare);

typedef enum { FTF_VOTES, FTF_GRADED_VOTES, FTF_COUPLING, FTF_SHARES, FTF_N_TALLIES } ftf_tally;

/* The first row with such a value, or n_rows. */
typedef size_t ftf_find_kernel(const ftf_view *x, size_t n_rows, size_t n_columns);

/* Each row's first largest column. x holds no NaN. */
typedef void ftf_argmax_kernel(const ftf_view *x, int64_t *columns, size_t n_rows,
                               size_t n_columns);

/* Adds (x - center)^2 if `squares`, or else x - center, over the rows to each column's total.
 * A `center` of NULL is 0. */
typedef void ftf_total_kernel(const ftf_view *x, size_t n_rows, size_t n_columns,
                              const void *center, bool squares, void *totals);

/* The least magnitude that is not 0 or NaN; infinity if there is none. */
typedef double ftf_smallest_kernel(const ftf_view *x, size_t n_rows, size_t n_columns);

/* y is x, and then each row's sum of squares. The kernel for plain columns takes at least
 * FTF_WHOLE_ROWS rows. */
typedef void ftf_append_kernel(const ftf_view *x, const ftf_view *y, size_t n_rows,
                               size_t n_columns);

/* Its backward pass. A cotangent of 0 cancels an infinite x. */
typedef void ftf_retract_kernel(const ftf_view *x, const ftf_view *dy, const ftf_view *dx,
                                size_t n_rows, size_t n_features);

/* z is x - center. Its rows are padded to whole vectors, with zeros. */
typedef void ftf_offsets_kernel(const ftf_view *x, const void *center, const ftf_view *z,
                                size_t n_rows, size_t n_columns);

/* Each row of y has twice the dot product of those of a and b. The rows of a are padded with zeros.
 */
typedef void ftf_dots_kernel(const ftf_view *a, const ftf_view *b, const ftf_view *y, size_t n_rows,
                             size_t n_columns);

/* These two are in the float64 set only, and take rows of either dtype. `norms` has whole vectors;
 * without it, the largest norm is returned instead, or NaN if one is. */
typedef double ftf_norms_kernel(const ftf_view *x, size_t n_rows, size_t n_columns, double p,
                                double *norms);

/* See model/spheres.h. y has the dtype of x. */
typedef struct {
    const ftf_view *x, *y;
    const double *norms;
    size_t n_rows, n_features;
    double p, radius;
} ftf_sphere_job;

typedef void ftf_sphere_kernel(const ftf_sphere_job *job);

typedef struct {
    size_t lanes, panel_units;
    const ftf_output_kernels *outputs;
    ftf_softmax_kernel *softmax, *log_softmax;
    ftf_softmax_gradient_kernel *softmax_gradient, *log_softmax_gradient;
    ftf_plan_kernel *plan;
    ftf_pack_kernel *pack;
    ftf_pack_known_kernel *pack_known;
    ftf_tile_kernel *tiles[FTF_N_TERMS];
    ftf_gradient_kernel *gradients[FTF_N_TERMS];
    ftf_combine_kernel *combine;
    ftf_combine_backward_kernel *combine_backward;
    ftf_radial_kernel *radial;
    ftf_loss_kernel *loss;
    ftf_update_kernel *update;
    ftf_multiply_kernel *multiply, *chain;
    ftf_multiply_rows_kernel *multiply_rows;
    ftf_add_kernel *add;
    ftf_multiply_all_kernel *multiply_all;
    ftf_copy_kernel *copy;
    ftf_scale_kernel *scale;
    ftf_impute_kernel *impute;
    ftf_tally_kernel *const *tallies;
    ftf_find_kernel *find_non_finite, *find_infinite;
    ftf_argmax_kernel *argmax;
    ftf_total_kernel *total_columns;
    ftf_smallest_kernel *smallest_magnitude;
    ftf_append_kernel *append_square, *append_square_to_columns;
    ftf_retract_kernel *retract_square;
    ftf_offsets_kernel *offsets;
    ftf_dots_kernel *doubled_dots;
    ftf_shift_logits_kernel *shift_logits;
    ftf_norms_kernel *norms;
    ftf_sphere_kernel *project;
    const ftf_distance_kernels *distance;
} ftf_kernels;
