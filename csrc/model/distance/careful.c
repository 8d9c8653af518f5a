#include "model/distance/careful.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* In two steps, since 2^exponent itself may be out of range. */
static void scale_down(double *x, size_t n, int exponent)
{
    const double first = ldexp(1, -exponent / 2), second = ldexp(1, exponent / 2 - exponent);
    for (size_t i = 0; i < n; i++)
        x[i] = x[i] * first * second;
}

double ftf_scale_difference(const double *weights, size_t n, double *x, const double *y,
                            int *exponent)
{
    bool overflows = false;
    for (size_t i = 0; i < n; i++)
        overflows |= fabs(x[i] - y[i]) > DBL_MAX;
    const double shrink = overflows ? 0.5 : 1;
    double largest = 0;
    *exponent = 0;
    for (size_t i = 0; i < n; i++) {
        double z = x[i] * shrink - y[i] * shrink;
        if (isnan(z) || (z == 0 && isinf(weights[i])))
            return NAN;
        x[i] = weights[i] == 0 ? 0 : z;
        largest = fabs(x[i]) > largest ? fabs(x[i]) : largest;
    }
    if (largest == 0 || isinf(largest))
        return largest;
    *exponent = ilogb(largest);
    scale_down(x, n, *exponent);
    scale_down(&largest, 1, *exponent);
    *exponent += overflows;
    return largest;
}

static bool are_finite(const ftf_metric *metric, const double *values)
{
    const ftf_view row = ftf_dense_view(values, FTF_FLOAT64, metric->n_features);
    return metric->isa->kernels[FTF_FLOAT64]->find_non_finite(&row, 1, metric->n_features) == 1;
}

double ftf_careful_minkowski(const ftf_metric *metric, double *x, double *y)
{
    const double *weights = metric->exact_weights, power = metric->power;
    /* Most pairs that come here are a row and itself. */
    if (memcmp(x, y, metric->n_features * sizeof *x) == 0 && are_finite(metric, x) &&
        are_finite(metric, weights))
        return 0;
    int exponent;
    double largest = ftf_scale_difference(weights, metric->n_features, x, y, &exponent), sum = 0;
    if (largest == 0 || !isfinite(largest))
        return largest;
    for (size_t i = 0; i < metric->n_features; i++)
        sum += isinf(weights[i]) ? INFINITY
               : power == 2      ? weights[i] * x[i] * x[i]
                                 : weights[i] * pow(fabs(x[i]) / largest, power);
    if (power == 2)
        return metric->root == 1 ? ldexp(sum, 2 * exponent) : ldexp(sqrt(sum), exponent);
    return ldexp(largest * pow(sum, metric->root), exponent);
}

double ftf_careful_canberra(const ftf_metric *metric, double *x, double *y)
{
    const bool sums_first = metric->passes[0].term == FTF_TERM_canberra_abs_sum;
    double sum = 0;
    for (size_t i = 0; i < metric->n_features && !isnan(sum); i++) {
        double shrink = fabs(x[i]) + fabs(y[i]) > DBL_MAX ? 0.5 : 1;
        double a = x[i] * shrink, b = y[i] * shrink;
        if (a != b)
            sum += metric->exact_weights[i] *
                   (fabs(a - b) / (sums_first ? fabs(a + b) : fabs(a) + fabs(b)));
    }
    return sum;
}

double ftf_careful_braycurtis(const ftf_metric *metric, double *x, double *y)
{
    const double shrink = 0x1p-40; /* only overflow and NaN come here */
    double apart = 0, together = 0;
    for (size_t i = 0; i < metric->n_features && !isnan(apart); i++) {
        apart += metric->exact_weights[i] * fabs(x[i] * shrink - y[i] * shrink);
        together += metric->exact_weights[i] * fabs(x[i] * shrink + y[i] * shrink);
    }
    return apart / together;
}

/* ---- Angles ---- */

double ftf_find_direction(const ftf_metric *metric, double *x, double *origin)
{
    const size_t n = metric->n_features;
    const ftf_prepare_job *how = &metric->preparing;
    const double *weights = metric->exact_weights;
    const double own = how->preparation == FTF_CENTERED ? x[how->heaviest_feature] : 0;
    for (size_t i = 0; i < n; i++)
        origin[i] = how->center ? metric->exact_center[i] : own;
    int exponent;
    double size = ftf_scale_difference(weights, n, x, origin, &exponent), mean = 0, square = 0;
    for (size_t i = 0; how->preparation == FTF_CENTERED && i < n; i++)
        mean += weights[i] * x[i] / how->total_square_weight;
    for (size_t i = 0; i < n; i++)
        square += weights[i] * (x[i] - mean) * (x[i] - mean);
    const double inverse = isfinite(size) ? 1 / sqrt(square) : NAN;
    for (size_t i = 0; i < n; i++)
        x[i] = (x[i] - mean) * inverse;
    return ldexp(inverse, -exponent);
}

double ftf_careful_cosine(const ftf_metric *metric, double *x, double *y)
{
    const size_t n = metric->n_features;
    ftf_find_direction(metric, x, y + n);
    ftf_find_direction(metric, y, y + n);
    double sum = n > 0 ? 0 : NAN;
    for (size_t i = 0; i < n; i++)
        sum += metric->exact_weights[i] * (x[i] - y[i]) * (x[i] - y[i]);
    return sum > 4 ? 2 : sum / 2;
}

/* ---- Rows as shares of their sum ---- */

typedef struct {
    double high, low; /* high + low has twice a double's digits */
    bool has_negatives;
} row_total;

/* Scales a row near 1 if it is far from there, which leaves its shares alone. */
static row_total total_of(double *x, size_t n)
{
    row_total total = {0};
    double largest = 0;
    for (size_t i = 0; i < n; i++) {
        largest = x[i] > largest ? x[i] : largest;
        total.has_negatives |= x[i] < 0;
    }
    if (largest > 0 && isfinite(largest) && !(largest > 0x1p-100 && largest < 0x1p100))
        scale_down(x, n, ilogb(largest));
    for (size_t i = 0; i < n; i++) {
        double high = total.high + x[i], taken = high - total.high;
        total.low += (total.high - (high - taken)) + (x[i] - taken);
        total.high = high;
    }
    return total;
}

/* x / a - y / b, which keeps its digits when the two are close. */
static double share_difference(double x, row_total a, double y, row_total b)
{
    double first = x * b.high, second = y * a.high;
    double lost = (fma(x, b.high, -first) - fma(y, a.high, -second)) + (x * b.low - y * a.low);
    return ((first - second) + lost) / ((a.high + a.low) * (b.high + b.low));
}

double ftf_careful_chisquare(const ftf_metric *metric, double *x, double *y)
{
    row_total a = total_of(x, metric->n_features), b = total_of(y, metric->n_features);
    a.high += a.high == 0; /* a row of zeros stays zero */
    b.high += b.high == 0;
    double sum = 0;
    for (size_t i = 0; i < metric->n_features; i++) {
        double z = share_difference(x[i], a, y[i], b);
        sum += z * metric->exact_weights[i] * z;
    }
    return sum;
}

/* ((1 + t) log(1 + t) + (1 - t) log(1 - t)) / 2 */
static double divergence_per_mass(double t)
{
    const double square = t * t, size = fabs(t);
    if (square < 1e-4)
        return square * (1.0 / 2 + square * (1.0 / 12 + square * (1.0 / 30 + square / 56)));
    if (size >= 1)
        return log(2);
    return size < 0.5 ? t * atanh(t) + log1p(-square) / 2
                      : ((1 + size) * log1p(size) + (1 - size) * log(1 - size)) / 2;
}

double ftf_careful_jensenshannon(const ftf_metric *metric, double *x, double *y)
{
    const row_total a = total_of(x, metric->n_features), b = total_of(y, metric->n_features);
    if (isnan(a.high) || isnan(b.high))
        return NAN;
    if (a.has_negatives || b.has_negatives || a.high == 0 || b.high == 0)
        return INFINITY; /* as in SciPy */
    double sum = 0;
    for (size_t i = 0; i < metric->n_features; i++) {
        double mass = x[i] / (a.high + a.low) + y[i] / (b.high + b.low);
        if (mass > 0)
            sum += mass * divergence_per_mass(share_difference(x[i], a, y[i], b) / mass);
    }
    return sqrt(sum / 2);
}
