#include "attach/hotspot/virtual/concurrent_set.h"

#include "attach/base/collections.h"

#define TABLE_MAX ((uint32_t)1 << 30)
#define NODES_MAX 4096 /* in one bin, where even ten are rare */
#define RESIZES_MAX 4

/* A bin's first node has one of these in place of a hash if it is no member. */
enum { MOVED = -1, TREE = -2, RESERVED = -3 };

bool concurrent_set_open(const struct jdk_objects *objects, uint64_t object, struct concurrent_set *set)
{
    uint64_t map = jdk_follow(objects, object, SET_MAP), table = jdk_follow(objects, map, MAP_TABLE);
    *set = (struct concurrent_set){ map, jdk_array_of(objects, table) };
    return table ? __builtin_popcount(set->table.length) == 1 && set->table.length <= TABLE_MAX
                 : jdk_has(objects, map, MAP_TABLE);
}

uint64_t concurrent_set_bin(const struct jdk_objects *objects, struct concurrent_set set, uint32_t residue)
{
    return set.table.elements + (residue & (set.table.length - 1)) * java_heap_reference_size(objects->heap);
}

struct query {
    const struct jdk_objects *objects;
    uint32_t mask, residue;
    struct set_member **members;
};

static bool walk_chain(const struct query *query, uint64_t node)
{
    for (int count = 0; node; node = jdk_follow(query->objects, node, NODE_NEXT)) {
        uint32_t hash = (uint32_t)jdk_number(query->objects, node, NODE_HASH);
        if (++count > NODES_MAX || hash >= WHOLE_HASH || !jdk_has(query->objects, node, NODE_HASH))
            return false;
        if ((hash & query->mask) == query->residue)
            arrput(*query->members, ((struct set_member){ node, hash }));
    }
    return true;
}

bool concurrent_set_find(const struct jdk_objects *objects, struct concurrent_set set, uint32_t modulus,
                         uint32_t residue, struct set_member **members)
{
    const struct query query = { objects, modulus - 1, residue, members };
    struct bin {
        struct jdk_array table;
        uint32_t index;
    } left[RESIZES_MAX + 1] = { { set.table, residue & (set.table.length - 1) } };
    for (size_t count = set.table.length > 0; count > 0;) {
        struct bin bin = left[--count];
        uint64_t node = jdk_array_get(objects, bin.table, bin.index);
        int32_t hash = (int32_t)jdk_number(objects, node, NODE_HASH);
        if (hash == MOVED) {
            /* The table is being doubled, and this bin has been split in two. */
            struct jdk_array next = jdk_array_of(objects, jdk_follow(objects, node, NODE_NEXT_TABLE));
            if (next.length != 2 * (uint64_t)bin.table.length ||
                next.length / set.table.length > 1 << RESIZES_MAX)
                return false;
            left[count++] = (struct bin){ next, bin.index };
            left[count++] = (struct bin){ next, bin.index + bin.table.length };
        } else if (hash != RESERVED && !walk_chain(&query, hash == TREE && jdk_has(objects, node, NODE_FIRST)
                                                               ? jdk_follow(objects, node, NODE_FIRST)
                                                               : node)) {
            return false;
        }
    }
    return true;
}
