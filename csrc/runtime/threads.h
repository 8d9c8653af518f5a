/* How many threads a call may use. */
#pragma once

#include <stdbool.h>

#define FTF_MAX_THREADS 1024

bool ftf_has_openmp(void);

/* For the whole process, over the environment; 0 goes back to the environment. */
void ftf_set_num_threads(int n_threads);

/* While this is on, calls from this thread use no other, whatever else is set. Gives the state
 * before. */
bool ftf_stay_on_this_thread(bool stays);

/* The number set, or else the least of OpenMP's limit, the affinity mask and the cgroup quota. */
int ftf_max_threads(void);

/* How many threads about this much work can keep usefully busy. */
int ftf_threads_worth(double nanoseconds);

/* That, within ftf_max_threads(). Small calls return 1 without asking the system anything. */
int ftf_threads_for(double nanoseconds);

/* As ftf_threads_for if `most` is 0, and otherwise within that. A limit of 1 asks nothing. */
static inline int ftf_threads_within(int most, double nanoseconds)
{
    if (most <= 1)
        return most ? 1 : ftf_threads_for(nanoseconds);
    const int worth = ftf_threads_worth(nanoseconds);
    return worth < most ? worth : most;
}

/* Whether this process was forked and has not called exec since. */
bool ftf_in_forked_child(void);
