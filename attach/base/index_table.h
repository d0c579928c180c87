/* A hash table of indexes into an array that the caller keeps, for look-ups that are made for every frame of
 * every sample. A miss of the processor's cache is most of their cost. This table has one before the entry
 * itself, which can be prefetched; stb's maps have up to three. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is an empty one. */
struct index_table {
    struct index_slot {
        uint32_t hash;
        uint32_t number; /* the index plus 1, or 0 if the slot is free */
    } * slots;
    uint32_t mask; /* the number of slots, less 1 */
    uint32_t count;
};

static inline uint32_t index_hash(uint64_t first, uint64_t second)
{
    uint64_t mixed = (first + second * 0xd6e8feb86659fd93U) * 0x9e3779b97f4a7c15U;
    return (uint32_t)((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15U >> 32);
}

/* Goes through the indexes that were added with a hash. The caller compares their entries with its key. */
struct index_search {
    const struct index_table *table;
    uint32_t hash, at;
    uint32_t index; /* set by index_search_next */
};

static inline struct index_search index_search(const struct index_table *table, uint32_t hash)
{
    return (struct index_search){ table, hash, hash };
}

static inline bool index_search_next(struct index_search *search)
{
    const struct index_table *table = search->table;
    for (struct index_slot slot; table->slots && (slot = table->slots[search->at++ & table->mask]).number;) {
        if (slot.hash == search->hash) {
            search->index = slot.number - 1;
            return true;
        }
    }
    return false;
}

static inline void index_table_prefetch(const struct index_table *table, uint32_t hash)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[hash & table->mask]);
}

void index_table_add(struct index_table *table, uint32_t hash, uint32_t index);

/* Leaves it empty, and ready for use. */
void index_table_free(struct index_table *table);
