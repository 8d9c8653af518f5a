/* Walks queries against stored rows a strip at a time, so that no full matrix need exist. */
#pragma once

#include "model/distance/block.h"

/* Stored rows that are packed as they are needed, in chunks that suit this many queries. */
ftf_stored ftf_stored_in_place(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                               size_t n_queries);

/* Stored rows packed once, unless they would then take many times their own memory. They still
 * refer to `rows` and `metric`. Release them with free(stored->chunks), also after a failure. */
ftf_status ftf_stored_pack(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                           ftf_cancel_hook cancel, ftf_stored *stored);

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

    /* Set by ftf_scan_plan. With few queries, threads take parts of the stored rows instead. */
    size_t n_threads, n_parts, block_rows;
} ftf_scan;

double ftf_scan_nanoseconds(const ftf_metric *metric, size_t n_queries, size_t n_stored);

/* There must be queries and stored rows. */
void ftf_scan_plan(ftf_scan *scan);
ftf_status ftf_scan_run(const ftf_scan *scan);
