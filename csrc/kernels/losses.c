/* The losses with their gradients, and the optimizers' updates. */
#include "kernels/formulas/bells.h"
#include "kernels/formulas/rectifiers.h"

typedef struct {
    vec loss, slope;
} pointwise;

INLINE pointwise at_point(ftf_loss loss, vec a, vec target)
{
    if (loss == FTF_SQUARED)
        return (pointwise){v_splat(0.5) * (a - target) * (a - target), a - target};
    if (loss == FTF_LOGISTIC_ENTROPY) {
        /* The large part is taken exactly, so that a sure and right answer costs nothing. */
        const vec rest = softplus_value(-v_abs(a), 1, 40);
        return (pointwise){v_fnma(target, a, relu_value(a)) + rest, v_logistic(a) - target};
    }
    const vec activity = value_unit_value(a), miss = target - activity;
    return (pointwise){v_splat(0.5) * v_fma(target * a, a, miss * miss),
                       a * v_fma(activity * v_splat(2 * PI), miss, target)};
}

INLINE double elementwise(ftf_loss loss, const ftf_loss_job *job)
{
    const real *a = job->activations, *targets = job->targets, *weights = job->weights;
    vec total = v_splat(0);
    for (size_t i = 0, n = job->n_rows * job->n_columns; i < n; i += LANES) {
        const vec weight = v_load_upto(weights + i, n - i, 0);
        const pointwise own =
            at_point(loss, v_load_upto(a + i, n - i, 0), v_load_upto(targets + i, n - i, 0));
        total = v_fma(weight, own.loss, total);
        v_store_upto((real *)job->slopes + i, weight * own.slope, n - i);
    }
    return v_sum(total);
}

/* Lanes run over rows, so no row waits on a sum across lanes. */
static double softmax_entropy(const ftf_loss_job *job)
{
    const size_t n_rows = job->n_rows, end = job->n_columns * n_rows;
    vec total = v_splat(0);
    for (size_t row = 0; row < n_rows; row += LANES) {
        const size_t count = n_rows - row;
        const real *a = (const real *)job->activations + row;
        const real *targets = (const real *)job->targets + row;
        real *slopes = (real *)job->slopes + row;
        vec largest = v_splat(-INFINITY), sum = v_splat(0), shortfall = sum;
        for (size_t i = 0; i < end; i += n_rows)
            largest = v_at_least(largest, v_load_upto(a + i, count, 0));
        for (size_t i = 0; i < end; i += n_rows) {
            const vec logit = v_load_upto(a + i, count, 0) - largest, share = v_decay(logit);
            shortfall = v_fnma(v_load_upto(targets + i, count, 0), logit, shortfall);
            sum += share;
            v_store_upto(slopes + i, share, count);
        }
        const vec weight = v_load_upto((const real *)job->weights + row, count, 0);
        const vec inverse = 1 / sum;
        for (size_t i = 0; i < end; i += n_rows) {
            const vec excess = v_fma(v_load_upto(slopes + i, count, 0), inverse,
                                     -v_load_upto(targets + i, count, 0));
            v_store_upto(slopes + i, weight * excess, count);
        }
        total = v_fma(weight, shortfall + v_log(sum), total);
    }
    return v_sum(total);
}

double KERNEL(loss)(ftf_loss loss, const ftf_loss_job *job)
{
    return loss == FTF_SOFTMAX_ENTROPY    ? softmax_entropy(job)
           : loss == FTF_SQUARED          ? elementwise(FTF_SQUARED, job)
           : loss == FTF_LOGISTIC_ENTROPY ? elementwise(FTF_LOGISTIC_ENTROPY, job)
                                          : elementwise(FTF_VALUE_UNIT_LOSS, job);
}

void KERNEL(update)(const ftf_update_job *given)
{
    const ftf_update_job job = *given;
    real *parameters = job.parameters, *means = job.means, *squares = job.squares;
    const vec memory = v_splat(job.momentum), rate = v_splat(job.rate);
    for (size_t i = 0, n = job.n; i < n; i += LANES) {
        const vec value = v_load_upto(parameters + i, n - i, 0);
        const vec slope = v_fma(v_splat(job.decay), value,
                                v_load_upto((const real *)job.gradients + i, n - i, 0));
        vec step = v_fma(memory, v_load_upto(means + i, n - i, 0), slope);
        v_store_upto(means + i, step, n - i);
        if (squares) {
            const vec earlier = v_load_upto(squares + i, n - i, 0);
            const vec square =
                v_fma(v_splat(job.forgetting), v_fma(slope, slope, -earlier), earlier);
            v_store_upto(squares + i, square, n - i);
            step /= v_sqrt(square) + v_splat(job.epsilon);
        }
        const vec moved = v_fnma(rate, step, value);
        v_store_upto(parameters + i, v_clamp(moved, job.least, job.most), n - i);
    }
}
