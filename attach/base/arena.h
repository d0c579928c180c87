/* An allocator for many small objects that are all freed at once. */
#pragma once

#include "agent/shared/budget.h"

struct arena {
    struct allocator allocator; /* whose release does nothing */
    struct arena_chunk *chunk;  /* the newest */
    size_t used;                /* of that chunk */
};

void arena_init(struct arena *arena);
void arena_clear(struct arena *arena);
