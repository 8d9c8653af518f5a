/* The table of metrics, and how each reduces to the kernels' steps. */
#include "model/distance/careful.h"
#include "model/distance/form.h"

#include <math.h>
#include <string.h>

/* A prepared row takes a bit for each pair of columns: 32 MiB at this width. */
#define MAX_KENDALL_FEATURES ((size_t)16384)

/* The last parameter of a kind has one value for each feature. */
static ftf_status read_weights(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    const ftf_array_spec *spec = &metric->kind->parameters[metric->kind->n_parameters - 1];
    return ftf_read_per_feature(metric, spec, arrays, metric->exact_weights, error);
}

/* For metrics that a common factor of the weights does not change. Returns their total. */
static double normalize_weights(ftf_metric *metric, bool takes_roots)
{
    double *weights = metric->exact_weights, total = 0;
    size_t heaviest = 0;
    for (size_t i = 1; i < metric->n_features; i++)
        heaviest = weights[i] > weights[heaviest] ? i : heaviest;
    /* An even power of two, so that neither the weights nor their roots are rounded. */
    int exponent = metric->n_features && weights[heaviest] ? ilogb(weights[heaviest]) & ~1 : 0;
    for (size_t i = 0; i < metric->n_features; i++) {
        total += weights[i] = exponent ? ldexp(weights[i], -exponent) : weights[i];
        ftf_write(metric->weights, metric->dtype, i, takes_roots ? sqrt(weights[i]) : weights[i]);
    }
    metric->preparing.heaviest_feature = heaviest;
    return total;
}

/* ---- The Minkowski family ---- */

static void largest_difference(ftf_metric *metric, bool weighted)
{
    for (size_t i = 0; weighted && i < metric->n_features; i++)
        ftf_write(metric->weights, metric->dtype, i, metric->exact_weights[i] > 0);
    metric->preparing.preparation = weighted ? FTF_WEIGHTED_OFFSETS : FTF_AS_GIVEN;
    ftf_add_pass(metric, FTF_TERM_largest, NULL);
}

/* Two unequal values differ by at least epsilon / 2 of the smaller, or by all of the other. */
static double tame_magnitude(const ftf_metric *metric, bool weighted)
{
    double lightest = 1;
    for (size_t i = 0; weighted && i < metric->n_features; i++)
        if (metric->exact_weights[i] > 0 && metric->exact_weights[i] < lightest)
            lightest = metric->exact_weights[i];
    double least_term = 2 * metric->finishing.least_trusted / lightest;
    double least_step = metric->power == 2 ? sqrt(least_term) : pow(least_term, metric->root);
    return 2 * least_step / ftf_metric_epsilon(metric);
}

/* sum(w |z|^power), and its root if `rooted`. */
static void sum_of_powers(ftf_metric *metric, double power, bool rooted, bool weighted)
{
    ftf_term term = power == 1   ? FTF_TERM_absolute
                    : power == 2 ? (weighted ? FTF_TERM_weighted_square : FTF_TERM_square)
                    : power == 3 ? FTF_TERM_cube
                                 : FTF_TERM_power;
    ftf_add_pass(metric, term, metric->weights);
    metric->power = power;
    metric->root = rooted ? 1 / power : 1;
    if (metric->root != 1) {
        metric->finishing.finish = power == 2 ? FTF_ROOT : FTF_POWER;
        metric->finishing.constant = power == 2 ? 1 : metric->root;
        metric->finishing.least_trusted = ftf_least_safe_sum(metric, weighted);
    }
    if (weighted)
        ftf_narrow_weights(metric);
    /* A high root magnifies the sum's rounding, and a high power leaves no sum in range. */
    if ((metric->dtype == FTF_FLOAT32 && power < 0.25) || power > 1e6)
        metric->finishing.least_trusted = INFINITY;
    if (weighted || metric->root != 1)
        metric->careful = ftf_careful_minkowski;
    if (metric->root != 1)
        metric->tame_magnitude = tame_magnitude(metric, weighted);
}

enum { ANY_POWER, CITYBLOCK, EUCLIDEAN, SQUARED_EUCLIDEAN, CHEBYSHEV };

static ftf_status minkowski(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    const int variant = metric->kind->variant;
    const bool weighted = ftf_array_named(arrays, "w");
    const ftf_array *p = ftf_array_named(arrays, "p");
    double power = variant == CITYBLOCK ? 1 : variant == CHEBYSHEV ? INFINITY : 2;
    if (p && p->n_dimensions > 0)
        return FTF_REFUSE(error, "p must be a scalar, not an array");
    if (p && !((power = ftf_read(p->data, p->dtype, 0)) > 0))
        return FTF_REFUSE(error, "p must be positive, got %g", power);
    if (weighted)
        FTF_TRY(read_weights(metric, arrays, error));
    if (isinf(power))
        largest_difference(metric, weighted);
    else
        sum_of_powers(metric, power, variant != SQUARED_EUCLIDEAN, weighted);
    metric->power = power;
    metric->is_plain_norm = !weighted && power >= 1;
    return FTF_OK;
}

static ftf_status seuclidean(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    FTF_TRY(read_weights(metric, arrays, error));
    for (size_t i = 0; i < metric->n_features; i++)
        metric->exact_weights[i] = 1 / fabs(metric->exact_weights[i]);
    sum_of_powers(metric, 2, true, true);
    return FTF_OK;
}

/* ---- Ratios ---- */

static ftf_status canberra(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    if (metric->kind->n_parameters > 0)
        FTF_TRY(read_weights(metric, arrays, error));
    ftf_narrow_weights(metric);
    metric->preparing.preparation = FTF_MODERATE;
    ftf_add_pass(metric, metric->kind->variant, metric->weights);
    metric->careful = ftf_careful_canberra;
    return FTF_OK;
}

static ftf_status braycurtis(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    FTF_TRY(read_weights(metric, arrays, error));
    normalize_weights(metric, false);
    ftf_add_pass(metric, FTF_TERM_absolute, metric->weights);
    ftf_add_pass(metric, FTF_TERM_absolute, metric->weights)->query_preparation = FTF_NEGATED;
    metric->finishing.finish = FTF_RATIO;
    metric->careful = ftf_careful_braycurtis;
    return FTF_OK;
}

/* ---- Angles ---- */

static void prepare_directions(const ftf_metric *metric, const ftf_prepare_job *job,
                               const ftf_view *spare)
{
    (void)spare;
    const ftf_distance_kernels *kernels = metric->kernels->distance;
    const ftf_view buffer = *job->y;
    if (job->preparation == FTF_AS_GIVEN)
        *job->y = *job->x;
    else
        kernels->prepare(job);
    if (kernels->inverse_norms(job->y, job->n_rows, metric->width, job->summaries))
        return;
    if (job->preparation == FTF_AS_GIVEN)
        ftf_copy(metric->isa, job->x, &buffer, job->n_rows, metric->width);
    *job->y = buffer;
    kernels->rescale(job->y, job->n_rows, metric->width, job->summaries);
    kernels->inverse_norms(job->y, job->n_rows, metric->width, job->summaries);
}

static void angle_between(ftf_metric *metric, ftf_preparation preparation)
{
    metric->preparing.preparation = metric->n_features > 0 ? preparation : FTF_AS_GIVEN;
    metric->prepare = prepare_directions;
    metric->finishing.finish = FTF_COSINE;
    metric->careful = ftf_careful_cosine;
    ftf_add_pass(metric, FTF_TERM_product, NULL);
}

static ftf_status cosine(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    ftf_preparation preparation = metric->kind->variant;
    metric->preparing.total_square_weight = (double)metric->n_features;
    if (ftf_array_named(arrays, "w")) {
        FTF_TRY(read_weights(metric, arrays, error));
        metric->preparing.total_square_weight = normalize_weights(metric, true);
        preparation = preparation == FTF_AS_GIVEN ? FTF_WEIGHTED_OFFSETS : preparation;
    }
    angle_between(metric, preparation);
    return FTF_OK;
}

static ftf_status centered_cosine(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    FTF_TRY(ftf_read_center(metric, metric->kind->parameters, arrays, error));
    angle_between(metric, FTF_WEIGHTED_OFFSETS);
    return FTF_OK;
}

/* ---- Rows as shares of their sum ---- */

static void prepare_profiles(const ftf_metric *metric, const ftf_prepare_job *job,
                             const ftf_view *spare)
{
    (void)spare;
    metric->kernels->distance->prepare(job);
    metric->kernels->distance->add_norms(job->y, job->n_rows, metric->width, metric->weights,
                                         2 * ftf_rounding_reach(metric), job->summaries);
}

static ftf_status chisquare(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    FTF_TRY(read_weights(metric, arrays, error));
    for (size_t i = 0; i < metric->n_features; i++)
        metric->exact_weights[i] = metric->exact_weights[i] ? 1 / metric->exact_weights[i] : 0;
    metric->preparing.preparation = FTF_PROFILE;
    metric->prepare = prepare_profiles;
    ftf_add_pass(metric, FTF_TERM_weighted_square, metric->weights);
    metric->finishing.finish = FTF_FORM;
    metric->finishing.least_trusted = ftf_least_safe_sum(metric, true);
    ftf_narrow_weights(metric);
    metric->careful = ftf_careful_chisquare;
    return FTF_OK;
}

static ftf_status jensenshannon(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    (void)arrays, (void)error;
    metric->preparing.preparation = FTF_DISTRIBUTION;
    ftf_add_pass(metric, FTF_TERM_divergence, NULL);
    metric->finishing.finish = FTF_ROOT;
    metric->finishing.constant = 0.5;
    metric->finishing.least_trusted = 2 * ftf_rounding_reach(metric) * ftf_rounding_reach(metric);
    metric->careful = ftf_careful_jensenshannon;
    return FTF_OK;
}

/* ---- Counts ---- */

/* The total as the tile adds it up, so that rows which differ everywhere are exactly 1 apart. */
static double total_as_summed(const ftf_metric *metric)
{
    double total = 0, block = 0;
    for (size_t i = 0; i < metric->n_features; i++) {
        block += ftf_read(metric->weights, metric->dtype, i);
        block = metric->dtype == FTF_FLOAT32 ? (float)block : block;
        if ((i + 1) % FTF_FEATURE_BLOCK == 0 || i + 1 == metric->n_features) {
            total = metric->dtype == FTF_FLOAT32 ? (float)(total + block) : total + block;
            block = 0;
        }
    }
    return total;
}

static ftf_status hamming(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    metric->finishing.constant = (double)metric->n_features;
    if (ftf_array_named(arrays, "w")) {
        FTF_TRY(read_weights(metric, arrays, error));
        normalize_weights(metric, false);
        metric->finishing.constant = total_as_summed(metric);
    }
    ftf_add_pass(metric, FTF_TERM_unequal, metric->weights);
    metric->finishing.finish = FTF_SHARE;
    return FTF_OK;
}

static ftf_status boolean(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    metric->finishing.finish = metric->kind->variant;
    metric->finishing.constant = (double)metric->n_features;
    if (!ftf_array_named(arrays, "w")) {
        metric->preparing.preparation = FTF_TRUTH_BITS;
        metric->width = ftf_count_words(metric, metric->n_features);
        ftf_add_pass(metric, FTF_TERM_common_bits, NULL);
        return FTF_OK;
    }
    /* Weighted cells are summed one by one, since subtracting them from totals would cancel. */
    FTF_TRY(read_weights(metric, arrays, error));
    normalize_weights(metric, false);
    metric->preparing.preparation = FTF_TRUTH;
    for (int cell = FTF_TRUE_AS_TRUE; cell <= FTF_FALSE_AS_FALSE; cell++)
        ftf_add_pass(metric, FTF_TERM_equal, metric->weights)->query_preparation = cell;
    return FTF_OK;
}

/* With a bit for each x[i] > x[j], common bits are concordant pairs, and against the bits for
 * x[i] < x[j] they are discordant ones. */
static ftf_status kendall(ftf_metric *metric, ftf_arrays arrays, ftf_error *error)
{
    (void)arrays;
    const size_t d = metric->n_features;
    if (d < 2 || d > MAX_KENDALL_FEATURES)
        return FTF_REFUSE(error, "kendall needs 2 to %zu columns, got %zu", MAX_KENDALL_FEATURES,
                          d);
    metric->preparing.preparation = FTF_GREATER_BITS;
    metric->width = ftf_count_words(metric, d * ftf_round_up(d, metric->kernels->lanes));
    ftf_add_pass(metric, FTF_TERM_common_bits, NULL);
    ftf_add_pass(metric, FTF_TERM_common_bits, NULL)->query_preparation = FTF_LESS_BITS;
    metric->finishing.finish = FTF_KENDALL;
    metric->finishing.constant = (double)(d * (d - 1) / 2);
    return FTF_OK;
}

/* clang-format off */
#define NEEDS(name, extent, range) {name, extent, range, FTF_REQUIRED, 0}
#define W      {"w", FTF_PER_FEATURE, FTF_NON_NEGATIVE, FTF_HAS_DEFAULT, 1}
#define P      {"p", FTF_SCALAR, FTF_POSITIVE, FTF_HAS_DEFAULT, 2}
#define V      NEEDS("V", FTF_PER_FEATURE, FTF_NON_NEGATIVE)
#define SUMS   NEEDS("col_sums", FTF_PER_FEATURE, FTF_NON_NEGATIVE)
#define MEAN   NEEDS("mean", FTF_PER_FEATURE, FTF_FINITE)
#define VI     NEEDS("VI", FTF_LIST, FTF_FINITE)
#define Q      NEEDS("Q", FTF_LIST, FTF_FINITE)
#define ORIGIN {"_origin", FTF_PER_FEATURE, FTF_FINITE, FTF_HAS_DEFAULT, 0}

static const ftf_metric_kind METRICS[] = {
    {"euclidean",        "euclid eu e",             1, {W},    minkowski, EUCLIDEAN},
    {"sqeuclidean",      "sqeuclid sqe",            1, {W},    minkowski, SQUARED_EUCLIDEAN},
    {"cityblock",        "cblock cb c",             1, {W},    minkowski, CITYBLOCK},
    {"chebyshev",        "chebychev cheby cheb ch", 1, {W},    minkowski, CHEBYSHEV},
    {"minkowski",        "pnorm mi m",              2, {P, W}, minkowski, ANY_POWER},
    {"seuclidean",       "se s",                    1, {V},    seuclidean, 0},
    {"mahalanobis",      "mahal mah",       2, {VI, ORIGIN},   ftf_form_recipe, FTF_FORM_ROOT},
    {"quadratic",        "",                        1, {Q},    ftf_form_recipe, FTF_FORM},
    {"canberra",         "",                        1, {W},    canberra, FTF_TERM_canberra},
    {"canberra_abs_sum", "",                        0, {{0}},  canberra, FTF_TERM_canberra_abs_sum},
    {"braycurtis",       "",                        1, {W},    braycurtis, 0},
    {"cosine",           "cos",                     1, {W},    cosine, FTF_AS_GIVEN},
    {"correlation",      "co",                      1, {W},    cosine, FTF_CENTERED},
    {"centered_cosine",  "",                        1, {MEAN}, centered_cosine, 0},
    {"chisquare",        "",                        1, {SUMS}, chisquare, 0},
    {"jensenshannon",    "js",                      0, {{0}},  jensenshannon, 0},
    {"kendall",          "",                        0, {{0}},  kendall, 0},
    {"hamming",          "matching hamm ha h",      1, {W},    hamming, 0},
    {"dice",             "",                        1, {W},    boolean, FTF_DICE},
    {"jaccard",          "jacc ja j",               1, {W},    boolean, FTF_JACCARD},
    {"rogerstanimoto",   "",                        1, {W},    boolean, FTF_ROGERS_TANIMOTO},
    {"russellrao",       "",                        1, {W},    boolean, FTF_RUSSELL_RAO},
    {"sokalsneath",      "",                        1, {W},    boolean, FTF_SOKAL_SNEATH},
    {"yule",             "",                        1, {W},    boolean, FTF_YULE},
};
/* clang-format on */

const ftf_metric_kind *ftf_metric_kind_at(size_t index)
{
    return index < sizeof METRICS / sizeof *METRICS ? &METRICS[index] : NULL;
}

ftf_status ftf_find_metric_kind(const char *name, const ftf_metric_kind **kind, ftf_error *error)
{
    for (size_t i = 0; (*kind = ftf_metric_kind_at(i)); i++)
        if (strcmp((*kind)->name, name) == 0)
            return FTF_OK;
    return FTF_REFUSE(error, "there is no metric named '%.40s'", name);
}
