/* The members of a set from ConcurrentHashMap.newKeySet. They are asked for by the low bits of their hash,
 * which, unlike an address or a bin, stay the same when objects move or the table grows. */
#pragma once

#include "attach/hotspot/virtual/jdk_objects.h"

/* With this modulus, the residue is the whole hash. */
#define WHOLE_HASH ((uint32_t)1 << 31)

/* The hash that a set keeps for this hashCode. A virtual thread's hashCode is its id. */
static inline uint32_t concurrent_set_spread(uint32_t code)
{
    return (code ^ code >> 16) % WHOLE_HASH;
}

struct concurrent_set {
    uint64_t map;
    struct jdk_array table; /* its length is a power of two, or 0 if the set has never had a member */
};

/* False if object is no such set. */
bool concurrent_set_open(const struct jdk_objects *objects, uint64_t object, struct concurrent_set *set);

/* Where the table holds the bin for this residue. */
uint64_t concurrent_set_bin(const struct jdk_objects *objects, struct concurrent_set set, uint32_t residue);

struct set_member {
    uint64_t node; /* its NODE_KEY is the member */
    uint32_t hash;
};

/* Adds the members whose hash has this residue to an stb array. modulus is a power of two, and no less than
 * the table's length. False if the bin is damaged. */
bool concurrent_set_find(const struct jdk_objects *objects, struct concurrent_set set, uint32_t modulus,
                         uint32_t residue, struct set_member **members);
