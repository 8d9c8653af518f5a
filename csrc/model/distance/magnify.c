#include "model/distance/magnify.h"

#include <math.h>
#include <string.h>

/* By dtype. The factor takes the square of any difference between tiny values into range. */
static const double TINY[] = {[FTF_FLOAT32] = 0x1p-48, [FTF_FLOAT64] = 0x1p-440};
static const double FACTOR[] = {[FTF_FLOAT32] = 0x1p105, [FTF_FLOAT64] = 0x1p900};

enum { UNKNOWN, IS_TINY, IS_NOT_TINY };

static bool is_tiny(const ftf_metric *metric, const void *row)
{
    for (size_t i = 0; i < metric->n_features; i++)
        if (!(fabs(ftf_read(row, metric->dtype, i)) < TINY[metric->dtype]))
            return false;
    return metric->n_features > 0;
}

static void magnify(const ftf_metric *metric, void *to, const void *from, size_t size)
{
    metric->kernels->add(memset(to, 0, size), from, FACTOR[metric->dtype],
                         size / ftf_item_size(metric->dtype));
}

static void sum_query(const ftf_metric *metric, ftf_magnifier *m, const ftf_view *x,
                      const ftf_packed *chunk)
{
    if (!m->has_chunk) {
        void *values = m->chunk.values;
        m->chunk = *chunk;
        m->chunk.values = values;
        magnify(metric, values, chunk->values, chunk->size);
        memset(m->tiny_columns, UNKNOWN, chunk->n_units);
        m->has_chunk = true;
    }
    magnify(metric, m->row.data, x->data, metric->n_features * ftf_item_size(metric->dtype));
    metric->kernels->tiles[metric->passes[0].term](
        &(ftf_tile_job){&m->chunk, &m->row, &m->sums, 1, .n_features = metric->n_features,
                        .n_units = chunk->n_units, .weights = metric->weights,
                        .power = metric->power, .y_is_padded = true});
}

double ftf_magnified_distance(const ftf_metric *metric, ftf_magnifier *m, const ftf_view *x,
                              const ftf_packed *chunk, const ftf_view *rows, size_t column)
{
    if (m->summed_query != x->data) {
        m->has_chunk &= m->summed_query != NULL;
        m->summed_query = x->data;
        if ((m->query_is_tiny = is_tiny(metric, x->data)))
            sum_query(metric, m, x, chunk);
    }
    if (!m->query_is_tiny)
        return 0;
    if (m->tiny_columns[column] == UNKNOWN) {
        const ftf_view y = ftf_view_from(rows, column, 0);
        ftf_copy(metric->isa, &y, &m->row, 1, metric->n_features);
        m->tiny_columns[column] = is_tiny(metric, m->row.data) ? IS_TINY : IS_NOT_TINY;
    }
    const double sum = ftf_read(m->sums.data, metric->dtype, column);
    if (m->tiny_columns[column] != IS_TINY || sum < metric->finishing.least_trusted ||
        !(sum <= metric->finishing.most_trusted))
        return 0;
    return (metric->power == 2 ? sqrt(sum) : pow(sum, metric->root)) * (1 / FACTOR[metric->dtype]);
}
