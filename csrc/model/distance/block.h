/* One thread's view of a distance matrix: a block of queries against a chunk of stored rows. */
#pragma once

#include "model/distance/magnify.h"
#include "model/distance/mixed.h"
#include "runtime/parallel.h"

#include <stdatomic.h>

/* Rows in any layout and dtype. `chunks` holds them prepared and packed, or is NULL to have each
 * chunk packed as it is needed. */
typedef struct {
    const ftf_metric *metric;
    ftf_view rows;
    size_t n_rows;
    char *chunks;
    size_t chunk_rows, chunk_size;
    struct ftf_tree *tree; /* NULL but in some indexes; see neighbors.h */
} ftf_stored;

/* The chunk that begins at row `first`; it has no values if the rows are packed as needed. */
static inline ftf_packed ftf_stored_chunk(const ftf_stored *stored, size_t first)
{
    const size_t count = ftf_min(stored->chunk_rows, stored->n_rows - first);
    ftf_packed chunk =
        stored->metric->kernels->plan(count, stored->metric->width, 1, FTF_NO_LONE_UNITS);
    if (stored->chunks)
        chunk.values = stored->chunks + first / stored->chunk_rows * stored->chunk_size;
    return chunk;
}

/* Rows that are prepared for the tile, with a summary for each. */
typedef struct {
    ftf_view rows, buffer;
    void *summaries;
} ftf_prepared;

typedef struct {
    const ftf_stored *stored;
    size_t strip_rows;
    ftf_cancel_hook cancel; /* NULL but on the calling thread */
    atomic_bool *cancelled;

    ftf_view queries, plain_queries;
    size_t n_queries;
    ftf_stream *upcoming; /* may be NULL */
    ftf_prepared by_pass[FTF_MAX_SUMS];

    ftf_view columns; /* the chunk's rows as given */
    ftf_prepared chunk_rows;
    ftf_packed chunk;
    void *chunk_memory;
    size_t first_packed; /* the row that chunk_memory begins at, or SIZE_MAX */

    ftf_finish_job finishing;
    ftf_view own_sums;
    size_t first_strip_row, n_ever_redone;
    size_t n_redone; /* in this chunk; SIZE_MAX once it has been checked for tiny values */
    ftf_view plain, spare;
    double *pair;
    ftf_magnifier magnifier;
    ftf_table_block table;
} ftf_block;

/* Points a block for up to `most_queries` into `memory`, and returns the bytes that it takes.
 * Without memory, it only counts them. */
size_t ftf_block_lay_out(ftf_block *block, const ftf_stored *stored, size_t most_queries,
                         char *memory);

/* For work that may take far longer than its task was sized for. Any thread may ask. */
static inline bool ftf_block_is_cancelled(const ftf_block *block)
{
    if (!*block->cancelled && ftf_is_cancelled(block->cancel))
        *block->cancelled = true;
    return *block->cancelled;
}

void ftf_block_load_queries(ftf_block *block, const ftf_view *queries, size_t n_queries);

/* Packs the chunk that begins at `first` into `memory`, of the stored rows' chunk_size. */
void ftf_block_pack_chunk(ftf_block *block, size_t first, void *memory);

void ftf_block_load_chunk(ftf_block *block, size_t first);

/* Names the place of the next strip's results. Its sums are then put there too, where that pays. */
void ftf_block_aim(ftf_block *block, ftf_view place);

/* The sums of up to strip_rows of the block's queries against the chunk. */
const ftf_finish_job *ftf_block_sum_strip(ftf_block *block, size_t first_query, size_t n_queries);
