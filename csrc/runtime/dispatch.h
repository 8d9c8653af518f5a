/* Chooses the kernel set at run time. */
#pragma once

#include "kernels/kernels.h"
#include "runtime/error.h"

typedef struct {
    const char *name;
    const ftf_kernels *kernels[2]; /* by dtype */
} ftf_isa;

/* The sets that this CPU can run, slowest first; NULL after the last. */
const ftf_isa *ftf_isa_at(size_t index);

/* The set for new stages: the one selected, else the one in FASTTF_ISA, else the fastest. */
ftf_status ftf_isa_current(const ftf_isa **isa, ftf_error *error);

/* Stages that exist keep the set that they were packed for. */
ftf_status ftf_isa_select(const char *name, ftf_error *error);

static inline void ftf_copy(const ftf_isa *isa, const ftf_view *from, const ftf_view *to,
                            size_t n_rows, size_t n_columns)
{
    isa->kernels[from->dtype]->copy(from, to, n_rows, n_columns);
}
