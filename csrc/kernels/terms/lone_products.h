/* The products of several lone units at once. They share each load of x and the folding of their
 * lanes, and have the bits that each would have alone. */
#pragma once

#include "kernels/packing.h"
#include "simd/transpose.h"

#define SIDE LONE_TILE_SIDE /* of a tile, in rows and in units */

_Static_assert(SIDE *SIDE % LANES == 0, "a tile's sums fill whole vectors");

INLINE void step_lone_tile(vec *sums, const real *const *x, const real *const *w, size_t i,
                           size_t count, ptrdiff_t lead)
{
    vec weights[SIDE];
    UNROLLED
    for (size_t unit = 0; unit < SIDE; unit++)
        weights[unit] = v_load_once(w[unit] + i);
    UNROLLED
    for (size_t row = 0; row < SIDE; row++) {
        const vec own =
            count < LANES ? v_load_first(x[row] + i, count, 0) : v_load_once(x[row] + i);
        v_prefetch(x[row] + i, (uintptr_t)lead);
        UNROLLED
        for (size_t unit = 0; unit < SIDE; unit++)
            sums[row * SIDE + unit] = v_fma(own, weights[unit], sums[row * SIDE + unit]);
    }
}

#define N_TOTALS (SIDE * SIDE / LANES)

INLINE void add_blocks(vec *totals, const real *const *x, const real *const *w, size_t n_features,
                       ptrdiff_t lead)
{
    for (size_t i = 0, end; i < n_features; i = end) {
        end = ftf_min(i + FTF_FEATURE_BLOCK, n_features);
        vec sums[SIDE * SIDE];
        UNROLLED
        for (size_t k = 0; k < SIDE * SIDE; k++)
            sums[k] = v_splat(0);
        for (; i + LANES <= end; i += LANES)
            step_lone_tile(sums, x, w, i, LANES, lead);
        if (i < end)
            step_lone_tile(sums, x, w, i, (end - i) % LANES, lead);
        UNROLLED
        for (size_t k = 0; k < N_TOTALS; k++)
            totals[k] += v_sum_each(sums + k * LANES);
    }
}

/* Up to SIDE units, of which the last is repeated if they are fewer. */
INLINE void run_lone_tiles(const ftf_tile_job *job, size_t n_rows, size_t first_unit,
                           size_t n_units)
{
    const real *const all = job->packed->values, *w[SIDE], *x[SIDE];
    const ftf_view rows = *job->x, y = ftf_view_from(job->y, 0, first_unit - job->first_unit);
    _Alignas(vec) real starts[SIDE][SIDE], results[SIDE][SIDE];
    UNROLLED
    for (size_t i = 0; i < SIDE; i++) {
        const size_t unit = first_unit + ftf_min(i, n_units - 1);
        w[i] = all + packed_offset(job->packed, unit) + job->first_feature;
        for (size_t row = 0; row < SIDE; row++)
            starts[row][i] = job->start == FTF_FROM_STARTS ? all[unit] : 0;
    }
    for (size_t first = 0; first < n_rows; first += SIDE) {
        for (size_t row = 0; job->start == FTF_FROM_Y && row < SIDE; row++)
            for (size_t i = 0; i < n_units; i++)
                starts[row][i] = ((const real *)ftf_row(&y, first + row))[i];
        vec totals[N_TOTALS];
        memcpy(totals, starts, sizeof totals);
        UNROLLED
        for (size_t row = 0; row < SIDE; row++)
            x[row] = ftf_row(&rows, first + row);
        add_blocks(totals, x, w, job->n_features, SIDE * rows.row_stride);
        memcpy(results, totals, sizeof totals);
        UNROLLED
        for (size_t row = 0; row < SIDE; row++) {
            real *own = ftf_row(&y, first + row);
            UNROLLED
            for (size_t i = 0; i < SIDE; i++)
                if (i < n_units)
                    own[i] = results[row][i];
        }
    }
}

/* Does the lone units of as many rows as fill whole tiles, and returns that many. */
static __attribute__((noinline)) size_t run_lone_products(const ftf_tile_job *job)
{
    const size_t n_rows = job->n_rows / SIDE * SIDE, end = job->first_unit + job->n_units;
    for (size_t unit = job->first_unit; unit < end; unit += SIDE)
        run_lone_tiles(job, n_rows, unit, ftf_min(SIDE, end - unit));
    return n_rows;
}

#undef N_TOTALS
#undef SIDE
