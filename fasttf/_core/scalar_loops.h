/* The loops that a C programmer would write with libm: the baseline of `fasttf bench sigmoids`. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <string.h>

#define LIBM(function, x) _Generic(x, float: function##f, double: function)(x)

typedef void scalar_loop(const void *x, void *y, size_t n);

/* The empty asm keeps the compiler from vectorising the loop. */
#define SCALAR_LOOP(name, real, formula)                                                           \
    static void scalar_##name##_##real(const void *from, void *to, size_t n)                       \
    {                                                                                              \
        for (size_t i = 0; i < n; i++) {                                                           \
            real x = ((const real *)from)[i];                                                      \
            ((real *)to)[i] = formula;                                                             \
            __asm__ volatile("");                                                                  \
        }                                                                                          \
    }

#define SCALAR_LOOPS(name, formula)                                                                \
    SCALAR_LOOP(name, float, formula) SCALAR_LOOP(name, double, formula)

SCALAR_LOOPS(logistic, 1 / (1 + LIBM(exp, -x)))
SCALAR_LOOPS(logistic_derivative, (x = 1 / (1 + LIBM(exp, -x)), x * (1 - x)))
SCALAR_LOOPS(s1, x / (LIBM(fabs, x) + 1))
SCALAR_LOOPS(s2, x / (1 + LIBM(sqrt, 1 + x * x)))

/* NULL if there is no such loop. */
static scalar_loop *find_scalar_loop(const char *name, int is_double)
{
#define MATCH(loop)                                                                                \
    if (strcmp(name, #loop) == 0)                                                                  \
    return is_double ? scalar_##loop##_double : scalar_##loop##_float
    MATCH(logistic);
    MATCH(logistic_derivative);
    MATCH(s1);
    MATCH(s2);
    return NULL;
}
