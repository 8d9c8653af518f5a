/* A tile job with lanes over rows, for so few units that they would leave most lanes idle. Each
 * result takes the steps that tile.h would, in its order, and so has the same bits. */
#pragma once

#include "kernels/term.h"

/* One unit's steps over some columns, for all the rows. Strides count reals. */
typedef struct {
    const real *x, *values;
    ptrdiff_t x_step, next_offset;
    size_t values_step, plane_step;
    size_t n_steps;
    size_t n_rows; /* which fill whole vectors */
    real start;
    real *results;
    double power;
    bool skips_nan;
} column_run;

typedef void column_kernel(const column_run *run);

/* The term is a product if it `multiplies`, and else a sum. */
void KERNEL(run_columns)(const ftf_tile_job *job, column_kernel *kernel, bool multiplies);

#define MOST_COLUMNS 4

/* Takes in some columns, and moves `run` past them. With a `row_mask` of 0, every row begins from
 * the same vector. Results stay in memory, so that columns are read in order and no step waits. */
INLINE void step_columns(const term *t, size_t n_columns, column_run *run, const real *earlier,
                         size_t row_mask)
{
    operands with[MOST_COLUMNS];
    UNROLLED
    for (size_t i = 0; i < n_columns; i++, run->values += run->values_step) {
        with[i].power = run->power;
        UNROLLED
        for (size_t plane = 0; plane < t->n_planes; plane++)
            with[i].planes[plane] = v_splat(run->values[plane * run->plane_step]);
    }
    for (size_t row = 0; row < run->n_rows; row += LANES) {
        vec result = v_load(earlier + (row & row_mask));
        UNROLLED
        for (size_t i = 0; i < n_columns; i++) {
            const real *own = run->x + (ptrdiff_t)i * run->x_step + row;
            const vec x = v_load(own), probe = t->may_skip && run->skips_nan ? x : v_splat(0);
            if (t->paired)
                with[i].next = v_load(own + run->next_offset);
            const vec stepped = t->step(result, x, &with[i]);
            result = t->may_skip ? v_select(v_equal(probe, probe), stepped, result) : stepped;
        }
        v_store(run->results + row, result);
    }
    run->x += (ptrdiff_t)n_columns * run->x_step;
    run->n_steps -= n_columns;
}

INLINE void run_down_columns(const term *t, column_run run)
{
    const vec start = v_splat(run.start);
    const real *earlier = (const real *)&start;
    for (size_t row_mask = 0; run.n_steps > 0; earlier = run.results, row_mask = SIZE_MAX) {
        /* The lightest step waits for memory, which serves several streams sooner than one. */
        if (t->ignores_padding && run.n_steps >= MOST_COLUMNS)
            step_columns(t, MOST_COLUMNS, &run, earlier, row_mask);
        else if (t->ignores_padding && run.n_steps >= 2)
            step_columns(t, 2, &run, earlier, row_mask);
        else
            step_columns(t, 1, &run, earlier, row_mask);
    }
}

INLINE bool ran_by_columns(const term *t, const ftf_tile_job *job, column_kernel *kernel)
{
    if (!t->has_lone_units || __builtin_expect(!job->column_scratch, 1))
        return false;
    KERNEL(run_columns)(job, kernel, t->merge == multiply);
    return true;
}
