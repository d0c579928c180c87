/* An intrusive chained hash set. It owns only its buckets, and frees them when it becomes empty. */
#pragma once

#include <stdint.h>

#include "agent/shared/budget.h"

struct hash_link {
    struct hash_link *next;
};

struct hash_set {
    uint64_t (*hash_of)(const struct hash_link *item);
    struct hash_link **buckets;
    unsigned bits;
    size_t count;
};

/* The chain that holds every item with this hash, among others. */
struct hash_link *hash_set_chain(const struct hash_set *set, uint64_t hash);
int hash_set_add(struct hash_set *set, struct budget *budget, struct hash_link *item);
void hash_set_remove(struct hash_set *set, struct budget *budget, struct hash_link *item);

/* Spreads a key over 2^bits slots. */
static inline size_t hash_slot(uint64_t key, unsigned bits)
{
    return (size_t)(key * 0x9e3779b97f4a7c15U >> (64 - bits));
}
