/* The bicentral family's terms, each beside its derivative.
 *
 * With slope S and half-width B, the edges are logistics of S (B + z) and S (B - z). Planes hold S
 * and S B in powers of two. Gradients are for t, log(B) and log(S), and then for the term's others.
 */
#pragma once

#include "kernels/gradient.h"
#include "simd/vmath.h"

enum { CENTER, SLOPE, STEEPNESS }; /* the planes that every window begins with */

INLINE vec plain_offset(vec x, const operands *with) { return x - with->planes[CENTER]; }

/* The last plane and the last gradient of a sheared term are its rotation's. */
INLINE vec sheared_offset(vec x, const operands *with, size_t n_planes)
{
    return v_fma(with->next, with->planes[n_planes - 1], plain_offset(x, with));
}

INLINE shares sheared(shares part, const operands *with, size_t n_planes, size_t n_gradients)
{
    part.next = part.x * with->planes[n_planes - 1];
    part.gradients[n_gradients - 1] = part.x * with->next;
    return part;
}

/* The edges' arguments, bounded so that neither a power of two nor 0 times them overflows. */
typedef struct {
    vec left, right;
} edges;

INLINE edges edges_at(vec z, const vec *left, const vec *right)
{
    const real bound = EXPONENT_BIAS - 1;
    return (edges){v_clamp(v_fma(z, left[0], left[1]), -bound, bound),
                   v_clamp(v_fnma(z, right[0], right[1]), -bound, bound)};
}

/* From the cotangents of the two arguments, in powers of two; both slopes are one. */
INLINE shares of_edges(edges at, edges to, const operands *with)
{
    vec to_x = (to.left - to.right) * with->planes[SLOPE];
    return (shares){.x = to_x,
                    .gradients = {-to_x, (to.left + to.right) * with->planes[STEEPNESS],
                                  v_fma(to.left, at.left, to.right * at.right)}};
}

/* The cotangents of the arguments, given that of log(rise * fall). */
INLINE edges through_logarithm(edges at, vec cotangent)
{
    cotangent *= v_splat(LN2);
    return (edges){cotangent / (v_exp2(at.left) + 1), cotangent / (v_exp2(at.right) + 1)};
}

/* ---- 1 / (rise * fall), multiplied up; overflow is the right answer, 0.
 * Further planes: k^2 = exp(-2 S B), and the slope of log(1 - k^2) in log(S B) if the layer's
 * windows are gaps, whose constant factors the caller starts from. ---- */

enum { TAIL = STEEPNESS + 1, GAP_SLOPE, GAP, HEIGHT };

/* Of near = exp(S (|z| - B)), in powers of two. */
INLINE vec near_exponent(vec z, const operands *with)
{
    return v_fma(v_abs(z), with->planes[SLOPE], -with->planes[STEEPNESS]);
}

/* (1 + near)(1 + far), where far = k^2 / near. */
INLINE vec window_denominator(vec z, const operands *with)
{
    vec near = v_exp2(v_at_least(near_exponent(z, with), v_splat(-60)));
    return (near + (with->planes[TAIL] + 1)) + with->planes[TAIL] / near;
}

INLINE vec bounded_near(vec z, const operands *with)
{
    return v_exp2(v_clamp(near_exponent(z, with), 1 - EXPONENT_BIAS, EXPONENT_BIAS - 1));
}

INLINE shares window_shares_given(vec z, vec near, vec cotangent, const operands *with)
{
    const vec steepness = with->planes[STEEPNESS], tail = with->planes[TAIL];
    const vec scale = cotangent * v_splat(LN2), to_gap = cotangent * with->planes[GAP_SLOPE];
    const vec to_near = scale * (near / (near + 1)), to_far = scale * (tail / (near + tail));
    const vec excess = to_far - to_near, to_x = v_flip_sign(excess, z) * with->planes[SLOPE];
    const vec exponent = v_at_most(near_exponent(z, with), v_splat(EXPONENT_BIAS));
    return (shares){.x = to_x,
                    .gradients = {-to_x, v_fma(to_far + to_near, steepness, to_gap),
                                  v_fma(excess, exponent, v_fma(to_far, 2 * steepness, to_gap))}};
}

INLINE shares window_shares_at(vec z, vec cotangent, const operands *with)
{
    return window_shares_given(z, bounded_near(z, with), cotangent, with);
}

INLINE vec window(vec product, vec x, const operands *with)
{
    return product * window_denominator(plain_offset(x, with), with);
}

INLINE vec prepare_window(vec x, const operands *with)
{
    return bounded_near(plain_offset(x, with), with);
}

INLINE shares window_shares(site *at, const operands *with)
{
    return window_shares_given(plain_offset(at->x, with), at->prepared, at->cotangent, with);
}

/* ---- v * gap, added up. Further planes: 1 - k^2, and v. ---- */

INLINE vec window_sum(vec sum, vec x, const operands *with)
{
    return sum + with->planes[GAP] * with->planes[HEIGHT] /
                     window_denominator(plain_offset(x, with), with);
}

INLINE shares window_sum_shares(site *at, const operands *with)
{
    vec z = plain_offset(at->x, with);
    vec to_height = at->cotangent * with->planes[GAP] / window_denominator(z, with);
    shares part = window_shares_at(z, to_height * with->planes[HEIGHT], with);
    part.gradients[3] = to_height;
    return part;
}
