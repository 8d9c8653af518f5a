/* The one loop nest for y[row][unit] = reduce over features of term(x[row][feature], parameters).
 * A file that includes it describes a `term` and gets kernels specialised by inlining.
 *
 * Lanes run over units and x is broadcast, so no lane ever meets another and a row's arithmetic is
 * the same in a tile of any height. A few units, or the few left after the last whole vector, would
 * leave most lanes idle; those are "lone" units, whose lanes run over features. The layout is
 *
 *     starts      [units, padded to whole vectors]
 *     panels      [panel][feature][plane][units of the panel]
 *     lone units  [unit][vector of features, padded with zeros][plane][lanes]
 *
 * where a panel is TILE_VECTORS wide and the last is only as wide as it must be. */
#pragma once

#include "kernels/kernels.h"
#include "simd/vec.h"

#define TILE_VECTORS ((size_t)VECTOR_REGISTERS / 8)
#define PANEL_UNITS (TILE_VECTORS * LANES)
#define MAX_PLANES 4

_Static_assert(FTF_UNIT_BLOCK % PANEL_UNITS == 0, "jobs must not split a panel");

typedef struct {
    size_t n_planes; /* parameters per unit and feature */
    real neutral;    /* the result over no features */
    vec (*step)(vec result, vec x, const vec *planes);
    vec (*merge)(vec earlier, vec later); /* joins the results of two blocks of features */
    real (*fold)(vec results);            /* joins lanes; a step on zeros must change nothing */
} term;

INLINE size_t padded(size_t count) { return ftf_round_up(count, LANES); }

/* ---- Packing ---- */

/* Where a panel or a lone unit begins, in reals. */
INLINE size_t packed_offset(const term *t, const ftf_packed *packed, size_t unit)
{
    size_t in_panels = ftf_min(unit, packed->first_lone_unit);
    size_t count =
        padded(in_panels) * packed->n_features + (unit - in_panels) * padded(packed->n_features);
    return padded(packed->n_units) + count * t->n_planes;
}

INLINE ftf_packed plan_tiles(const term *t, size_t n_units, size_t n_features)
{
    /* Costs in vector operations per row. Folding the lanes of one result takes about ten. */
    size_t n_spare = n_units % LANES;
    bool lone = n_spare * (padded(n_features) / LANES * 5 / 4 + 10) < n_features;
    ftf_packed packed = {n_units, n_features, lone ? n_units - n_spare : n_units, 0, NULL};
    packed.size = packed_offset(t, &packed, n_units) * sizeof(real);
    return packed;
}

INLINE void pack_tiles(const term *t, const ftf_packed *packed, const ftf_view *planes,
                       const real *starts)
{
    const size_t n_features = packed->n_features;
    real *values = memset(packed->values, 0, packed->size);
    memcpy(values, starts, packed->n_units * sizeof(real));
    for (size_t plane = 0; plane < t->n_planes; plane++) {
        for (size_t unit = 0; unit < packed->n_units; unit++) {
            const real *from = ftf_row(&planes[plane], unit);
            if (unit >= packed->first_lone_unit) {
                real *to = values + packed_offset(t, packed, unit) + plane * LANES;
                for (size_t i = 0; i < n_features; i++)
                    to[i / LANES * LANES * t->n_planes + i % LANES] = from[i];
            } else {
                size_t first = unit / PANEL_UNITS * PANEL_UNITS;
                size_t width = ftf_min(PANEL_UNITS, padded(packed->first_lone_unit - first));
                real *to = values + packed_offset(t, packed, first) + plane * width + unit - first;
                for (size_t i = 0; i < n_features; i++)
                    to[i * width * t->n_planes] = from[i];
            }
        }
    }
}

/* ---- Tiles ---- */

/* Some units against one block of features. Strides count reals. */
typedef struct {
    const real *x, *values;
    const real *starts; /* NULL after the first block, when y holds the earlier results */
    real *y;
    ptrdiff_t x_stride, y_stride;
    size_t n_features, n_units;
} strip;

INLINE void store_tile(const term *t, size_t n_rows, size_t n_vectors, const strip *s,
                       vec results[][TILE_VECTORS], size_t last_count, bool merges)
{
    real *y = s->y;
    UNROLLED
    for (size_t row = 0; row < n_rows; row++, y += s->y_stride) {
        __asm__("" : "+r"(y)); /* one pointer, or the compiler keeps a register for each row */
        UNROLLED
        for (size_t v = 0; v < n_vectors; v++) {
            size_t count = v + 1 < n_vectors ? LANES : last_count;
            vec result = results[row][v];
            if (merges)
                result = t->merge(v_load_upto(y + v * LANES, count, 0), result);
            v_store_upto(y + v * LANES, result, count);
        }
    }
}

INLINE void unit_tile(const term *t, size_t n_rows, size_t n_vectors, const strip *s)
{
    vec results[FTF_TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (size_t v = 0; v < n_vectors; v++) {
        vec start = s->starts ? v_load(s->starts + v * LANES) : v_splat(t->neutral);
        UNROLLED
        for (size_t row = 0; row < n_rows; row++)
            results[row][v] = start;
    }

    const real *values = s->values, *x = s->x, *const x_end = x + s->n_features;
    do {
        vec planes[TILE_VECTORS][MAX_PLANES];
        UNROLLED
        for (size_t i = 0; i < t->n_planes * n_vectors; i++, values += LANES)
            planes[i % n_vectors][i / n_vectors] = v_load(values);
        UNROLLED
        for (size_t row = 0; row < n_rows; row++) {
            vec feature = v_splat(x[(ptrdiff_t)row * s->x_stride]);
            UNROLLED
            for (size_t v = 0; v < n_vectors; v++)
                results[row][v] = t->step(results[row][v], feature, planes[v]);
        }
    } while (++x < x_end);

    const size_t last_count = s->n_units - (n_vectors - 1) * LANES;
    if (__builtin_expect(s->starts && last_count == LANES, 1))
        store_tile(t, n_rows, n_vectors, s, results, LANES, false);
    else
        store_tile(t, n_rows, n_vectors, s, results, last_count, !s->starts);
}

INLINE void feature_tile(const term *t, size_t n_rows, const strip *s)
{
    vec results[FTF_TILE_ROWS];
    UNROLLED
    for (size_t row = 0; row < n_rows; row++)
        results[row] = v_splat(t->neutral);

    const real *values = s->values;
    for (size_t i = 0; i < s->n_features; i += LANES) {
        vec planes[MAX_PLANES];
        UNROLLED
        for (size_t plane = 0; plane < t->n_planes; plane++, values += LANES)
            planes[plane] = v_load(values);
        UNROLLED
        for (size_t row = 0; row < n_rows; row++) {
            vec x = v_load_upto(s->x + (ptrdiff_t)row * s->x_stride + i, s->n_features - i, 0);
            results[row] = t->step(results[row], x, planes);
        }
    }

    real *y = s->y;
    UNROLLED
    for (size_t row = 0; row < n_rows; row++, y += s->y_stride)
        *y = t->merge(v_splat(s->starts ? *s->starts : *y), v_splat(t->fold(results[row])))[0];
}

/* Runs as many tiles of this height as fit. No vectors means a lone unit. */
INLINE void run_height(const term *t, size_t height, size_t n_vectors, strip *s, size_t *n_rows)
{
    for (; *n_rows >= height; *n_rows -= height) {
        if (n_vectors)
            unit_tile(t, height, n_vectors, s);
        else
            feature_tile(t, height, s);
        s->x += (ptrdiff_t)height * s->x_stride;
        s->y += (ptrdiff_t)height * s->y_stride;
    }
}

INLINE void run_strip(const term *t, size_t n_vectors, strip s, size_t n_rows)
{
    run_height(t, FTF_TILE_ROWS, n_vectors, &s, &n_rows);
    run_height(t, 2, n_vectors, &s, &n_rows);
    run_height(t, 1, n_vectors, &s, &n_rows);
}

INLINE void run_tiles(const term *t, const ftf_tile_job *job)
{
    const ftf_packed *packed = job->packed;
    const real *starts = packed->values;
    const size_t end = job->first_unit + job->n_units;
    for (size_t unit = job->first_unit, n_units; unit < end; unit += n_units) {
        const bool lone = unit >= packed->first_lone_unit;
        n_units = lone ? 1 : ftf_min(PANEL_UNITS, packed->first_lone_unit - unit);
        const size_t width = lone ? 1 : padded(n_units);
        const real *values = starts + packed_offset(t, packed, unit);
        for (size_t block = 0; block < job->n_features; block += FTF_FEATURE_BLOCK) {
            size_t feature = job->first_feature + block;
            strip s = {
                .x = (const real *)job->x->data + block,
                .values = values + feature * width * t->n_planes,
                .starts = feature == 0 ? starts + unit : NULL,
                .y = (real *)job->y->data + (unit - job->first_unit),
                .x_stride = job->x->row_stride / (ptrdiff_t)sizeof(real),
                .y_stride = job->y->row_stride / (ptrdiff_t)sizeof(real),
                .n_features = ftf_min(FTF_FEATURE_BLOCK, job->n_features - block),
                .n_units = n_units,
            };
            UNROLLED
            for (size_t n_vectors = 0; n_vectors <= TILE_VECTORS; n_vectors++)
                if (n_vectors == width / LANES)
                    run_strip(t, n_vectors, s, job->n_rows);
        }
    }
}

/* Defines the ftf_tile_kernels for a static const term. */
#define TILE_KERNELS(name, t)                                                                      \
    static ftf_packed name##_plan(size_t n_units, size_t n_features)                               \
    {                                                                                              \
        return plan_tiles(&t, n_units, n_features);                                                \
    }                                                                                              \
    static void name##_pack(const ftf_packed *packed, const ftf_view *planes, const void *starts)  \
    {                                                                                              \
        pack_tiles(&t, packed, planes, starts);                                                    \
    }                                                                                              \
    static void name##_run(const ftf_tile_job *job) { run_tiles(&t, job); }                        \
    const ftf_tile_kernels KERNEL(name) = {name##_plan, name##_pack, name##_run}
