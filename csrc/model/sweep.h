/* Carries blocks of rows forward and back through a tree, and adds up their gradients.
 *
 * The rows are cut into slices by their number and the tree alone. Each slice adds its blocks in
 * order to totals of its own, and the slices are added in order, so the threads change no bit. */
#pragma once

#include "model/stage.h"
#include "runtime/parallel.h"

#define FTF_MOST_SLICES ((size_t)16)
#define FTF_SWEEP_ROWS (12 * FTF_TILE_ROWS) /* in a block, at most, unless the model is light */

typedef struct {
    const ftf_stage *root;
    size_t n_rows;

    /* Does pass.n_rows rows. It may take `scratch_per_row` besides what the root needs. */
    void (*run_block)(void *context, size_t first, size_t slice, char *totals, ftf_pass pass);
    void *context;
    size_t scratch_per_row;

    void *const *gradients; /* see ftf_stage.collect; NULL if none are wanted */
    int n_threads;          /* the most to use, or 0 to choose */
    ftf_cancel_hook cancel;

    /* Grows as needed, and may serve the next sweep. Release it with free(). */
    char *memory;
    size_t memory_size;

    size_t n_more_passes; /* through what a block kept, after the first */
    bool omits_dx;        /* run_block passes none to the root */
} ftf_sweep;

ftf_status ftf_sweep_run(ftf_sweep *sweep, ftf_error *error);
