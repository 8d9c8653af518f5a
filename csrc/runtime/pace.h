/* Finds by trial whether a run of short, equal steps goes faster on one thread or on many. That
 * depends on how far apart the cores are and on who else wants them, and it changes no result. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It begins as all 0. */
typedef struct {
    bool prefers_many, is_trying_other;
    size_t n_steps, n_items; /* in this spell */
    double step_start, seconds, usual_seconds_per_item, spell_seconds;
} ftf_pace;

/* The number of threads for the step that starts now. */
int ftf_pace_next(ftf_pace *pace, int most_threads);

/* When it ends. */
void ftf_pace_note(ftf_pace *pace, size_t n_items);
