#include "kernels/terms/windows.h"

TILE_KERNEL(window, PRODUCT_OVER(5), .height = 2, .may_skip = true)
GRADIENT_KERNEL(window, 5, 3, .prepare = prepare_window, .width = BY_REGISTERS(2, 1))

TILE_KERNEL(window_sum, SUM_OVER(7), .height = 2)
GRADIENT_KERNEL(window_sum, 7, 4, .width = BY_REGISTERS(2, 1))

INLINE vec sheared_window(vec product, vec x, const operands *with)
{
    return product * window_denominator(sheared_offset(x, with, 6), with);
}
TILE_KERNEL(sheared_window, PRODUCT_OVER(6), .height = 2, .paired = true)

INLINE shares sheared_window_shares(site *at, const operands *with)
{
    return sheared(window_shares_at(sheared_offset(at->x, with, 6), at->cotangent, with), with, 6,
                   4);
}
GRADIENT_KERNEL(sheared_window, 6, 4, .width = BY_REGISTERS(2, 1), .paired = true)

/* ---- Two slopes. Further planes: S and S B of the right edge; its gradient follows the left's. */

INLINE vec two_slopes_at(vec product, vec z, const operands *with)
{
    const vec *left = with->planes + SLOPE, *right = left + 2;
    return product * ((v_exp2(v_fnma(z, left[0], -left[1])) + 1) *
                      (v_exp2(v_fma(z, right[0], -right[1])) + 1));
}

INLINE shares two_slopes_shares_at(vec z, vec cotangent, const operands *with)
{
    const vec *left = with->planes + SLOPE, *right = left + 2;
    const edges at = edges_at(z, left, right), to = through_logarithm(at, cotangent);
    const vec to_x = v_fnma(to.right, right[0], to.left * left[0]);
    return (shares){.x = to_x,
                    .gradients = {-to_x, v_fma(to.right, right[1], to.left * left[1]),
                                  to.left * at.left, to.right * at.right}};
}

INLINE vec two_slopes(vec product, vec x, const operands *with)
{
    return two_slopes_at(product, plain_offset(x, with), with);
}
TILE_KERNEL(two_slopes, PRODUCT_OVER(5), .height = 1, .may_skip = true)

INLINE shares two_slopes_shares(site *at, const operands *with)
{
    return two_slopes_shares_at(plain_offset(at->x, with), at->cotangent, with);
}
GRADIENT_KERNEL(two_slopes, 5, 4, .width = BY_REGISTERS(2, 1))

INLINE vec sheared_two_slopes(vec product, vec x, const operands *with)
{
    return two_slopes_at(product, sheared_offset(x, with, 6), with);
}
TILE_KERNEL(sheared_two_slopes, PRODUCT_OVER(6), .height = BY_DTYPE(BY_REGISTERS(2, 1), 1),
            .paired = true)

INLINE shares sheared_two_slopes_shares(site *at, const operands *with)
{
    return sheared(two_slopes_shares_at(sheared_offset(at->x, with, 6), at->cotangent, with), with,
                   6, 5);
}
GRADIENT_KERNEL(sheared_two_slopes, 6, 5, .width = BY_REGISTERS(2, 1), .paired = true)

/* ---- The semi-local windows, whose factors themselves are multiplied up. ---- */

/* Each edge, and 1 minus it with all its digits. */
typedef struct {
    edges at;
    vec rise, unrisen, fall, fallen;
} heights;

INLINE heights heights_at(vec z, const operands *with)
{
    const edges at = edges_at(z, with->planes + SLOPE, with->planes + SLOPE);
    const vec left = v_exp2(-at.left), right = v_exp2(-at.right);
    const vec rise = 1 / (left + 1), fall = 1 / (right + 1);
    return (heights){at, rise, left * rise, fall, right * fall};
}

/* From the cotangents of rise and fall. */
INLINE shares of_heights(heights h, vec to_rise, vec to_fall, const operands *with)
{
    const vec ln2 = v_splat(LN2);
    return of_edges(
        h.at, (edges){to_rise * ln2 * (h.rise * h.unrisen), to_fall * ln2 * (h.fall * h.fallen)},
        with);
}

/* Further planes and gradients: alpha, beta. */
enum { ALPHA = STEEPNESS + 1, BETA };

INLINE edges semi_sides(heights h, const operands *with)
{
    return (edges){h.rise + with->planes[ALPHA],
                   v_fma(with->planes[BETA], h.fall, 1 - with->planes[BETA])};
}

INLINE vec semi_window(vec product, vec x, const operands *with)
{
    const edges sides = semi_sides(heights_at(plain_offset(x, with), with), with);
    return product * (sides.left * sides.right);
}
TILE_KERNEL(semi_window, PRODUCT_OVER(5), .height = 1, .may_skip = true)

INLINE shares semi_window_shares(site *at, const operands *with)
{
    const heights h = heights_at(plain_offset(at->x, with), with);
    const edges sides = semi_sides(h, with);
    const vec others = other_factors(at, sides.left * sides.right);
    const vec to_left = others * sides.right, to_right = others * sides.left;
    shares part = of_heights(h, to_left, to_right * with->planes[BETA], with);
    part.gradients[3] = to_left;
    part.gradients[4] = -(to_right * h.fallen);
    return part;
}
GRADIENT_KERNEL(semi_window, 5, 5, .width = BY_REGISTERS(2, 1), .factor = semi_window)

/* Further planes: p, r, 1 - k^2. p rise + r (1 - fall) is taken as p gap + (p + r) (1 - fall),
 * which keeps its tails. */
enum { RISE_WEIGHT = STEEPNESS + 1, FALL_WEIGHT, SEMI_GAP };

INLINE vec weighted_edges(heights h, const operands *with)
{
    const vec p = with->planes[RISE_WEIGHT], r = with->planes[FALL_WEIGHT];
    return v_fma(p * with->planes[SEMI_GAP], h.rise * h.fall, (p + r) * h.fallen);
}

INLINE vec sheared_semi_window(vec product, vec x, const operands *with)
{
    return product * weighted_edges(heights_at(sheared_offset(x, with, 7), with), with);
}
TILE_KERNEL(sheared_semi_window, PRODUCT_OVER(7), .height = BY_DTYPE(BY_REGISTERS(2, 1), 1),
            .paired = true)

INLINE shares sheared_semi_window_shares(site *at, const operands *with)
{
    const heights h = heights_at(sheared_offset(at->x, with, 7), with);
    const vec others = other_factors(at, weighted_edges(h, with));
    shares part = of_heights(h, others * with->planes[RISE_WEIGHT],
                             -(others * with->planes[FALL_WEIGHT]), with);
    part.gradients[3] = others * h.rise;
    part.gradients[4] = others * h.fallen;
    return sheared(part, with, 7, 6);
}
GRADIENT_KERNEL(sheared_semi_window, 7, 6, .width = BY_REGISTERS(2, 1), .paired = true,
                .factor = sheared_semi_window)
