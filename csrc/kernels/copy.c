/* Copies between layouts and dtypes. */
#include "kernels/kernels.h"
#include "simd/transpose.h"

#if REAL_BITS == 32
typedef double other_real;
#else
typedef float other_real;
#endif

typedef other_real other_vec __attribute__((vector_size(LANES * sizeof(other_real))));

INLINE void copy_line(const char *from, ptrdiff_t from_stride, char *to, ptrdiff_t to_stride,
                      size_t n, bool convert)
{
    const ptrdiff_t to_size = convert ? sizeof(other_real) : sizeof(real);
    if (from_stride == sizeof(real) && to_stride == to_size) {
        for (; n >= LANES; n -= LANES, from += sizeof(vec), to += LANES * to_size) {
            vec values;
            memcpy(&values, from, sizeof values);
            other_vec converted = __builtin_convertvector(values, other_vec);
            memcpy(to, convert ? (void *)&converted : (void *)&values, LANES * to_size);
        }
        if (!convert && n > 2 && ((uintptr_t)from | (uintptr_t)to) % sizeof(real) == 0) {
            v_store_first((real *)to, v_load_first((const real *)from, n, 0), n);
            return;
        }
    }
    _Pragma("GCC unroll 4") for (size_t i = 0; i < n; i++)
    {
        real value;
        memcpy(&value, from + (ptrdiff_t)i * from_stride, sizeof value);
        other_real converted = value;
        memcpy(to + (ptrdiff_t)i * to_stride, convert ? (void *)&converted : (void *)&value,
               to_size);
    }
}

static size_t distance(ptrdiff_t stride) { return stride < 0 ? -stride : stride; }

INLINE void copy_rows(ftf_view from, ftf_view to, size_t n_rows, size_t n_columns, bool convert)
{
    for (size_t row = 0; row < n_rows; row++)
        copy_line(ftf_row(&from, row), from.column_stride, ftf_row(&to, row), to.column_stride,
                  n_columns, convert);
}

/* The rows that follow will be wanted next, and there are too many columns for the hardware to
 * follow each as a stream. */
static void prefetch_next_rows(const ftf_view *from, size_t n_rows, size_t n_columns)
{
    const size_t size = n_rows * sizeof(real), line = 64;
    for (size_t column = 0; column < n_columns; column++)
        for (size_t offset = 0; offset < size; offset += line)
            __builtin_prefetch(
                (void *)((uintptr_t)ftf_view_from(from, n_rows, column).data + offset), 0, 2);
}

INLINE void turn_square(const char *from, ptrdiff_t from_stride, char *to, ptrdiff_t to_stride,
                        size_t n_rows, size_t n_columns)
{
    vec square[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        square[i] = i < n_rows ? v_load_upto((const real *)(from + (ptrdiff_t)i * from_stride),
                                             n_columns, 0)
                               : v_splat(0);
    v_transpose(square);
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        if (i < n_columns)
            v_store_upto((real *)(to + (ptrdiff_t)i * to_stride), square[i], n_rows);
}

/* From plain rows to plain columns. */
static void turn_rows(ftf_view from, ftf_view to, size_t n_rows, size_t n_columns)
{
    const bool adjoin = ftf_rows_adjoin(&from, n_columns);
    const size_t lead = ftf_max(n_rows * n_columns * sizeof(real), 4096);
    for (size_t row = 0; row < n_rows; row += LANES) {
        for (size_t column = 0; column < n_columns; column += LANES) {
            const char *source = ftf_view_from(&from, row, column).data;
            /* Reading down the rows hides from the hardware that memory is read in order. */
            const uintptr_t ahead = (uintptr_t)ftf_row(&from, row) + lead + column * sizeof(vec);
            for (size_t offset = 0; adjoin && offset < LANES * sizeof(vec); offset += 64)
                __builtin_prefetch((void *)(ahead + offset), 0, 2);
            char *target = ftf_view_from(&to, row, column).data;
            if (row + LANES <= n_rows && column + LANES <= n_columns)
                turn_square(source, from.row_stride, target, to.column_stride, LANES, LANES);
            else
                turn_square(source, from.row_stride, target, to.column_stride, n_rows - row,
                            n_columns - column);
        }
    }
}

void KERNEL(copy)(const ftf_view *source, const ftf_view *target, size_t n_rows, size_t n_columns)
{
    ftf_view from = *source, to = *target;
    bool column_major = distance(from.row_stride) < distance(from.column_stride);
    if (from.row_stride == from.column_stride * (ptrdiff_t)n_columns &&
        to.row_stride == to.column_stride * (ptrdiff_t)n_columns) {
        n_columns *= n_rows;
        n_rows = 1;
    } else if (n_rows > 1 && (column_major || n_columns <= 2)) {
        if (from.row_stride == sizeof(real) && n_columns > 1)
            prefetch_next_rows(&from, n_rows, n_columns);
        from = ftf_transposed(from);
        to = ftf_transposed(to);
        size_t n_lines = n_columns;
        n_columns = n_rows;
        n_rows = n_lines;
    }
    const ftf_view turned = ftf_transposed(to);
    if (from.dtype != to.dtype)
        copy_rows(from, to, n_rows, n_columns, true);
    else if (n_rows > 2 && n_columns > 2 && ftf_has_plain_rows(&from, n_columns) &&
             ftf_has_plain_rows(&turned, n_rows))
        turn_rows(from, to, n_rows, n_columns);
    else
        copy_rows(from, to, n_rows, n_columns, false);
}
