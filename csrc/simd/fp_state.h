/* The calling thread's floating-point mode and exception flags. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

typedef uint32_t ftf_fp_state;

static inline ftf_fp_state ftf_fp_get(void) { return _mm_getcsr(); }
static inline void ftf_fp_set(ftf_fp_state state) { _mm_setcsr(state); }

static inline ftf_fp_state ftf_fp_flushing(ftf_fp_state state)
{
    const uint32_t flush_results = 1u << 15, flush_operands = 1u << 6;
    return state | flush_results | flush_operands;
}

#else

typedef struct {
    uint64_t control, status;
} ftf_fp_state;

static inline ftf_fp_state ftf_fp_get(void)
{
    ftf_fp_state state;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(state.control), "=r"(state.status));
    return state;
}

static inline void ftf_fp_set(ftf_fp_state state)
{
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" ::"r"(state.control), "r"(state.status)
                     : "memory");
}

static inline ftf_fp_state ftf_fp_flushing(ftf_fp_state state)
{
    state.control |= 1u << 24;
    return state;
}

#endif
