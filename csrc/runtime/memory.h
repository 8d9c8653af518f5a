/* Memory aligned for any vector. Release it with free(). */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FTF_ALIGNMENT ((size_t)64)

void *ftf_allocate(size_t size);

/* For plain malloc, which is several times faster on small calls: ask for FTF_ALIGNMENT more. */
static inline char *ftf_align(char *memory) { return memory + -(uintptr_t)memory % FTF_ALIGNMENT; }

/* Hands out one block piece by piece. Without memory it only counts, and the pieces are NULL. */
typedef struct {
    char *memory;
    size_t used;
} ftf_arena;

/* `alignment` is a power of two. */
static inline void *ftf_arena_take(ftf_arena *arena, size_t size, size_t alignment)
{
    const size_t start = (arena->used + alignment - 1) & -alignment;
    arena->used = start + size;
    return arena->memory ? arena->memory + start : NULL;
}
