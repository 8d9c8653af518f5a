/* A layer's activation from its sums, beside its slopes. Forward, the compiler drops the slopes. */
#include "kernels/terms/power.h"
#include "kernels/terms/windows.h"

typedef struct {
    vec value, by_first, by_second, by_planes[FTF_MAX_GRADIENTS];
} combined;

typedef struct {
    size_t n_sums, n_planes, n_gradients;
} extent;

INLINE extent extent_of(ftf_combination combination)
{
    static const extent extents[] = {
        [FTF_ITSELF] = {1, 0, 0},         [FTF_MINUS] = {1, 0, 0},
        [FTF_LORENTZ] = {1, 0, 0},        [FTF_RECIPROCAL] = {1, 0, 0},
        [FTF_OVER_WIDTH] = {1, 1, 1},     [FTF_TIMES_WIDTH] = {1, 1, 1},
        [FTF_QUADRIC] = {1, 1, 1},        [FTF_MINUS_SQUARE] = {1, 1, 1},
        [FTF_BELOW_BIAS] = {1, 2, 2},     [FTF_POLARIZATION] = {2, 1, 1},
        [FTF_CONE] = {2, 1, 1},           [FTF_LORENTZ_SQUARES] = {2, 2, 2},
        [FTF_SIGNED_SQUARES] = {2, 2, 2}, [FTF_PLUS_WINDOW] = {2, 7, 4},
        [FTF_TIMES_WINDOW] = {2, 5, 3},
    };
    return extents[combination];
}

INLINE combined from_shares(vec value, vec by_first, shares part)
{
    const vec *by = part.gradients;
    return (combined){value, by_first, part.x, {by[0], by[1], by[2], by[3]}};
}

/* (r^2 + b^2)^power. Where a square would leave the range, both are divided by the larger. */
INLINE combined quadric(vec r, vec b, double power)
{
    const vec one = v_splat(1),
              larger = v_at_most(v_at_least(v_abs(r), v_abs(b)), v_splat(REAL_MAX));
    const vec usual = v_clamp(larger, BY_DTYPE(0x1p-40, 0x1p-300), BY_DTYPE(0x1p40, 0x1p300));
    vec outside = one, inverse = one;
    if (__builtin_expect(v_any(v_less(v_splat(0), v_abs(larger - usual))), 0)) {
        const mask is_usual = v_equal(larger, usual);
        const vec unit = v_select(is_usual, one, v_at_least(larger, v_splat(REAL_MIN)));
        r /= unit;
        b /= unit;
        inverse = 1 / unit;
        outside = v_select(is_usual, one, to_power_compactly(unit, 2 * fabs(power)));
    }
    const vec sum = v_fma(r, r, b * b), raised = to_power(sum, fabs(power)) * outside;
    const vec y = power < 0 ? 1 / raised : raised, slope = y * inverse * v_splat(2 * power) / sum;
    return (combined){y, slope * v_clamp(r, -REAL_MAX, REAL_MAX), v_splat(0), {slope * b}};
}

INLINE combined combine(ftf_combination combination, vec s, vec t, const operands *with)
{
    const vec p = with->planes[0], q = with->planes[1], zero = v_splat(0), one = v_splat(1);
    const double power = with->power;
    switch (combination) {
    case FTF_ITSELF:
        return (combined){s, one, .by_second = zero};
    case FTF_MINUS:
        return (combined){-s, -one, .by_second = zero};
    case FTF_LORENTZ: {
        vec y = 1 / (s + 1);
        return (combined){y, -y * y, .by_second = zero};
    }
    case FTF_RECIPROCAL:
        return (combined){1 / s, 1 / s, .by_second = zero};
    case FTF_OVER_WIDTH:
        return (combined){s / p, 1 / p, zero, {-(s / p) * (1 / p)}};
    case FTF_TIMES_WIDTH:
        return (combined){s * p, p, zero, {s}};
    case FTF_QUADRIC:
        return quadric(s, p, power);
    case FTF_MINUS_SQUARE: {
        /* Beyond the bend, one ULP of the ratio already hands a softmax to the nearer unit. */
        vec ratio = s / p, bent = v_at_most(ratio, v_splat(BY_DTYPE(0x1p20, 0x1p40)));
        vec y = v_at_least(-ratio * bent, v_splat(-REAL_MAX)), slope = -2 * bent * (1 / p);
        return (combined){y, slope, zero, {-slope * bent}};
    }
    case FTF_BELOW_BIAS: {
        vec ratio = s / p, slope = -ratio * (1 / p);
        return (combined){
            v_fnma(ratio * v_splat(0.5), ratio, q), slope, zero, {-slope * ratio, one}};
    }
    case FTF_POLARIZATION:
        return (combined){
            v_fma((t - s) * v_splat(0.25), t + s, p), s * v_splat(-0.5), t * v_splat(0.5), {one}};
    case FTF_CONE: {
        vec root = v_sqrt(t);
        return (combined){
            v_fma(p, root, s), one, v_select(v_equal(t, zero), zero, p / (root + root)), {root}};
    }
    case FTF_LORENTZ_SQUARES: {
        /* In float32 an overflow must show, as NaN, to be redone. */
        vec below = v_fma(p * s, s, v_fma(q, t, one)), y = 1 / below, slope = -y * y;
        return (combined){BY_DTYPE(v_fma(below, zero, y), y),
                          slope * 2 * p * s,
                          slope * q,
                          {slope * s * s, slope * t}};
    }
    case FTF_SIGNED_SQUARES:
        return (combined){v_fnma(q, t, p * s * s), 2 * p * s, -q, {s * s, -t}};
    case FTF_PLUS_WINDOW:
        return from_shares(window_sum(s, t, with), one,
                           window_sum_shares(&(site){t, .cotangent = one}, with));
    default: {
        vec y = 1 / window(s, t, with);
        return from_shares(y, y, window_shares_at(plain_offset(t, with), y, with));
    }
    }
}

INLINE operands planes_at(ftf_combination combination, const ftf_combine_job *job, size_t unit)
{
    operands with = {.power = job->power};
    UNROLLED
    for (size_t plane = 0; plane < extent_of(combination).n_planes; plane++)
        with.planes[plane] = v_load((const real *)job->planes + plane * job->plane_stride + unit);
    return with;
}

INLINE combined combine_at(ftf_combination combination, const ftf_combine_job *job,
                           const operands *with, size_t row, size_t unit)
{
    const size_t count = job->n_units - unit;
    vec s = v_load_upto(at_unit(&job->sums[0], row, unit), count, 1), t = s;
    if (extent_of(combination).n_sums == 2)
        t = v_load_upto(at_unit(&job->sums[1], row, unit), count, 1);
    return combine(combination, s, t, with);
}

/* The planes repeat after `period` units, which is at least a vector's worth if they do at all. */
INLINE void forward(ftf_combination combination, ftf_combine_job job, ftf_view y, size_t period)
{
    vec_bits seen = {0};
    for (size_t row = 0; row < job.n_rows; row++) {
        for (size_t unit = 0, phase = 0; unit < job.n_units; unit += LANES, phase += LANES) {
            phase -= phase >= period ? period : 0;
            const operands with = planes_at(combination, &job, phase);
            const vec value = combine_at(combination, &job, &with, row, unit).value;
            v_store_upto(at_unit(&y, row, unit), value, job.n_units - unit);
            seen |= (vec_bits)(value - value);
        }
    }
    if (extent_of(combination).n_sums == 2 && job.gives_up)
        *job.gives_up = v_any(v_is_nan((vec)seen));
}

INLINE void backward(ftf_combination combination, ftf_combine_job job)
{
    const extent sizes = extent_of(combination);
    for (size_t unit = 0; unit < job.n_units; unit += LANES) {
        const operands with = planes_at(combination, &job, unit);
        vec gradients[FTF_MAX_GRADIENTS] = {0};
        for (size_t row = 0; row < job.n_rows; row++) {
            const combined slopes = combine_at(combination, &job, &with, row, unit);
            const vec cotangent = v_load(at_unit(&job.cotangents[0], row, unit));
            v_store(at_unit(&job.cotangents[0], row, unit),
                    cotangent * v_unless_zero(cotangent, slopes.by_first));
            if (sizes.n_sums == 2)
                v_store(at_unit(&job.cotangents[1], row, unit),
                        cotangent * v_unless_zero(cotangent, slopes.by_second));
            UNROLLED
            for (size_t k = 0; k < sizes.n_gradients; k++)
                gradients[k] =
                    v_fma(cotangent, v_unless_zero(cotangent, slopes.by_planes[k]), gradients[k]);
        }
        UNROLLED
        for (size_t k = 0; k < sizes.n_gradients; k++) {
            real *total = (real *)job.gradients[k] + unit;
            v_store(total, v_load(total) + gradients[k]);
        }
    }
}

/* Whether the sums are squares of offsets, which the terms' gradients multiply further. */
static bool has_squares(ftf_combination combination)
{
    return combination == FTF_MINUS || combination == FTF_LORENTZ || combination == FTF_CONE ||
           combination == FTF_LORENTZ_SQUARES || combination == FTF_SIGNED_SQUARES;
}

static bool is_too_large(const ftf_combine_job *job)
{
    for (size_t unit = 0; unit < job->n_units; unit += LANES) {
        vec squares = v_splat(0);
        for (size_t row = 0; row < job->n_rows; row++) {
            const vec s = v_load(at_unit(&job->sums[0], row, unit));
            const vec t = v_load(at_unit(&job->sums[1], row, unit));
            const vec cotangent = v_load(at_unit(&job->cotangents[0], row, unit));
            squares += v_fma(s, s, v_fma(t, t, cotangent * cotangent));
        }
        real lanes[LANES];
        v_store(lanes, squares);
        if (nears_overflow(v_load_upto(lanes, job->n_units - unit, 0)))
            return true;
    }
    return false;
}

static __attribute__((noinline)) void forward_any(const ftf_combine_job *job, const ftf_view *y,
                                                  size_t period)
{
    UNROLLED
    for (int combination = FTF_MINUS; combination <= FTF_TIMES_WINDOW; combination++)
        if (combination == (int)job->combination)
            forward(combination, *job, *y, period);
}

#define LONGEST_PERIOD (3 * LANES)

/* Rows that would leave many lanes idle go as one long row. */
static __attribute__((noinline)) void forward_as_one_row(const ftf_combine_job *job,
                                                         const ftf_view *y)
{
    const size_t m = job->n_units, period = ftf_round_up(LANES, m);
    real planes[FTF_MAX_PLANES][LONGEST_PERIOD + LANES];
    for (size_t plane = 0; plane < extent_of(job->combination).n_planes; plane++) {
        const real *given = (const real *)job->planes + plane * job->plane_stride;
        for (size_t i = 0, unit = 0; i < period + LANES; i++, unit = unit + 1 < m ? unit + 1 : 0)
            planes[plane][i] = given[unit];
    }
    ftf_combine_job as_one = *job;
    as_one.planes = planes;
    as_one.plane_stride = LONGEST_PERIOD + LANES;
    as_one.n_units *= as_one.n_rows;
    as_one.n_rows = 1;
    forward_any(&as_one, y, period);
}

void KERNEL(combine)(const ftf_combine_job *job, const ftf_view *y)
{
    const size_t m = job->n_units;
    if (m % LANES && m < LONGEST_PERIOD && job->n_rows >= 2 * FTF_TILE_ROWS &&
        ftf_rows_adjoin(y, m) && ftf_rows_adjoin(&job->sums[0], m) &&
        ftf_rows_adjoin(&job->sums[1], m))
        forward_as_one_row(job, y);
    else
        forward_any(job, y, SIZE_MAX);
}

void KERNEL(combine_backward)(const ftf_combine_job *job)
{
    if (job->gives_up && has_squares(job->combination) && is_too_large(job)) {
        *job->gives_up = true;
        return;
    }
    UNROLLED
    for (int combination = FTF_MINUS; combination <= FTF_TIMES_WINDOW; combination++)
        if (combination == (int)job->combination)
            backward(combination, *job);
}
