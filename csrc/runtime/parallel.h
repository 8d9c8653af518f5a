/* The one parallel-for. */
#pragma once

#include "fasttf.h"
#include "kernels/view.h"

#include <stdbool.h>

/* Asked on the calling thread, in the caller's floating-point mode, about ten times a second.
 * Returning true stops the call. May be NULL. */
typedef bool (*ftf_cancel_hook)(void);

/* On a clock that never goes back. */
double ftf_seconds_now(void);

/* Asks the hook, if it is due. For work that is cut into many short jobs. */
bool ftf_is_cancelled(ftf_cancel_hook cancel);

typedef struct {
    /* Does items [first, first + count). `thread` is below n_threads. A failure stops the job,
     * though ranges before the one that failed still finish. */
    ftf_status (*run)(void *context, size_t first, size_t count, int thread);
    void *context;
    size_t n_items, items_per_task;
    int n_threads;
    bool flush_subnormals;
    ftf_cancel_hook cancel;
} ftf_job;

/* Hands out ranges in order and on demand, so that a thread on a busy core holds no one up. Every
 * thread works in the caller's floating-point mode and leaves with the mode and flags it had. */
ftf_status ftf_parallel_for(const ftf_job *job);

/* Many, since a task's first block is not fetched ahead, but leaving enough tasks to share. */
static inline size_t ftf_blocks_per_task(size_t n_blocks, double block_nanoseconds,
                                         size_t n_threads)
{
    return 1 + ftf_min((size_t)(400e3 / (1 + block_nanoseconds)), n_blocks / (8 * n_threads));
}
