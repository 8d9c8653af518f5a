#include "model/sweep.h"

#include "runtime/threads.h"

#include <stdlib.h>
#include <string.h>

#define MOST_TOTALS_BYTES ((size_t)64 << 20)
#define NANOSECONDS_PER_TASK 20e6

/* The time to go forward and back, and to clear and add a byte of totals. */
#define FORWARD_PASSES 4
#define NANOSECONDS_PER_BYTE 0.06

typedef struct {
    const ftf_sweep *sweep;
    size_t block_rows, slice_rows, first_offset, round_rows, scratch_bytes;
    size_t unit_threads; /* with too few rows to share, layers share units */
    char *totals;
} sweep_job;

static ftf_status run_slices(void *context, size_t first, size_t count, int thread)
{
    const sweep_job *job = context;
    const ftf_sweep *sweep = job->sweep;
    for (size_t slice = first; slice < first + count; slice++) {
        char *totals = job->totals + slice * sweep->root->totals_bytes;
        const bool opens = job->first_offset == 0 && sweep->gradients && sweep->root->n_trained;
        if (opens && job->slice_rows == sweep->n_rows)
            sweep->root->open_totals(sweep->root, totals, sweep->gradients);
        else if (opens)
            memset(totals, 0, sweep->root->totals_bytes);
        const size_t start = slice * job->slice_rows;
        const size_t end = ftf_min(
            start + ftf_min(job->first_offset + job->round_rows, job->slice_rows), sweep->n_rows);
        for (size_t row = start + job->first_offset; row < end; row += job->block_rows) {
            ftf_pass pass = {sweep->memory + (size_t)thread * job->scratch_bytes,
                             (uint16_t)ftf_min(job->block_rows, end - row),
                             (uint16_t)job->unit_threads, .wants_only_dx = !sweep->gradients};
            const ftf_notes *notes = ftf_begin_notes(&pass);
            sweep->run_block(sweep->context, row, slice, totals, pass);
            FTF_TRY(notes->status);
        }
    }
    return FTF_OK;
}

static ftf_status run_rounds(sweep_job *job, size_t n_slices, int n_threads)
{
    const ftf_sweep *sweep = job->sweep;
    const ftf_stage *root = sweep->root;
    for (; job->first_offset < job->slice_rows; job->first_offset += job->round_rows) {
        if (job->first_offset > 0 && ftf_is_cancelled(sweep->cancel))
            return FTF_CANCELLED;
        FTF_TRY(ftf_parallel_for(
            &(ftf_job){run_slices, job, n_slices, 1, n_threads, true, sweep->cancel}));
    }
    if (!sweep->gradients || root->n_trained == 0)
        return FTF_OK;
    for (size_t slice = 1; slice < n_slices; slice++)
        root->isa->kernels[root->dtype]->add(job->totals, job->totals + slice * root->totals_bytes,
                                             1, root->totals_bytes / ftf_item_size(root->dtype));
    return root->collect(root, job->totals, sweep->gradients);
}

/* A power of two, so that they share out evenly, and few enough that their totals cost little. */
static size_t count_slices(const ftf_stage *root, size_t n_rows, double n_passes)
{
    const double work = n_passes * root->nanoseconds_per_row * (double)n_rows;
    const double upkeep = 500 + NANOSECONDS_PER_BYTE * (double)root->totals_bytes;
    size_t n_slices = FTF_MOST_SLICES;
    while (n_slices > 2 && (n_rows < 48 * n_slices || work < 40 * upkeep * (double)n_slices ||
                            n_slices * root->totals_bytes > MOST_TOTALS_BYTES))
        n_slices /= 2;
    /* Totals beyond L2 cost more, and in a dense chain threads can share each product instead. */
    const bool prefers_one = root->apply_slopes && root->totals_bytes > FTF_MOST_CACHED_WEIGHTS;
    return n_rows < 48 || work < (prefers_one ? 160 : 16) * upkeep ? 1 : n_slices;
}

/* A tall block fetches the weights less often, but what it keeps may then leave the cache. */
static size_t tallest_block(const ftf_stage *root, size_t scratch_per_row)
{
    const size_t mebibyte = (size_t)1 << 20;
    size_t rows = FTF_SWEEP_ROWS;
    while (rows > 3 * FTF_TILE_ROWS &&
           rows * root->kept_per_row > 2 * mebibyte + 4 * root->weight_bytes)
        rows /= 2;
    while (rows > FTF_TILE_ROWS && rows * scratch_per_row > 32 * mebibyte)
        rows /= 2;
    return ftf_grow_light_block(root, rows, root->kept_per_row);
}

ftf_status ftf_sweep_run(ftf_sweep *sweep, ftf_error *error)
{
    const ftf_stage *root = sweep->root;
    if (root->without_gradient)
        return FTF_REFUSE(error, "a %s stage has no gradient", root->without_gradient);
    if (root->prepare_backward && (sweep->gradients || !sweep->omits_dx))
        FTF_TRY(root->prepare_backward(root, !sweep->omits_dx));
    const double n_passes = FORWARD_PASSES + 2 * (double)sweep->n_more_passes;
    const size_t n_slices = count_slices(root, sweep->n_rows, n_passes);
    const size_t slice_rows = ftf_max(ftf_divide_up(sweep->n_rows, n_slices), 1);
    const size_t scratch_per_row = ftf_backward_scratch(root) + sweep->scratch_per_row;
    const size_t most_rows = tallest_block(root, scratch_per_row);
    const size_t even_rows = ftf_divide_up(slice_rows, ftf_divide_up(slice_rows, most_rows));
    const size_t block_rows = ftf_min(ftf_round_up(even_rows, FTF_TILE_ROWS), slice_rows);
    const double block_time = 1 + n_passes * ftf_stage_nanoseconds(root, block_rows);
    const double time = n_passes * ftf_stage_nanoseconds(root, sweep->n_rows);
    const size_t most_threads = ftf_threads_within(sweep->n_threads, time);
    const size_t n_threads = ftf_min(n_slices, most_threads);

    sweep_job job = {sweep,
                     block_rows,
                     slice_rows,
                     .round_rows = block_rows * (size_t)(1 + NANOSECONDS_PER_TASK / block_time),
                     .unit_threads = n_slices == 1 ? most_threads : 1,
                     .scratch_bytes = FTF_ALIGNMENT + block_rows * scratch_per_row};
    if (job.scratch_bytes >= FTF_MOST_SCRATCH)
        return FTF_OUT_OF_MEMORY;
    const size_t size = n_threads * job.scratch_bytes + n_slices * root->totals_bytes;
    if (size > sweep->memory_size) {
        free(sweep->memory);
        sweep->memory_size = (sweep->memory = ftf_allocate(size)) ? size : 0;
        if (!sweep->memory)
            return FTF_OUT_OF_MEMORY;
    }
    job.totals = sweep->memory + n_threads * job.scratch_bytes;
    return run_rounds(&job, n_slices, (int)n_threads);
}
