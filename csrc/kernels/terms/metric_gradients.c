/* The metrics' terms, backward and without weights. Cotangents and results are those of the
 * finished distance r, and the one gradient is the stored row's. */
#include "kernels/gradient.h"
#include "kernels/terms/power.h"

/* For a term of z = x - y alone. */
INLINE shares of_difference(vec to_x) { return (shares){.x = to_x, .gradients = {-to_x}}; }

/* sgn(z) * value, and NaN for NaN. */
INLINE vec with_sign_of(vec z, vec value)
{
    return v_select(v_differ(z, v_splat(0)), v_flip_sign(value, z), z);
}

/* The job's power is that of the root: 1/2, or 1 for none. The root's slope at 0 counts as 0. */
INLINE vec through_root(site at, double power)
{
    if (power == 1)
        return at.cotangent + at.cotangent;
    return v_select(v_equal(at.result, v_splat(0)), at.result, at.cotangent / at.result);
}

INLINE shares square_shares(site *at, const operands *with)
{
    vec z = at->x - *with->planes;
    return (shares){.x = z, .gradients = {-z}, .scale = at->cotangent};
}
GRADIENT_KERNEL(square, 1, 1, .width = TILE_VECTORS, .scaled = true, .adjust = through_root)

INLINE shares absolute_shares(site *at, const operands *with)
{
    return of_difference(with_sign_of(at->x - *with->planes, at->cotangent));
}
GRADIENT_KERNEL(absolute, 1, 1, .width = TILE_VECTORS)

/* sgn(z) (|z| / r)^(power - 1) */
INLINE shares power_shares(site *at, const operands *with)
{
    vec z = at->x - *with->planes, ratio = v_abs(z) / at->result;
    vec slope = with->power > 1 ? to_power_compactly(ratio, with->power - 1)
                                : call_pow(ratio, with->power - 1);
    return of_difference(with_sign_of(z, at->cotangent * slope));
}
GRADIENT_KERNEL(power, 1, 1, .width = 2)

/* The first largest component takes it all. */
INLINE shares largest_shares(site *at, const operands *with)
{
    const vec z = at->x - *with->planes, zero = v_splat(0);
    const mask passes = v_less(v_abs(z), at->result);
    const vec taken = v_select(passes, zero, with_sign_of(z, at->cotangent));
    at->cotangent = v_select(passes, at->cotangent, zero);
    return of_difference(taken);
}
GRADIENT_KERNEL(largest, 1, 1, .width = TILE_VECTORS, .spends_cotangent = true)

/* Of |z| / size, where the size grows with x and y at the given signs. A z of 0 has no slope. */
INLINE shares ratio_shares(const site *at, vec y, vec size, vec x_sign, vec y_sign)
{
    const vec z = at->x - y;
    const vec inverse = v_select(v_equal(z, v_splat(0)), z, 1 / size);
    const vec apart = v_flip_sign(at->cotangent * inverse, z);
    const vec shrinks = at->cotangent * inverse * (v_abs(z) * inverse);
    return (shares){.x = apart - with_sign_of(x_sign, shrinks),
                    .gradients = {-apart - with_sign_of(y_sign, shrinks)}};
}

INLINE shares canberra_shares(site *at, const operands *with)
{
    const vec y = *with->planes;
    return ratio_shares(at, y, v_abs(at->x) + v_abs(y), at->x, y);
}
GRADIENT_KERNEL(canberra, 1, 1, .width = 2)

INLINE shares canberra_abs_sum_shares(site *at, const operands *with)
{
    const vec y = *with->planes, sum = at->x + y;
    const mask at_pole = v_equal(sum, v_splat(0)); /* which is given no slope */
    return ratio_shares(at, y, v_select(at_pole, v_splat(INFINITY), v_abs(sum)), sum, sum);
}
GRADIENT_KERNEL(canberra_abs_sum, 1, 1, .width = 2)
