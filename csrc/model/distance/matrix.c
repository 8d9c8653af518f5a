#include "model/distance/matrix.h"

#include "model/distance/scan.h"

typedef struct {
    const ftf_metric *metric;
    ftf_view distances;
    size_t n_rows;
} destination;

static void write_rectangle(void *context, const ftf_finish_job *strip, size_t first_row,
                            size_t first_column, size_t part)
{
    (void)part;
    const destination *to = context;
    const ftf_view place = ftf_view_from(&to->distances, first_row, first_column);
    const bool direct = ftf_has_plain_rows(&place, strip->n_columns);
    to->metric->kernels->distance->finish(strip, direct ? &place : &strip->sums[0]);
    if (!direct)
        ftf_copy(to->metric->isa, &strip->sums[0], &place, strip->n_rows, strip->n_columns);
}

static void write_triangle(void *context, const ftf_finish_job *strip, size_t first_row,
                           size_t first_column, size_t part)
{
    (void)part;
    const destination *to = context;
    const size_t end = first_column + strip->n_columns;
    const size_t end_row = first_row + strip->n_rows;
    /* A row's sum with itself is not wanted, and being 0 it would be redone. */
    for (size_t i = ftf_max(first_row, first_column); strip->redo && i < ftf_min(end_row, end); i++)
        ftf_write(ftf_row(&strip->sums[0], i - first_row), strip->sums[0].dtype, i - first_column,
                  1);
    to->metric->kernels->distance->finish(strip, &strip->sums[0]);
    for (size_t i = first_row; i < end_row; i++) {
        const size_t j = ftf_max(first_column, i + 1);
        const size_t pairs_before = i * (2 * to->n_rows - i - 1) / 2 + (j - i - 1);
        const ftf_view from = ftf_view_from(&strip->sums[0], i - first_row, j - first_column);
        const ftf_view place = ftf_transposed(ftf_view_from(&to->distances, pairs_before, 0));
        ftf_copy(to->metric->isa, &from, &place, 1, end - j);
    }
}

/* Half a chunk of each row lies below the diagonal, but each chunk takes a while for each row. */
static ftf_stored narrowed_for_triangle(ftf_stored stored)
{
    const double nanoseconds_per_row = 25;
    const double best_squared =
        (double)stored.n_rows * nanoseconds_per_row / ftf_pair_nanoseconds(stored.metric);
    size_t rows = stored.chunk_rows;
    while (rows > stored.metric->kernels->panel_units && (double)(rows * rows) > 2 * best_squared)
        rows /= 2;
    return ftf_stored_in_chunks(stored.metric, &stored.rows, stored.n_rows, rows);
}

static ftf_status fill(ftf_scan scan, const ftf_view *columns, size_t n_columns, destination to)
{
    if (scan.n_queries == 0 || n_columns == 0)
        return FTF_OK;
    ftf_stored stored = ftf_stored_in_place(to.metric, columns, n_columns, scan.n_queries);
    if (scan.upper_triangle)
        stored = narrowed_for_triangle(stored);
    scan.stored = &stored;
    scan.context = &to;
    scan.matrix = scan.upper_triangle ? NULL : &to.distances;
    scan.consume = scan.upper_triangle ? write_triangle : write_rectangle;
    ftf_scan_plan(&scan);
    return ftf_scan_run(&scan);
}

/* Lanes run over the rows that are packed, as a rule b. It is cheaper to pack a where b would leave
 * most of them idle, or where that spares turning the results. But a light term takes long rows of
 * float64 sooner than they can be packed. */
static bool packs_first(const ftf_metric *metric, const ftf_view *a, size_t n_a, size_t n_b,
                        const ftf_view *distances)
{
    const size_t d = metric->n_features;
    if (n_a <= n_b)
        return false;
    if (d > 256 && a->dtype == FTF_FLOAT64 && ftf_has_plain_rows(a, d) && metric->n_passes == 1 &&
        ftf_term_operations(metric->passes[0].term) <= 3 &&
        (metric->kernels->lanes < 8 || ftf_rows_stream(a, n_a, d)))
        return false;
    return 2 * n_b <= metric->kernels->lanes || (d <= 2 * n_b && ftf_has_plain_columns(distances));
}

ftf_status ftf_cdist(const ftf_metric *metric, const ftf_view *a, size_t n_a, const ftf_view *b,
                     size_t n_b, const ftf_view *distances, ftf_cancel_hook cancel)
{
    if (packs_first(metric, a, n_a, n_b, distances))
        return fill((ftf_scan){.queries = *b, .n_queries = n_b, .cancel = cancel}, a, n_a,
                    (destination){.metric = metric, .distances = ftf_transposed(*distances)});
    return fill((ftf_scan){.queries = *a, .n_queries = n_a, .cancel = cancel}, b, n_b,
                (destination){.metric = metric, .distances = *distances});
}

ftf_status ftf_pdist(const ftf_metric *metric, const ftf_view *rows, size_t n_rows,
                     const ftf_view *distances, ftf_cancel_hook cancel)
{
    return fill(
        (ftf_scan){.queries = *rows, .n_queries = n_rows, .upper_triangle = true, .cancel = cancel},
        rows, n_rows, (destination){metric, *distances, n_rows});
}
