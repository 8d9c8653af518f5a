#include "model/distance/block.h"

#include "runtime/memory.h"

#include <math.h>
#include <string.h>

#define STRIP_BYTES ((size_t)24 << 10)

/* ---- Scratch memory ---- */

static void *take(ftf_arena *from, size_t size)
{
    return ftf_arena_take(from, ftf_round_up(size, FTF_ALIGNMENT), 1);
}

/* Each row is padded to whole vectors. */
static ftf_view take_rows(ftf_arena *from, const ftf_metric *metric, size_t n_rows, size_t width)
{
    size_t lanes = metric->kernels->lanes, padded = (width + lanes - 1) & -lanes;
    void *rows = take(from, n_rows * padded * ftf_item_size(metric->dtype));
    return ftf_dense_view(rows, metric->dtype, padded);
}

static ftf_prepared take_prepared(ftf_arena *from, const ftf_metric *metric,
                                  ftf_preparation preparation, size_t n_rows)
{
    const bool has_buffer = preparation != FTF_AS_GIVEN || metric->prepare;
    return (ftf_prepared){
        .buffer = take_rows(from, metric, has_buffer ? n_rows : 0, metric->width),
        .summaries = take(from, n_rows * ftf_item_size(metric->dtype)),
    };
}

static bool prepares_anew(const ftf_metric *metric, size_t pass)
{
    return pass == 0 ||
           metric->passes[pass].query_preparation != metric->passes[pass - 1].query_preparation;
}

static void lay_out_table(ftf_table_block *table, ftf_arena *from, const ftf_metric *metric,
                          size_t n_queries, size_t n_columns)
{
    const size_t n_tabled = ftf_count_tabled(metric),
                 n_choices = ftf_most_choices(metric, n_queries);
    table->choices = take(from, n_queries * n_tabled * sizeof(uint32_t));
    table->first_choices = take(from, (n_tabled + 1) * sizeof(uint32_t));
    table->entry_choices = take(from, ftf_most_entries(metric) * sizeof(uint32_t));
    table->values = take_rows(from, metric, n_choices, ftf_count_classes(metric));
    /* An odd number of cache lines apart, so that one column's terms do not share a few sets. */
    table->terms = take_rows(from, metric, n_choices,
                             n_columns + FTF_CACHE_LINE / ftf_item_size(metric->dtype));
}

static void redo(void *context, size_t row, ftf_doubts doubts);

size_t ftf_block_lay_out(ftf_block *block, const ftf_stored *stored, size_t most_queries,
                         char *memory)
{
    const ftf_metric *metric = stored->metric;
    const size_t d = metric->n_features, n_columns = ftf_min(stored->chunk_rows, stored->n_rows);
    const size_t n_packed = stored->chunks ? 0 : n_columns;
    const size_t n_tiles = STRIP_BYTES / (12 * n_columns * ftf_item_size(metric->dtype));
    ftf_arena from = {memory, 0};

    block->stored = stored;
    block->upcoming = NULL;
    block->strip_rows = ftf_min(12 * ftf_max(n_tiles, 1), most_queries); /* any tile's height */
    block->plain_queries = take_rows(&from, metric, most_queries, d);
    for (size_t i = 0; i < metric->n_passes; i++)
        if (prepares_anew(metric, i))
            block->by_pass[i] =
                take_prepared(&from, metric, metric->passes[i].query_preparation, most_queries);
    block->plain = take_rows(&from, metric, n_packed, d);
    block->spare = take_rows(&from, metric, metric->form ? ftf_max(n_packed, most_queries) : 0, d);
    block->chunk_rows = take_prepared(&from, metric, metric->preparing.preparation, n_packed);
    block->chunk_memory = take(&from, stored->chunks ? 0 : stored->chunk_size);
    block->first_packed = SIZE_MAX;
    block->pair = take(&from, 3 * d * sizeof(double));
    if (ftf_magnifies(metric))
        block->magnifier = (ftf_magnifier){.chunk.values = take(&from, stored->chunk_size),
                                           .row = take_rows(&from, metric, 1, d),
                                           .sizes = take_rows(&from, metric, 1, n_columns),
                                           .distances = take_rows(&from, metric, 1, n_columns)};
    if (metric->tables)
        lay_out_table(&block->table, &from, metric, most_queries, n_columns);

    ftf_finish_job *finishing = &block->finishing;
    *finishing = metric->finishing;
    for (size_t i = 0; i < finishing->n_sums; i++)
        finishing->sums[i] = take_rows(&from, metric, block->strip_rows, n_columns);
    if (finishing->n_sums == 1)
        finishing->sums[1] = finishing->sums[0];
    block->own_sums = finishing->sums[0];
    finishing->redo = metric->careful ? redo : NULL;
    finishing->context = block;
    return from.used;
}

/* ---- Loading rows ---- */

static ftf_view made_plain(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                           const ftf_view *buffer)
{
    if (rows->dtype == metric->dtype && ftf_has_plain_rows(rows, metric->n_features))
        return *rows;
    ftf_read_rows(metric, rows, buffer, n_rows);
    return *buffer;
}

static void prepare(const ftf_block *block, ftf_preparation preparation, const ftf_view *rows,
                    size_t n_rows, ftf_prepared *result)
{
    const ftf_metric *metric = block->stored->metric;
    memset(result->summaries, 0, n_rows * ftf_item_size(metric->dtype));
    const bool are_ready = preparation == FTF_AS_GIVEN && !metric->prepare;
    result->rows = are_ready ? *rows : result->buffer;
    if (are_ready)
        return;
    ftf_prepare_job job = metric->preparing;
    job.preparation = preparation;
    job.x = rows;
    job.y = &result->rows;
    job.n_rows = n_rows;
    job.summaries = result->summaries;
    if (metric->prepare)
        metric->prepare(metric, &job, &block->spare);
    else if (ftf_holds_bytes(rows)) /* which only ftf_block_pack_chunk leaves as they are */
        metric->kernels->distance->prepare_truths(&job);
    else
        metric->kernels->distance->prepare(&job);
}

void ftf_block_load_queries(ftf_block *block, const ftf_view *queries, size_t n_queries)
{
    const ftf_metric *metric = block->stored->metric;
    block->queries = made_plain(metric, queries, n_queries, &block->plain_queries);
    block->n_queries = n_queries;
    for (size_t i = 0; i < metric->n_passes; i++) {
        if (prepares_anew(metric, i))
            prepare(block, metric->passes[i].query_preparation, &block->queries, n_queries,
                    &block->by_pass[i]);
        else
            block->by_pass[i] = block->by_pass[i - 1];
    }
    if (metric->tables)
        ftf_choose_values(metric, &block->queries, &block->by_pass[0].rows, n_queries,
                          &block->table);
}

static void point_at_chunk(ftf_block *block, size_t first)
{
    block->columns = ftf_view_from(&block->stored->rows, first, 0);
    block->chunk = ftf_stored_chunk(block->stored, first);
}

void ftf_block_pack_chunk(ftf_block *block, size_t first, void *memory)
{
    const ftf_metric *metric = block->stored->metric;
    const ftf_preparation preparation = metric->preparing.preparation;
    point_at_chunk(block, first);
    block->chunk.values = memory;
    const size_t count = block->chunk.n_units;
    /* Packing reads any layout, and columns in Fortran order need no turning at all. */
    const bool packs_first = (preparation == FTF_AS_GIVEN && !metric->prepare) ||
                             preparation == FTF_KNOWN_BITS || ftf_sums_ratios(metric);
    const bool takes_bytes = preparation == FTF_TRUTH_BITS && !metric->prepare &&
                             ftf_holds_bytes(&block->columns) && block->columns.column_stride == 1;
    const bool needs_no_copy =
        takes_bytes || (packs_first && block->columns.dtype == metric->dtype);
    const ftf_view rows =
        needs_no_copy ? block->columns : made_plain(metric, &block->columns, count, &block->plain);
    if (preparation == FTF_KNOWN_BITS) {
        metric->kernels->pack_known(&block->chunk, &rows, metric->n_features);
        return;
    }
    prepare(block, packs_first ? FTF_AS_GIVEN : preparation, &rows, count, &block->chunk_rows);
    metric->kernels->pack(&block->chunk, &block->chunk_rows.rows, block->chunk_rows.summaries);
    ftf_prepare_packed(metric, memory, block->chunk.size);
}

void ftf_block_load_chunk(ftf_block *block, size_t first)
{
    const ftf_stored *stored = block->stored;
    if (stored->chunks)
        point_at_chunk(block, first);
    else if (first != block->first_packed)
        ftf_block_pack_chunk(block, first, block->chunk_memory);
    block->first_packed = first;
    if (stored->metric->tables)
        ftf_tabulate_terms(stored->metric, &block->chunk, &block->table);
    block->finishing.column_summaries = block->chunk.values;
    block->finishing.n_columns = block->chunk.n_units;
    block->finishing.least_trusted = stored->metric->finishing.least_trusted;
    block->n_redone = 0;
    block->magnifier.summed_query = NULL;
}

/* ---- Sums ---- */

/* Equal rows give a sum of 0, as underflow may. Where there are many, it pays to check once that
 * no value is small enough to underflow. */
static void trust_zeros_if_tame(ftf_block *block)
{
    const ftf_metric *metric = block->stored->metric;
    const size_t d = metric->n_features, n_columns = block->chunk.n_units;
    const ftf_view packed = ftf_dense_view(block->chunk.values, metric->dtype, 0);
    const size_t n_packed = block->chunk.size / ftf_item_size(metric->dtype);
    if (block->n_redone * 32 < block->n_queries + n_columns || metric->tame_magnitude == 0 ||
        block->n_redone == SIZE_MAX)
        return;
    block->n_redone = SIZE_MAX;
    if (fmin(metric->kernels->smallest_magnitude(&block->queries, block->n_queries, d),
             metric->kernels->smallest_magnitude(&packed, 1, n_packed)) > metric->tame_magnitude)
        block->finishing.least_trusted = 0;
}

static double careful_distance(ftf_block *block, const ftf_view *x, size_t column)
{
    const ftf_metric *metric = block->stored->metric;
    const size_t d = metric->n_features;
    block->n_redone += block->n_redone < SIZE_MAX;
    if (++block->n_ever_redone % 64 == 0 ? ftf_block_is_cancelled(block) : *block->cancelled)
        return NAN;
    const ftf_view pair = ftf_dense_view(block->pair, FTF_FLOAT64, d);
    const ftf_view second = ftf_view_from(&pair, 1, 0);
    const ftf_view y = ftf_view_from(&block->columns, column, 0);
    ftf_read_rows(metric, x, &pair, 1);
    ftf_read_rows(metric, &y, &second, 1);
    return metric->careful(metric, block->pair, block->pair + d);
}

static void redo(void *context, size_t row, ftf_doubts doubts)
{
    ftf_block *block = context;
    const ftf_metric *metric = block->stored->metric;
    const ftf_view x = ftf_view_from(&block->queries, block->first_strip_row + row, 0);
    unsigned lanes = ftf_magnifies(metric)
                         ? ftf_magnify_pairs(metric, &block->magnifier, &x, &block->chunk,
                                             &block->columns, doubts)
                         : doubts.lanes;
    for (; lanes; lanes &= lanes - 1) {
        const size_t lane = (size_t)__builtin_ctz(lanes);
        ftf_write(doubts.distances, metric->dtype, lane,
                  careful_distance(block, &x, doubts.first_column + lane));
    }
}

/* Stores that miss the cache then come between the tile's steps, if there are enough of those. The
 * tile and the finish take sums to be padded, so the place must be whole vectors wide. */
void ftf_block_aim(ftf_block *block, ftf_view place)
{
    const ftf_metric *metric = block->stored->metric;
    const size_t n_columns = block->chunk.n_units;
    const bool pays =
        metric->passes[0].n_features >= 12 || ftf_sums_are_distances(&block->finishing);
    if (block->finishing.n_sums > 1 || !pays || metric->tables)
        return;
    const bool fits =
        (n_columns & (metric->kernels->lanes - 1)) == 0 && ftf_has_plain_rows(&place, n_columns);
    block->finishing.sums[0] = block->finishing.sums[1] = fits ? place : block->own_sums;
}

const ftf_finish_job *ftf_block_sum_strip(ftf_block *block, size_t first_query, size_t n_queries)
{
    const ftf_metric *metric = block->stored->metric;
    ftf_finish_job *finishing = &block->finishing;
    bool begun[FTF_MAX_SUMS] = {false};
    trust_zeros_if_tame(block);

    for (size_t i = 0; i < metric->n_passes; i++) {
        const ftf_metric_pass *pass = &metric->passes[i];
        if (pass->n_features == 0)
            continue;
        const ftf_view x = ftf_view_from(&block->by_pass[i].rows, first_query, pass->first_feature);
        metric->kernels->tiles[pass->term](&(ftf_tile_job){
            &block->chunk, &x, &finishing->sums[pass->sum], n_queries, pass->first_feature,
            pass->n_features, 0, block->chunk.n_units,
            begun[pass->sum] ? FTF_FROM_Y : FTF_FROM_NOTHING, pass->weights, metric->power,
            .skips_nan = metric->skips_nan, .y_is_padded = true, .upcoming = block->upcoming});
        begun[pass->sum] = true;
    }
    for (size_t i = 0; i < finishing->n_sums; i++)
        for (size_t row = 0; !begun[i] && row < n_queries; row++)
            memset(ftf_row(&finishing->sums[i], row), 0,
                   ftf_round_up(block->chunk.n_units, metric->kernels->lanes) *
                       ftf_item_size(metric->dtype));
    if (metric->tables) {
        const size_t n_tabled = ftf_count_tabled(metric);
        metric->kernels->distance->add_rows(&block->table.terms,
                                            block->table.choices + first_query * n_tabled, n_tabled,
                                            &finishing->sums[0], n_queries, block->chunk.n_units);
    }
    block->first_strip_row = first_query;
    finishing->n_rows = n_queries;
    const size_t summarized = finishing->finish == FTF_MEAN ? metric->n_passes - 1 : 0;
    finishing->row_summaries =
        (char *)block->by_pass[summarized].summaries + first_query * ftf_item_size(metric->dtype);
    return finishing;
}
