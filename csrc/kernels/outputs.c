/* The loops over an array, specialised for every formula in the catalogue. Copies of formulas are
 * much of the library's size, so only the commonest functions get as many as they can use. */
#include "kernels/formulas/bells.h"
#include "kernels/formulas/powers.h"
#include "kernels/formulas/rectifiers.h"

#define UNROLL 4

typedef vec formula(vec x, const ftf_parameters *parameters);

#define BLOCK (UNROLL * LANES)

/* n is a multiple of `copies` vectors. */
INLINE void map_blocks(formula *f, size_t copies, const ftf_parameters *parameters, const real *x,
                       real *y, size_t n, bool stream)
{
    for (size_t i = 0; i < n; i += copies * LANES) {
        vec results[UNROLL];
        UNROLLED
        for (size_t k = 0; k < copies; k++)
            results[k] = f(v_load(x + i + k * LANES), parameters);
        if (stream) {
            UNROLLED
            for (size_t k = 0; k < copies; k++)
                v_stream(y + i + k * LANES, results[k]);
        } else {
            UNROLLED
            for (size_t k = 0; k < copies; k++)
                v_store(y + i + k * LANES, results[k]);
        }
    }
}

/* Five copies of the formula, and the least delay on a short array. */
INLINE void map_inline(formula *f, ftf_parameters parameters, const real *x, real *y, size_t n,
                       bool stream)
{
    /* The ends share one loop of partial vectors, which first runs until y is aligned. */
    size_t stop = n < BLOCK + LANES ? n : -(uintptr_t)y / sizeof(real) % LANES;
    for (size_t i = 0;; stop = n) {
        for (; i < stop; i += LANES)
            v_store_upto(y + i, f(v_load_upto(x + i, stop - i, 1), &parameters), stop - i);
        if (stop == n)
            break;
        i = n - (n - stop) % BLOCK;
        map_blocks(f, UNROLL, &parameters, x + stop, y + stop, i - stop, stream);
    }
    if (stream)
        v_stream_fence();
}

/* The other functions take only whole blocks, and share this code for the ends. */
static void map_end(ftf_map_kernel *blocks, const ftf_parameters *p, const real *x, real *y,
                    size_t n)
{
    _Alignas(vec) real block[BLOCK];
    for (size_t i = 0; i < BLOCK; i += LANES)
        v_store(block + i, i < n ? v_load_upto(x + i, n - i, 1) : v_splat(1));
    blocks(p, block, block, n, false);
    for (size_t i = 0; i < n; i += LANES)
        v_store_upto(y + i, v_load(block + i), n - i);
}

static __attribute__((noinline)) void map_with_ends(const ftf_parameters *p, const real *x, real *y,
                                                    size_t n, bool stream, ftf_map_kernel *blocks)
{
    /* Aligning y pays only on a long array, but streaming cannot do without. */
    const size_t head =
        n < 16 * BLOCK && !stream ? 0 : ftf_min(n, -(uintptr_t)y / sizeof(real) % LANES);
    const size_t stop = n - (n - head) % BLOCK;
    if (head > 0)
        map_end(blocks, p, x, y, head);
    if (stop > head)
        blocks(p, x + head, y + head, stop - head, stream);
    if (stop < n)
        map_end(blocks, p, x + stop, y + stop, n - stop);
    if (stream)
        v_stream_fence();
}

INLINE bool is_common(size_t output)
{
    return output == FTF_OUTPUT_relu || output == FTF_OUTPUT_logistic ||
           output == FTF_OUTPUT_tanh || output == FTF_OUTPUT_gaussian;
}

/* Settings that reduce a long, branching formula to a few operations, and so get their own loop. */
static const struct {
    size_t output, parameter;
    double value;
} SHORTCUTS[] = {
    {FTF_OUTPUT_radial, 0, 1},
    {FTF_OUTPUT_power, 0, 2},
    {FTF_OUTPUT_power, 0, 3},
    {FTF_OUTPUT_radial_power, 1, 3},
    {FTF_OUTPUT_radial_power, 1, 5},
    {FTF_OUTPUT_rational_quadratic, 1, 1},
    {FTF_OUTPUT_inverse_multiquadric, 1, 0.5},
    {FTF_OUTPUT_general_multiquadric, 1, 0.5},
    {FTF_OUTPUT_cubic_bspline, 0, 1},
    {FTF_OUTPUT_quadratic_bspline, 0, 1},
};

INLINE void choose_blocks(formula *f, size_t output, bool derivative, ftf_parameters parameters,
                          const real *x, real *y, size_t n, bool stream)
{
    bool branches = false, is_done = false; /* a return would leave all shortcuts one shared loop */
    UNROLLED
    for (size_t i = 0; i < sizeof SHORTCUTS / sizeof *SHORTCUTS; i++) {
        if (SHORTCUTS[i].output != output)
            continue;
        branches = true;
        if (!is_done && parameters.scalars[SHORTCUTS[i].parameter] == SHORTCUTS[i].value) {
            const size_t known = SHORTCUTS[i].parameter;
            const ftf_parameters fixed = {
                .scalars = {known == 0 ? SHORTCUTS[i].value : parameters.scalars[0],
                            known == 1 ? SHORTCUTS[i].value : parameters.scalars[1]}};
            map_blocks(f, 2, &fixed, x, y, n, stream);
            is_done = true;
        }
    }
    /* A float64 polynomial is two chains already. */
    const size_t copies = is_common(output) ? UNROLL
                          : branches        ? 1
                          : derivative      ? 2
                                            : BY_DTYPE(UNROLL, 2);
    if (!is_done)
        map_blocks(f, copies, &parameters, x, y, n, stream);
}

#define ARGUMENTS_NONE x
#define ARGUMENTS_STEPS x, p->steps
#define ARGUMENTS_ONE(first) x, p->scalars[0]
#define ARGUMENTS_SCALED(scale) x, p->scalars[0]
#define ARGUMENTS_TWO(first, second) x, p->scalars[0], p->scalars[1]

#define UNSCALED ((ftf_parameters){.scalars = {1}})
#define IS_UNSCALED_NONE false
#define IS_UNSCALED_STEPS false
#define IS_UNSCALED_ONE(first) false
#define IS_UNSCALED_SCALED(scale) (p->scalars[0] == 1)
#define IS_UNSCALED_TWO(first, second) false

#define MAP_KERNEL(name, parameters, output, derivative)                                           \
    INLINE vec call_##name(vec x, UNUSED const ftf_parameters *p)                                  \
    {                                                                                              \
        return name(ARGUMENTS_##parameters);                                                       \
    }                                                                                              \
    static void blocks_##name(const ftf_parameters *p, const void *x, void *y, size_t n,           \
                              bool stream)                                                         \
    {                                                                                              \
        if (!derivative && IS_UNSCALED_##parameters)                                               \
            choose_blocks(call_##name, output, derivative, UNSCALED, x, y, n, stream);             \
        else                                                                                       \
            choose_blocks(call_##name, output, derivative, *p, x, y, n, stream);                   \
    }                                                                                              \
    static void map_##name(const ftf_parameters *p, const void *x, void *y, size_t n, bool stream) \
    {                                                                                              \
        if (derivative || !is_common(output))                                                      \
            map_with_ends(p, x, y, n, stream, blocks_##name);                                      \
        else if (IS_UNSCALED_##parameters)                                                         \
            map_inline(call_##name, UNSCALED, x, y, n, stream);                                    \
        else                                                                                       \
            map_inline(call_##name, *p, x, y, n, stream);                                          \
    }

#define OUTPUT(name, parameters, ...)                                                              \
    MAP_KERNEL(name##_value, parameters, FTF_OUTPUT_##name, false)                                 \
    MAP_KERNEL(name##_derivative, parameters, FTF_OUTPUT_##name, true)
#define FAN_IN OUTPUT
#define LAYER(...)
#include "catalogue.def"

const ftf_output_kernels KERNEL(outputs)[] = {
#define OUTPUT(name, ...) {map_##name##_value, map_##name##_derivative},
#define FAN_IN OUTPUT
#define LAYER(...)
#include "catalogue.def"
};
