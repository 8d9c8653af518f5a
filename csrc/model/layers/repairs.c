/* Redoes the rare results that the kernels cannot get right, deciding from each row alone. */
#include "model/layers/internal.h"

#include <math.h>

/* Below this, float32 logits have too few digits left for their differences. */
#define FAR_LOGIT -512

void ftf_repair_hinges(const ftf_layer *layer, const ftf_view *x, const ftf_view *y, size_t n_rows,
                       size_t n_units)
{
    for (size_t row = layer->kernels->find_non_finite(y, n_rows, n_units); row < n_rows; row++) {
        if (!ftf_stage_accepts(&layer->stage, x, row))
            continue;
        for (size_t unit = 0; unit < n_units; unit++)
            if (isnan(ftf_read(ftf_row(y, row), y->dtype, unit)))
                ftf_write(ftf_row(y, row), y->dtype, unit, 0);
    }
}

static double wide_logit(const ftf_layer *layer, const float *x, size_t unit)
{
    const size_t d = layer->stage.n_inputs;
    const float *center = (const float *)layer->arrays[0].data + unit * d;
    const double width = ((const float *)layer->unit_planes)[unit];
    double sum = 0;
#ifdef _OPENMP
#pragma omp simd reduction(+ : sum)
#endif
    for (size_t i = 0; i < d; i++) {
        const double difference = (double)x[i] - (double)center[i];
        sum += isnan(difference) ? 0 : difference * difference;
    }
    return -sum / (width * width);
}

void ftf_repair_far_logits(const ftf_layer *layer, const ftf_view *x, const ftf_view *logits,
                           size_t n_rows)
{
    if (layer->combination != FTF_MINUS_SQUARE || layer->stage.dtype != FTF_FLOAT32 ||
        !layer->is_euclidean)
        return;
    const size_t m = layer->stage.n_outputs;
    for (size_t row = 0; row < n_rows; row++) {
        float *values = ftf_row(logits, row);
        size_t n_far = 0;
        while (n_far < m && values[n_far] < FAR_LOGIT)
            n_far++;
        if (n_far < m || !ftf_stage_accepts(&layer->stage, x, row))
            continue;
        float best = values[0];
        for (size_t unit = 1; unit < m; unit++)
            best = values[unit] > best ? values[unit] : best;
        /* Only the units whose share could show are worth the time. */
        const double floor = (double)best * 1.001 - 128;
        double largest = -INFINITY;
        for (size_t unit = 0; unit < m; unit++)
            if ((double)values[unit] >= floor)
                largest = fmax(largest, wide_logit(layer, ftf_row(x, row), unit));
        for (size_t unit = 0; unit < m; unit++)
            values[unit] =
                (double)values[unit] >= floor
                    ? (float)fmax(wide_logit(layer, ftf_row(x, row), unit) - largest, FAR_LOGIT * 2)
                    : FAR_LOGIT * 2;
    }
}
