/* Fails each allocation of each workload in turn: that one alone, and then all from it on. The work
 * must end in FTF_OUT_OF_MEMORY or in its usual results, and free all that it took. The arguments
 * are model files. The linker sends the library's calls to the functions here. */
#include "workloads.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>

static atomic_long n_asked, n_held;
static long first_failure, last_failure, n_runs;

static bool fails(void)
{
    const long number = ++n_asked;
    if (number < first_failure || number > last_failure)
        return false;
    errno = ENOMEM;
    return true;
}

static void *held(void *memory)
{
    n_held += memory != NULL;
    return memory;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
char *__real_strdup(const char *text);
void __real_free(void *memory);

void *__wrap_malloc(size_t size) { return fails() ? NULL : held(__real_malloc(size)); }
char *__wrap_strdup(const char *text) { return fails() ? NULL : held(__real_strdup(text)); }

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : held(__real_calloc(count, size));
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size)
{
    if (fails() || __real_posix_memalign(memory, alignment, size))
        return ENOMEM;
    held(*memory);
    return 0;
}

int __wrap_asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = fails() ? -1 : vasprintf(text, format, arguments);
    va_end(arguments);
    held(length < 0 ? NULL : *text);
    return length;
}

/* An allocator that is missing above shows up as a count below zero. */
void __wrap_free(void *memory)
{
    n_held -= memory != NULL;
    __real_free(memory);
}

static ftf_status run_failing(const workload *work, long first, long last, results *found)
{
    n_asked = 0;
    first_failure = first;
    last_failure = last;
    const ftf_status status = run_workload(work, found);
    first_failure = last_failure = 0;
    CHECK_WORK(work, n_held == 0);
    return status;
}

static void check_workload(const workload *work)
{
    static results expected, found;
    CHECK_WORK(work, run_failing(work, 0, 0, &expected) == FTF_OK);
    const long count = n_asked;
    for (long first = 1; first <= count; first++, n_runs++) {
        const ftf_status status = run_failing(work, first, first, &found);
        CHECK_WORK(work, status ? status == FTF_OUT_OF_MEMORY : have_same_bits(&found, &expected));
        CHECK_WORK(work, run_failing(work, first, count, &found) == status);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    for_each_workload(argv + 1, check_workload);
    CHECK(n_runs > 0);
    printf("%ld allocations failed in turn\n", n_runs);
}
