#include "model/distance/mixed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct ftf_tables {
    ftf_mixed_description description; /* its arrays are the copies that follow it */
    size_t first_tabled;
    ftf_term term;
    void *ones;
} tables;

size_t ftf_count_tabled(const ftf_metric *metric) { return metric->tables->description.n_tabled; }
size_t ftf_count_classes(const ftf_metric *metric) { return metric->tables->description.n_classes; }

static size_t count_entries(const ftf_mixed_description *d, size_t column)
{
    return d->first_entries[column + 1] - d->first_entries[column];
}

size_t ftf_most_entries(const ftf_metric *metric)
{
    size_t most = 0;
    for (size_t column = 0; column < ftf_count_tabled(metric); column++)
        most = ftf_max(most, count_entries(&metric->tables->description, column));
    return most;
}

size_t ftf_most_choices(const ftf_metric *metric, size_t n_queries)
{
    const ftf_mixed_description *d = &metric->tables->description;
    size_t total = 0;
    for (size_t column = 0; column < d->n_tabled; column++)
        total += d->blends ? n_queries : ftf_min(n_queries, count_entries(d, column));
    return total;
}

/* ---- Preparing rows ---- */

typedef struct {
    size_t entry;
    double toward_next;
} place;

/* Whatever the row holds, the place is inside the column's table. */
static place place_in(const tables *self, const void *row, ftf_dtype dtype, size_t column)
{
    const double last = (double)(count_entries(&self->description, column) - 1);
    double value = ftf_read(row, dtype, self->first_tabled + column);
    value = value >= 0 ? (value < last ? value : last) : 0;
    const int64_t entry = (int64_t)value;
    return (place){(size_t)entry, self->description.blends ? value - (double)entry : 0};
}

static void embed_rows(const ftf_metric *metric, const ftf_prepare_job *job, const ftf_view *spare)
{
    (void)spare;
    const tables *self = metric->tables;
    const size_t n_classes = self->description.n_classes;
    const ftf_dtype dtype = metric->dtype;
    ftf_copy(metric->isa, job->x, job->y, job->n_rows, self->first_tabled);
    for (size_t column = 0; column < self->description.n_tabled; column++) {
        const double *table =
            self->description.probabilities + self->description.first_entries[column] * n_classes;
        const ftf_view shares = ftf_view_from(job->y, 0, self->first_tabled + column * n_classes);
        for (size_t row = 0; row < job->n_rows; row++) {
            const place at = place_in(self, ftf_row(job->x, row), dtype, column);
            const double *here = table + at.entry * n_classes;
            const double *next = at.toward_next > 0 ? here + n_classes : here;
            for (size_t c = 0; c < n_classes; c++)
                ftf_write(ftf_row(&shares, row), dtype, c,
                          here[c] + at.toward_next * (next[c] - here[c]));
        }
    }
}

/* ---- Table terms ---- */

void ftf_choose_values(const ftf_metric *metric, const ftf_view *queries, const ftf_view *prepared,
                       size_t n_queries, const ftf_table_block *block)
{
    const tables *self = metric->tables;
    const size_t n_tabled = self->description.n_tabled, n_classes = self->description.n_classes;
    const uint32_t unchosen = UINT32_MAX;
    uint32_t n_choices = 0;
    for (size_t column = 0; column < n_tabled; column++) {
        const ftf_view shares = ftf_view_from(prepared, 0, self->first_tabled + column * n_classes);
        block->first_choices[column] = n_choices;
        for (size_t row = 0; row < n_queries; row++)
            block->entry_choices[place_in(self, ftf_row(queries, row), metric->dtype, column)
                                     .entry] = unchosen;
        for (size_t row = 0; row < n_queries; row++) {
            const place at = place_in(self, ftf_row(queries, row), metric->dtype, column);
            uint32_t own = unchosen;
            uint32_t *choice = at.toward_next > 0 ? &own : &block->entry_choices[at.entry];
            if (*choice == unchosen) {
                *choice = n_choices++;
                memcpy(ftf_row(&block->values, *choice), ftf_row(&shares, row),
                       n_classes * ftf_item_size(metric->dtype));
            }
            block->choices[row * n_tabled + column] = *choice;
        }
    }
    block->first_choices[n_tabled] = n_choices;
}

void ftf_tabulate_terms(const ftf_metric *metric, const ftf_packed *chunk,
                        const ftf_table_block *block)
{
    const tables *self = metric->tables;
    const ftf_mixed_description *d = &self->description;
    for (size_t column = 0; column < d->n_tabled; column++) {
        const size_t first = block->first_choices[column];
        const size_t count = block->first_choices[column + 1] - first;
        const ftf_view values = ftf_view_from(&block->values, first, 0);
        const ftf_view terms = ftf_view_from(&block->terms, first, 0);
        metric->kernels->tiles[self->term](&(ftf_tile_job){
            chunk, &values, &terms, count, self->first_tabled + column * d->n_classes, d->n_classes,
            0, chunk->n_units, FTF_FROM_NOTHING, self->ones, .power = d->power,
            .y_is_padded = true});
        metric->kernels->distance->finish(
            &(ftf_finish_job){.finish = d->squares_sum ? FTF_COLUMN_SQUARE : FTF_COLUMN_TERM,
                              .constant = d->factor,
                              .sums = {terms},
                              .n_rows = count,
                              .n_columns = chunk->n_units},
            &terms);
    }
}

/* ---- Construction ---- */

static ftf_status copy_tables(ftf_metric *metric, const ftf_mixed_description *d)
{
    const size_t n_values = d->first_entries[d->n_tabled] * d->n_classes;
    const size_t entries_size = (d->n_tabled + 1) * sizeof(size_t);
    tables *self = metric->tables =
        malloc(sizeof *self + (n_values + d->n_classes) * sizeof(double) + entries_size);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    double *probabilities = (double *)(self + 1), *ones = probabilities + n_values;
    *self = (tables){*d, d->n_continuous + d->n_compared,
                     d->power == 2   ? FTF_TERM_square
                     : d->power == 1 ? FTF_TERM_absolute
                                     : FTF_TERM_power,
                     ones};
    self->description.weights = NULL;
    self->description.probabilities =
        memcpy(probabilities, d->probabilities, n_values * sizeof(double));
    self->description.first_entries = memcpy(ones + d->n_classes, d->first_entries, entries_size);
    for (size_t c = 0; c < d->n_classes; c++)
        ftf_write(ones, metric->dtype, c, 1);
    metric->width = self->first_tabled + d->n_tabled * d->n_classes;
    metric->preparing.preparation = FTF_EMBEDDED;
    metric->prepare = embed_rows;
    return FTF_OK;
}

static void add_columns(ftf_metric *metric, ftf_term term, size_t first, size_t count, size_t sum)
{
    const void *weights = first == 0 ? metric->weights : metric->ones;
    metric->passes[metric->n_passes++] =
        (ftf_metric_pass){term, first, count, weights, sum, metric->preparing.preparation};
    metric->finishing.n_sums = sum + 1;
}

static ftf_status describe(ftf_metric *metric, const ftf_mixed_description *d)
{
    static const struct {
        ftf_term continuous, compared;
        ftf_finish finish;
    } steps[] = {
        [FTF_MIXED_SQUARES] = {FTF_TERM_square_or_one, FTF_TERM_unequal, FTF_ROOT},
        [FTF_MIXED_POWERS] = {FTF_TERM_power_or_one, FTF_TERM_unequal, FTF_SUM},
        [FTF_MIXED_MEAN] = {FTF_TERM_absolute_or_zero, FTF_TERM_differing, FTF_MEAN},
    };
    if (d->n_tabled > 0)
        FTF_TRY(copy_tables(metric, d));
    for (size_t i = 0; i < d->n_continuous; i++)
        ftf_write(metric->weights, metric->dtype, i, d->weights[i]);
    add_columns(metric, steps[d->total].continuous, 0, d->n_continuous, 0);
    add_columns(metric, steps[d->total].compared, d->n_continuous, d->n_compared, 0);
    if (d->total == FTF_MIXED_MEAN) {
        const size_t n_words = ftf_max(ftf_count_words(metric, metric->n_features), 1) - 1;
        metric->width += n_words;
        metric->preparing.preparation = FTF_KNOWN_BITS;
        add_columns(metric, FTF_TERM_common_bits, metric->n_features, n_words, n_words > 0);
    }
    metric->power = d->power;
    metric->finishing.finish = steps[d->total].finish;
    return FTF_OK;
}

static ftf_status no_recipe(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    (void)metric, (void)arrays, (void)error;
    return FTF_OK;
}

ftf_status ftf_mixed_metric_create(const ftf_mixed_description *d, ftf_dtype dtype,
                                   ftf_metric **result, ftf_error *error)
{
    static const ftf_metric_kind kind = {.name = "mixed", .recipe = no_recipe};
    if (d->n_tabled > 0 && (d->total == FTF_MIXED_MEAN || d->n_classes == 0))
        return FTF_REFUSE(error, "tabled columns need classes, and have no mean");
    for (size_t column = 0; column < d->n_tabled; column++)
        if (d->first_entries[column + 1] <= d->first_entries[column])
            return FTF_REFUSE(error, "tabled column %zu has no entries", column);
    ftf_metric *metric;
    FTF_TRY(ftf_metric_create(&kind, dtype, d->n_continuous + d->n_compared + d->n_tabled,
                              (ftf_arrays){0}, &metric, error));
    ftf_status status = describe(metric, d);
    if (status == FTF_OK)
        *result = metric;
    else
        ftf_metric_free(metric);
    return status;
}
