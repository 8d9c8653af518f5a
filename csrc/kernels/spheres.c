/* The transform that puts each row on a Minkowski sphere. */
#include "kernels/kernels.h"
#include "kernels/terms/power.h"
#include "simd/transpose.h"

/* The Minkowski sphere is always in float64, since its root magnifies rounding near the rim. */
#if REAL_BITS == 64

/* As many rows as there are lanes; the last is repeated if there are fewer in all. Rows are plain,
 * or else their columns are and they fill a group. */
typedef struct {
    char *data;
    ptrdiff_t offsets[LANES], column_stride;
    bool is_narrow, has_columns;
} group;

INLINE group first_group(const ftf_view *view, size_t n_rows, bool is_narrow)
{
    group g = {view->data, .column_stride = view->column_stride, is_narrow,
               n_rows >= LANES && ftf_has_plain_columns(view)};
    UNROLLED
    for (size_t r = 0; r < LANES; r++)
        g.offsets[r] = (ptrdiff_t)ftf_min(r, n_rows - 1) * view->row_stride;
    return g;
}

INLINE vec load_run(const group *g, const char *from)
{
    if (!g->is_narrow)
        return v_load((const real *)from);
    narrow_vec values;
    memcpy(&values, from, sizeof values);
    return v_widen(values);
}

INLINE char *in_plain_row(const group *g, size_t r, size_t column)
{
    return g->data + column * (g->is_narrow ? sizeof(float) : sizeof(real)) + g->offsets[r];
}

INLINE vec load_along(const group *g, size_t r, size_t column)
{
    return load_run(g, in_plain_row(g, r, column));
}

INLINE void store_along(const group *g, size_t r, size_t column, vec values)
{
    const narrow_vec narrowed = __builtin_convertvector(values, narrow_vec);
    if (g->is_narrow)
        memcpy(in_plain_row(g, r, column), &narrowed, sizeof narrowed);
    else
        v_store((real *)in_plain_row(g, r, column), values);
}

/* The columns may be too many for the hardware to follow each as a stream. */
INLINE vec load_column(const group *g, size_t column)
{
    const char *from = g->data + (ptrdiff_t)column * g->column_stride;
    v_prefetch(from, 4 * FTF_CACHE_LINE);
    return load_run(g, from);
}

INLINE vec load_across(const group *g, size_t column)
{
    if (g->has_columns)
        return load_column(g, column);
    real values[LANES];
    UNROLLED
    for (size_t r = 0; r < LANES; r++) {
        const void *from = in_plain_row(g, r, column);
        values[r] = g->is_narrow ? *(const float *)from : *(const real *)from;
    }
    return v_load(values);
}

INLINE void store_across(const group *g, size_t column, vec values)
{
    const narrow_vec narrowed = __builtin_convertvector(values, narrow_vec);
    UNROLLED
    for (size_t r = 0; r < LANES; r++) {
        if (g->is_narrow)
            *(float *)in_plain_row(g, r, column) = narrowed[r];
        else
            *(real *)in_plain_row(g, r, column) = values[r];
    }
}

/* One copy, or it would be most of this file's code. */
static __attribute__((noinline)) vec any_power(vec base, double power)
{
    return to_power(base, power);
}

INLINE vec raised(vec base, double power)
{
    return power == 2 ? base * base : power == 0.5 ? v_sqrt(base) : any_power(base, power);
}

typedef enum { SQUARES, LARGEST, POWERS } reduction;

INLINE vec take_in(reduction what, vec result, vec x, vec unit, double p)
{
    return what == SQUARES   ? v_fma(x, x, result)
           : what == LARGEST ? v_larger_magnitude(result, v_abs(x))
                             : result + raised(v_abs(x) / unit, p);
}

/* A lane for each row. Plain rows are read in whole vectors as far as those go, and plain columns
 * are summed in the same order. */
INLINE vec reduce(reduction what, const group *g, size_t n, vec units, double p)
{
    const size_t n_whole = n / LANES * LANES;
    vec result = v_splat(0);
    if (n_whole) {
        vec parts[LANES];
        UNROLLED
        for (size_t k = 0; k < LANES; k++)
            parts[k] = result;
        for (size_t i = 0; g->has_columns && i < n_whole; i += LANES) {
            UNROLLED
            for (size_t k = 0; k < LANES; k++)
                parts[k] = take_in(what, parts[k], load_column(g, i + k), units, p);
        }
        for (size_t i = 0; !g->has_columns && i < n_whole; i += LANES) {
            UNROLLED
            for (size_t r = 0; r < LANES; r++)
                parts[r] = take_in(what, parts[r], load_along(g, r, i), v_splat(units[r]), p);
        }
        if (!g->has_columns)
            v_transpose(parts);
        UNROLLED
        for (size_t k = 0; k < LANES; k++)
            result = what == LARGEST ? v_larger_magnitude(result, parts[k]) : result + parts[k];
    }
    for (size_t i = n_whole; i < n; i++)
        result = take_in(what, result, load_across(g, i), units, p);
    return result;
}

static __attribute__((noinline)) vec scaled_norms(const group *g, size_t n, double p)
{
    const vec one = v_splat(1), largest = reduce(LARGEST, g, n, one, p);
    /* A power of two, so that scaling into range rounds nothing; a high power needs exactly 1. */
    vec units = p > 64 ? largest : (vec)((vec_bits)largest & (vec_bits)v_splat(INFINITY));
    units = v_at_least(units, v_splat(REAL_MIN));
    return units * raised(reduce(POWERS, g, n, units, p), 1 / p);
}

INLINE double find_norms(const ftf_view *x, size_t n_rows, size_t n, double p, real *norms,
                         bool is_narrow)
{
    vec largest = v_splat(0), largest_square = largest;
    const ftf_view rows = *x;
    group g = first_group(&rows, n_rows, is_narrow);
    for (size_t next = 0; next < n_rows; next += LANES) {
        const size_t first = v_step_start(next, n_rows);
        g.data = ftf_row(&rows, first);
        const vec squares = p == 2 ? reduce(SQUARES, &g, n, v_splat(1), p) : v_splat(NAN);
        const mask is_safe = v_less_equal(v_splat(is_narrow ? 0 : 0x1p-900), squares) &
                             v_less(squares, v_splat(INFINITY));
        const bool are_safe = v_mask_bits(is_safe) == (1u << LANES) - 1;
        if (are_safe && !norms) { /* one root will do for all of them */
            largest_square = v_at_least(largest_square, squares);
            continue;
        }
        vec result = v_sqrt(squares);
        if (!are_safe) {
            const group copy = g; /* which thus stays in registers */
            result = v_select(is_safe, result, scaled_norms(&copy, n, p));
        }
        if (norms)
            v_store(norms + first, result);
        else
            largest = v_larger_magnitude(largest, v_abs(result));
    }
    if (norms)
        return 0;
    return v_any(v_is_nan(largest)) ? NAN : v_largest(v_at_least(largest, v_sqrt(largest_square)));
}

double KERNEL(norms)(const ftf_view *x, size_t n_rows, size_t n, double p, double *norms)
{
    return x->dtype == FTF_FLOAT32 ? find_norms(x, n_rows, n, p, norms, true)
                                   : find_norms(x, n_rows, n, p, norms, false);
}

/* A division as two products, since the reciprocal of a huge divisor would be subnormal. A
 * float divided by such a one is 0 either way. */
typedef struct {
    vec first, second;
} divisor;

INLINE divisor divisor_of(vec value, bool is_narrow)
{
    const vec first = is_narrow
                          ? v_splat(1)
                          : v_select(v_less(v_splat(0x1p1000), value), v_splat(0.25), v_splat(1));
    return (divisor){first, 1 / v_at_least(first * value, v_splat(REAL_MIN))};
}

INLINE vec divided(vec x, divisor by) { return x * by.first * by.second; }

INLINE void divide_rows(const group *x, const group *y, size_t n_rows, size_t n, divisor by)
{
    const size_t n_whole = n / LANES * LANES;
    for (size_t i = 0; x->has_columns && i < n_whole; i += LANES) {
        vec square[LANES];
        UNROLLED
        for (size_t k = 0; k < LANES; k++)
            square[k] = divided(load_column(x, i + k), by);
        v_transpose(square);
        UNROLLED
        for (size_t r = 0; r < LANES; r++)
            store_along(y, r, i, square[r]);
    }
    for (size_t r = 0; !x->has_columns && n_whole && r < ftf_min(n_rows, LANES); r++) {
        const divisor own = {v_splat(x->is_narrow ? 1 : by.first[r]), v_splat(by.second[r])};
        for (size_t i = 0; i < n_whole; i += LANES)
            store_along(y, r, i, divided(load_along(x, r, i), own));
    }
    for (size_t i = n_whole; i < n; i++)
        store_across(y, i, divided(load_across(x, i), by));
}

INLINE void project_rows(const ftf_sphere_job *job, bool is_narrow)
{
    const ftf_view from = *job->x, to = *job->y;
    const double root = 1 / job->p;
    const vec radius = v_splat(job->radius);
    const divisor usual = divisor_of(radius, is_narrow);
    group x = first_group(&from, job->n_rows, is_narrow),
          y = first_group(&to, job->n_rows, is_narrow);
    for (size_t next = 0; next < job->n_rows; next += LANES) {
        const size_t first = v_step_start(next, job->n_rows);
        x.data = ftf_row(&from, first);
        y.data = ftf_row(&to, first);
        const vec norms = v_load(job->norms + first);
        const mask is_inside = v_less(norms, radius);
        divisor by = usual;
        if (v_mask_bits(is_inside) != (1u << LANES) - 1)
            by = divisor_of(v_at_least(norms, radius), is_narrow);
        divide_rows(&x, &y, job->n_rows, job->n_features, by);
        /* Outside it is exactly 1, or NaN for a row that is not finite. */
        const vec share = v_select(is_inside, divided(norms, by), norms - norms + 1);
        store_across(&y, job->n_features, raised(1 - raised(share, job->p), root));
    }
}

void KERNEL(project)(const ftf_sphere_job *shared)
{
    const ftf_sphere_job job = *shared;
    if (job.x->dtype == FTF_FLOAT32)
        project_rows(&job, true);
    else
        project_rows(&job, false);
}

#endif
