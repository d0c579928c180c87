#include "agent/pool.h"

#include <bsd/sys/queue.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define GRAIN 8
#define SMALL_MAX 2048
#define SLAB_SIZE ((size_t)32 << 10)

/* Under 2 MiB, and so no huge page, unless the kernel joins two. */
#define REGION_SIZE ((size_t)1 << 20)

/* Few objects lie between SMALL_MAX and this, and a mapping for each would be wasteful. */
#define LARGE_MIN SLAB_SIZE

/* Holds objects of one size, and is aligned to its own. An empty one can serve any size again. */
struct slab {
    LIST_ENTRY(slab) link; /* while it has room */
    void *freed;           /* each holds the address of the next */
    uint32_t carved, live;
};

/* It lies at the start of its mapping, before the first slab. */
struct region {
    struct region *next;
};

LIST_HEAD(slabs, slab);
static struct slabs with_room[SMALL_MAX / GRAIN + 1], empty;
static struct region *regions;
static uintptr_t next_slab;
static size_t slabs_in_use;

static void *map_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static struct slab *take_slab(void)
{
    struct slab *slab = LIST_FIRST(&empty);
    if (slab) {
        LIST_REMOVE(slab, link);
        return slab;
    }
    if (!regions || next_slab + SLAB_SIZE > (uintptr_t)regions + REGION_SIZE) {
        struct region *region = map_memory(REGION_SIZE);
        if (!region)
            return NULL;
        region->next = regions;
        regions = region;
        next_slab = ((uintptr_t)region + SLAB_SIZE) & ~(SLAB_SIZE - 1);
    }
    next_slab += SLAB_SIZE;
    return (struct slab *)(next_slab - SLAB_SIZE);
}

static size_t grains_in(size_t size)
{
    return size > GRAIN ? (size + GRAIN - 1) / GRAIN : 1;
}

static bool is_full(const struct slab *slab, size_t grains)
{
    return !slab->freed && slab->carved + grains * GRAIN > SLAB_SIZE;
}

static void *allocate(struct allocator *allocator, size_t size)
{
    (void)allocator; /* there is only one pool */
    if (size > SMALL_MAX)
        return size < LARGE_MIN ? malloc(size) : map_memory(size);
    size_t grains = grains_in(size);
    struct slab *slab = LIST_FIRST(&with_room[grains]);
    if (!slab) {
        if (!(slab = take_slab()))
            return NULL;
        *slab = (struct slab){ .carved = sizeof(*slab) };
        LIST_INSERT_HEAD(&with_room[grains], slab, link);
        slabs_in_use++;
    }
    void *memory = slab->freed;
    if (memory) {
        slab->freed = *(void **)memory;
    } else {
        memory = (char *)slab + slab->carved;
        slab->carved += (uint32_t)(grains * GRAIN);
    }
    slab->live++;
    if (is_full(slab, grains))
        LIST_REMOVE(slab, link);
    return memory;
}

static void unmap_regions(void)
{
    LIST_INIT(&empty);
    while (regions) {
        struct region *region = regions;
        regions = region->next;
        munmap(region, REGION_SIZE);
    }
}

static void release_small(void *memory, size_t grains)
{
    struct slab *slab = (struct slab *)((uintptr_t)memory & ~(SLAB_SIZE - 1));
    if (is_full(slab, grains))
        LIST_INSERT_HEAD(&with_room[grains], slab, link);
    *(void **)memory = slab->freed;
    slab->freed = memory;
    if (--slab->live > 0)
        return;
    LIST_REMOVE(slab, link);
    LIST_INSERT_HEAD(&empty, slab, link);
    if (--slabs_in_use == 0)
        unmap_regions();
}

static void release(void *memory, size_t size)
{
    if (size <= SMALL_MAX)
        release_small(memory, grains_in(size));
    else if (size < LARGE_MIN)
        free(memory);
    else
        munmap(memory, size);
}

struct allocator pool_allocator = { allocate, release };
