#include "attach/base/arena.h"

#include <sys/mman.h>
#include <sys/param.h>

#define CHUNK_SIZE ((size_t)256 << 10)
#define ALIGNMENT 8

/* It lies at the start of its mapping. */
struct arena_chunk {
    struct arena_chunk *older;
    size_t size;
};

/* Having the kernel supply all pages at once costs much less than a fault for each. */
static void *allocate(struct allocator *allocator, size_t size)
{
    struct arena *arena = (struct arena *)allocator;
    size = roundup(size, ALIGNMENT);
    if (!arena->chunk || size > arena->chunk->size - arena->used) {
        size_t chunk_size = MAX(CHUNK_SIZE, sizeof(struct arena_chunk) + size);
        struct arena_chunk *chunk =
            mmap(NULL, chunk_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (chunk == MAP_FAILED)
            return NULL;
        *chunk = (struct arena_chunk){ arena->chunk, chunk_size };
        arena->chunk = chunk;
        arena->used = sizeof(*chunk);
    }
    arena->used += size;
    return (char *)arena->chunk + arena->used - size;
}

static void release(void *memory, size_t size)
{
    (void)memory;
    (void)size;
}

void arena_init(struct arena *arena)
{
    *arena = (struct arena){ { allocate, release } };
}

void arena_clear(struct arena *arena)
{
    while (arena->chunk) {
        struct arena_chunk *chunk = arena->chunk;
        arena->chunk = chunk->older;
        munmap(chunk, chunk->size);
    }
}
