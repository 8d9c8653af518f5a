/* Walks queries against stored rows a strip at a time, so that no full matrix need exist. */
#pragma once

#include "model/distance/block.h"

/* Stored rows that are packed as they are needed, in chunks of a given size, or of one that suits
 * this many queries. */
ftf_stored ftf_stored_in_chunks(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                                size_t chunk_rows);
ftf_stored ftf_stored_in_place(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                               size_t n_queries);

/* Stored rows packed once, unless they would then take many times their own memory. They still
 * refer to `rows` and `metric`. Release them with free(stored->chunks), also after a failure. */
ftf_status ftf_stored_pack(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                           ftf_cancel_hook cancel, ftf_stored *stored);

/* Packs such rows once, whatever that takes. Release them likewise. */
ftf_status ftf_pack_chunks(ftf_stored *stored, ftf_cancel_hook cancel);

/* A block for each thread, in one allocation. */
typedef struct {
    char *memory, *first;
    size_t bytes_per_thread;
    atomic_bool cancelled;
} ftf_thread_blocks;

static inline ftf_block *ftf_block_of(const ftf_thread_blocks *blocks, size_t thread)
{
    return (ftf_block *)(blocks->first + thread * blocks->bytes_per_thread);
}

/* Release them with free(blocks->memory). */
ftf_status ftf_allocate_blocks(ftf_thread_blocks *blocks, const ftf_stored *stored,
                               size_t most_queries, size_t n_threads, ftf_cancel_hook cancel);

typedef struct {
    const ftf_stored *stored;
    ftf_view queries; /* any layout and dtype */
    size_t n_queries;
    bool upper_triangle; /* strips with no column beyond their first row are left out */
    ftf_cancel_hook cancel;

    /* For one part and one query, strips come one at a time, with rising columns. */
    void (*consume)(void *context, const ftf_finish_job *strip, size_t first_query,
                    size_t first_column, size_t part);
    void *context;
    const ftf_view *matrix; /* may be NULL; a strip's sums may lie at their own place in it */

    /* Set by ftf_scan_plan. With few queries, threads take parts of the stored rows instead. */
    size_t n_threads, n_parts, block_rows;
} ftf_scan;

double ftf_scan_nanoseconds(const ftf_metric *metric, size_t n_queries, size_t n_stored);

/* The same with keeping the k nearest. */
double ftf_search_nanoseconds(const ftf_stored *stored, size_t n_queries, size_t k);

/* There must be queries and stored rows. */
void ftf_scan_plan(ftf_scan *scan);
ftf_status ftf_scan_run(const ftf_scan *scan);
