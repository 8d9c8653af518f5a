#include "runtime/pace.h"

#include "runtime/parallel.h"

/* A trial follows each spell. One that loses is cut short, and makes the next spell longer. */
#define FIRST_SPELL_SECONDS 2e-4
#define TRIAL_STEPS 6
#define SPELLS_PER_LOSS 100

int ftf_pace_next(ftf_pace *pace, int most_threads)
{
    pace->step_start = most_threads > 1 ? ftf_seconds_now() : 0;
    return pace->prefers_many != pace->is_trying_other ? most_threads : 1;
}

void ftf_pace_note(ftf_pace *pace, size_t n_items)
{
    if (pace->step_start == 0)
        return;
    /* The first step of a kind wakes threads and fills caches. */
    if (pace->n_steps++ == 0)
        return;
    pace->seconds += ftf_seconds_now() - pace->step_start;
    pace->n_items += n_items;
    const double loss = pace->seconds - pace->usual_seconds_per_item * (double)pace->n_items;
    if (!pace->is_trying_other) {
        /* Many threads that have slowed down are tried against one without delay. */
        const bool has_slowed = pace->prefers_many && loss > pace->seconds / 3 && loss > 2e-3;
        if (pace->seconds < FIRST_SPELL_SECONDS + pace->spell_seconds && !has_slowed)
            return;
        pace->usual_seconds_per_item = pace->seconds / (double)pace->n_items;
    } else {
        if (pace->n_steps <= TRIAL_STEPS && loss < FIRST_SPELL_SECONDS)
            return;
        pace->spell_seconds = 10 * FIRST_SPELL_SECONDS + SPELLS_PER_LOSS * (loss > 0 ? loss : 0);
        if (loss < -0.03 * pace->seconds) {
            pace->prefers_many = !pace->prefers_many;
            pace->usual_seconds_per_item = pace->seconds / (double)pace->n_items;
        }
    }
    pace->is_trying_other = !pace->is_trying_other;
    pace->n_steps = pace->n_items = 0;
    pace->seconds = 0;
}
