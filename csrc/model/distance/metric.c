#include "model/distance/metric.h"

#include "model/distance/form.h"
#include "model/stage.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void fill(void *values, ftf_dtype dtype, size_t count, double value)
{
    const size_t item_size = ftf_item_size(dtype);
    size_t done = 0;
    for (; done < ftf_min(count, 32); done++)
        ftf_write(values, dtype, done, value);
    for (; done < count; done *= 2)
        memcpy((char *)values + done * item_size, values, ftf_min(done, count - done) * item_size);
}

ftf_status ftf_metric_create(const ftf_metric_kind *kind, ftf_dtype dtype, size_t n_features,
                             ftf_arrays arrays, ftf_metric **result, ftf_error *error)
{
    const ftf_isa *isa;
    FTF_TRY(ftf_isa_current(&isa, error));
    FTF_TRY(ftf_check_names(kind->name, arrays, kind->parameters, kind->n_parameters, error));
    if (n_features > FTF_MAX_WIDTH)
        return FTF_REFUSE(error, "rows may have at most %zu columns", FTF_MAX_WIDTH);
    ftf_metric *metric = malloc(sizeof *metric + 6 * n_features * sizeof(double));
    if (!metric)
        return FTF_OUT_OF_MEMORY;
    double *per_feature = (double *)(metric + 1);
    *metric = (ftf_metric){
        .kind = kind,
        .isa = isa,
        .kernels = isa->kernels[dtype],
        .dtype = dtype,
        .n_features = n_features,
        .preparing = {.n_features = n_features},
        .width = n_features,
        .finishing = {.constant = 1, .most_trusted = dtype == FTF_FLOAT32 ? FLT_MAX : DBL_MAX},
        .exact_weights = per_feature,
        .exact_center = per_feature + 5 * n_features,
        .weights = per_feature + n_features,
        .ones = per_feature + 2 * n_features,
        .center = per_feature + 3 * n_features,
        .center_low = per_feature + 4 * n_features,
    };
    metric->preparing.weights = metric->weights;
    fill(metric->exact_weights, FTF_FLOAT64, n_features, 1);
    fill(metric->weights, dtype, n_features, 1);
    fill(metric->ones, dtype, n_features, 1);

    ftf_status status = kind->recipe(metric, arrays, error);
    if (status == FTF_OK)
        *result = metric;
    else
        ftf_metric_free(metric);
    return status;
}

void ftf_metric_free(ftf_metric *metric)
{
    if (metric) {
        ftf_form_free(metric->form);
        free(metric->tables);
    }
    free(metric);
}

double ftf_pair_nanoseconds(const ftf_metric *metric)
{
    double per_vector = 20 + (metric->tables ? (double)metric->width : 0);
    for (size_t i = 0; i < metric->n_passes; i++)
        per_vector +=
            ftf_term_operations(metric->passes[i].term) * (double)metric->passes[i].n_features;
    return 0.08 * per_vector / (double)metric->kernels->lanes;
}

double ftf_row_nanoseconds(const ftf_metric *metric)
{
    double n_values = (double)(metric->n_features + metric->width);
    double n_products = metric->form ? n_values * n_values / 4 : 0;
    return (0.5 * n_values + 0.15 * n_products) / (double)metric->kernels->lanes;
}

void ftf_prepare_packed(const ftf_metric *metric, void *values, size_t size)
{
    if (!ftf_sums_ratios(metric))
        return;
    const size_t count = size / ftf_item_size(metric->dtype);
    ftf_view row = ftf_dense_view(values, metric->dtype, count);
    metric->kernels->distance->prepare(
        &(ftf_prepare_job){FTF_MODERATE, &row, &row, 1, count, .summaries = values});
}

ftf_metric_pass *ftf_add_pass(ftf_metric *metric, ftf_term term, const void *weights)
{
    ftf_metric_pass *pass = &metric->passes[metric->n_passes++];
    *pass = (ftf_metric_pass){
        term, 0, metric->width, weights, metric->finishing.n_sums++, metric->preparing.preparation};
    return pass;
}

void ftf_narrow_weights(ftf_metric *metric)
{
    const double limit = metric->dtype == FTF_FLOAT32 ? 0x1p60 : 0x1p200;
    for (size_t i = 0; i < metric->n_features; i++) {
        double size = fabs(metric->exact_weights[i]);
        ftf_write(metric->weights, metric->dtype, i, metric->exact_weights[i]);
        if (size != 0 && !(size < limit && size > 1 / limit))
            metric->finishing.least_trusted = INFINITY;
    }
}

ftf_status ftf_read_center(ftf_metric *metric, const ftf_array_spec *spec, ftf_arrays arrays,
                           ftf_error *error)
{
    const double *center = metric->exact_center;
    FTF_TRY(ftf_read_per_feature(metric, spec, arrays, metric->exact_center, error));
    for (size_t i = 0; i < metric->n_features; i++) {
        ftf_write(metric->center, metric->dtype, i, center[i]);
        double lost = center[i] - ftf_read(metric->center, metric->dtype, i);
        ftf_write(metric->center_low, metric->dtype, i, lost);
    }
    metric->preparing.center = metric->center;
    metric->preparing.center_low = metric->center_low;
    return FTF_OK;
}

ftf_status ftf_read_per_feature(const ftf_metric *metric, const ftf_array_spec *spec,
                                ftf_arrays arrays, double *values, ftf_error *error)
{
    const ftf_array *given = ftf_array_named(arrays, spec->name);
    if (!given && spec->need == FTF_REQUIRED)
        return FTF_REFUSE(error, "%s needs %s", metric->kind->name, spec->name);
    if (!given) {
        fill(values, FTF_FLOAT64, metric->n_features, spec->default_value);
        return FTF_OK;
    }
    if (given->n_dimensions != 1 || given->shape[0] != metric->n_features)
        return FTF_REFUSE(error, "%s must have shape (%zu,), one value for each column", spec->name,
                          metric->n_features);
    for (size_t i = 0; i < metric->n_features; i++) {
        values[i] = ftf_read(given->data, given->dtype, i);
        if (!(values[i] > 0 && values[i] <= DBL_MAX))
            FTF_TRY(ftf_check_range(spec, values[i], error));
    }
    return FTF_OK;
}

double ftf_metric_epsilon(const ftf_metric *metric)
{
    return metric->dtype == FTF_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
}

double ftf_least_safe_sum(const ftf_metric *metric, bool is_weighted)
{
    double heaviest = 1;
    for (size_t i = 0; is_weighted && i < metric->n_features; i++)
        if (fabs(metric->exact_weights[i]) > heaviest)
            heaviest = fabs(metric->exact_weights[i]);
    return heaviest * (metric->dtype == FTF_FLOAT32 ? FLT_MIN : DBL_MIN) /
           ftf_metric_epsilon(metric);
}

double ftf_rounding_reach(const ftf_metric *metric)
{
    const double promised_error = metric->dtype == FTF_FLOAT32 ? 1e-5 : 1e-13;
    return 2 * ftf_metric_epsilon(metric) / promised_error;
}

size_t ftf_count_words(const ftf_metric *metric, size_t n_bits)
{
    return ftf_divide_up(n_bits, 8 * ftf_item_size(metric->dtype));
}
