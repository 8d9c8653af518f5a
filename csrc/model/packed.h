#pragma once

#include "kernels/kernels.h"
#include "runtime/error.h"
#include "runtime/memory.h"

/* Plans, allocates and packs. Release the result with free(packed->values). */
static inline ftf_status ftf_pack_planes(const ftf_kernels *kernels, const ftf_view *planes,
                                         size_t n_planes, size_t n_units, size_t n_features,
                                         ftf_lone_units lone_units, const void *starts,
                                         ftf_packed *packed)
{
    *packed = kernels->plan(n_units, n_features, n_planes, lone_units);
    if (!(packed->values = ftf_allocate(packed->size)))
        return FTF_OUT_OF_MEMORY;
    kernels->pack(packed, planes, starts);
    return FTF_OK;
}
