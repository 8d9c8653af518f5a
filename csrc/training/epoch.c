#include "training/epoch.h"

#include "runtime/threads.h"

#include <math.h>
#include <stdlib.h>

/* Kingma & Ba's values. */
#define ADAM_FORGETTING 1e-3
#define ADAM_EPSILON 1e-8

#define LEAST_SHARED_UPDATE ((size_t)1 << 15) /* parameters */

typedef struct {
    const ftf_objective *objective;
    const ftf_descent *descent;
    double rate_factor;
} step;

static ftf_status update(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const step *own = context;
    const ftf_descent *descent = own->descent;
    const ftf_parameter_map *map = &own->objective->map;
    double factor = own->rate_factor, warmth = 1;
    if (descent->squares) { /* both averages begin at 0, and `means` is a sum */
        const double t = (double)descent->n_steps;
        warmth = sqrt(1 - pow(1 - ADAM_FORGETTING, t));
        factor *= warmth * (1 - descent->momentum) / (1 - pow(descent->momentum, t));
    }
    const size_t item_size = ftf_item_size(map->root->dtype);
    for (const ftf_segment *s = map->segments; s < map->segments + map->root->n_trained; s++) {
        const size_t begin = ftf_max(s->offset, first * item_size);
        const size_t end = ftf_min(s->offset + s->size * item_size, (first + count) * item_size);
        char *squares = descent->squares ? (char *)descent->squares + begin : NULL;
        if (s->rule.rate != 0 && begin < end)
            map->root->isa->kernels[map->root->dtype]->update(&(ftf_update_job){
                (char *)descent->parameters + begin, (char *)descent->means + begin, squares,
                own->objective->gradients + begin, (end - begin) / item_size, s->rule.decay,
                factor * s->rule.rate, descent->momentum, ADAM_FORGETTING, ADAM_EPSILON * warmth,
                s->least, s->most});
    }
    return FTF_OK;
}

static void shuffle(size_t *rows, size_t n_rows, uint64_t seed)
{
    for (size_t i = 0; i < n_rows; i++) {
        const size_t place = (size_t)((unsigned __int128)ftf_random(seed, i) * (i + 1) >> 64);
        rows[i] = i;
        rows[i] = rows[place];
        rows[place] = i;
    }
}

static ftf_status take_steps(ftf_objective *objective, ftf_descent *descent, ftf_batch batch,
                             const double *rate_factors, double *loss, ftf_error *error)
{
    const size_t n_rows = batch.examples->n_rows, size = objective->map.size;
    const ftf_dtype dtype = objective->map.root->dtype;
    const int most_threads = ftf_max_threads();
    *loss = 0;
    for (size_t first = 0; first < n_rows; first += batch.n_rows, batch.rows += batch.n_rows) {
        if (ftf_is_cancelled(objective->sweep.cancel))
            return FTF_CANCELLED;
        batch.n_rows = ftf_min(descent->batch_size, n_rows - first);
        batch.noise_seed = ftf_random(~descent->seed, descent->n_steps++);
        objective->sweep.n_threads = ftf_pace_next(&descent->pace, most_threads);
        ftf_set_slopes(&descent->crispness, descent->n_steps, dtype, descent->parameters);
        double own_loss;
        FTF_TRY(
            ftf_objective_evaluate(objective, descent->parameters, &batch, true, &own_loss, error));
        if (!isfinite(own_loss))
            return FTF_NOT_FINITE;
        *loss += own_loss * (double)batch.n_rows / (double)n_rows;
        ftf_add_edge_gradients(&descent->crispness, descent->n_steps, dtype, descent->parameters,
                               objective->gradients);
        /* As a job, for its mode: the averages of a dead unit decay through the subnormals. */
        step own = {objective, descent, *rate_factors++};
        const size_t n_threads =
            ftf_min((size_t)objective->sweep.n_threads, 1 + size / LEAST_SHARED_UPDATE);
        ftf_parallel_for(&(ftf_job){update, &own, size, ftf_divide_up(size, n_threads),
                                    (int)n_threads, true, NULL});
        ftf_pace_note(&descent->pace, batch.n_rows);
    }
    return FTF_OK;
}

ftf_status ftf_run_epoch(ftf_objective *objective, ftf_descent *descent,
                         const ftf_examples *examples, const double *rate_factors, double *loss,
                         ftf_error *error)
{
    size_t *rows = malloc(examples->n_rows * sizeof *rows);
    if (!rows)
        return FTF_OUT_OF_MEMORY;
    shuffle(rows, examples->n_rows, ftf_random(descent->seed, descent->n_steps));
    const ftf_batch batch = {examples, rows, .noise = descent->noise};
    const ftf_status status = take_steps(objective, descent, batch, rate_factors, loss, error);
    objective->sweep.n_threads = 0;
    free(rows);
    return status;
}
