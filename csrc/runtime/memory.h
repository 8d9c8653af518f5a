/* Memory aligned for any vector. Release it with free(). */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FTF_ALIGNMENT ((size_t)64)

void *ftf_allocate(size_t size);

/* For plain malloc, which is several times faster on small calls: ask for FTF_ALIGNMENT more. */
static inline char *ftf_align(char *memory) { return memory + -(uintptr_t)memory % FTF_ALIGNMENT; }
