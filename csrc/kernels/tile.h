/* The loop nest for y[row][unit] = reduce over features of term(x[row][feature], parameters).
 * A file that includes it describes a `term` and gets kernels specialised by inlining.
 *
 * Lanes run over units and x is broadcast, so no lane ever meets another and a row's arithmetic is
 * the same in a tile of any height. Lone units (see packing.h) have lanes over features. */
#pragma once

#include "kernels/columns.h"
#include "kernels/fetch.h"
#include "simd/transpose.h"

/* Some units against one block of features. Strides count reals. */
typedef struct {
    const real *x, *values, *weights;
    const real *starts; /* NULL to start from the neutral value */
    bool merges;        /* with the earlier results in y */
    bool skips_nan;
    size_t next_offset;
    double power;
    real *y;
    ptrdiff_t x_stride, y_stride, feature_stride;
    size_t n_features, n_units;
    size_t n_panels, panel_stride; /* more than one only for rows that fill no tall tile */
    fetch *fetch; /* NULL, which the compiler can see, but in the tiles that fetch ahead */
} strip;

/* The results take in what y holds, or else go there. Each row ends in `last_count` lanes. */
INLINE void exchange(const term *t, size_t n_rows, size_t n_vectors, size_t last_count,
                     const strip *s, vec results[][TILE_VECTORS], bool takes_in)
{
    real *y = s->y;
    UNROLLED
    for (size_t row = 0; row < n_rows; row++, y += s->y_stride) {
        __asm__("" : "+r"(y)); /* one pointer, or the compiler keeps a register for each row */
        UNROLLED
        for (size_t v = 0; v < n_vectors; v++) {
            const size_t n = v + 1 < n_vectors ? LANES : last_count;
            if (takes_in)
                results[row][v] = t->merge(v_load_upto(y + v * LANES, n, 0), results[row][v]);
            else
                v_store_upto(y + v * LANES, results[row][v], n);
        }
    }
}

/* Takes in one feature or two, and moves `values` and `weights` past them. */
INLINE void step_tile(const term *t, size_t n_rows, size_t n_vectors, size_t n_features,
                      const strip *s, const real *x, const real **values, const real **weights,
                      vec results[][TILE_VECTORS])
{
    operands with[TILE_VECTORS][2];
    UNROLLED
    for (size_t f = 0; f < n_features; f++) {
        const vec weight = v_splat(t->weighted ? *(*weights)++ : 1);
        UNROLLED
        for (size_t i = 0; i < t->n_planes * n_vectors; i++, *values += LANES) {
            with[i % n_vectors][f].planes[i / n_vectors] = v_load(*values);
            with[i % n_vectors][f].weight = weight;
            with[i % n_vectors][f].power = s->power;
        }
    }
    UNROLLED
    for (size_t row = 0; row < n_rows; row++) {
        const real *own = x + (ptrdiff_t)row * s->x_stride;
        const vec features[2] = {v_splat(own[0]), v_splat(own[n_features - 1])};
        const vec probe = t->may_skip && s->skips_nan ? features[0] : v_splat(0);
        UNROLLED
        for (size_t v = 0; v < n_vectors; v++) {
            if (t->paired)
                with[v][0].next = v_splat(own[s->next_offset]);
            vec result = n_features == 2 ? t->double_step(results[row][v], features, with[v])
                                         : t->step(results[row][v], features[0], with[v]);
            results[row][v] =
                t->may_skip ? v_select(v_equal(probe, probe), result, results[row][v]) : result;
        }
    }
}

INLINE void start_tile(const term *t, size_t n_rows, size_t n_vectors, const strip *s,
                       vec results[][TILE_VECTORS])
{
    UNROLLED
    for (size_t v = 0; v < n_vectors; v++) {
        vec start = s->starts ? v_load(s->starts + v * LANES) : v_splat(t->neutral);
        UNROLLED
        for (size_t row = 0; row < n_rows; row++)
            results[row][v] = start;
    }
}

INLINE void end_tile(const term *t, size_t n_rows, size_t n_vectors, const strip *s,
                     vec results[][TILE_VECTORS])
{
    const size_t last_count = t->needs_padded_y ? LANES : s->n_units - (n_vectors - 1) * LANES;
    if (__builtin_expect(s->merges, 0))
        exchange(t, n_rows, n_vectors, last_count, s, results, true);
    if (t->height > 2 && __builtin_expect(last_count >= LANES, 1))
        exchange(t, n_rows, n_vectors, LANES, s, results, false);
    else
        exchange(t, n_rows, n_vectors, last_count, s, results, false);
}

INLINE void unit_tile(const term *t, size_t n_rows, size_t n_vectors, const strip *s)
{
    vec results[FTF_TILE_ROWS][TILE_VECTORS];
    start_tile(t, n_rows, n_vectors, s, results);

    const real *values = s->values, *weights = s->weights;
    const real *x = s->x, *const x_end = x + s->n_features;
    if (x >= x_end)
        __builtin_unreachable();
    for (; t->double_step && x + 1 < x_end; x += 2)
        step_tile(t, n_rows, n_vectors, 2, s, x, &values, &weights, results);
    for (; !t->turned && x < x_end; x++) {
        fetch_on(s->fetch);
        step_tile(t, n_rows, n_vectors, 1, s, x, &values, &weights, results);
    }
    for (size_t i = 0; t->turned && i < s->n_features; i++, x += s->feature_stride) {
        values = s->values + i * s->next_offset;
        step_tile(t, n_rows, n_vectors, 1, s, x, &values, &weights, results);
    }
    end_tile(t, n_rows, n_vectors, s, results);
}

INLINE real fold_lanes(const term *t, vec results)
{
    if (t->merge == add)
        return v_sum(results);
    UNROLLED
    for (size_t distance = LANES / 2; distance > 0; distance /= 2)
        results =
            t->merge(results, v_shuffle(results, results, v_lane_numbers() ^ (real_bits)distance));
    return results[0];
}

INLINE void feature_tile(const term *t, size_t n_rows, const strip *s)
{
    vec results[FTF_TILE_ROWS];
    UNROLLED
    for (size_t row = 0; row < n_rows; row++)
        results[row] = v_splat(t->neutral);

    const real *values = s->values;
    for (size_t i = 0; i < s->n_features; i += LANES) {
        const size_t count = s->n_features - i;
        operands with = {.power = s->power};
        UNROLLED
        for (size_t plane = 0; plane < t->n_planes; plane++, values += LANES)
            with.planes[plane] = v_load(values);
        UNROLLED
        for (size_t row = 0; row < n_rows; row++) {
            const real *own = s->x + (ptrdiff_t)row * s->x_stride + i;
            const vec x = v_load_upto(own, count, 0);
            fetch_on(s->fetch);
            if (t->paired)
                with.next = v_load_upto(own + s->next_offset, count, 0);
            vec result = t->step(results[row], x, &with);
            if (t->may_skip && s->skips_nan)
                result = v_select(v_is_nan(x), results[row], result);
            if (!t->ignores_padding && count < LANES)
                result = v_select(v_lanes_below(count), result, results[row]);
            results[row] = result;
        }
    }

    real *y = s->y;
    UNROLLED
    for (size_t row = 0; row < n_rows; row++, y += s->y_stride) {
        real earlier = s->merges ? *y : s->starts ? *s->starts : t->neutral;
        *y = t->merge(v_splat(earlier), v_splat(fold_lanes(t, results[row])))[0];
    }
}

/* A low tile of a few steps takes less time than setting out for it. */
INLINE bool crosses_panels(const term *t, size_t height, size_t n_vectors)
{
    return t->crosses_panels && height < t->height && n_vectors == TILE_VECTORS;
}

/* One or two rows of a narrow panel have too few sums to hide the delay of each step, so they take
 * several panels side by side. */
#define MOST_ABREAST ((size_t)4)

INLINE bool goes_abreast(const term *t) { return t->goes_abreast && TILE_VECTORS == 2; }

INLINE size_t count_panels(const term *t, const ftf_tile_job *job, size_t n_units)
{
    enum { MOST_FEATURES = 16, MOST_UNITS = 2048 / sizeof(real) }; /* which stay in L1 */
    const size_t most = job->n_features <= MOST_FEATURES ? MOST_UNITS / PANEL_UNITS
                        : goes_abreast(t)                ? MOST_ABREAST
                                                         : 1;
    if (!crosses_panels(t, job->n_rows, TILE_VECTORS))
        return 1;
    return ftf_max(ftf_min(n_units / PANEL_UNITS, most), 1);
}

INLINE strip skip_panels(strip s, size_t count)
{
    s.values += count * s.panel_stride;
    s.starts = s.starts ? s.starts + count * PANEL_UNITS : NULL;
    s.y += count * PANEL_UNITS;
    s.n_panels -= count;
    return s;
}

INLINE void tiles_abreast(const term *t, size_t height, size_t count, strip s)
{
    vec results[MOST_ABREAST][TILE_VECTORS];
    strip own[MOST_ABREAST];
    s.n_units = PANEL_UNITS;
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        own[i] = skip_panels(s, i);
        start_tile(t, height, TILE_VECTORS, own + i, results + i * height);
    }
    for (size_t feature = 0; feature < s.n_features; feature++) {
        UNROLLED
        for (size_t i = 0; i < count; i++)
            step_tile(t, height, TILE_VECTORS, 1, &s, s.x + feature, &own[i].values,
                      &own[i].weights, results + i * height);
    }
    UNROLLED
    for (size_t i = 0; i < count; i++)
        end_tile(t, height, TILE_VECTORS, own + i, results + i * height);
}

INLINE void cross_panels(const term *t, size_t height, strip s)
{
    for (; goes_abreast(t) && height == 1 && s.n_panels >= 4; s = skip_panels(s, 4))
        tiles_abreast(t, height, 4, s);
    for (; goes_abreast(t) && height <= 2 && s.n_panels >= 2; s = skip_panels(s, 2))
        tiles_abreast(t, height, 2, s);
    for (; s.n_panels > 0; s = skip_panels(s, 1))
        unit_tile(t, height, TILE_VECTORS, &s);
}

/* Runs as many tiles of this height as fit. No vectors means a lone unit. */
INLINE void run_height(const term *t, size_t height, size_t n_vectors, strip *s, size_t *n_rows)
{
    for (; *n_rows >= height; *n_rows -= height) {
        const uintptr_t fetched = s->fetch ? s->fetch->address : 0;
        if (crosses_panels(t, height, n_vectors))
            cross_panels(t, height, *s);
        else if (n_vectors)
            unit_tile(t, height, n_vectors, s);
        else
            feature_tile(t, height, s);
        if (s->fetch && n_vectors)
            s->fetch->address = fetched + s->fetch->per_tile;
        s->x += (ptrdiff_t)height * s->x_stride;
        s->y += (ptrdiff_t)height * s->y_stride;
    }
}

INLINE void run_strip(const term *t, size_t n_vectors, strip s, size_t n_rows)
{
    /* Code is spent on height only where it pays: a long step hides its own loads and delays. */
    const size_t height = n_vectors == 0 && !t->ignores_padding ? 1
                          : t->height == 2 && n_vectors == 3    ? 1
                                                                : t->height;
    run_height(t, height, n_vectors, &s, &n_rows);
    if (s.fetch)
        return;
    if (goes_abreast(t) && n_vectors == TILE_VECTORS && n_rows != 4)
        run_height(t, 3, n_vectors, &s, &n_rows);
    if (height > 4)
        run_height(t, 2, n_vectors, &s, &n_rows);
    if (height > 1)
        run_height(t, 1, n_vectors, &s, &n_rows);
}

/* Only tiles of the full height fetch, so with `fetches` the rows must fill those. */
INLINE void run_tiles(const term *t, const ftf_tile_job *job, bool fetches)
{
    if (t->needs_padded_y && !job->y_is_padded)
        __builtin_trap();
    const ftf_packed *packed = job->packed;
    const real *starts = packed->values;
    const size_t end = job->first_unit + job->n_units;
    for (size_t unit = job->first_unit, n_units, n_panels; unit < end; unit += n_units * n_panels) {
        const bool lone = unit >= packed->first_lone_unit;
        n_units = lone ? 1 : ftf_min(PANEL_UNITS, packed->first_lone_unit - unit);
        n_panels = lone || fetches
                       ? 1
                       : count_panels(t, job, ftf_min(end, packed->first_lone_unit) - unit);
        const size_t width = lone ? 1 : padded(n_units);
        const real *values = starts + (t->turned ? unit : packed_offset(packed, unit));
        const ptrdiff_t row_stride = job->x->row_stride / (ptrdiff_t)sizeof(real);
        for (size_t block = 0; block < job->n_features; block += FTF_FEATURE_BLOCK) {
            size_t feature = job->first_feature + block;
            strip s = {
                .x = (const real *)job->x->data + (ptrdiff_t)block * (t->turned ? row_stride : 1),
                .values = values + feature * (t->turned ? job->next_offset : width * t->n_planes),
                .weights = t->weighted ? (const real *)job->weights + block : NULL,
                .starts = block == 0 && job->start == FTF_FROM_STARTS ? starts + unit : NULL,
                .merges = block > 0 || job->start == FTF_FROM_Y,
                .skips_nan = job->skips_nan,
                .next_offset = job->next_offset,
                .power = job->power,
                .y = (real *)job->y->data + (unit - job->first_unit),
                .x_stride = t->turned ? 1 : row_stride,
                .feature_stride = row_stride,
                .y_stride = job->y->row_stride / (ptrdiff_t)sizeof(real),
                .n_features = ftf_min(FTF_FEATURE_BLOCK, job->n_features - block),
                .n_units = job->y_is_padded ? width : n_units,
                .n_panels = n_panels,
                .panel_stride = PANEL_UNITS * (t->turned ? 1 : packed->n_features * t->n_planes),
            };
            fetch plan = fetches ? plan_fetch(job, t->height, s.values, width, block, s.n_features)
                                 : (fetch){0};
            s.fetch = fetches ? &plan : NULL;
            UNROLLED
            for (size_t n_vectors = !t->has_lone_units; n_vectors <= TILE_VECTORS; n_vectors++)
                if (n_vectors == width / LANES)
                    run_strip(t, n_vectors, s, job->n_rows);
        }
    }
}

#define TERM_WITH_COLUMNS(name, ...)                                                               \
    static const term name##_term = {.step = name, __VA_ARGS__};                                   \
    static void name##_down_columns(const column_run *run) { run_down_columns(&name##_term, *run); }

/* Defines the kernel of a row in terms.def, from the function `name` and the term's other fields.
 */
#define TILE_KERNEL(name, ...)                                                                     \
    TERM_WITH_COLUMNS(name, __VA_ARGS__)                                                           \
    void KERNEL(tile_##name)(const ftf_tile_job *job)                                              \
    {                                                                                              \
        if (!ran_by_columns(&name##_term, job, name##_down_columns))                               \
            run_tiles(&name##_term, job, false);                                                   \
    }

/* The same for a step so light that memory can set its pace. The tiles that fetch ahead are code of
 * their own, since merely being able to slows the others by a twentieth. */
#define FETCHING_TILES(name, ...)                                                                  \
    TERM_WITH_COLUMNS(name, __VA_ARGS__)                                                           \
    static __attribute__((noinline)) void name##_plainly(const ftf_tile_job *job)                  \
    {                                                                                              \
        run_tiles(&name##_term, job, false);                                                       \
    }                                                                                              \
    static __attribute__((noinline)) void name##_fetching(const ftf_tile_job *job)                 \
    {                                                                                              \
        const size_t n_tall = job->n_rows - job->n_rows % name##_term.height;                      \
        const ftf_view x = ftf_view_from(job->x, n_tall, 0), y = ftf_view_from(job->y, n_tall, 0); \
        ftf_tile_job part = *job;                                                                  \
        part.n_rows = n_tall;                                                                      \
        run_tiles(&name##_term, &part, true);                                                      \
        part.x = &x;                                                                               \
        part.y = &y;                                                                               \
        part.n_rows = job->n_rows - n_tall;                                                        \
        if (part.n_rows)                                                                           \
            name##_plainly(&part);                                                                 \
    }                                                                                              \
    INLINE void name##_tiles(const ftf_tile_job *job)                                              \
    {                                                                                              \
        if (!ran_by_columns(&name##_term, job, name##_down_columns))                               \
            (is_worth_fetching(job, name##_term.height) ? name##_fetching : name##_plainly)(job);  \
    }

#define FETCHING_TILE_KERNEL(name, ...)                                                            \
    FETCHING_TILES(name, __VA_ARGS__)                                                              \
    void KERNEL(tile_##name)(const ftf_tile_job *job) { name##_tiles(job); }

/* The usual term: a sum, over one plane. */
#define SUM .n_planes = 1, .merge = add

/* The terms that only metrics use. */
#define METRIC_SUM SUM, .needs_padded_y = true

/* The terms that only layers use. */
#define SUM_OVER(planes) .n_planes = planes, .merge = add, .has_lone_units = true
#define PRODUCT_OVER(planes)                                                                       \
    .n_planes = planes, .neutral = 1, .merge = multiply, .has_lone_units = true
