/* Proves that scoring on one thread never allocates, locks, calls the system or enters OpenMP, for
 * each model file named on the command line.
 *
 * This program replaces the allocator, also for calls from inside libc. The linker wraps the locks
 * and OpenMP's entry points. The passes run in seccomp's strict mode, where the kernel kills a
 * process for any system call but read, write and exit. */
#include "check.h"

#include <linux/seccomp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile size_t n_forbidden_calls;

#define COUNTED(result, name, original, parameters, arguments)                                     \
    result original parameters;                                                                    \
    result name parameters                                                                         \
    {                                                                                              \
        n_forbidden_calls++;                                                                       \
        return original arguments;                                                                 \
    }

COUNTED(void *, malloc, __libc_malloc, (size_t size), (size))
COUNTED(void *, calloc, __libc_calloc, (size_t count, size_t size), (count, size))
COUNTED(void *, realloc, __libc_realloc, (void *memory, size_t size), (memory, size))
COUNTED(void *, aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size))
COUNTED(void, free, __libc_free, (void *memory), (memory))

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    return !(*memory = aligned_alloc(alignment, size));
}

/* All take at most four arguments, in integer registers. */
#define WRAPPED(name)                                                                              \
    __attribute__((weak)) COUNTED(long, __wrap_##name, __real_##name,                              \
                                  (long a, long b, long c, long d), (a, b, c, d))

WRAPPED(pthread_once)
WRAPPED(pthread_mutex_lock)
WRAPPED(pthread_create)
WRAPPED(GOMP_parallel)
WRAPPED(__kmpc_fork_call)
WRAPPED(omp_get_max_threads)

enum { N_ROWS = 1000, SCORED = 42, NO_SECCOMP = 43 };

static bool score(const ftf_model *model, ftf_workspace *work, const void *x, size_t n, void *y)
{
    const ptrdiff_t width = (ptrdiff_t)ftf_model_n_outputs(model);
    bool fine = !ftf_forward_f32(model, work, x, n, y) && !ftf_forward_f64(model, work, x, n, y) &&
                !ftf_forward_strided_f64(model, work, x, 1, N_ROWS, n, y, width, 1);
    if (ftf_model_n_classes(model))
        fine &= !ftf_predict_f64(model, work, x, n, y) &&
                !ftf_decision_function_f64(model, work, x, n, y);
    if (ftf_model_n_probabilities(model))
        fine &= !ftf_predict_proba_f64(model, work, x, n, y);
    return fine && ftf_model_category_code(model, 0, "none of them") == -1;
}

static void check_model(const char *path)
{
    ftf_model *model;
    ftf_workspace *work;
    n_forbidden_calls = 0;
    CHECK(!ftf_model_load(path, &model) && !ftf_workspace_create(model, 1, &work));
    CHECK(n_forbidden_calls > 0); /* so the counting works */
    double *x = random_values(N_ROWS * ftf_model_n_inputs(model), 1);
    double *y = random_values(N_ROWS * widest_result(model), 1);
    for (size_t i = 0; i < N_ROWS * ftf_model_n_inputs(model); i++)
        x[i] = x[i] > 0; /* which every sample has as a category */

    if (fork() == 0) {
        const bool is_confined = prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0;
        n_forbidden_calls = 0;
        const bool fine = score(model, work, x, 1, y) && score(model, work, x, N_ROWS, y);
        syscall(SYS_exit, !fine || n_forbidden_calls ? 1 : is_confined ? SCORED : NO_SECCOMP);
    }
    int status;
    CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) >= SCORED);
    puts(WEXITSTATUS(status) == SCORED ? "passed" : "passed, but seccomp is not available");
    free(x);
    free(y);
    ftf_workspace_free(work);
    ftf_model_free(model);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        check_model(argv[i]);
}
