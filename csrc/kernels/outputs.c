/* One loop over an array, specialised for every formula in the catalogue. */
#include "kernels/formulas/bells.h"
#include "kernels/formulas/powers.h"
#include "kernels/formulas/rectifiers.h"

#define UNROLL 4

typedef vec formula(vec x, const ftf_parameters *parameters);

/* One copy of the formula, which first takes as many values as it needs to align y. */
INLINE void map_compact(formula *f, ftf_parameters parameters, const real *x, real *y, size_t n,
                        bool stream)
{
    size_t count = stream ? LANES - (uintptr_t)y / sizeof(real) % LANES : LANES;
    for (size_t i = 0; i < n; i += count, count = LANES) {
        count = ftf_min(count, n - i);
        vec result = f(v_load_upto(x + i, count, 1), &parameters);
        if (stream && count == LANES)
            v_stream(y + i, result);
        else
            v_store_upto(y + i, result, count);
    }
}

INLINE void map_unrolled(formula *f, ftf_parameters parameters, const real *x, real *y, size_t n,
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
}

/* Unrolling takes five copies of a formula, so rare and branching ones go without. */
INLINE bool is_unrolled(size_t output, bool derivative)
{
    switch (output) {
    case FTF_OUTPUT_relu:
    case FTF_OUTPUT_logistic:
    case FTF_OUTPUT_tanh:
    case FTF_OUTPUT_gaussian:
        return true;
    case FTF_OUTPUT_inverse_multiquadric:
    case FTF_OUTPUT_general_multiquadric:
    case FTF_OUTPUT_rational_quadratic:
    case FTF_OUTPUT_power:
    case FTF_OUTPUT_radial_power:
        return false;
    default:
        return !derivative;
    }
}

INLINE void map(formula *f, bool unrolled, ftf_parameters parameters, const real *x, real *y,
                size_t n, bool stream)
{
    if (unrolled)
        map_unrolled(f, parameters, x, y, n, stream);
    else
        map_compact(f, parameters, x, y, n, stream);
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

#define MAP_KERNEL(name, parameters, unrolled)                                                     \
    INLINE vec call_##name(vec x, UNUSED const ftf_parameters *p)                                  \
    {                                                                                              \
        return name(ARGUMENTS_##parameters);                                                       \
    }                                                                                              \
    static void map_##name(const ftf_parameters *p, const void *x, void *y, size_t n, bool stream) \
    {                                                                                              \
        if (IS_UNSCALED_##parameters)                                                              \
            map(call_##name, unrolled, (ftf_parameters){.scalars = {1}}, x, y, n, stream);         \
        else                                                                                       \
            map(call_##name, unrolled, *p, x, y, n, stream);                                       \
    }

#define OUTPUT(name, parameters, ...)                                                              \
    MAP_KERNEL(name##_value, parameters, is_unrolled(FTF_OUTPUT_##name, false))                    \
    MAP_KERNEL(name##_derivative, parameters, is_unrolled(FTF_OUTPUT_##name, true))
#define FAN_IN OUTPUT
#define LAYER(...)
#include "catalogue.def"

const ftf_output_kernels KERNEL(outputs)[] = {
#define OUTPUT(name, ...) {map_##name##_value, map_##name##_derivative},
#define FAN_IN OUTPUT
#define LAYER(...)
#include "catalogue.def"
};
