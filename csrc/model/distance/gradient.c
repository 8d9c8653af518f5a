#include "model/distance/gradient.h"

#include "model/distance/careful.h"
#include "model/distance/form.h"

static bool has_weights(const ftf_metric *metric)
{
    bool weighted = false;
    for (size_t i = 0; i < metric->n_features; i++)
        weighted |= metric->exact_weights[i] != 1;
    return weighted;
}

static bool is_cosine(const ftf_metric *metric) { return metric->finishing.finish == FTF_COSINE; }

static bool is_profile(const ftf_metric *metric)
{
    return metric->preparing.preparation == FTF_PROFILE;
}

static bool is_largest(const ftf_metric *metric)
{
    return metric->passes[0].term == FTF_TERM_largest;
}

bool ftf_describe_gradient(const ftf_metric *metric, ftf_metric_gradient *gradient)
{
    const ftf_finish finish = metric->finishing.finish;
    const ftf_term term = metric->passes[0].term;
    const bool maps_rows =
        is_cosine(metric) || is_profile(metric) || (is_largest(metric) && has_weights(metric));
    *gradient = (ftf_metric_gradient){
        .is_zero = finish == FTF_SHARE || finish == FTF_KENDALL,
        .maps_rows = maps_rows,
        .pulls_back = maps_rows || metric->form || has_weights(metric),
        .term = FTF_TERM_square,
        .power = finish == FTF_ROOT || finish == FTF_FORM_ROOT ? 0.5 : 1,
    };
    if (finish == FTF_POWER) {
        gradient->term = FTF_TERM_power;
        gradient->power = metric->power;
    } else if (finish == FTF_SUM && term != FTF_TERM_square && term != FTF_TERM_weighted_square) {
        gradient->term = term;
    }
    return finish != FTF_RATIO && finish < FTF_DICE && term != FTF_TERM_divergence;
}

/* Maps x in place, and returns the factor by which that shrank it. */
static double map_row(const ftf_metric *metric, double *x, double *spare)
{
    const size_t d = metric->n_features;
    if (is_cosine(metric))
        return ftf_find_direction(metric, x, spare);
    double total = 0;
    for (size_t i = 0; is_profile(metric) && i < d; i++)
        total += x[i];
    const double inverse = total == 0 ? 0 : 1 / total;
    for (size_t i = 0; i < d; i++)
        x[i] *= is_profile(metric) ? inverse : metric->exact_weights[i] > 0;
    return inverse;
}

static void copy_row(const ftf_metric *metric, const ftf_view *rows, size_t row, double *values,
                     bool stores)
{
    const ftf_view one = ftf_view_from(rows, row, 0);
    const ftf_view wide = ftf_dense_view(values, FTF_FLOAT64, metric->n_features);
    ftf_copy(metric->isa, stores ? &wide : &one, stores ? &one : &wide, 1, metric->n_features);
}

void ftf_map_rows(const ftf_metric *metric, const ftf_view *rows, const ftf_view *mapped,
                  size_t n_rows, double *scratch)
{
    for (size_t row = 0; row < n_rows; row++) {
        copy_row(metric, rows, row, scratch, false);
        map_row(metric, scratch, scratch + metric->n_features);
        copy_row(metric, mapped, row, scratch, true);
    }
}

/* A cosine distance is half the square distance between directions. Neither a direction nor a
 * profile changes along the row itself, so that part of the gradient goes. */
static void remove_own_direction(const ftf_metric *metric, double *x, double *gradient,
                                 double *spare)
{
    const size_t d = metric->n_features;
    const double shrink = map_row(metric, x, spare) * (is_cosine(metric) ? 0.5 : 1);
    double along = 0;
    for (size_t i = 0; i < d; i++)
        along += gradient[i] * x[i];
    for (size_t i = 0; i < d; i++)
        gradient[i] = shrink * (gradient[i] -
                                along * (is_cosine(metric) ? metric->exact_weights[i] * x[i] : 1));
}

void ftf_pull_back(const ftf_metric *metric, const ftf_view *rows, const ftf_view *gradients,
                   size_t n_rows, double *scratch)
{
    if (is_largest(metric)) /* a masked feature differs by 0, so it has no gradient already */
        return;
    const size_t d = metric->n_features;
    double *unweighted = scratch, *gradient = scratch + d, *x = scratch + 2 * d;
    for (size_t row = 0; row < n_rows; row++) {
        copy_row(metric, gradients, row, unweighted, false);
        ftf_apply_form(metric, unweighted, gradient);
        if (is_cosine(metric) || is_profile(metric)) {
            copy_row(metric, rows, row, x, false);
            remove_own_direction(metric, x, gradient, x + d);
        }
        copy_row(metric, gradients, row, gradient, true);
    }
}
