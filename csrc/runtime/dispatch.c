#include "runtime/dispatch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

extern const ftf_kernels ftf_kernels_f32_baseline, ftf_kernels_f64_baseline;
extern const ftf_kernels ftf_kernels_f32_avx2, ftf_kernels_f64_avx2;
extern const ftf_kernels ftf_kernels_f32_avx512, ftf_kernels_f64_avx512;

static const ftf_isa SETS[] = {
    {"baseline", {&ftf_kernels_f32_baseline, &ftf_kernels_f64_baseline}},
#ifdef __x86_64__
    {"avx2", {&ftf_kernels_f32_avx2, &ftf_kernels_f64_avx2}},
    {"avx512", {&ftf_kernels_f32_avx512, &ftf_kernels_f64_avx512}},
#endif
};

static _Atomic(const ftf_isa *) selected;

static size_t count_usable_sets(void)
{
#ifdef __x86_64__
    /* The compiler's check also asks whether the operating system saves the wide registers. */
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 3 : 2;
#endif
    return 1;
}

const ftf_isa *ftf_isa_at(size_t index)
{
    return index < count_usable_sets() ? &SETS[index] : NULL;
}

ftf_status ftf_isa_select(const char *name, ftf_error *error)
{
    static const char *const choices[] = {"baseline", "baseline or avx2",
                                          "baseline, avx2 or avx512"};
    size_t n_usable = count_usable_sets();
    for (size_t i = 0; i < n_usable; i++) {
        if (strcasecmp(name, SETS[i].name) == 0) {
            selected = &SETS[i];
            return FTF_OK;
        }
    }
    return ftf_fail(error, FTF_UNSUPPORTED_CPU,
                    "FASTTF_ISA=%.40s is not a kernel set that this CPU can run; choose %s", name,
                    choices[n_usable - 1]);
}

ftf_status ftf_isa_current(const ftf_isa **isa, ftf_error *error)
{
    if (!selected) {
        const char *forced = getenv("FASTTF_ISA");
        const char *fastest = SETS[count_usable_sets() - 1].name;
        FTF_TRY(ftf_isa_select(forced && *forced ? forced : fastest, error));
    }
    *isa = selected;
    return FTF_OK;
}
