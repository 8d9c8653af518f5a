#pragma once

#include "simd/vec.h"

/* The vec_bits whose lane i is the macro f(i), in a form that the compiler folds to a constant. */
#define V_TWO_LANES(f, first) f(first), f(first + 1)
#define V_FOUR_LANES(f, first) V_TWO_LANES(f, first), V_TWO_LANES(f, first + 2)
#define V_EIGHT_LANES(f, first) V_FOUR_LANES(f, first), V_FOUR_LANES(f, first + 4)
#if FTF_VECTOR_BITS / REAL_BITS == 2
#define V_EACH_LANE(f) ((vec_bits){V_TWO_LANES(f, 0)})
#elif FTF_VECTOR_BITS / REAL_BITS == 4
#define V_EACH_LANE(f) ((vec_bits){V_FOUR_LANES(f, 0)})
#elif FTF_VECTOR_BITS / REAL_BITS == 8
#define V_EACH_LANE(f) ((vec_bits){V_EIGHT_LANES(f, 0)})
#else
#define V_EACH_LANE(f) ((vec_bits){V_EIGHT_LANES(f, 0), V_EIGHT_LANES(f, 8)})
#endif

INLINE vec_bits v_lane_numbers(void) { return V_EACH_LANE((real_bits)); }

INLINE mask v_lanes_below(size_t count)
{
    return v_less(__builtin_convertvector(v_lane_numbers(), vec), v_splat((real)(int)count));
}

/* Lane i takes lane from[i] of a followed by b. */
INLINE vec v_shuffle(vec a, vec b, vec_bits from)
{
#ifdef __clang__
    vec result = a;
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        result[lane] = from[lane] < LANES ? a[from[lane]] : b[from[lane] - LANES];
    return result;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

/* Transposes LANES vectors, by swapping the off-diagonal quarters of ever larger squares. */
INLINE void v_transpose(vec *square)
{
    const vec_bits lanes = v_lane_numbers();
    UNROLLED
    for (int level = 0; level < __builtin_ctz(LANES); level++) {
        const real_bits size = 1 << level;
        vec_bits upper = lanes + ((lanes >> level) & 1) * (real_bits)(LANES - size);
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            if (!(i & size)) {
                vec a = square[i], b = square[i + size];
                square[i] = v_shuffle(a, b, upper);
                square[i + size] = v_shuffle(a, b, upper + size);
            }
        }
    }
}

/* Stores up to LANES lines of up to LANES values crosswise, `room` values at a time. */
INLINE void v_turn_square(const char *from, ptrdiff_t from_stride, char *to, ptrdiff_t to_step,
                          size_t n_lines, size_t length, size_t room)
{
    vec square[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++, from += from_stride) {
        __asm__("" : "+r"(from)); /* one pointer, or the compiler prepares one for each line */
        square[i] = i < n_lines ? v_load_upto((const real *)from, length, 0) : v_splat(0);
    }
    v_transpose(square);
    UNROLLED
    for (size_t i = 0; i < LANES; i++, to += to_step) {
        __asm__("" : "+r"(to));
        if (i < length)
            v_store_upto((real *)to, square[i], room);
    }
}

#define V_MOST_STRANDS 4

/* Vector i of n lines woven into one, or of one such taken apart. `given` has V_MOST_STRANDS. */
INLINE vec v_weave(const vec *given, real_bits n, real_bits i, bool undoes)
{
    const real_bits n_lanes = LANES, shift = __builtin_ctz(LANES);
#define PLACE(lane)                                                                                \
    (undoes ? (lane) * n + i : (i * n_lanes + (lane)) % n * n_lanes + (i * n_lanes + (lane)) / n)
    const vec_bits places = V_EACH_LANE(PLACE);
#undef PLACE
    const vec result = v_shuffle(given[0], given[1], places & (2 * n_lanes - 1));
    return n <= 2 ? result
                  : v_shuffle(result, v_shuffle(given[2], given[3], places & (2 * n_lanes - 1)),
                              v_lane_numbers() + (places >> (shift + 1) << shift));
}

/* The n columns of LANES adjoining rows. */
INLINE void v_load_columns(const real *rows, size_t n, vec *columns)
{
    vec given[V_MOST_STRANDS] = {0};
    UNROLLED
    for (size_t i = 0; i < n; i++)
        given[i] = v_load(rows + i * LANES);
    UNROLLED
    for (size_t i = 0; i < n; i++)
        columns[i] = v_weave(given, n, i, true);
}

/* Lane i is the sum of vector i, in an order that is the same for each. The vectors are spent. */
INLINE vec v_sum_each(vec *vectors)
{
    const vec_bits lanes = v_lane_numbers();
    UNROLLED
    for (int level = __builtin_ctz(LANES) - 1; level >= 0; level--) {
        const real_bits size = 1 << level;
        const vec_bits lower = lanes + ((lanes >> level) & 1) * (real_bits)(LANES - size);
        UNROLLED
        for (size_t i = 0; i < size; i++)
            vectors[i] = v_shuffle(vectors[i], vectors[i + size], lower) +
                         v_shuffle(vectors[i], vectors[i + size], lower + size);
    }
    return vectors[0];
}
