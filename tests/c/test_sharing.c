/* Eight threads run each workload at once, and get the results of one. Their model is fresh, so
 * they also race to make what a first backward pass needs. The arguments are model files. */
#include "workloads.h"

#include <pthread.h>

enum { N_CALLERS = 8 };

static const workload *current;
static ftf_model *shared;
static pthread_barrier_t start;

static void *call(void *found)
{
    ((results *)found)->count = 0;
    pthread_barrier_wait(&start);
    CHECK_WORK(current, current->run(current, shared, found) == FTF_OK);
    return NULL;
}

static void check_workload(const workload *work)
{
    static results expected, found[N_CALLERS];
    CHECK_WORK(work, run_workload(work, &expected) == FTF_OK);
    current = work;
    shared = NULL;
    CHECK(!work->takes_model || !ftf_model_load(work->subject, &shared));
    pthread_t callers[N_CALLERS];
    for (int i = 0; i < N_CALLERS; i++)
        CHECK(!pthread_create(&callers[i], NULL, call, &found[i]));
    for (int i = 0; i < N_CALLERS; i++)
        CHECK_WORK(work, !pthread_join(callers[i], NULL) && have_same_bits(&found[i], &expected));
    ftf_model_free(shared);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1 && !pthread_barrier_init(&start, NULL, N_CALLERS));
    for_each_workload(argv + 1, check_workload);
    puts("passed");
}
