/* The primitives of vec.h for SSE2, AVX2 with FMA, and AVX-512. */
#pragma once

#include <immintrin.h>

#if FTF_VECTOR_BITS == 512
#define X86_WIDTH(name) _mm512_##name
#elif FTF_VECTOR_BITS == 256
#define X86_WIDTH(name) _mm256_##name
#else
#define X86_WIDTH(name) _mm_##name
#endif

#if REAL_BITS == 32
#define X86(name) X86_WIDTH(name##_ps)
#define X86_MASK(name) X86_WIDTH(name##_ps_mask)
#else
#define X86(name) X86_WIDTH(name##_pd)
#define X86_MASK(name) X86_WIDTH(name##_pd_mask)
#endif

#define VECTOR_OPERAND "v"
#define HAS_FMA (FTF_VECTOR_BITS > 128)
#define VECTOR_REGISTERS (FTF_VECTOR_BITS == 512 ? 32 : 16)

INLINE vec v_splat(real value) { return X86(set1)(value); }
INLINE vec v_sqrt(vec x) { return X86(sqrt)(x); }
INLINE void v_stream(real *aligned, vec v) { X86(stream)(aligned, v); }
INLINE void v_stream_fence(void) { _mm_sfence(); }

/* These instructions return their second operand when either is NaN. */
INLINE vec v_at_most(vec x, vec bound) { return X86(min)(bound, x); }
INLINE vec v_at_least(vec x, vec bound) { return X86(max)(bound, x); }

INLINE vec v_lesser_unless_nan(vec least, vec x) { return X86(min)(x, least); }

INLINE vec v_positive_part(vec x) { return X86(max)(x, v_splat(0)); }

#if HAS_FMA
INLINE vec v_fma(vec a, vec b, vec c) { return X86(fmadd)(a, b, c); }
INLINE vec v_fnma(vec a, vec b, vec c) { return X86(fnmadd)(a, b, c); }
#else
INLINE vec v_fma(vec a, vec b, vec c) { return a * b + c; }
INLINE vec v_fnma(vec a, vec b, vec c) { return c - a * b; }
#endif

#if REAL_BITS == 64 && FTF_VECTOR_BITS > 128
#define HAS_WIDEN /* GCC would convert each half apart */
INLINE vec v_widen(narrow_vec x) { return X86(cvtps)(x); }
#elif REAL_BITS == 64
#define HAS_WIDEN
INLINE vec v_widen(narrow_vec x) { return _mm_cvtps_pd((__m128)_mm_cvtsi64_si128((long long)x)); }
#endif

/* Without their signs, floats order as integers do, with NaN above all. */
INLINE vec v_larger_magnitude(vec a, vec b)
{
#if FTF_VECTOR_BITS == 512 && REAL_BITS == 32
    return (vec)_mm512_max_epi32((__m512i)a, (__m512i)b);
#elif FTF_VECTOR_BITS == 512
    return (vec)_mm512_max_epi64((__m512i)a, (__m512i)b);
#elif FTF_VECTOR_BITS == 256 && REAL_BITS == 32
    return (vec)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    return (vec)((vec_bits)v_at_least(a, b) | (vec_bits)(b != b));
#endif
}

#if FTF_VECTOR_BITS == 512

#if REAL_BITS == 32
typedef __mmask16 mask;
#else
typedef __mmask8 mask;
#endif

INLINE mask v_less(vec a, vec b) { return X86_MASK(cmp)(a, b, _CMP_LT_OQ); }
INLINE mask v_less_equal(vec a, vec b) { return X86_MASK(cmp)(a, b, _CMP_LE_OQ); }
INLINE mask v_is_nan(vec x) { return X86_MASK(cmp)(x, x, _CMP_UNORD_Q); }
INLINE vec v_select(mask where, vec yes, vec no) { return X86(mask_blend)(where, no, yes); }
INLINE mask v_equal(vec a, vec b) { return X86_MASK(cmp)(a, b, _CMP_EQ_OQ); }
INLINE mask v_unequal(vec a, vec b) { return X86_MASK(cmp)(a, b, _CMP_NEQ_UQ); }
INLINE mask v_differ(vec a, vec b) { return X86_MASK(cmp)(a, b, _CMP_NEQ_OQ); }
INLINE unsigned v_mask_bits(mask where) { return where; }

/* As an FMA, since on AMD cores an addition would queue behind the comparison. */
INLINE vec v_add_where(mask where, vec a, vec b)
{
    return X86(mask3_fmadd)(b, v_splat(1), a, where);
}

/* By halves, an order that reduce_add does not promise. */
INLINE real v_sum(vec x)
{
    union {
        vec whole;
        real __attribute__((vector_size(32))) halves[2];
    } all = {x};
    union {
        real __attribute__((vector_size(32))) whole;
        real __attribute__((vector_size(16))) halves[2];
    } half = {all.halves[0] + all.halves[1]};
    real __attribute__((vector_size(16))) last = half.halves[0] + half.halves[1];
#if REAL_BITS == 32
    last += _mm_movehl_ps(last, last);
#endif
    return last[0] + last[1];
}

INLINE real v_largest(vec x) { return X86(reduce_max)(x); }

INLINE mask first_lanes(size_t count) { return (mask)((1u << count) - 1); }

INLINE vec v_load_first(const real *from, size_t count, real filler)
{
    return X86(mask_loadu)(v_splat(filler), first_lanes(count), from);
}

INLINE void v_store_first(real *to, vec v, size_t count)
{
    X86(mask_storeu)(to, first_lanes(count), v);
}

#define HAS_LDEXP
INLINE vec v_remainder(vec x) { return X86(reduce)(x, 0); } /* x - round(x); 0 for infinity */
INLINE vec v_ldexp(vec x, vec exponent) { return X86(scalef)(x, exponent); }

#if REAL_BITS == 32
/* The entries of a table of 32 that the low five bits of each lane choose. */
#define HAS_LOOKUP
INLINE vec v_look_up(const real *table, vec_bits index)
{
    return X86(permutex2var)(X86(loadu)(table), (__m512i)index, X86(loadu)(table + LANES));
}

/* One correction takes a 14-bit estimate to 0.57 ULP, in less time than the divider needs.
 * Denominators, radicands and their reciprocals must be normal numbers. */
#define HAS_FINE_ESTIMATES

INLINE vec v_divide_normal(vec numerator, vec denominator)
{
    vec reciprocal = X86(rcp14)(denominator);
    vec quotient = numerator * reciprocal;
    return v_fnma(X86(fmsub)(quotient, denominator, numerator), reciprocal, quotient);
}

INLINE vec v_sqrt_normal(vec x)
{
    vec reciprocal = X86(rsqrt14)(x);
    vec root = x * reciprocal;
    return v_fma(v_fnma(root, root, x), reciprocal * v_splat(0.5), root);
}
#endif

#else /* SSE2 and AVX2 keep masks in vectors. */

#include "simd/vector_masks.h"

INLINE unsigned v_mask_bits(mask where) { return X86(movemask)((vec)where); }

#if FTF_VECTOR_BITS == 256
INLINE vec v_select(mask where, vec yes, vec no) { return X86(blendv)(no, yes, (vec)where); }

INLINE vec v_load_first(const real *from, size_t count, real filler)
{
    static const real lane_numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    mask wanted = v_less(X86(loadu)(lane_numbers), v_splat((real)(int)count));
    return v_select(wanted, X86(maskload)(from, (__m256i)wanted), v_splat(filler));
}

/* Looks up each half of a byte. */
#define HAS_COUNT_BITS
INLINE vec_bits v_count_bits(vec_bits bits)
{
    const __m256i half = _mm256_set1_epi8(15);
    const __m256i counts =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i bytes = _mm256_add_epi8(_mm256_shuffle_epi8(counts, (__m256i)bits & half),
                                          _mm256_shuffle_epi8(counts, (__m256i)(bits >> 4) & half));
#if REAL_BITS == 32
    return (vec_bits)_mm256_madd_epi16(_mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1)),
                                       _mm256_set1_epi16(1));
#else
    return (vec_bits)_mm256_sad_epu8(bytes, _mm256_setzero_si256());
#endif
}
#endif

#include "simd/lanewise.h"

#endif
