#include "model/distance/magnify.h"

#include <math.h>
#include <string.h>

/* By dtype. The factor takes the square of any difference between tiny values into range. */
static const double TINY[] = {[FTF_FLOAT32] = 0x1p-48, [FTF_FLOAT64] = 0x1p-440};
static const double FACTOR[] = {[FTF_FLOAT32] = 0x1p105, [FTF_FLOAT64] = 0x1p900};

/* Of a row's largest magnitude. A ratio needs its stored rows packed anew, which rows of a narrower
 * dtype cannot be. Those are tiny only as zeros, so no zero row counts, on either side. */
static bool is_tiny(const ftf_metric *metric, double size)
{
    return size < TINY[metric->dtype] && (size > 0 || !ftf_sums_ratios(metric));
}

static bool is_tiny_row(const ftf_metric *metric, const void *row)
{
    double largest = 0;
    for (size_t i = 0; i < metric->n_features && largest < TINY[metric->dtype]; i++) {
        const double size = fabs(ftf_read(row, metric->dtype, i));
        largest = size <= largest ? largest : size;
    }
    return metric->n_features > 0 && is_tiny(metric, largest);
}

static void magnify(const ftf_metric *metric, void *values, size_t size)
{
    metric->kernels->multiply_all(values, FACTOR[metric->dtype],
                                  size / ftf_item_size(metric->dtype));
    ftf_prepare_packed(metric, values, size);
}

static void run_tile(const ftf_metric *metric, ftf_term term, ftf_magnifier *m, const ftf_view *y)
{
    metric->kernels->tiles[term](&(ftf_tile_job){
        &m->chunk, &m->row, y, 1, .n_features = metric->n_features, .n_units = m->chunk.n_units,
        .weights = metric->weights, .power = metric->power, .y_is_padded = true});
}

static void magnify_chunk(const ftf_metric *metric, ftf_magnifier *m, const ftf_packed *chunk,
                          const ftf_view *rows)
{
    void *values = m->chunk.values;
    m->chunk = *chunk;
    m->chunk.values = memcpy(values, chunk->values, chunk->size);
    if (ftf_sums_ratios(metric)) /* whose preparation has lost the tiny values */
        metric->kernels->pack(&m->chunk, rows, NULL);
    memset(m->row.data, 0, (size_t)m->row.row_stride);
    run_tile(metric, FTF_TERM_largest, m, &m->sizes);
    magnify(metric, values, chunk->size);
    m->has_chunk = true;
}

static void give_up(void *context, size_t row, ftf_doubts doubts)
{
    (void)row;
    const ftf_metric *metric = context;
    for (unsigned lanes = doubts.lanes; lanes; lanes &= lanes - 1)
        ftf_write(doubts.distances, metric->dtype, (size_t)__builtin_ctz(lanes), NAN);
}

static void measure_query(const ftf_metric *metric, ftf_magnifier *m, const ftf_view *x)
{
    memcpy(m->row.data, x->data, metric->n_features * ftf_item_size(metric->dtype));
    magnify(metric, m->row.data, metric->n_features * ftf_item_size(metric->dtype));
    run_tile(metric, metric->passes[0].term, m, &m->distances);
    ftf_finish_job job = metric->finishing;
    job.redo = give_up;
    job.context = (void *)metric;
    job.sums[0] = m->distances;
    job.n_rows = 1;
    job.n_columns = m->chunk.n_units;
    metric->kernels->distance->finish(&job, &m->distances);
}

unsigned ftf_magnify_pairs(const ftf_metric *metric, ftf_magnifier *m, const ftf_view *x,
                           const ftf_packed *chunk, const ftf_view *rows, ftf_doubts doubts)
{
    const ftf_dtype dtype = metric->dtype;
    if (ftf_sums_ratios(metric) && rows->dtype != dtype)
        return doubts.lanes;
    if (m->summed_query != x->data) {
        m->has_chunk &= m->summed_query != NULL;
        m->summed_query = x->data;
        if ((m->query_is_tiny = is_tiny_row(metric, x->data))) {
            if (!m->has_chunk)
                magnify_chunk(metric, m, chunk, rows);
            measure_query(metric, m, x);
        }
    }
    if (!m->query_is_tiny)
        return doubts.lanes;
    const double shrink = ftf_sums_ratios(metric) ? 1 : 1 / FACTOR[dtype];
    unsigned left = 0;
    for (unsigned lanes = doubts.lanes; lanes; lanes &= lanes - 1) {
        const size_t lane = (size_t)__builtin_ctz(lanes), column = doubts.first_column + lane;
        const double distance = ftf_read(m->distances.data, dtype, column);
        ftf_write(doubts.distances, dtype, lane, distance * shrink);
        if (!(is_tiny(metric, ftf_read(m->sizes.data, dtype, column)) && distance < INFINITY))
            left |= 1u << lane;
    }
    return left;
}
