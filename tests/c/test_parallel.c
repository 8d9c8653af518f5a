/* The parallel-for hands work out on demand, so a thread on a busy core holds up only its task. */
#include "check.h"
#include "runtime/parallel.h"
#include "runtime/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum { N_ITEMS = 100 };

/* The first task waits for all the others, which would never end if some were set aside for it. */
static ftf_status run(void *n_done, size_t first, size_t count, int thread)
{
    CHECK(thread < 2);
    while (first == 0 && *(atomic_size_t *)n_done < N_ITEMS - count)
        sched_yield();
    *(atomic_size_t *)n_done += count;
    return FTF_OK;
}

int main(void)
{
    atomic_size_t n_done = 0;
    CHECK(ftf_has_openmp());
    alarm(60);
    CHECK(!ftf_parallel_for(&(ftf_job){run, &n_done, N_ITEMS, 1, .n_threads = 2}));
    CHECK(n_done == N_ITEMS);
    puts("passed");
}
