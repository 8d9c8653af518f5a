#include "runtime/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

void *ftf_allocate(size_t size)
{
    void *memory;
    size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : FTF_ALIGNMENT;
    if (posix_memalign(&memory, alignment, size ? size : 1) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    /* Large weights are streamed once per block of rows, and small pages would miss the TLB. */
    if (alignment == HUGE_PAGE)
        madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}
