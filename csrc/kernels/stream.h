/* Input that a thread will read next. The tile fetches it a little at each step, since a CPU's own
 * prefetcher rests while there is arithmetic to do, and cannot follow a tile's hops between rows.
 */
#pragma once

#include "kernels/view.h"

#define FTF_MOST_CACHED_WEIGHTS ((size_t)1 << 20) /* bytes, which stay in L2 */
#define FTF_COLUMN_RUN ((size_t)512) /* bytes; memory is slow to give less of each column */
#define FTF_MOST_COLUMN_RUNS 512     /* or they and the next would not stay in L2 */

/* One run of memory, or in Fortran order the same run of each column. */
typedef struct {
    uintptr_t next, end;
    size_t ratio;                               /* bytes to fetch for each that a tile reads of x */
    size_t n_columns, column_stride, item_size; /* 0 but in Fortran order */
} ftf_stream;

static inline bool ftf_is_fortran(const ftf_view *rows)
{
    return !ftf_holds_bytes(rows) && rows->row_stride == (ptrdiff_t)ftf_item_size(rows->dtype) &&
           rows->column_stride > rows->row_stride;
}

/* Whether the rows are too many to be in cache, and close enough together to be fetched. */
static inline bool ftf_rows_stream(const ftf_view *rows, size_t n_rows, size_t n_columns)
{
    const size_t row_size = n_columns * ftf_item_size(rows->dtype);
    const bool are_close = !ftf_holds_bytes(rows) && ftf_has_plain_rows(rows, n_columns) &&
                           (size_t)rows->row_stride <= 2 * row_size;
    return n_rows * row_size > (size_t)4 << 20 && (are_close || ftf_is_fortran(rows));
}

/* The block after the one at `first`, as far as row `end`. In Fortran order it is the one after
 * that, since the copy kernel asks for the next as soon as it has read this one. */
static inline ftf_stream ftf_upcoming_rows(const ftf_view *rows, size_t n_columns, size_t first,
                                           size_t block_rows, size_t end)
{
    const bool is_fortran = n_columns > 1 && ftf_is_fortran(rows);
    first += (1 + is_fortran) * block_rows;
    return (ftf_stream){(uintptr_t)ftf_row(rows, ftf_min(first, end)),
                        (uintptr_t)ftf_row(rows, ftf_min(first + block_rows, end)),
                        1,
                        is_fortran ? n_columns : 0,
                        is_fortran ? (size_t)rows->column_stride : 0,
                        is_fortran ? (size_t)rows->row_stride : 0};
}
