#include "runtime/threads.h"

#include "runtime/cgroup.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#endif

/* The least work that repays waking a pooled thread, and starting a new one. */
#define POOLED_THREAD_NANOSECONDS 3e3
#define NEW_THREAD_NANOSECONDS 100e3

static atomic_int requested_threads;
static _Thread_local bool stays_alone;
static atomic_bool forked;
static int cgroup_limit;

static void note_fork(void) { forked = true; }

/* An atfork handler cannot see a fork that came before this library was loaded. */
static bool kernel_reports_fork(void)
{
    const unsigned fork_without_exec = 0x40; /* PF_FORKNOEXEC */
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return false;
    char stat[512];
    stat[fread(stat, 1, sizeof stat - 1, file)] = '\0';
    fclose(file);
    const char *after_name = strrchr(stat, ')');
    unsigned flags;
    return after_name && sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 &&
           (flags & fork_without_exec);
}

static void survey_process(void)
{
    pthread_atfork(NULL, NULL, note_fork);
    if (kernel_reports_fork())
        note_fork();
    cgroup_limit = ftf_cgroup_cpu_limit("");
}

static void survey_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, survey_process);
}

bool ftf_in_forked_child(void)
{
    survey_once();
    return forked;
}

void ftf_set_num_threads(int n_threads) { requested_threads = n_threads; }

bool ftf_stay_on_this_thread(bool stays)
{
    const bool before = stays_alone;
    stays_alone = stays;
    return before;
}

static int least(int a, int b) { return a < b ? a : b; }

#ifdef _OPENMP

static int count_allowed_cpus(void)
{
#ifdef __linux__
    /* Under OMP_PROC_BIND the mask holds only the one place that this thread is pinned to. */
    cpu_set_t mask;
    if (omp_get_proc_bind() == omp_proc_bind_false && sched_getaffinity(0, sizeof mask, &mask) == 0)
        return CPU_COUNT(&mask);
#endif
    return omp_get_num_procs();
}

bool ftf_has_openmp(void) { return true; }

int ftf_max_threads(void)
{
    int requested = stays_alone ? 1 : requested_threads;
    if (requested)
        return requested;
    survey_once();
    int allowed = least(least(omp_get_max_threads(), cgroup_limit), FTF_MAX_THREADS);
    return allowed == 1 ? 1 : least(allowed, count_allowed_cpus());
}

#else

bool ftf_has_openmp(void) { return false; }
int ftf_max_threads(void) { return 1; }

#endif

int ftf_threads_worth(double nanoseconds)
{
    if (nanoseconds < 2 * POOLED_THREAD_NANOSECONDS)
        return 1;
    double worth =
        nanoseconds / (ftf_in_forked_child() ? NEW_THREAD_NANOSECONDS : POOLED_THREAD_NANOSECONDS);
    return worth < 1 ? 1 : worth < FTF_MAX_THREADS ? (int)worth : FTF_MAX_THREADS;
}

int ftf_threads_for(double nanoseconds)
{
    int worth = ftf_threads_worth(nanoseconds);
    return worth == 1 ? 1 : least(worth, ftf_max_threads());
}
