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

/* (1 + near)(1 + far), where near = exp(S (|z| - B)) and far = k^2 / near. */
INLINE vec window_denominator(vec z, const operands *with)
{
    vec exponent = v_fma(v_abs(z), with->planes[SLOPE], -with->planes[STEEPNESS]);
    vec near = v_exp2(v_at_least(exponent, v_splat(-60)));
    return (near + (with->planes[TAIL] + 1)) + with->planes[TAIL] / near;
}

INLINE shares window_shares_at(vec z, vec cotangent, const operands *with)
{
    /* As if z were not negative, so that the right edge is the near one. */
    const real bound = EXPONENT_BIAS - 1;
    const vec steepness = with->planes[STEEPNESS], tail = with->planes[TAIL];
    const vec exponent = v_clamp(v_fma(v_abs(z), with->planes[SLOPE], -steepness), -bound, bound);
    const vec near = v_exp2(exponent), scale = cotangent * v_splat(LN2);
    const edges at = {v_fma(v_splat(2), steepness, exponent), -exponent};
    shares part =
        of_edges(at, (edges){scale * (tail / (near + tail)), scale * (near / (near + 1))}, with);
    part.x = v_flip_sign(part.x, z);
    part.gradients[0] = -part.x;
    part.gradients[1] = v_fma(cotangent, with->planes[GAP_SLOPE], part.gradients[1]);
    part.gradients[2] = v_fma(cotangent, with->planes[GAP_SLOPE], part.gradients[2]);
    return part;
}

INLINE vec window(vec product, vec x, const operands *with)
{
    return product * window_denominator(plain_offset(x, with), with);
}

INLINE shares window_shares(site *at, const operands *with)
{
    return window_shares_at(plain_offset(at->x, with), at->cotangent, with);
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
