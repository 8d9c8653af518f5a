/* From squared Euclidean distances straight to a radial unit's value, with no root or division that
 * its formula would only undo. See model/layers/radial.c. */
#include "kernels/formulas/bells.h"
#include "kernels/kernels.h"

#define UNROLL 4

/* Within these, a square is exact to rounding and its product with any factor is normal. */
#define LEAST_SQUARE BY_DTYPE(0x1p-80, 0x1p-600)
#define MOST_SQUARE BY_DTYPE(0x1p80, 0x1p600)

INLINE vec of_square(ftf_radial_form form, vec square, vec factor)
{
    const vec scaled = square * factor;
    if (form == FTF_DECAY)
        return v_exp2(scaled);
    if (form == FTF_SIGMOID_BELL)
        return twice_logistic(scaled);
    if (form == FTF_OVER_SQUARE || form == FTF_OVER_FOURTH)
        return 1 / (form == FTF_OVER_SQUARE ? scaled + 1 : v_fma(scaled, scaled, v_splat(1)));
    return form == FTF_SPLINE ? v_splat(0.5) * scaled * v_log_of_parts(v_split_log(scaled))
                              : v_sqrt_normal(scaled);
}

INLINE bool map_row(ftf_radial_form form, real *values, const real *factors, size_t n)
{
    vec least = v_splat(1), most = least;
    size_t i = 0;
    const bool only_divides = form == FTF_OVER_SQUARE || form == FTF_OVER_FOURTH;
    for (; !only_divides && i + UNROLL * LANES <= n; i += UNROLL * LANES) {
        vec results[UNROLL];
        UNROLLED
        for (size_t k = 0; k < UNROLL; k++) {
            const vec square = v_load(values + i + k * LANES);
            least = v_at_most(least, square);
            most = v_larger_magnitude(most, v_abs(square));
            results[k] = of_square(form, square, v_load(factors + i + k * LANES));
        }
        UNROLLED
        for (size_t k = 0; k < UNROLL; k++)
            v_store(values + i + k * LANES, results[k]);
    }
    for (; i < n; i += LANES) {
        const vec square = v_load_upto(values + i, n - i, 1);
        least = v_at_most(least, square);
        most = v_larger_magnitude(most, v_abs(square));
        v_store_upto(values + i, of_square(form, square, v_load(factors + i)), n - i);
    }
    /* A decay is 1 or 0 wherever its square leaves the range. */
    return form == FTF_DECAY || form == FTF_SIGMOID_BELL ||
           !v_any(v_less(least, v_splat(LEAST_SQUARE)) | v_is_nan(most) |
                  v_less(v_splat(MOST_SQUARE), most));
}

uint32_t KERNEL(radial)(ftf_radial_form form, const ftf_view *squares, const void *factors,
                        size_t n_rows, size_t n_units)
{
    uint32_t failed = 0;
    UNROLLED
    for (int known = FTF_DECAY; known <= FTF_RATIO_OF_ROOT; known++)
        for (size_t row = 0; known == (int)form && row < n_rows; row++)
            failed |= (uint32_t)!map_row(known, ftf_row(squares, row), factors, n_units) << row;
    return failed;
}
