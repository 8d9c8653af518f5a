/* One vector of `real`, for the instruction set and dtype that the build selects with
 * FTF_ISA, FTF_VECTOR_BITS and REAL_BITS. Arithmetic uses the compiler's vector operators.
 *
 * The build turns contraction off and formulas call v_fma, so a value's bits cannot depend on
 * which loop the compiler inlined it into. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNUSED __attribute__((unused))
#ifdef FTF_KEEP_LOOPS /* with a sanitizer's checks in every copy, a file takes minutes to compile  \
                       */
#define UNROLLED
#elif defined(__clang__) /* it would take a count literally, before inlining shows the bounds */
#define UNROLLED _Pragma("clang loop unroll(full)")
#pragma clang diagnostic ignored "-Wpass-failed" /* which a loop that it has reshaped may give */
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#if REAL_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define BY_DTYPE(f32, f64) (f32)
#else
typedef double real;
typedef uint64_t real_bits;
#define BY_DTYPE(f32, f64) (f64)
#endif

#define REAL_MAX BY_DTYPE(FLT_MAX, DBL_MAX)
#define REAL_MIN BY_DTYPE(FLT_MIN, DBL_MIN)
#define REAL_EPSILON BY_DTYPE(FLT_EPSILON, DBL_EPSILON)
#define FRACTION_BITS BY_DTYPE(23, 52)
#define EXPONENT_BIAS BY_DTYPE(127, 1023)
#define LANES ((size_t)FTF_VECTOR_BITS / REAL_BITS)

#define KERNEL_NAME_(name, bits, isa) ftf_##name##_f##bits##_##isa
#define KERNEL_NAME(name, bits, isa) KERNEL_NAME_(name, bits, isa)
#define KERNEL(name) KERNEL_NAME(name, REAL_BITS, FTF_ISA)

typedef real vec __attribute__((vector_size(FTF_VECTOR_BITS / 8)));
typedef real_bits vec_bits __attribute__((vector_size(FTF_VECTOR_BITS / 8)));

/* As many floats as a vec has lanes. */
typedef float narrow_vec __attribute__((vector_size(LANES * sizeof(float))));

/* Each header defines `mask`, HAS_FMA, VECTOR_REGISTERS, VECTOR_OPERAND and:
 *   v_splat, v_sqrt, v_fma (a * b + c), v_fnma (c - a * b), v_stream, v_stream_fence
 *   v_less, v_less_equal, v_equal, v_is_nan, v_select, v_add_where, v_mask_bits (one a lane)
 *   v_unequal, v_differ     where a NaN is unequal to everything, and differs from nothing
 *   v_larger_magnitude      of two values without sign bits, keeping either's NaN
 *   v_at_most, v_at_least   bound their first argument and keep its NaN
 *   v_lesser_unless_nan     passes over a NaN in its second argument
 *   v_positive_part         max(x, 0), which is 0 for a quiet NaN
 *   v_sum, v_largest        fold the lanes; v_sum always adds the upper half to the lower */
#if defined(__x86_64__)
#include "simd/x86.h"
#elif defined(__aarch64__)
#include "simd/neon.h"
#else
#error "fasttf has kernels for x86-64 and AArch64 only"
#endif

INLINE vec v_load(const real *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* For a value that is used twice, which the compiler would otherwise load twice. */
INLINE vec v_load_once(const real *from)
{
    vec v = v_load(from);
    __asm__("" : "+" VECTOR_OPERAND(v));
    return v;
}

INLINE void v_store(real *to, vec v) { memcpy(to, &v, sizeof v); }

/* The first `count` lanes, or all if there are more; no other memory is touched. */
INLINE vec v_load_upto(const real *from, size_t count, real filler)
{
    return count >= LANES ? v_load(from) : v_load_first(from, count, filler);
}

INLINE void v_store_upto(real *to, vec v, size_t count)
{
    if (count >= LANES)
        v_store(to, v);
    else
        v_store_first(to, v, count);
}

/* Brings into L2 the memory `lead` bytes on, which need not exist. */
INLINE void v_prefetch(const void *from, uintptr_t lead)
{
    __builtin_prefetch((const void *)((uintptr_t)from + lead), 0, 2);
}

/* Where a step over a vector's worth begins: the last goes back over some, to be a whole one. */
INLINE size_t v_step_start(size_t place, size_t count)
{
    const size_t last = count < LANES ? 0 : count - LANES;
    return place < last ? place : last;
}

/* The largest of n values, in every lane. */
INLINE vec v_maximum_of(const real *x, size_t n)
{
    vec largest = v_splat(-INFINITY);
    for (size_t i = 0; i < n; i += LANES)
        largest = v_at_least(largest, v_load_upto(x + i, n - i, -INFINITY));
    return v_splat(v_largest(largest));
}

INLINE bool v_any(mask where) { return v_mask_bits(where) != 0; }

INLINE vec_bits v_sign_bit(void) { return (vec_bits)v_splat(-0.0); }
INLINE vec v_abs(vec x) { return (vec)((vec_bits)x & ~v_sign_bit()); }

/* -x where `sign` is negative. */
INLINE vec v_flip_sign(vec x, vec sign)
{
    return (vec)((vec_bits)x ^ ((vec_bits)sign & v_sign_bit()));
}

INLINE vec v_clamp(vec x, real low, real high)
{
    return v_at_least(v_at_most(x, v_splat(high)), v_splat(low));
}

/* x, or 0 where `factor` is, so that their product is 0 even if x overflowed. */
INLINE vec v_unless_zero(vec factor, vec x)
{
    return v_select(v_equal(factor, v_splat(0)), v_splat(0), x);
}

/* `value`, but NaN wherever x is. */
INLINE vec v_keep_nan(vec value, vec x) { return v_select(v_is_nan(x), x, value); }

#ifndef HAS_WIDEN
INLINE vec v_widen(narrow_vec x) { return __builtin_convertvector(x, vec); }
#endif

#ifndef HAS_FINE_ESTIMATES
INLINE vec v_divide_normal(vec numerator, vec denominator) { return numerator / denominator; }
INLINE vec v_sqrt_normal(vec x) { return v_sqrt(x); }
#endif
