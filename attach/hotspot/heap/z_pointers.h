/* ZGC's coloured pointers. One that nobody has used since its object moved still holds the old address, which
 * may be another object's by now. Its colour tells so, and the collector's tables give the new address. */
#pragma once

#include "attach/hotspot/thread_layout.h"

/* A generational pointer below this has only a colour, and is null. */
#define Z_COLOUR_LIMIT 0x10000

struct z_pointers {
    const struct jvm_memory *memory;
    const struct z_layout *layout;
    bool is_generational;
    uint64_t globals, offset_mask;
    uint64_t young_map, old_map; /* the same without generations */
};

/* heap is the CollectedHeap. False if the tables are not there. */
bool z_pointers_open(struct z_pointers *z, const struct jvm_memory *memory,
                     const struct thread_layout *layout, uint64_t heap);

/* Changes with each phase of a collection. */
uint64_t z_pointers_good_colour(const struct z_pointers *z);

/* Where the object is now, or 0. */
uint64_t z_pointers_resolve(const struct z_pointers *z, uint64_t pointer);

/* For generational ZGC. A stack chunk holds bare addresses, which share one colour, until the collector comes
 * to it. This gives a coloured pointer for either kind. */
uint64_t z_pointers_with_colour(const struct z_pointers *z, uint64_t word, uint64_t colour);
