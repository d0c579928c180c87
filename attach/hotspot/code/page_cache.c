#include "attach/hotspot/code/page_cache.h"

#include <string.h>

#include "agent/shared/hash_set.h"
#include "attach/base/collections.h"

#define PAGE 4096
#define PAGE_COUNT 256
#define SMALL_PAGE_COUNT 48
#define INDEX_BITS 13

/* Pages are used in turn. The index is much larger, so that two pages in use rarely share a place in it. */
struct page_cache {
    struct jvm_memory port;
    const struct jvm_memory *memory;
    uint64_t generation;
    uint8_t last; /* of the pages that may be used */
    uint8_t next, index[1 << INDEX_BITS];
    struct slot {
        uint64_t start, generation;
        bool is_readable;
    } slots[PAGE_COUNT];
    char pages[PAGE_COUNT][PAGE];
};
_Static_assert(PAGE_COUNT <= UINT8_MAX + 1, "a page's number is a byte");

static inline const char *page_at(struct page_cache *cache, uint64_t start)
{
    uint8_t *number = &cache->index[hash_slot(start, INDEX_BITS)];
    if (cache->slots[*number].start != start || cache->slots[*number].generation != cache->generation) {
        *number = cache->next;
        cache->next = cache->next < cache->last ? cache->next + 1 : 0;
        cache->slots[*number] = (struct slot){ start, cache->generation,
                                               jvm_read(cache->memory, start, cache->pages[*number], PAGE) };
    }
    return cache->slots[*number].is_readable ? cache->pages[*number] : NULL;
}

static bool read_cached(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct page_cache *cache = (struct page_cache *)port;
    if (size > PAGE)
        return jvm_read(cache->memory, address, out, size);
    for (size_t part; size > 0; address += part, size -= part) {
        uint64_t offset = address % PAGE;
        const char *page = page_at(cache, address - offset);
        if (!page)
            return false;
        part = size < PAGE - offset ? size : PAGE - offset;
        out = mempcpy(out, page + offset, part);
    }
    return true;
}

struct page_cache *page_cache_create(const struct jvm_memory *memory)
{
    struct page_cache *cache = must_calloc(1, sizeof(*cache));
    cache->port.read = read_cached;
    cache->memory = memory;
    cache->generation = 1;
    cache->last = PAGE_COUNT - 1;
    return cache;
}

void page_cache_use_small_caches(struct page_cache *cache)
{
    cache->last = SMALL_PAGE_COUNT - 1;
}

const struct jvm_memory *page_cache_memory(const struct page_cache *cache)
{
    return &cache->port;
}

void page_cache_forget(struct page_cache *cache)
{
    cache->generation++;
    cache->next = 0;
}

void page_cache_free(struct page_cache *cache)
{
    free(cache);
}
