#include "kernels/columns.h"

_Static_assert(sizeof(vec) <= FTF_COLUMN_SCRATCH, "a row has a result for each lane");
_Static_assert(FTF_WHOLE_ROWS % LANES == 0, "a block of so many rows has whole vectors");

INLINE vec merged(vec a, vec b, bool multiplies) { return multiplies ? a * b : a + b; }

/* Folds the parts as a lone unit's lanes are folded. `start` is NULL where y has earlier results.
 */
INLINE void store_parts(const real *parts, size_t n_parts, size_t n_rows, const real *start,
                        real *y, bool multiplies)
{
    for (size_t row = 0; row < n_rows; row += LANES) {
        vec results[LANES];
        UNROLLED
        for (size_t i = 0; i < n_parts; i++)
            results[i] = v_load(parts + i * n_rows + row);
        UNROLLED
        for (int level = __builtin_ctz(n_parts) - 1; level >= 0; level--) {
            UNROLLED
            for (size_t i = 0; i < (size_t)1 << level; i++)
                results[i] = merged(results[i], results[i + ((size_t)1 << level)], multiplies);
        }
        const vec earlier = start ? v_splat(*start) : v_load(y + row);
        v_store(y + row, merged(earlier, results[0], multiplies));
    }
}

/* What would be each lane of the unit takes every LANES-th feature. */
static void run_lone_unit(column_run run, column_kernel *kernel, size_t n_features)
{
    const ptrdiff_t column_step = run.x_step;
    run.x_step *= (ptrdiff_t)LANES;
    for (size_t lane = 0; lane < LANES; lane++) {
        run.n_steps = (n_features + LANES - 1 - lane) / LANES;
        if (run.n_steps)
            kernel(&run);
        for (size_t row = 0; !run.n_steps && row < run.n_rows; row += LANES)
            v_store(run.results + row, v_splat(run.start));
        run.x += column_step;
        run.values++;
        run.results += run.n_rows;
    }
}

static void run_unit(const ftf_tile_job *job, column_kernel *kernel, bool multiplies, size_t unit,
                     size_t block)
{
    const ftf_packed *packed = job->packed;
    const bool is_lone = unit >= packed->first_lone_unit;
    const size_t panel = is_lone ? unit : unit - unit % PANEL_UNITS;
    const size_t width =
        is_lone ? LANES : padded(ftf_min(PANEL_UNITS, packed->first_lone_unit - panel));
    const size_t n_features = ftf_min(FTF_FEATURE_BLOCK, job->n_features - block);
    const size_t n_rows = job->n_rows, n_lines = is_lone ? block / LANES : block;
    const ptrdiff_t column_step = job->x->column_stride / (ptrdiff_t)sizeof(real);
    const real *all = packed->values, neutral = multiplies;
    const real start = job->start == FTF_FROM_STARTS ? all[unit] : neutral;
    real *y = (real *)ftf_view_from(job->y, 0, unit).data;
    const bool begins_y = !is_lone && block == 0;
    const column_run run = {
        .x = (const real *)job->x->data + (ptrdiff_t)block * column_step,
        .values = all + packed_offset(packed, panel) + n_lines * packed->n_planes * width +
                  (unit - panel),
        .x_step = column_step,
        .next_offset = (ptrdiff_t)job->next_offset * column_step,
        .values_step = packed->n_planes * width,
        .plane_step = width,
        .n_steps = n_features,
        .n_rows = n_rows,
        .start = begins_y ? start : neutral,
        .results = begins_y ? y : job->column_scratch,
        .power = job->power,
        .skips_nan = job->skips_nan,
    };
    if (is_lone) {
        run_lone_unit(run, kernel, n_features);
        store_parts(run.results, LANES, n_rows, block ? NULL : &start, y, multiplies);
        return;
    }
    kernel(&run);
    if (!begins_y)
        store_parts(run.results, 1, n_rows, NULL, y, multiplies);
}

static void run_rows(ftf_tile_job job, column_kernel *kernel, bool multiplies, size_t first,
                     size_t count)
{
    const ftf_view x = ftf_view_from(job.x, first, 0), y = ftf_view_from(job.y, first, 0);
    job.x = &x;
    job.y = &y;
    job.n_rows = count;
    for (size_t block = 0; block < job.n_features; block += FTF_FEATURE_BLOCK)
        for (size_t unit = 0; unit < job.n_units; unit++)
            run_unit(&job, kernel, multiplies, unit, block);
}

void KERNEL(run_columns)(const ftf_tile_job *job, column_kernel *kernel, bool multiplies)
{
    run_rows(*job, kernel, multiplies, 0, job->n_rows / LANES * LANES);
    if (job->n_rows % LANES) /* the last vector goes back over some rows, to be a whole one */
        run_rows(*job, kernel, multiplies, job->n_rows - LANES, LANES);
}
