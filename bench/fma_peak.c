/* Multiply-adds on registers alone: the least time in which any engine could do them. */
#include "simd/vec.h"

enum { CHAINS = VECTOR_REGISTERS * 3 / 4 };

real multiply_add(size_t n_products, int n_threads)
{
    real total = 0;
#pragma omp parallel num_threads(n_threads) reduction(+ : total)
    {
        volatile real unknown = 0.999f;
        vec factor = v_splat(unknown), sums[CHAINS];
        UNROLLED
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = v_splat(unknown);
        for (size_t i = n_products / (CHAINS * LANES * n_threads); i > 0; i--) {
            UNROLLED
            for (int chain = 0; chain < CHAINS; chain++)
                sums[chain] = v_fma(sums[chain], factor, factor);
        }
        UNROLLED
        for (int chain = 0; chain < CHAINS; chain++)
            total += v_sum(sums[chain]);
    }
    return total;
}
