/* The one loop nest that takes a term backward. It recomputes each term, so nothing of size
 * rows x units x features is stored.
 *
 * For one feature and a few vectors of units, the planes and their gradients stay in registers
 * while the rows go by. dx gathers in a vector for each row and feature, whose lanes are added
 * last. So a row's dx does not depend on the other rows. Lone units have lanes over features. */
#pragma once

#include "kernels/tile.h"

/* One row against one vector of units. */
typedef struct {
    vec x, cotangent, result, prepared;
} site;

/* What a site adds to the cotangents of x and its partner, and to each gradient. A light term
 * leaves a common factor in `scale`, which then costs nothing: the additions become FMAs. */
typedef struct {
    vec x, next, gradients[FTF_MAX_GRADIENTS], scale;
} shares;

typedef struct {
    size_t n_planes, n_gradients;
    size_t width; /* vectors of units at a time; divides TILE_VECTORS */
    bool paired, scaled;
    bool checks_operands;  /* as its results do not show where a step overflowed */
    bool spends_cotangent; /* `share` changes it for the features that follow */
    /* Optional: the first half of a long chain of steps, which is then done a row ahead. Whole, a
     * few such chains would fill the CPU's scheduler and leave its units idle. */
    vec (*prepare)(vec x, const operands *with);
    shares (*share)(site *at, const operands *with);
    /* For a product that may hold zeros. Its cotangent becomes that times the product of all
     * factors but the smallest, and its result that smallest factor; see other_factors. */
    vec (*factor)(vec one, vec x, const operands *with);
    vec (*adjust)(site at, double power); /* optional: a new cotangent, once for each site */
} derivative;

/* The cotangent times the product of the other factors, with no division by the smallest. */
INLINE vec other_factors(const site *at, vec factor)
{
    return at->cotangent * v_select(v_equal(factor, at->result), v_splat(1), at->result / factor);
}

INLINE vec add_share(const derivative *t, vec total, vec share, vec scale)
{
    return t->scaled ? v_fma(share, scale, total) : total + share;
}

/* Given a sum of squares: whether a product of two of its values might overflow, or one is NaN.
 * Such a sum only grows, so rows that pass together would each pass alone. */
INLINE bool nears_overflow(vec squares)
{
    return v_any(v_unequal(v_at_most(squares, v_splat(REAL_MAX / 256)), squares));
}

#define FEATURES_AT_ONCE 4

_Static_assert(FEATURES_AT_ONCE * 2 * (sizeof(vec) + sizeof(real)) <= FTF_GRADIENT_SCRATCH, "room");

INLINE real *at_unit(const ftf_view *view, size_t row, size_t unit)
{
    return (real *)ftf_row(view, row) + unit;
}

/* Leaves out NaN, which may be a missing feature. */
INLINE vec add_squares(vec squares, const real *values, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        const vec value = v_load_upto(values + i, count - i, 0);
        squares += v_positive_part(value * value);
    }
    return squares;
}

static UNUSED bool has_large_operands(const ftf_gradient_job *job)
{
    const ftf_packed *packed = job->packed;
    const size_t first = packed_offset(packed, 0);
    vec squares = add_squares(v_splat(0), (const real *)packed->values + first,
                              packed->size / sizeof(real) - first);
    for (size_t row = 0; row < job->n_rows; row++)
        squares = add_squares(squares, ftf_row(job->x, row), packed->n_features);
    return nears_overflow(squares);
}

/* The walk takes a few features of each panel in turn, in hops that no hardware prefetcher follows.
 */
#define PANELS_AHEAD 8

INLINE void fetch_after(const real *values, size_t count)
{
    __builtin_prefetch((const void *)((uintptr_t)values + count * sizeof(real)));
}

INLINE bool begins_cache_line(size_t vector) { return vector * sizeof(vec) % FTF_CACHE_LINE == 0; }

INLINE operands load_planes(const derivative *t, const ftf_gradient_job *job, size_t unit,
                            size_t feature, bool fetches)
{
    const size_t lead = PANELS_AHEAD * PANEL_UNITS * job->packed->n_features * t->n_planes;
    const size_t first = unit / PANEL_UNITS * PANEL_UNITS;
    const size_t width = ftf_min(PANEL_UNITS, padded(job->packed->first_lone_unit - first));
    const real *values = (const real *)job->packed->values + packed_offset(job->packed, first) +
                         feature * width * t->n_planes + (unit - first);
    operands with = {.power = job->power};
    UNROLLED
    for (size_t plane = 0; plane < t->n_planes; plane++) {
        with.planes[plane] = v_load(values + plane * width);
        if (fetches)
            fetch_after(values + plane * width, lead);
    }
    return with;
}

/* Returns the sum of the squares of the rows' products. */
INLINE vec set_smallest_aside(const derivative *t, const ftf_gradient_job *job, size_t unit)
{
    const ftf_view x = *job->x, cotangents = *job->cotangents, results = *job->results;
    vec *rest = job->scratch, *smallest = rest + job->n_rows;
    for (size_t row = 0; row < job->n_rows; row++)
        rest[row] = smallest[row] = v_splat(1);
    for (size_t feature = 0; feature < job->packed->n_features; feature++) {
        operands with = load_planes(t, job, unit, feature, false);
        for (size_t row = 0; row < job->n_rows; row++) {
            const real *own = at_unit(&x, row, feature);
            if (job->skips_nan && isnan(*own))
                continue;
            if (t->paired)
                with.next = v_splat(own[job->next_offset]);
            vec factor = t->factor(v_splat(1), v_splat(*own), &with);
            mask smaller = v_less(v_abs(factor), v_abs(smallest[row]));
            rest[row] *= v_select(smaller, smallest[row], factor);
            smallest[row] = v_select(smaller, factor, smallest[row]);
        }
    }
    vec squares = v_splat(0);
    for (size_t row = 0; row < job->n_rows; row++) {
        squares = v_fma(rest[row], rest[row], squares);
        real *cotangent = at_unit(&cotangents, row, unit);
        v_store(cotangent, v_load(cotangent) * rest[row]);
        v_store(at_unit(&results, row, unit), smallest[row]);
    }
    return squares;
}

/* `x` has a value for each row and `dx` a vector, and both as many again for the partners. */
INLINE void share_feature(const derivative *t, const ftf_gradient_job *job, size_t n_vectors,
                          bool is_partial, size_t unit, size_t feature, const real *x, vec *dx)
{
    const size_t n_rows = job->n_rows, n_units = job->packed->n_units;
    const ptrdiff_t stride = job->cotangents->row_stride / (ptrdiff_t)sizeof(real);
    real *cotangents = at_unit(job->cotangents, 0, unit);
    const real *results = at_unit(job->results, 0, unit);
    const bool skips_nan = job->skips_nan;
    const mask real_units = v_lanes_below(n_units - unit);
    operands with[TILE_VECTORS];
    vec gradients[TILE_VECTORS][FTF_MAX_GRADIENTS], prepared[TILE_VECTORS];
    UNROLLED
    for (size_t v = 0; v < n_vectors; v++) {
        with[v] = load_planes(t, job, unit + v * LANES, feature, begins_cache_line(v));
        prepared[v] = t->prepare ? t->prepare(v_splat(x[0]), &with[v]) : v_splat(0);
        UNROLLED
        for (size_t k = 0; k < t->n_gradients; k++)
            gradients[v][k] = v_splat(0);
    }

    for (size_t row = 0; row < n_rows; row++, cotangents += stride, results += stride) {
        vec ready[TILE_VECTORS];
        UNROLLED
        for (size_t v = 0; v < n_vectors; v++) {
            ready[v] = prepared[v];
            if (t->prepare)
                prepared[v] = t->prepare(v_splat(x[row + (row + 1 < n_rows)]), &with[v]);
        }
        if (__builtin_expect(skips_nan, 0) && isnan(x[row]))
            continue;
        vec to_x = dx[row], to_next = t->paired ? dx[n_rows + row] : to_x;
        UNROLLED
        for (size_t v = 0; v < n_vectors; v++) {
            site at = {v_splat(x[row]), v_load_once(cotangents + v * LANES),
                       v_load(results + v * LANES), ready[v]};
            if (t->paired)
                with[v].next = v_splat(x[n_rows + row]);
            const shares part = t->share(&at, &with[v]);
            if (t->spends_cotangent)
                v_store(cotangents + v * LANES, at.cotangent);
            UNROLLED
            for (size_t k = 0; k < t->n_gradients; k++)
                gradients[v][k] = add_share(t, gradients[v][k], part.gradients[k], part.scale);
            to_x = add_share(t, to_x, part.x, part.scale);
            to_next = add_share(t, to_next, part.next, part.scale);
        }
        dx[row] = is_partial ? v_select(real_units, to_x, dx[row]) : to_x;
        if (t->paired)
            dx[n_rows + row] =
                is_partial ? v_select(real_units, to_next, dx[n_rows + row]) : to_next;
    }

    UNROLLED
    for (size_t k = 0; k < t->n_gradients; k++) {
        real *total = (real *)job->gradients[k] + feature * padded(n_units) + unit;
        UNROLLED
        for (size_t v = 0; v < n_vectors; v++) {
            if (begins_cache_line(v))
                fetch_after(total + v * LANES, PANELS_AHEAD * PANEL_UNITS);
            v_store(total + v * LANES, v_load(total + v * LANES) + gradients[v][k]);
        }
    }
}

/* One vector of features of a lone unit. `x` and `dx` have a vector for each row. */
INLINE void share_lone_unit(const derivative *t, const ftf_gradient_job *job, size_t unit,
                            size_t first, const vec *x, vec *dx)
{
    const ftf_packed *packed = job->packed;
    const real *values = (const real *)packed->values + packed_offset(packed, unit);
    const ftf_view cotangents = *job->cotangents, results = *job->results;
    const bool skips_nan = job->skips_nan;
    operands with = {.power = job->power};
    UNROLLED
    for (size_t plane = 0; plane < t->n_planes; plane++)
        with.planes[plane] = v_load(values + first * t->n_planes + plane * LANES);

    vec gradients[FTF_MAX_GRADIENTS] = {0};
    for (size_t row = 0, n_rows = job->n_rows; row < n_rows; row++) {
        site at = {x[row], v_splat(*at_unit(&cotangents, row, unit)),
                   v_splat(*at_unit(&results, row, unit)),
                   t->prepare ? t->prepare(x[row], &with) : x[row]};
        const shares part = t->share(&at, &with);
        const mask is_missing = v_is_nan(skips_nan ? at.x : v_splat(0));
        UNROLLED
        for (size_t k = 0; k < t->n_gradients; k++)
            gradients[k] = v_select(is_missing, gradients[k],
                                    add_share(t, gradients[k], part.gradients[k], part.scale));
        dx[row] = v_select(is_missing, dx[row], add_share(t, dx[row], part.x, part.scale));
    }

    _Alignas(vec) real lanes[FTF_MAX_GRADIENTS][LANES];
    UNROLLED
    for (size_t k = 0; k < t->n_gradients; k++)
        v_store(lanes[k], gradients[k]);
    for (size_t i = first; i < ftf_min(first + LANES, packed->n_features); i++)
        for (size_t k = 0; k < t->n_gradients; k++)
            ((real *)job->gradients[k])[i * padded(packed->n_units) + unit] += lanes[k][i - first];
}

/* The next three are the same for every term, and so are kept out of line. */
#define SHARED static UNUSED __attribute__((noinline))

SHARED void load_features(const ftf_gradient_job *job, size_t first, vec *x, vec *dx)
{
    const size_t count = job->packed->n_features - first;
    for (size_t row = 0; row < job->n_rows; row++) {
        x[row] = v_load_upto(at_unit(job->x, row, first), count, 0);
        dx[row] = job->dx ? v_load_upto(at_unit(job->dx, row, first), count, 0) : v_splat(0);
    }
}

SHARED void store_features(const ftf_gradient_job *job, size_t first, const vec *dx)
{
    for (size_t row = 0; job->dx && row < job->n_rows; row++)
        v_store_upto(at_unit(job->dx, row, first), dx[row], job->packed->n_features - first);
}

/* Adds the lanes of each vector to its row and feature. A row takes all its features at once, since
 * the rows may all fall in one cache set. `totals` has room for a value for each vector. */
SHARED void fold_into_columns(const ftf_gradient_job *job, size_t first, size_t count, bool paired,
                              const vec *dx, real *totals)
{
    const size_t n_rows = job->n_rows, per_feature = (1 + paired) * n_rows;
    for (size_t place = 0, n = count * per_feature; place < n; place += LANES) {
        vec sums[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            sums[i] = dx[ftf_min(place + i, n - 1)];
        v_store_upto(totals + place, v_sum_each(sums), n - place);
    }
    const ftf_view rows = *job->dx;
    for (size_t row = 0; row < n_rows; row++) {
        real *own = at_unit(&rows, row, first);
        UNROLLED
        for (size_t i = 0; i < FEATURES_AT_ONCE; i++) {
            if (i == count)
                break;
            own[i] += totals[i * per_feature + row];
            if (paired)
                own[i + job->next_offset] += totals[i * per_feature + n_rows + row];
        }
    }
}

INLINE void run_gradient(const derivative *t, const ftf_gradient_job *job, bool takes_lone_units)
{
    const size_t n_units = job->packed->n_units, n_features = job->packed->n_features;
    const size_t n_rows = job->n_rows, per_feature = (1 + t->paired) * n_rows;
    const size_t in_panels = job->packed->first_lone_unit;
    bool is_too_large = t->checks_operands && job->gives_up && has_large_operands(job);
    for (size_t unit = 0; t->factor && unit < n_units; unit += LANES)
        is_too_large |= nears_overflow(set_smallest_aside(t, job, unit));
    if (is_too_large && job->gives_up) {
        *job->gives_up = true;
        return;
    }
    for (size_t row = 0; t->adjust && row < n_rows; row++) {
        for (size_t unit = 0; unit < n_units; unit += LANES) {
            real *cotangent = at_unit(job->cotangents, row, unit);
            site at = {.cotangent = v_load(cotangent),
                       .result = v_load(at_unit(job->results, row, unit))};
            v_store(cotangent, t->adjust(at, job->power));
        }
    }

    vec *dx = job->scratch;
    for (size_t first = 0; takes_lone_units && in_panels < n_units && first < n_features;
         first += LANES) {
        load_features(job, first, dx + n_rows, dx);
        for (size_t unit = in_panels; unit < n_units; unit++)
            share_lone_unit(t, job, unit, first, dx + n_rows, dx);
        store_features(job, first, dx);
    }

    /* A column of x is copied out, since its rows may all fall in one cache set. */
    real *x = (real *)(dx + FEATURES_AT_ONCE * per_feature);
    for (size_t first = 0; in_panels > 0 && first < n_features; first += FEATURES_AT_ONCE) {
        const size_t count = ftf_min(FEATURES_AT_ONCE, n_features - first);
        memset(dx, 0, count * per_feature * sizeof *dx);
        for (size_t row = 0; row < n_rows; row++) {
            const real *own = at_unit(job->x, row, first);
            for (size_t i = 0; i < count; i++) {
                x[i * per_feature + row] = own[i];
                if (t->paired)
                    x[i * per_feature + n_rows + row] = own[i + job->next_offset];
            }
        }
        size_t unit = 0;
        for (; t->width > 1 && unit + t->width * LANES <= in_panels; unit += t->width * LANES)
            for (size_t i = 0; i < count; i++)
                share_feature(t, job, t->width, false, unit, first + i, x + i * per_feature,
                              dx + i * per_feature);
        for (; unit < in_panels; unit += LANES)
            for (size_t i = 0; i < count; i++)
                share_feature(t, job, 1, true, unit, first + i, x + i * per_feature,
                              dx + i * per_feature);
        if (job->dx)
            fold_into_columns(job, first, count, t->paired, dx, x);
    }
}

/* Defines the kernel of a GRADIENT in terms.def, from the function NAME_shares. */
#define GRADIENT_KERNEL(name, planes, gradients, ...)                                              \
    void KERNEL(gradient_##name)(const ftf_gradient_job *job)                                      \
    {                                                                                              \
        static const derivative this_term = {                                                      \
            .n_planes = planes, .n_gradients = gradients, .share = name##_shares, __VA_ARGS__};    \
        run_gradient(&this_term, job, ftf_gradient_takes_lone_units(FTF_TERM_##name));             \
    }
