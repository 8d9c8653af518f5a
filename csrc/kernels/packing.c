#include "kernels/packing.h"
#include "simd/transpose.h"

ftf_copy_kernel KERNEL(copy);

ftf_packed KERNEL(plan)(size_t n_units, size_t n_features, size_t n_planes,
                        ftf_lone_units lone_units)
{
    /* Costs in vector operations per row. Folding the lanes of one result takes about ten. A light
     * step waits for its load of x, and a load of 64 bytes nearly always spans two cache lines. */
    const size_t n_spare = n_units % LANES, quarters = n_planes == 1 && sizeof(vec) == 64 ? 10 : 5;
    const size_t n_steps = padded(n_features) / LANES;
    const size_t apart = n_spare * (n_steps * quarters / 4 + 10);
    const size_t joined = JOINS_LONE_UNITS && lone_units == FTF_LONE_UNITS_TOGETHER
                              ? ftf_round_up(n_spare, LONE_TILE_SIDE) * (n_steps * 3 / 2 + 6)
                              : SIZE_MAX;
    const bool lone = lone_units != FTF_NO_LONE_UNITS && ftf_min(apart, joined) < n_features;
    ftf_packed packed = {n_units, n_features, n_planes, lone ? n_units - n_spare : n_units,
                         0,       NULL};
    packed.size = packed_offset(&packed, n_units) * sizeof(real);
    return packed;
}

/* Fewer rows than lanes, of at least as many features, with zeros for the lanes that are left. */
static void turn_last_rows(ftf_view rows, size_t count, size_t d, real *to, size_t width)
{
    for (size_t next = 0; next < d; next += LANES) {
        const size_t i = v_step_start(next, d);
        v_turn_square(rows.data + i * sizeof(real), rows.row_stride, (char *)(to + i * width),
                      (ptrdiff_t)(width * sizeof(real)), count, LANES, LANES);
    }
}

static void pack_panel(const ftf_packed *packed, const ftf_view *planes, size_t unit,
                       size_t n_columns)
{
    size_t count = ftf_min(PANEL_UNITS, packed->first_lone_unit - unit), n_padded_lines = 0;
    const size_t width = padded(count), n_planes = packed->n_planes, n_spare = count % LANES;
    real *panel = (real *)packed->values + packed_offset(packed, unit);
    if (n_spare && n_planes == 1 && n_columns >= LANES && ftf_has_plain_rows(planes, n_columns)) {
        count -= n_spare;
        n_padded_lines = n_columns;
        turn_last_rows(ftf_view_from(planes, unit + count, 0), n_spare, n_columns, panel + count,
                       width);
    }
    for (size_t line = n_padded_lines; n_spare && line < packed->n_features * n_planes; line++)
        v_store(panel + (line + 1) * width - LANES, v_splat(0));
    for (size_t plane = 0; count > 0 && plane < n_planes; plane++) {
        ftf_view from = ftf_view_from(&planes[plane], unit, 0);
        ftf_view to =
            ftf_transposed(ftf_dense_view(panel + plane * width, from.dtype, width * n_planes));
        KERNEL(copy)(&from, &to, count, n_columns);
    }
}

static void pack_lone_unit(const ftf_packed *packed, const ftf_view *planes, size_t unit)
{
    real *to = (real *)packed->values + packed_offset(packed, unit);
    for (size_t i = 0; i < packed->n_features; i += LANES) {
        for (size_t plane = 0; plane < packed->n_planes; plane++, to += LANES) {
            ftf_view from = ftf_view_from(&planes[plane], unit, i);
            ftf_view lanes = ftf_dense_view(to, from.dtype, LANES);
            v_store(to, v_splat(0));
            KERNEL(copy)(&from, &lanes, 1, ftf_min(LANES, packed->n_features - i));
        }
    }
}

INLINE void unweave(const real *from, real *to, size_t d)
{
    vec columns[V_MOST_STRANDS];
    v_load_columns(from, d, columns);
    UNROLLED
    for (size_t i = 0; i < d; i++)
        v_store(to + i * PANEL_UNITS, columns[i]);
}

INLINE size_t pack_vectors(const ftf_packed *packed, ftf_view rows, size_t d, bool are_woven)
{
    const size_t n_units = packed->first_lone_unit / PANEL_UNITS * PANEL_UNITS,
                 height = packed->n_features;
    real *const panels = (real *)packed->values + packed_offset(packed, 0);
    for (size_t unit = 0; unit < n_units; unit += LANES) {
        const char *from = ftf_row(&rows, unit);
        real *to = panels + (unit - unit % PANEL_UNITS) * height + unit % PANEL_UNITS;
        if (are_woven)
            unweave((const real *)from, to, d);
        for (size_t i = 0; !are_woven && i < d; i += LANES)
            v_turn_square(from + i * sizeof(real), rows.row_stride, (char *)(to + i * PANEL_UNITS),
                          PANEL_UNITS * sizeof(real), LANES, d - i, LANES);
    }
    return n_units;
}

/* A few panels at a time, so that each column is read in a run. What follows it is wanted next. */
static size_t pack_columns(const ftf_packed *packed, ftf_view rows, size_t d)
{
    const size_t n_units = packed->first_lone_unit / PANEL_UNITS * PANEL_UNITS;
    const size_t height = packed->n_features, run = FTF_COLUMN_RUN / sizeof(real);
    real *const panels = (real *)packed->values + packed_offset(packed, 0);
    for (size_t first = 0; first < n_units; first += run) {
        for (size_t i = 0; i < d; i++) {
            const real *from = (const real *)ftf_view_from(&rows, 0, i).data;
            for (size_t unit = first; unit < ftf_min(first + run, n_units); unit += PANEL_UNITS) {
                UNROLLED
                for (size_t lane = 0; lane < PANEL_UNITS; lane += LANES) {
                    if (lane * sizeof(real) % FTF_CACHE_LINE == 0)
                        v_prefetch(from + unit + lane, run * sizeof(real));
                    v_store(panels + unit * height + i * PANEL_UNITS + lane,
                            v_load(from + unit + lane));
                }
            }
        }
    }
    return n_units;
}

/* Where a call for each panel would cost as much as its work. Returns how many units it did. */
static size_t pack_whole_panels(const ftf_packed *packed, const ftf_view *rows, size_t d)
{
    if (packed->n_planes == 1 && d <= FTF_MOST_COLUMN_RUNS && ftf_has_plain_columns(rows))
        return pack_columns(packed, *rows, d);
    if (packed->n_planes > 1 || d > 16 || !ftf_has_plain_rows(rows, d))
        return 0;
    if (d > V_MOST_STRANDS)
        return pack_vectors(packed, *rows, d, false);
    if (d < 2 || !ftf_rows_adjoin(rows, d))
        return 0;
    return d == 2   ? pack_vectors(packed, *rows, 2, true)
           : d == 3 ? pack_vectors(packed, *rows, 3, true)
                    : pack_vectors(packed, *rows, 4, true);
}

void KERNEL(pack)(const ftf_packed *packed, const ftf_view *planes, const void *starts)
{
    for (size_t unit = 0; starts && unit < packed->n_units; unit += LANES)
        v_store((real *)packed->values + unit,
                v_load_upto((const real *)starts + unit, packed->n_units - unit, 0));
    for (size_t unit = pack_whole_panels(packed, planes, packed->n_features);
         unit < packed->first_lone_unit; unit += PANEL_UNITS)
        pack_panel(packed, planes, unit, packed->n_features);
    for (size_t unit = packed->first_lone_unit; unit < packed->n_units; unit++)
        pack_lone_unit(packed, planes, unit);
}

void KERNEL(pack_known)(const ftf_packed *packed, const ftf_view *rows, size_t n_columns)
{
    const size_t n_done = pack_whole_panels(packed, rows, n_columns);
    for (size_t unit = 0; unit < packed->n_units; unit += PANEL_UNITS) {
        const size_t width = padded(ftf_min(PANEL_UNITS, packed->n_units - unit));
        real *const starts = (real *)packed->values + unit;
        real *const panel = (real *)packed->values + packed_offset(packed, unit);
        if (unit >= n_done)
            pack_panel(packed, rows, unit, n_columns);
        for (size_t first = 0; first < n_columns; first += REAL_BITS) {
            real *words = first ? panel + (n_columns + first / REAL_BITS - 1) * width : starts;
            for (size_t lane = 0; lane < width; lane += LANES) {
                vec_bits missing = {0};
                const size_t count = ftf_min(REAL_BITS, n_columns - first);
                const vec one = (vec)((vec_bits){0} + 1);
                for (size_t i = first + count; i-- > first;)
                    missing +=
                        missing + (vec_bits)v_select(v_is_nan(v_load(panel + i * width + lane)),
                                                     one, v_splat(0));
                v_store(words + lane, (vec)~missing); /* a query has no bits past its columns */
            }
        }
    }
}
