#include "model/distance/scan.h"

#include "runtime/memory.h"
#include "runtime/threads.h"

#include <math.h>
#include <stdlib.h>

#define KIB ((size_t)1 << 10)

/* Short enough to answer Ctrl-C and to even out the threads, long enough to hide their barrier. */
#define NANOSECONDS_PER_TASK 20e6

static size_t prepared_row_bytes(const ftf_metric *metric)
{
    return ftf_max(metric->width, 1) * ftf_item_size(metric->dtype);
}

/* ---- Stored rows ---- */

ftf_stored ftf_stored_in_chunks(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                                size_t chunk_rows)
{
    size_t size =
        metric->kernels->plan(ftf_min(chunk_rows, n_rows), metric->width, 1, FTF_NO_LONE_UNITS)
            .size;
    return (ftf_stored){metric, *rows, n_rows, .chunk_rows = chunk_rows,
                        ftf_round_up(size, FTF_ALIGNMENT)};
}

ftf_stored ftf_stored_in_place(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                               size_t n_queries)
{
    /* A chunk stays in L2 while the queries pass; for a few, it is not worth leaving L1. */
    const bool are_few = n_queries < 24;
    const size_t room = are_few ? 16 * KIB : 128 * KIB;
    const size_t row_bytes = prepared_row_bytes(metric), lanes = metric->kernels->lanes;
    size_t chunk_rows =
        metric->serves_layer ? FTF_FEATURE_BLOCK : 2 * KIB / ftf_item_size(metric->dtype);
    const bool reads_runs = !metric->serves_layer && ftf_is_fortran(rows) &&
                            metric->width <= FTF_MOST_COLUMN_RUNS && are_few;
    const size_t least_rows =
        reads_runs ? FTF_COLUMN_RUN / ftf_item_size(metric->dtype) : 4 * lanes;
    while (chunk_rows > least_rows && chunk_rows * row_bytes > room)
        chunk_rows /= 2;
    while (chunk_rows > lanes && chunk_rows * row_bytes > 4096 * KIB)
        chunk_rows /= 2;
    return ftf_stored_in_chunks(metric, rows, n_rows, chunk_rows);
}

ftf_status ftf_allocate_blocks(ftf_thread_blocks *blocks, const ftf_stored *stored,
                               size_t most_queries, size_t n_threads, ftf_cancel_hook cancel)
{
    const size_t header = ftf_round_up(sizeof(ftf_block), FTF_ALIGNMENT);
    ftf_block sample;
    blocks->bytes_per_thread = header + ftf_block_lay_out(&sample, stored, most_queries, NULL);
    if (!(blocks->memory = malloc(n_threads * blocks->bytes_per_thread + FTF_ALIGNMENT)))
        return FTF_OUT_OF_MEMORY;
    blocks->first = ftf_align(blocks->memory);
    blocks->cancelled = false;
    for (size_t thread = 0; thread < n_threads; thread++) {
        ftf_block *block = ftf_block_of(blocks, thread);
        ftf_block_lay_out(block, stored, most_queries, (char *)block + header);
        block->cancel = thread == 0 ? cancel : NULL;
        block->cancelled = &blocks->cancelled;
        block->n_ever_redone = 0;
    }
    return FTF_OK;
}

typedef struct {
    const ftf_stored *stored;
    ftf_thread_blocks blocks;
} packing_job;

static ftf_status pack_chunks(void *context, size_t first, size_t count, int thread)
{
    const packing_job *job = context;
    for (size_t chunk = first; chunk < first + count; chunk++)
        ftf_block_pack_chunk(ftf_block_of(&job->blocks, thread), chunk * job->stored->chunk_rows,
                             job->stored->chunks + chunk * job->stored->chunk_size);
    return FTF_OK;
}

ftf_status ftf_pack_chunks(ftf_stored *stored, ftf_cancel_hook cancel)
{
    const ftf_stored in_place = *stored;
    const ftf_metric *metric = stored->metric;
    const size_t n_rows = stored->n_rows;
    const size_t n_chunks = ftf_divide_up(n_rows, stored->chunk_rows);
    if (!(stored->chunks = ftf_allocate(n_chunks * stored->chunk_size)))
        return FTF_OUT_OF_MEMORY;
    /* Building a model starts no threads. */
    const int n_threads =
        metric->serves_layer ? 1 : ftf_threads_for(ftf_row_nanoseconds(metric) * (double)n_rows);
    packing_job job = {.stored = stored};
    FTF_TRY(ftf_allocate_blocks(&job.blocks, &in_place, 0, n_threads, NULL));
    ftf_status status = ftf_parallel_for(&(ftf_job){.run = pack_chunks,
                                                    .context = &job,
                                                    .n_items = n_chunks,
                                                    .items_per_task = 4,
                                                    .n_threads = n_threads,
                                                    .cancel = cancel});
    free(job.blocks.memory);
    return status;
}

ftf_status ftf_stored_pack(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                           ftf_cancel_hook cancel, ftf_stored *stored)
{
    *stored = ftf_stored_in_place(metric, rows, n_rows, SIZE_MAX);
    return n_rows == 0 || metric->width > 8 * metric->n_features ? FTF_OK
                                                                 : ftf_pack_chunks(stored, cancel);
}

/* ---- Planning ---- */

double ftf_scan_nanoseconds(const ftf_metric *metric, size_t n_queries, size_t n_stored)
{
    return ftf_pair_nanoseconds(metric) * (double)n_queries * (double)n_stored +
           ftf_row_nanoseconds(metric) * (double)(n_queries + n_stored);
}

double ftf_search_nanoseconds(const ftf_stored *stored, size_t n_queries, size_t k)
{
    const double n_arrivals = (double)k * log2(1 + (double)stored->n_rows / (double)k / 64);
    return ftf_scan_nanoseconds(stored->metric, n_queries, stored->n_rows) +
           20 * n_arrivals * (double)n_queries;
}

/* Each block packs every chunk again, so blocks are as tall as L2 allows, unless the chunks are
 * only a few rows. */
static size_t tallest_block(const ftf_stored *stored)
{
    const ftf_metric *metric = stored->metric;
    const size_t row_bytes = prepared_row_bytes(metric);
    const size_t term_bytes = stored->chunk_rows * ftf_item_size(metric->dtype);
    size_t rows = 768;
    while (rows > 96 && rows * row_bytes > 512 * KIB)
        rows /= 2;
    while (rows > 12 &&
           (rows * row_bytes > 16384 * KIB ||
            (rows >= 4 * stored->n_rows && rows * row_bytes > 64 * KIB) ||
            (metric->tables && ftf_most_choices(metric, rows) * term_bytes > 2048 * KIB)))
        rows /= 2;
    return rows;
}

void ftf_scan_plan(ftf_scan *scan)
{
    const ftf_stored *stored = scan->stored;
    const size_t n_queries = scan->n_queries, tallest = tallest_block(stored);
    const size_t n_threads = scan->n_threads =
        ftf_threads_for(ftf_scan_nanoseconds(stored->metric, n_queries, stored->n_rows));
    scan->n_parts = 1;
    scan->block_rows = ftf_min(n_queries, tallest);
    if (n_threads == 1)
        return;
    const size_t n_chunks = ftf_divide_up(stored->n_rows, stored->chunk_rows);
    if (n_queries < 48 * n_threads && n_chunks >= 2 * n_threads) {
        scan->n_parts = n_threads;
        return;
    }
    /* Several blocks a thread let the others make up for one that is slow or has long rows. */
    size_t rounds =
        ftf_max(ftf_min(n_queries / (192 * n_threads), 4), scan->upper_triangle ? 4 : 1);
    size_t n_blocks = ftf_max(ftf_divide_up(n_queries, tallest), rounds * n_threads);
    size_t rows = ftf_divide_up(n_queries, ftf_round_up(n_blocks, n_threads));
    scan->block_rows = rows < 48 ? rows : ftf_round_up(rows, 12);
}

/* ---- Running ---- */

typedef struct {
    const ftf_scan *scan;
    ftf_thread_blocks blocks;
    size_t first_column, part_columns;
    bool streams_stored, streams_queries; /* one at most */
    ftf_view in_memory; /* the given rows, or packed chunks, with a start for each row */
    size_t memory_columns;
} round_job;

static ftf_stream upcoming_chunk(const round_job *job, size_t first, size_t end, size_t n_queries)
{
    const size_t chunk_rows = job->scan->stored->chunk_rows;
    ftf_stream next =
        ftf_upcoming_rows(&job->in_memory, job->memory_columns, first, chunk_rows, end);
    next.ratio = ftf_divide_up(chunk_rows, n_queries);
    return next;
}

static void scan_part(const round_job *job, ftf_block *block, size_t first_query, size_t part)
{
    const ftf_scan *scan = job->scan;
    const size_t n_queries = ftf_min(scan->block_rows, scan->n_queries - first_query);
    const size_t begin = job->first_column + part * job->part_columns;
    const size_t end = ftf_min(begin + job->part_columns, scan->stored->n_rows);
    bool has_queries = false;
    for (size_t column = begin; column < end; column += scan->stored->chunk_rows) {
        const size_t last_column = ftf_min(column + scan->stored->chunk_rows, end) - 1;
        if (scan->upper_triangle && last_column <= first_query)
            continue;
        if (!has_queries) {
            const ftf_view queries = ftf_view_from(&scan->queries, first_query, 0);
            ftf_block_load_queries(block, &queries, n_queries);
            has_queries = true;
        }
        ftf_block_load_chunk(block, column);
        if (job->streams_stored)
            *block->upcoming = upcoming_chunk(job, column, end, n_queries);
        const size_t n_wanted =
            scan->upper_triangle ? ftf_min(n_queries, last_column - first_query) : n_queries;
        for (size_t row = 0; row < n_wanted; row += block->strip_rows) {
            if (scan->matrix)
                ftf_block_aim(block, ftf_view_from(scan->matrix, first_query + row, column));
            const ftf_finish_job *strip =
                ftf_block_sum_strip(block, row, ftf_min(block->strip_rows, n_wanted - row));
            scan->consume(scan->context, strip, first_query + row, column, part);
        }
    }
}

static ftf_status scan_tasks(void *context, size_t first, size_t count, int thread)
{
    const round_job *job = context;
    const ftf_scan *scan = job->scan;
    ftf_block *block = ftf_block_of(&job->blocks, thread);
    const size_t end = ftf_min((first + count) * scan->block_rows, scan->n_queries);
    ftf_stream upcoming = {0};
    block->upcoming = &upcoming;
    for (size_t task = first; task < first + count; task++) {
        const size_t first_query = task / scan->n_parts * scan->block_rows;
        if (job->streams_queries) /* there is one part then, so each task is a block */
            upcoming = ftf_upcoming_rows(&scan->queries, scan->stored->metric->n_features,
                                         first_query, scan->block_rows, end);
        scan_part(job, block, first_query, task % scan->n_parts);
    }
    block->upcoming = NULL;
    return job->blocks.cancelled ? FTF_CANCELLED : FTF_OK;
}

/* Returns how many blocks a task should have. */
static size_t plan_streams(round_job *job, size_t n_blocks)
{
    const ftf_scan *scan = job->scan;
    const ftf_stored *stored = scan->stored;
    const ftf_metric *metric = stored->metric;
    const size_t d = job->memory_columns = stored->chunks ? metric->width + 1 : metric->n_features;
    job->in_memory =
        stored->chunks ? ftf_dense_view(stored->chunks, metric->dtype, d) : stored->rows;
    job->streams_stored = ftf_rows_stream(&job->in_memory, stored->n_rows, d);
    job->streams_queries = !job->streams_stored && scan->n_parts == 1 &&
                           ftf_rows_stream(&scan->queries, scan->n_queries, metric->n_features);
    if (!job->streams_queries)
        return 1;
    const double block_time = ftf_scan_nanoseconds(metric, scan->block_rows, stored->n_rows);
    return ftf_blocks_per_task(n_blocks, block_time, scan->n_threads);
}

static ftf_status run_rounds(round_job *job)
{
    const ftf_scan *scan = job->scan;
    const ftf_stored *stored = scan->stored;
    const double chunk_time =
        ftf_scan_nanoseconds(stored->metric, scan->block_rows, stored->chunk_rows);
    const size_t n_chunks = ftf_divide_up(stored->n_rows, stored->chunk_rows * scan->n_parts);
    job->part_columns =
        stored->chunk_rows * ftf_min(n_chunks, 1 + NANOSECONDS_PER_TASK / chunk_time);
    const size_t n_blocks = ftf_divide_up(scan->n_queries, scan->block_rows);
    const size_t blocks_per_task = plan_streams(job, n_blocks);
    for (; job->first_column < stored->n_rows;
         job->first_column += scan->n_parts * job->part_columns) {
        if (job->first_column > 0 && ftf_is_cancelled(scan->cancel))
            return FTF_CANCELLED;
        FTF_TRY(ftf_parallel_for(&(ftf_job){
            .run = scan_tasks,
            .context = job,
            .n_items = n_blocks * scan->n_parts,
            .items_per_task = blocks_per_task,
            .n_threads = (int)scan->n_threads,
            .cancel = scan->cancel,
        }));
    }
    return FTF_OK;
}

static ftf_status run_with_blocks(const ftf_scan *scan)
{
    round_job job = {.scan = scan};
    FTF_TRY(ftf_allocate_blocks(&job.blocks, scan->stored, scan->block_rows, scan->n_threads,
                                scan->cancel));
    ftf_status status = run_rounds(&job);
    free(job.blocks.memory);
    return status;
}

ftf_status ftf_scan_run(const ftf_scan *scan)
{
    const ftf_stored *stored = scan->stored;
    if (stored->chunks || !stored->metric->form || scan->n_queries <= scan->block_rows)
        return run_with_blocks(scan);
    /* Transforming a row costs as much as hundreds of pairs, so it is not left to each block. */
    ftf_stored packed;
    ftf_scan with_packed = *scan;
    with_packed.stored = &packed;
    ftf_status status =
        ftf_stored_pack(stored->metric, &stored->rows, stored->n_rows, scan->cancel, &packed);
    if (status == FTF_OK)
        status = run_with_blocks(&with_packed);
    free(packed.chunks);
    return status;
}
