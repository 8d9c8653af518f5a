/* XXH64 with seed 0, which plain C computes about as fast as memory is read. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t lanes[4];
    size_t n_absorbed;
} ftf_checksum;

ftf_checksum ftf_checksum_start(void);

/* `bytes` is the same for every call, and `size` grows: the first bytes that are there so far. */
void ftf_checksum_absorb(ftf_checksum *state, const char *bytes, size_t size);

/* `size` is a multiple of 8. */
uint64_t ftf_checksum_finish(ftf_checksum state, const char *bytes, size_t size);
