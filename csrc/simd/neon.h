/* The primitives of vec.h for AArch64. */
#pragma once

#include <arm_neon.h>

#if REAL_BITS == 32
typedef float32x4_t neon_vec;
#define NEON(name) name##_f32
#else
typedef float64x2_t neon_vec;
#define NEON(name) name##_f64
#endif

#define VECTOR_OPERAND "w"
#define HAS_FMA 1
#define VECTOR_REGISTERS 32

#include "simd/vector_masks.h"

INLINE vec v_splat(real value) { return (vec)NEON(vdupq_n)(value); }
INLINE vec v_sqrt(vec x) { return (vec)NEON(vsqrtq)((neon_vec)x); }

/* Arm cores notice runs of whole-line stores and bypass the cache unasked. */
INLINE void v_stream(real *aligned, vec v) { NEON(vst1q)(aligned, (neon_vec)v); }
INLINE void v_stream_fence(void) {}

INLINE vec v_at_most(vec x, vec bound) { return (vec)NEON(vminq)((neon_vec)x, (neon_vec)bound); }
INLINE vec v_at_least(vec x, vec bound) { return (vec)NEON(vmaxq)((neon_vec)x, (neon_vec)bound); }

/* vminnm would not pass over a signalling NaN. */
INLINE vec v_lesser_unless_nan(vec least, vec x)
{
    return (vec)NEON(vbslq)(NEON(vcltq)((neon_vec)x, (neon_vec)least), (neon_vec)x,
                            (neon_vec)least);
}

INLINE vec v_positive_part(vec x) { return (vec)NEON(vmaxnmq)((neon_vec)x, (neon_vec)v_splat(0)); }

INLINE vec v_fma(vec a, vec b, vec c)
{
    return (vec)NEON(vfmaq)((neon_vec)c, (neon_vec)a, (neon_vec)b);
}

INLINE vec v_fnma(vec a, vec b, vec c)
{
    return (vec)NEON(vfmsq)((neon_vec)c, (neon_vec)a, (neon_vec)b);
}

INLINE vec v_larger_magnitude(vec a, vec b) { return v_at_least(a, b); }

INLINE unsigned v_mask_bits(mask where)
{
#if REAL_BITS == 32
    return vaddvq_u32((uint32x4_t)(where & (mask){1, 2, 4, 8}));
#else
    return (unsigned)vaddvq_u64((uint64x2_t)(where & (mask){1, 2}));
#endif
}

#define HAS_COUNT_BITS
INLINE vec_bits v_count_bits(vec_bits bits)
{
    const uint32x4_t counts = vpaddlq_u16(vpaddlq_u8(vcntq_u8((uint8x16_t)bits)));
    return BY_DTYPE((vec_bits)counts, (vec_bits)vpaddlq_u32(counts));
}

#include "simd/lanewise.h"
