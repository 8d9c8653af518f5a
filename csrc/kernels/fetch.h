/* What the tile asks of memory in passing, so that it arrives while there is arithmetic to do. */
#pragma once

#include "kernels/packing.h"

/* Each step asks for one address, which need not exist. */
typedef struct {
    uintptr_t address;
    size_t per_step, per_tile; /* the second is from one tile's first address to the next's */
} fetch;

INLINE void fetch_on(fetch *f)
{
    if (f) {
        v_prefetch((const void *)f->address, 0);
        f->address += f->per_step;
    }
}

INLINE bool has_upcoming_rows(const ftf_tile_job *job)
{
    return job->upcoming && job->upcoming->next < job->upcoming->end;
}

INLINE bool is_worth_fetching(const ftf_tile_job *job, size_t height)
{
    return job->n_rows >= 2 * height &&
           (has_upcoming_rows(job) || job->packed->size > FTF_MOST_CACHED_WEIGHTS);
}

/* Spreads `size` bytes for each step of one part evenly over the steps of all the parts. */
INLINE fetch fetch_run(uintptr_t address, size_t size, size_t n_parts, size_t steps_per_tile)
{
    const size_t per_step = ftf_min(FTF_CACHE_LINE, ftf_divide_up(size, n_parts));
    return (fetch){address, per_step, per_step * steps_per_tile};
}

/* For the tiles of `width` units, or a lone one, on the features from `first` of x. Weights too
 * many for L2 come first: those that follow `values`. Otherwise they take their share of upcoming
 * rows. */
static __attribute__((noinline, unused)) fetch plan_fetch(const ftf_tile_job *job, size_t height,
                                                          const real *values, size_t width,
                                                          size_t first, size_t n_features)
{
    const ftf_packed *packed = job->packed;
    const size_t n_tiles = job->n_rows / height, line = width * packed->n_planes;
    const bool is_lone = width == 1;
    if (!is_lone && packed->size > FTF_MOST_CACHED_WEIGHTS)
        return fetch_run((uintptr_t)(values + n_features * line), line * sizeof(real), n_tiles,
                         n_features);

    ftf_stream *rows = job->upcoming;
    if (!has_upcoming_rows(job) ||
        (rows->n_columns && (is_lone || rows->n_columns < job->n_features)))
        return (fetch){(uintptr_t)values, 0, 0};
    if (rows->n_columns) { /* a step for each column */
        const fetch across = {rows->next + first * rows->column_stride, rows->column_stride,
                              height * rows->item_size};
        rows->next += first + n_features == job->n_features ? n_tiles * across.per_tile : 0;
        return across;
    }
    const size_t n_lone = ftf_min(packed->n_units - packed->first_lone_unit, job->n_units);
    const size_t n_parts = ftf_divide_up(job->n_units - n_lone, PANEL_UNITS) + n_lone;
    const size_t size = rows->ratio * (is_lone ? LANES : height) * sizeof(real);
    const fetch along = fetch_run(rows->next, size, n_parts,
                                  is_lone ? padded(n_features) / LANES * height : n_features);
    rows->next += n_tiles * along.per_tile;
    return along;
}
