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
_Static_assert(PREFETCH_PAGES_MAX <= SMALL_PAGE_COUNT, "a prefetch takes no slot twice");

/* The page's slot, or NULL. */
static inline struct slot *find_slot(struct page_cache *cache, uint64_t start)
{
    struct slot *slot = &cache->slots[cache->index[hash_slot(start, INDEX_BITS)]];
    return slot->start == start && slot->generation == cache->generation ? slot : NULL;
}

static struct slot *take_slot(struct page_cache *cache, uint64_t start)
{
    uint8_t number = cache->index[hash_slot(start, INDEX_BITS)] = cache->next;
    cache->next = cache->next < cache->last ? cache->next + 1 : 0;
    cache->slots[number] = (struct slot){ start, cache->generation, true };
    return &cache->slots[number];
}

static inline char *bytes_of(struct page_cache *cache, const struct slot *slot)
{
    return cache->pages[slot - cache->slots];
}

static inline const char *page_at(struct page_cache *cache, uint64_t start)
{
    struct slot *slot = find_slot(cache, start);
    if (!slot) {
        slot = take_slot(cache, start);
        slot->is_readable = jvm_read(cache->memory, start, bytes_of(cache, slot), PAGE);
    }
    return slot->is_readable ? bytes_of(cache, slot) : NULL;
}

bool page_cache_holds(struct page_cache *cache, uint64_t address)
{
    return find_slot(cache, address - address % PAGE) != NULL;
}

/* Neighbouring pages share a range, since the kernel locks and looks up the JVM's mappings for each range. */
void page_cache_prefetch(struct page_cache *cache, const uint64_t *addresses, size_t count)
{
    struct jvm_range ranges[PREFETCH_PAGES_MAX], *last = NULL;
    size_t range_count = 0;
    for (size_t i = 0, pages = 0; i < count && pages < PREFETCH_PAGES_MAX; i++) {
        uint64_t start = addresses[i] - addresses[i] % PAGE;
        if (find_slot(cache, start))
            continue;
        char *out = bytes_of(cache, take_slot(cache, start));
        pages++;
        if (last && start == last->address + last->size && out == (char *)last->out + last->size)
            last->size += PAGE;
        else
            *(last = &ranges[range_count++]) = (struct jvm_range){ start, out, PAGE };
    }
    jvm_read_many(cache->memory, ranges, range_count);
    /* Some pages of a range that has failed may be readable, so each is tried again when it is needed. */
    for (const struct jvm_range *range = ranges; range < ranges + range_count; range++)
        for (size_t at = 0; !range->is_read && at < range->size; at += PAGE)
            cache->slots[((char *)range->out + at - cache->pages[0]) / PAGE].generation = 0;
}

__attribute__((noinline)) static bool read_pages(struct page_cache *cache, uint64_t address, void *out,
                                                 size_t size)
{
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

/* Most reads are of one word in a page that is here. With read_pages out of line, those make no call and save
 * no register. */
static bool read_cached(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct page_cache *cache = (struct page_cache *)port;
    uint64_t offset = address % PAGE;
    const struct slot *slot = find_slot(cache, address - offset);
    if (!slot || !slot->is_readable || size > PAGE - offset)
        return read_pages(cache, address, out, size);
    const char *bytes = bytes_of(cache, slot) + offset;
    if (size == 8)
        memcpy(out, bytes, 8);
    else
        memcpy(out, bytes, size);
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
