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
    if (!convert && from_stride == 0 && to_stride == to_size && n >= LANES) {
        real value;
        memcpy(&value, from, sizeof value);
        const vec values = v_splat(value);
        for (size_t i = 0; i < n; i += LANES)
            memcpy(to + ftf_min(i, n - LANES) * sizeof(real), &values, sizeof values);
        return;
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

/* Lines of values to copy. Strides are in bytes: from line to line, and along one. */
typedef struct {
    const char *from;
    char *to;
    ptrdiff_t from_stride, from_step, to_stride, to_step;
    size_t n_lines, length;
} lines;

INLINE lines crosswise(lines l)
{
    return (lines){l.from,    l.to,        l.from_step, l.from_stride,
                   l.to_step, l.to_stride, l.length,    l.n_lines};
}

INLINE void prefetch(const char *values, size_t offset, size_t size)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < size; i += FTF_CACHE_LINE)
        v_prefetch(values, offset + i);
}

INLINE void copy_lines(lines l, bool convert, bool has_sequel)
{
    const size_t size = l.length * sizeof(real);
    for (size_t i = 0; has_sequel && i < l.n_lines; i++)
        prefetch(l.from + (ptrdiff_t)i * l.from_stride, size, size);
    for (size_t i = 0; i < l.n_lines; i++, l.from += l.from_stride, l.to += l.to_stride)
        copy_line(l.from, l.from_step, l.to, l.to_step, l.length, convert);
}

/* ---- Turning: the lines are plain in the source, and lie across plain ones in the target ---- */

#define STRETCH                                                                                    \
    (LANES < 8 ? FTF_CACHE_LINE / sizeof(real) : LANES) /* of the lines, between prefetches */

/* Reading across lines that adjoin hides from the hardware that memory is read in order. */
INLINE void fetch_adjoining(lines l, size_t offset, size_t count)
{
    const size_t size = l.length * sizeof(real);
    if (l.from_stride == (ptrdiff_t)size)
        prefetch(l.from, ftf_max(l.n_lines * size, 4096) + offset, count);
}

/* The part of each line from `begin` to `stop`. */
INLINE void turn_lines(lines l, size_t begin, size_t stop, bool whole, bool has_sequel)
{
    const size_t size = l.length * sizeof(real);
    const bool may_spill = l.to_step == (ptrdiff_t)(l.n_lines * sizeof(real));
    for (size_t next_line = 0; next_line < l.n_lines; next_line += LANES) {
        const size_t line = v_step_start(next_line, l.n_lines);
        const char *from = l.from + (ptrdiff_t)line * l.from_stride;
        char *to = l.to + line * sizeof(real);
        for (size_t first = begin; first < stop; first += STRETCH) {
            fetch_adjoining(l, line * size + first * sizeof(vec), STRETCH * sizeof(vec));
            for (size_t i = 0;
                 has_sequel && first * sizeof(real) % FTF_CACHE_LINE == 0 && i < LANES; i++)
                prefetch(from + (ptrdiff_t)i * l.from_stride, size + first * sizeof(real), 1);
            const size_t end = STRETCH > LANES ? ftf_min(first + STRETCH, stop) : first + 1;
            for (size_t next = first; next < end; next += LANES) {
                const size_t place = v_step_start(next, l.length);
                /* A whole vector is quicker to store, and may spill into what is written later. */
                const size_t room =
                    whole || (may_spill && next + 2 * LANES <= l.length) ? LANES : l.n_lines;
                v_turn_square(from + place * sizeof(real), l.from_stride,
                              to + (ptrdiff_t)place * l.to_step, l.to_step,
                              whole ? LANES : l.n_lines, whole ? LANES : l.length, room);
            }
        }
    }
}

static __attribute__((noinline)) void turn_whole_squares(const lines *l, size_t begin, size_t stop,
                                                         bool has_sequel)
{
    turn_lines(*l, begin, stop, true, has_sequel);
}

/* Weaves n long lines into one, or takes it apart. A square would be mostly empty. */
INLINE void weave(lines l, real_bits n, bool undoes)
{
    const size_t length = undoes ? l.n_lines : l.length;
    for (size_t next = 0; next < length; next += LANES) {
        const size_t first = ftf_min(next, length - LANES);
        if (n > LANES && !undoes) /* a panel of weights or of stored rows */
            fetch_adjoining(l, first * n * sizeof(real), n * sizeof(vec));
        vec given[V_MOST_STRANDS] = {0};
        UNROLLED
        for (size_t i = 0; i < n; i++)
            given[i] =
                v_load(undoes ? (const real *)l.from + first * n + i * LANES
                              : (const real *)(l.from + (ptrdiff_t)i * l.from_stride) + first);
        UNROLLED
        for (real_bits i = 0; i < n; i++)
            v_store(undoes ? (real *)(l.to + (ptrdiff_t)i * l.to_step) + first
                           : (real *)l.to + first * n + i * LANES,
                    v_weave(given, n, i, undoes));
    }
}

/* Returns whether the lines have n strands, one way or the other. */
INLINE bool weave_either_way(lines l, size_t n)
{
    const ptrdiff_t size = (ptrdiff_t)(n * sizeof(real));
    if (l.n_lines == n && l.length >= LANES && l.to_step == size)
        weave(l, n, false);
    else if (l.length == n && l.n_lines >= LANES && l.from_stride == size)
        weave(l, n, true);
    else
        return false;
    return true;
}

/* Returns false if copying value by value is as good. */
INLINE bool turn(lines l, bool has_sequel)
{
    const uintptr_t places = (uintptr_t)l.from | (uintptr_t)l.to | l.from_stride | l.to_step;
    if (l.from_step != sizeof(real) || l.to_stride != sizeof(real) || places % sizeof(real))
        return false;
    const size_t least = ftf_min(l.n_lines, l.length);
    if (least <= V_MOST_STRANDS &&
        (weave_either_way(l, 2) || weave_either_way(l, 3) || weave_either_way(l, 4)))
        return true;
    if (least <= 2)
        return false;
    if (least < LANES) {
        turn_lines(l, 0, l.length, false, has_sequel);
        return true;
    }
    /* The target's cache lines must stay until they are full. */
    const size_t part =
        ftf_is_crowded(l.to_step) ? ftf_max(l.to_step % 4096 ? 16 : 8, LANES) : l.length;
    for (size_t begin = 0; begin < l.length; begin += part)
        turn_whole_squares(&l, begin, ftf_min(begin + part, l.length), has_sequel);
    return true;
}

/* ---- Any layouts ---- */

static size_t distance(ptrdiff_t stride) { return stride < 0 ? -stride : stride; }

void KERNEL(copy)(const ftf_view *from, const ftf_view *to, size_t n_rows, size_t n_columns)
{
    lines l = {from->data,     to->data,          from->row_stride, from->column_stride,
               to->row_stride, to->column_stride, n_rows,           n_columns};
    /* A block of a tall matrix in Fortran order will be followed by the next, and has too many
     * columns for the hardware to follow each as a stream. */
    bool has_sequel = false;
    if (l.from_stride == l.from_step * (ptrdiff_t)n_columns &&
        l.to_stride == l.to_step * (ptrdiff_t)n_columns) {
        l.length *= n_rows;
        l.n_lines = 1;
    } else if (n_rows > 1 && distance(l.from_stride) < distance(l.from_step)) {
        l = crosswise(l);
        has_sequel = l.from_step == sizeof(real) && n_columns > 4 &&
                     l.from_stride != (ptrdiff_t)(n_rows * sizeof(real));
    }
    const bool converts = from->dtype != to->dtype;
    if (!converts && l.n_lines > 1 && turn(l, has_sequel))
        return;
    if (l.n_lines > 2 && l.length <= 2 && !has_sequel)
        l = crosswise(l);
    if (converts)
        copy_lines(l, true, has_sequel);
    else
        copy_lines(l, false, has_sequel);
}
