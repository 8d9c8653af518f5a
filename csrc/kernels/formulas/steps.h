/* Steps and ramps. */
#pragma once

#include "kernels/formulas/shared.h"

INLINE vec identity_value(vec x) { return x; }
INLINE vec identity_derivative(vec x) { return constant(x, 1); }

INLINE vec step_value(vec x, double theta)
{
    return v_select(v_less(rounded_down(theta), x), v_splat(1), constant(x, 0));
}
INLINE vec step_derivative(vec x, UNUSED double theta) { return constant(x, 0); }

INLINE vec sign_value(vec x, double theta)
{
    return v_select(v_less(rounded_down(theta), x), v_splat(1), constant(x, -1));
}
INLINE vec sign_derivative(vec x, UNUSED double theta) { return constant(x, 0); }

static __attribute__((noinline)) vec search_levels(vec x, ftf_steps steps)
{
    const real *thresholds = steps.thresholds, *levels = steps.levels;
    size_t passed[LANES] = {0};
    for (size_t span = steps.count + 1; span > 1; span -= span / 2)
        for (size_t lane = 0; lane < LANES; lane++)
            passed[lane] += (thresholds[passed[lane] + span / 2 - 1] <= x[lane]) * (span / 2);
    vec level = x;
    for (size_t lane = 0; lane < LANES; lane++)
        level[lane] = levels[passed[lane]];
    return v_keep_nan(level, x);
}

INLINE vec multistep_value(vec x, ftf_steps steps)
{
    if (steps.count > 8 * LANES)
        return search_levels(x, steps);
    const real *thresholds = steps.thresholds, *levels = steps.levels;
    vec level = constant(x, levels[0]);
    for (size_t i = 0; i < steps.count; i++)
        level = v_select(v_less_equal(v_splat(thresholds[i]), x), v_splat(levels[i + 1]), level);
    return level;
}
INLINE vec multistep_derivative(vec x, UNUSED ftf_steps steps) { return constant(x, 0); }

INLINE vec semilinear_value(vec x, double theta1, double theta2)
{
    /* In two steps, so that a narrow ramp far from 0 does not move when theta1 is rounded. */
    vec offset = (x - v_splat(theta1)) - v_splat(theta1 - (real)theta1);
    vec ramp = v_clamp(offset * v_splat(1 / (theta2 - theta1)), 0, 1);
    return v_select(v_less_equal(-rounded_down(-theta2), x), v_splat(1), ramp);
}
INLINE vec semilinear_derivative(vec x, double theta1, double theta2)
{
    mask inside = v_less(rounded_down(theta1), x) & v_less(x, -rounded_down(-theta2));
    return v_select(inside, v_splat(1 / (theta2 - theta1)), constant(x, 0));
}
