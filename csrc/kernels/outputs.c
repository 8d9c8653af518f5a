/* One loop over an array, specialised for every formula in the catalogue. */
#include "kernels/formulas.h"

#define UNROLL 4

typedef vec formula(vec x, const ftf_parameters *parameters);

INLINE void map(formula *f, ftf_parameters parameters, const real *x, real *y, size_t n,
                bool stream)
{
    const size_t stride = UNROLL * LANES;
    /* The ends share one loop of partial vectors, which first runs until y is aligned. */
    size_t stop = n < stride + LANES ? n : -(uintptr_t)y / sizeof(real) % LANES;
    for (size_t i = 0;; stop = n) {
        for (; i < stop; i += LANES)
            v_store_upto(y + i, f(v_load_upto(x + i, stop - i, 1), &parameters), stop - i);
        if (stop == n)
            break;
        for (i = stop; i + stride <= n; i += stride) {
            vec results[UNROLL];
            UNROLLED
            for (size_t k = 0; k < UNROLL; k++)
                results[k] = f(v_load(x + i + k * LANES), &parameters);
            if (stream) {
                UNROLLED
                for (size_t k = 0; k < UNROLL; k++)
                    v_stream(y + i + k * LANES, results[k]);
            } else {
                UNROLLED
                for (size_t k = 0; k < UNROLL; k++)
                    v_store(y + i + k * LANES, results[k]);
            }
        }
    }
    if (stream)
        v_stream_fence();
}

#define ARGUMENTS_NONE x
#define ARGUMENTS_STEPS x, p->steps
#define ARGUMENTS_ONE(first) x, p->scalars[0]
#define ARGUMENTS_SCALED(scale) x, p->scalars[0]
#define ARGUMENTS_TWO(first, second) x, p->scalars[0], p->scalars[1]

#define IS_UNSCALED_NONE false
#define IS_UNSCALED_STEPS false
#define IS_UNSCALED_ONE(first) false
#define IS_UNSCALED_SCALED(scale) (p->scalars[0] == 1)
#define IS_UNSCALED_TWO(first, second) false

#define MAP_KERNEL(name, parameters)                                                               \
    INLINE vec call_##name(vec x, UNUSED const ftf_parameters *p)                                  \
    {                                                                                              \
        return name(ARGUMENTS_##parameters);                                                       \
    }                                                                                              \
    static void map_##name(const ftf_parameters *p, const void *x, void *y, size_t n, bool stream) \
    {                                                                                              \
        if (IS_UNSCALED_##parameters)                                                              \
            map(call_##name, (ftf_parameters){.scalars = {1}}, x, y, n, stream);                   \
        else                                                                                       \
            map(call_##name, *p, x, y, n, stream);                                                 \
    }

#define OUTPUT(name, parameters, ...)                                                              \
    MAP_KERNEL(name##_value, parameters) MAP_KERNEL(name##_derivative, parameters)
#define FAN_IN OUTPUT
#define LAYER(...)
#include "catalogue.def"

const ftf_output_kernels KERNEL(outputs)[] = {
#define OUTPUT(name, ...) {map_##name##_value, map_##name##_derivative},
#define FAN_IN OUTPUT
#define LAYER(...)
#include "catalogue.def"
};
