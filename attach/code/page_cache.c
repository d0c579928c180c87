#include "attach/code/page_cache.h"

#include <string.h>

#include "agent/shared/hash_set.h"
#include "attach/base/collections.h"

#define PAGE 4096
#define SLOT_BITS 8

struct page_cache {
    struct jvm_memory port;
    const struct jvm_memory *memory;
    uint64_t generation;
    struct slot {
        uint64_t start, generation;
        bool is_readable;
    } slots[1 << SLOT_BITS];
    char pages[1 << SLOT_BITS][PAGE];
};

static bool read_cached(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct page_cache *cache = (struct page_cache *)port;
    if (size > PAGE)
        return jvm_read(cache->memory, address, out, size);
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t offset = (address + done) % PAGE, start = address + done - offset;
        size_t index = hash_slot(start, SLOT_BITS);
        struct slot *slot = &cache->slots[index];
        if (slot->start != start || slot->generation != cache->generation)
            *slot = (struct slot){ start, cache->generation,
                                   jvm_read(cache->memory, start, cache->pages[index], PAGE) };
        if (!slot->is_readable)
            return false;
        part = size - done < PAGE - offset ? size - done : PAGE - offset;
        memcpy((char *)out + done, cache->pages[index] + offset, part);
    }
    return true;
}

struct page_cache *page_cache_create(const struct jvm_memory *memory)
{
    struct page_cache *cache = must_calloc(1, sizeof(*cache));
    cache->port.read = read_cached;
    cache->memory = memory;
    cache->generation = 1;
    return cache;
}

const struct jvm_memory *page_cache_memory(const struct page_cache *cache)
{
    return &cache->port;
}

void page_cache_forget(struct page_cache *cache)
{
    cache->generation++;
}

void page_cache_free(struct page_cache *cache)
{
    free(cache);
}
