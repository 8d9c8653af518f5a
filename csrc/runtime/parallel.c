#include "runtime/parallel.h"

#include "runtime/threads.h"
#include "simd/fp_state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define SECONDS_BETWEEN_CANCEL_CHECKS 0.1

typedef struct {
    const ftf_job *job;
    ftf_fp_state working_mode;
    atomic_size_t next_item;
    atomic_int status, next_thread;
} shared_job;

double ftf_seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool ftf_is_cancelled(ftf_cancel_hook cancel)
{
    static _Thread_local double last_check;
    if (!cancel || ftf_seconds_now() - last_check < SECONDS_BETWEEN_CANCEL_CHECKS)
        return false;
    bool cancelled = cancel();
    last_check = ftf_seconds_now();
    return cancelled;
}

static void work(shared_job *shared, int thread)
{
    const ftf_job *job = shared->job;
    const ftf_fp_state own_mode = ftf_fp_get();
    ftf_fp_set(shared->working_mode);
    while (shared->status == FTF_OK) {
        size_t first = atomic_fetch_add(&shared->next_item, job->items_per_task);
        if (first >= job->n_items)
            break;
        size_t left = job->n_items - first;
        size_t count = left < job->items_per_task ? left : job->items_per_task;
        ftf_status status = job->run(job->context, first, count, thread);
        if (status != FTF_OK) /* the first failure stands, and only cancelling overrides it */
            atomic_compare_exchange_strong(&shared->status, &(int){FTF_OK}, status);
        if (thread == 0 && job->cancel) {
            ftf_fp_set(own_mode);
            if (ftf_is_cancelled(job->cancel))
                shared->status = FTF_CANCELLED;
            ftf_fp_set(shared->working_mode);
        }
    }
    ftf_fp_set(own_mode);
}

#ifdef _OPENMP

static void *work_as_next_thread(void *shared)
{
    work(shared, ++((shared_job *)shared)->next_thread);
    return NULL;
}

/* Returns how many the system allowed. */
static int start_threads(pthread_t *threads, int count, void *(*run)(void *), void *argument)
{
    int n_started = 0;
    while (n_started < count && pthread_create(&threads[n_started], NULL, run, argument) == 0)
        n_started++;
    return n_started;
}

static void join_threads(pthread_t *threads, int count)
{
    while (count > 0)
        pthread_join(threads[--count], NULL);
}

/* GNU OpenMP's pool does not survive a fork, whichever library started it, and entering it then
 * hangs. So a forked child starts plain threads for each call. */
static void work_on_new_threads(shared_job *shared)
{
    pthread_t threads[FTF_MAX_THREADS];
    const int n_started =
        start_threads(threads, shared->job->n_threads - 1, work_as_next_thread, shared);
    work(shared, 0);
    join_threads(threads, n_started);
}

#ifdef __clang__
static void protect_later_forks(void) {}
#else
static _Thread_local bool has_pool;

/* A pool that we started would hang any other OpenMP library in the child. */
static void release_pool(void)
{
    if (has_pool && !ftf_in_forked_child())
        omp_pause_resource_all(omp_pause_soft);
    has_pool = false;
}

static void release_pool_at_fork(void) { pthread_atfork(release_pool, NULL, NULL); }

static void protect_later_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, release_pool_at_fork);
    has_pool = true;
}
#endif

static void *pass_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

/* OpenMP ends the process if it cannot start a thread. So before a caller's first team of a size,
 * plain threads try whether that many can exist at once. Another may yet take their place. */
static bool has_room_for_team(int n_threads)
{
    static _Thread_local int largest_team;
    if (n_threads <= largest_team)
        return true;
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_t threads[FTF_MAX_THREADS];
    pthread_mutex_lock(&gate);
    const int n_started = start_threads(threads, n_threads - 1, pass_gate, &gate);
    pthread_mutex_unlock(&gate);
    join_threads(threads, n_started);
    if (n_started == n_threads - 1)
        largest_team = n_threads;
    return largest_team == n_threads;
}

static void work_together(shared_job *shared)
{
    if (ftf_in_forked_child() || !has_room_for_team(shared->job->n_threads)) {
        work_on_new_threads(shared);
        return;
    }
    protect_later_forks();
#pragma omp parallel num_threads(shared->job->n_threads)
    work(shared, omp_get_thread_num());
}

#else

static void work_together(shared_job *shared) { work(shared, 0); }

#endif

ftf_status ftf_parallel_for(const ftf_job *job)
{
    const ftf_fp_state own_mode = ftf_fp_get();
    const ftf_fp_state mode = job->flush_subnormals ? ftf_fp_flushing(own_mode) : own_mode;
    if (job->n_items == 0)
        return FTF_OK;
    if (job->n_items <= job->items_per_task) {
        if (job->flush_subnormals)
            ftf_fp_set(mode);
        ftf_status status = job->run(job->context, 0, job->n_items, 0);
        ftf_fp_set(own_mode);
        return status;
    }
    shared_job shared = {.job = job, .working_mode = mode};
    if (job->n_threads == 1)
        work(&shared, 0);
    else
        work_together(&shared);
    ftf_fp_set(own_mode);
    return shared.status;
}
