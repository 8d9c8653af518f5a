/* A matrix of numbers in someone else's memory. */
#pragma once

#include "fasttf.h"

#include <stdbool.h>

#define FTF_CACHE_LINE ((size_t)64)

static inline size_t ftf_item_size(ftf_dtype dtype) { return dtype == FTF_FLOAT32 ? 4 : 8; }
static inline size_t ftf_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t ftf_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t ftf_divide_up(size_t n, size_t unit) { return (n + unit - 1) / unit; }
static inline size_t ftf_round_up(size_t n, size_t unit) { return ftf_divide_up(n, unit) * unit; }

/* Strides are in bytes. Kernels take plain rows, unless they say otherwise. */
typedef struct {
    char *data;
    ftf_dtype dtype;
    ptrdiff_t row_stride, column_stride;
} ftf_view;

/* Rows that a metric is given may also hold bytes, if it works in float64; see ftf_read_rows.
 * Below, only what goes by strides knows them. */
#define FTF_BOOLEANS ((ftf_dtype)(FTF_TEXT + 1))
#define FTF_BYTES ((ftf_dtype)(FTF_TEXT + 2)) /* unsigned */

static inline bool ftf_holds_bytes(const ftf_view *rows) { return rows->dtype > FTF_TEXT; }

static inline ftf_view ftf_dense_view(const void *data, ftf_dtype dtype, size_t n_columns)
{
    ptrdiff_t item_size = (ptrdiff_t)ftf_item_size(dtype);
    return (ftf_view){(char *)data, dtype, item_size * (ptrdiff_t)n_columns, item_size};
}

static inline void *ftf_row(const ftf_view *view, size_t row)
{
    return view->data + (ptrdiff_t)row * view->row_stride;
}

static inline ftf_view ftf_view_from(const ftf_view *view, size_t row, size_t column)
{
    ftf_view rest = *view;
    rest.data = (char *)ftf_row(view, row) + (ptrdiff_t)column * view->column_stride;
    return rest;
}

static inline ftf_view ftf_transposed(ftf_view view)
{
    return (ftf_view){view.data, view.dtype, view.column_stride, view.row_stride};
}

/* Whether each row is an aligned C array. */
static inline bool ftf_has_plain_rows(const ftf_view *view, size_t n_columns)
{
    size_t item_size = ftf_item_size(view->dtype);
    bool aligned = (((uintptr_t)view->data | (uintptr_t)view->row_stride) & (item_size - 1)) == 0;
    return aligned && (n_columns == 1 || view->column_stride == (ptrdiff_t)item_size);
}

/* Whether each column is. */
static inline bool ftf_has_plain_columns(const ftf_view *view)
{
    const ftf_view columns = ftf_transposed(*view);
    return ftf_has_plain_rows(&columns, SIZE_MAX);
}

/* Whether values this far apart fall in only a few of L1's sets. */
static inline bool ftf_is_crowded(ptrdiff_t stride) { return stride % 1024 == 0; }

/* Whether plain rows follow one another without a gap. */
static inline bool ftf_rows_adjoin(const ftf_view *view, size_t n_columns)
{
    return view->row_stride == (ptrdiff_t)(n_columns * ftf_item_size(view->dtype));
}
