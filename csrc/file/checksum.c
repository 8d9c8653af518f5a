#include "file/checksum.h"

#include "file/format.h"

#define PRIME_1 UINT64_C(0x9E3779B185EBCA87)
#define PRIME_2 UINT64_C(0xC2B2AE3D27D4EB4F)
#define PRIME_3 UINT64_C(0x165667B19E3779F9)
#define PRIME_4 UINT64_C(0x85EBCA77C2B2AE63)
#define PRIME_5 UINT64_C(0x27D4EB2F165667C5)

enum { STRIPE = 32 };

static uint64_t rotated(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }
static uint64_t mixed(uint64_t lane, uint64_t x)
{
    return rotated(lane + x * PRIME_2, 31) * PRIME_1;
}

ftf_checksum ftf_checksum_start(void)
{
    return (ftf_checksum){{PRIME_1 + PRIME_2, PRIME_2, 0, -PRIME_1}, 0};
}

void ftf_checksum_absorb(ftf_checksum *state, const char *bytes, size_t size)
{
    ftf_checksum own = *state; /* or every store could alias the bytes */
    for (; own.n_absorbed + STRIPE <= size; own.n_absorbed += STRIPE) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            own.lanes[i] = mixed(own.lanes[i], ftf_word_at(bytes + own.n_absorbed + FTF_WORD * i));
    }
    *state = own;
}

uint64_t ftf_checksum_finish(ftf_checksum state, const char *bytes, size_t size)
{
    ftf_checksum_absorb(&state, bytes, size);
    const uint64_t *lanes = state.lanes;
    uint64_t hash = PRIME_5;
    if (size >= STRIPE) {
        hash = rotated(lanes[0], 1) + rotated(lanes[1], 7) + rotated(lanes[2], 12) +
               rotated(lanes[3], 18);
        for (size_t i = 0; i < 4; i++)
            hash = (hash ^ mixed(0, lanes[i])) * PRIME_1 + PRIME_4;
    }
    hash += size;
    for (size_t at = state.n_absorbed; at < size; at += FTF_WORD)
        hash = rotated(hash ^ mixed(0, ftf_word_at(bytes + at)), 27) * PRIME_1 + PRIME_4;
    hash = (hash ^ hash >> 33) * PRIME_2;
    hash = (hash ^ hash >> 29) * PRIME_3;
    return hash ^ hash >> 32;
}
