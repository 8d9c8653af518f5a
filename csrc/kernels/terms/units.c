/* The terms of the ellipsoid, mixed and per-feature layers, each beside its derivative. */
#include "kernels/gradient.h"
#include "kernels/terms/power.h"

/* ---- Terms of s = (x - t) / b. Planes: t, 1 / b. Gradients: t, b. ---- */

INLINE vec scaled_offset(vec x, const operands *with)
{
    return (x - with->planes[0]) * with->planes[1];
}

/* Given the share of x, cotangent included: s / b alone may overflow where the unit has faded. */
INLINE shares of_scaled_offset(vec to_x, vec s)
{
    return (shares){.x = v_splat(1), .gradients = {v_splat(-1), -s}, .scale = to_x};
}

INLINE vec scaled_square(vec sum, vec x, const operands *with)
{
    vec s = scaled_offset(x, with);
    return v_fma(s, s, sum);
}
FETCHING_TILE_KERNEL(scaled_square, SUM_OVER(2), .height = 4)

INLINE vec known_scaled_square(vec sum, vec x, const operands *with)
{
    return scaled_square(sum, x, with);
}
TILE_KERNEL(known_scaled_square, SUM_OVER(2), .height = 4, .may_skip = true)

INLINE shares scaled_square_shares(site *at, const operands *with)
{
    vec s = scaled_offset(at->x, with);
    return of_scaled_offset(at->cotangent * s * (2 * with->planes[1]), s);
}
GRADIENT_KERNEL(scaled_square, 2, 2, .width = TILE_VECTORS, .scaled = true)

/* The product of 1 + s^2; backward, the cotangent is that of the logarithm of its reciprocal. */
INLINE vec lorentzian_factor(vec product, vec x, const operands *with)
{
    vec s = scaled_offset(x, with);
    return product * v_fma(s, s, v_splat(1));
}
TILE_KERNEL(lorentzian_factor, PRODUCT_OVER(2), .height = 4, .may_skip = true)

INLINE shares lorentzian_factor_shares(site *at, const operands *with)
{
    vec s = scaled_offset(at->x, with);
    return of_scaled_offset(at->cotangent * (-2 * with->planes[1]) * (s / v_fma(s, s, v_splat(1))),
                            s);
}
GRADIENT_KERNEL(lorentzian_factor, 2, 2, .width = TILE_VECTORS, .scaled = true,
                .checks_operands = true)

/* ---- Bars. Planes: t, sqrt(log2(e)) / b, v, so that s^2 is a power of two. Gradients: t, b, v. */

/* `fading` is minus the derivative of the height with respect to the plain square. */
INLINE shares of_bar(const site *at, const operands *with, vec s, vec height, vec fading)
{
    vec to_x = fading * s * (with->planes[1] * with->planes[2] * v_splat(-2 * LN2));
    return (shares){.x = to_x,
                    .gradients = {-to_x, to_x * (s * v_splat(-sqrt(LN2))), height},
                    .scale = at->cotangent};
}

INLINE vec gaussian_bar(vec sum, vec x, const operands *with)
{
    vec s = scaled_offset(x, with);
    return v_fma(v_exp2(v_fnma(s, s, v_splat(0))), with->planes[2], sum);
}
TILE_KERNEL(gaussian_bar, SUM_OVER(3), .height = 2, .may_skip = true)

INLINE shares gaussian_bar_shares(site *at, const operands *with)
{
    vec s = scaled_offset(at->x, with), height = v_exp2(v_fnma(s, s, v_splat(0)));
    return of_bar(at, with, s, height, height);
}
GRADIENT_KERNEL(gaussian_bar, 3, 3, .width = 2, .scaled = true, .checks_operands = true)

INLINE vec sigmoidal_bar(vec sum, vec x, const operands *with)
{
    vec s = scaled_offset(x, with);
    return sum + with->planes[2] / (v_exp2(s * s) + 1);
}
TILE_KERNEL(sigmoidal_bar, SUM_OVER(3), .height = 2, .may_skip = true)

INLINE shares sigmoidal_bar_shares(site *at, const operands *with)
{
    vec s = scaled_offset(at->x, with), height = 1 / (v_exp2(s * s) + 1);
    return of_bar(at, with, s, height, v_fnma(height, height, height));
}
GRADIENT_KERNEL(sigmoidal_bar, 3, 3, .width = 2, .scaled = true, .checks_operands = true)

/* ---- w (x - t). Planes and gradients: t, w. ---- */

INLINE vec offset_product(vec sum, vec x, const operands *with)
{
    return v_fma(x - with->planes[0], with->planes[1], sum);
}
TILE_KERNEL(offset_product, SUM_OVER(2), .height = 4)

INLINE shares offset_product_shares(site *at, const operands *with)
{
    const vec w = with->planes[1];
    return (shares){.x = w, .gradients = {-w, at->x - with->planes[0]}, .scale = at->cotangent};
}
GRADIENT_KERNEL(offset_product, 2, 2, .width = TILE_VECTORS, .scaled = true)

/* ---- q (x - t) (x' - t'), for a pair of features. Planes and gradients: t, t', q. ---- */

INLINE vec pair_product(vec sum, vec x, const operands *with)
{
    return v_fma((x - with->planes[0]) * with->planes[2], with->next - with->planes[1], sum);
}
TILE_KERNEL(pair_product, SUM_OVER(3), .height = BY_REGISTERS(4, 3), .paired = true)

INLINE shares pair_product_shares(site *at, const operands *with)
{
    const vec first = at->x - with->planes[0], second = with->next - with->planes[1];
    const vec to_x = second * with->planes[2], to_next = first * with->planes[2];
    return (shares){to_x, to_next, {-to_x, -to_next, first * second}, at->cotangent};
}
GRADIENT_KERNEL(pair_product, 3, 3, .width = BY_REGISTERS(4, 2), .paired = true, .scaled = true)

/* ---- max(direction (x - t), 0)^power, or 1 with no direction. Planes: t, direction. ---- */

INLINE vec hinge_argument(vec x, const operands *with)
{
    const vec direction = with->planes[1];
    return v_at_least(v_fma(x - with->planes[0], direction, 1 - v_abs(direction)), v_splat(0));
}

/* base^power, which is 0 for a base of 0 whatever the power. */
INLINE vec hinge_power(vec base, double power)
{
    return v_select(v_less(v_splat(0), base), to_power_compactly(base, power), base);
}

INLINE vec hinge(vec product, vec x, const operands *with)
{
    vec base = hinge_argument(x, with);
    return product *
           (__builtin_expect(with->power == 1, 1) ? base : hinge_power(base, with->power));
}
TILE_KERNEL(hinge, PRODUCT_OVER(2), .height = 2, .may_skip = true)

INLINE shares hinge_shares(site *at, const operands *with)
{
    vec slope = hinge_power(hinge_argument(at->x, with), with->power - 1);
    vec to_x = other_factors(at, hinge(v_splat(1), at->x, with)) * slope *
               (with->planes[1] * v_splat(with->power));
    return (shares){.x = to_x, .gradients = {-to_x}};
}
GRADIENT_KERNEL(hinge, 2, 1, .width = 2, .factor = hinge)
