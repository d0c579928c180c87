/* SplitMix64, for any number of threads at once. Only the upper half of its bits is meant for use. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

static inline uint64_t random_bits(_Atomic uint64_t *state)
{
    uint64_t bits = atomic_fetch_add(state, 0x9e3779b97f4a7c15U);
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    return (bits ^ bits >> 27) * 0x94d049bb133111ebU;
}
