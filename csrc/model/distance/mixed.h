/* Metrics on tables with nominal columns and gaps.
 *
 * A row holds continuous values, then codes that are only compared, with NaN for missing in both,
 * and then places in a table of class probabilities. A place between two of a column's entries
 * takes a blend of them. */
#pragma once

#include "model/distance/metric.h"

typedef enum {
    FTF_MIXED_SQUARES, /* the root of (w z)^2, overlaps and table terms; a gap counts 1 */
    FTF_MIXED_POWERS,  /* |z|^power and table terms, with no root; a gap counts 1 */
    FTF_MIXED_MEAN     /* the mean of w |z| and overlaps, over the columns that both rows have */
} ftf_mixed_total;

typedef struct {
    ftf_mixed_total total;
    size_t n_continuous, n_compared, n_tabled, n_classes;
    const double *weights;       /* one for each continuous column */
    const size_t *first_entries; /* of each tabled column, and then the end */
    const double *probabilities; /* (entries, n_classes); an entry of NaN is 1 from everything */

    /* A table term is factor * sum(|difference|^power) over classes, or that sum squared. */
    double power, factor;
    bool squares_sum, blends;
} ftf_mixed_description;

ftf_status ftf_mixed_metric_create(const ftf_mixed_description *description, ftf_dtype dtype,
                                   ftf_metric **metric, ftf_error *error);

/* A block of queries holds few distinct values in a tabled column. Each value's terms against a
 * chunk of stored rows are worked out once, and a query then only adds up its values' terms. So
 * time and memory do not depend on how many categories a column has. */
typedef struct {
    uint32_t *choices;       /* (queries, n_tabled): rows of `terms` */
    uint32_t *first_choices; /* of each column, and then the end */
    uint32_t *entry_choices; /* scratch, for one column's entries */
    ftf_view values, terms;  /* each choice's probabilities, and its terms */
} ftf_table_block;

size_t ftf_count_tabled(const ftf_metric *metric);
size_t ftf_count_classes(const ftf_metric *metric);
size_t ftf_most_entries(const ftf_metric *metric);
size_t ftf_most_choices(const ftf_metric *metric, size_t n_queries);

void ftf_choose_values(const ftf_metric *metric, const ftf_view *queries, const ftf_view *prepared,
                       size_t n_queries, const ftf_table_block *block);
void ftf_tabulate_terms(const ftf_metric *metric, const ftf_packed *chunk,
                        const ftf_table_block *block);
