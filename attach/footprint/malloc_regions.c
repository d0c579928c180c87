#include "attach/footprint/malloc_regions.h"

#include <sys/param.h>

#include "attach/base/collections.h"

/* glibc's HEAP_MAX_SIZE. Each piece of an arena is aligned to it. */
#define ARENA_SIZE ((uint64_t)64 << 20)
#define ARENA_HEADER_MAX 256
#define CHUNK_HEADER_SIZE 16
#define IS_MAPPED 2 /* in the size of a chunk */

/* musl's struct meta, in words. The last one has the mapping's length, in units of 4 KiB, above 12 bits. */
enum { META_GROUP = 2, META_LENGTH = 4, META_WORDS };

/* A block can follow any other memory within one mapping, so the start of each page has to be tried. These
 * bound the pages that are tried in vain. A page that is not resident is far cheaper. */
#define REGION_EFFORT_MAX ((uint64_t)1 << 22)
#define EFFORT_MAX ((uint64_t)1 << 24)
#define RESIDENT_EFFORT 64

#define PAGES_IN_A_BATCH 64
#define HEADER_WORDS 4

struct search {
    const struct page_map *map;
    const struct jvm_memory *memory;
    bool is_musl;
    uint64_t effort;
    struct address_range *found;
};

/* The header is a heap_info: its arena, the piece before, the size in use, and the size that is writable. */
static uint64_t arena_size(uint64_t address, const uint64_t *header, uint64_t page_size)
{
    bool is_arena = address % ARENA_SIZE == 0 && header[0] > ARENA_SIZE &&
                    header[0] % ARENA_SIZE < ARENA_HEADER_MAX && header[1] % ARENA_SIZE == 0 && header[2] &&
                    header[2] <= header[3] && header[3] <= ARENA_SIZE && header[3] % page_size == 0;
    return is_arena ? header[3] : 0;
}

/* The header is a chunk's: no chunk before it, and its size, from which the newest glibc leaves out the
 * header. */
static uint64_t mapped_chunk_size(const uint64_t *header, uint64_t page_size)
{
    uint64_t size = header[1] - IS_MAPPED;
    size += size % page_size ? CHUNK_HEADER_SIZE : 0;
    return header[0] == 0 && size % page_size == 0 ? size : 0;
}

/* A group and its description point to each other. */
static uint64_t group_size(const struct search *search, uint64_t address, const uint64_t *header)
{
    uint64_t meta[META_WORDS], entry = 0;
    if (header[0] && header[0] % 8 == 0)
        search->map->read(search->map, header[0], &entry, 1);
    bool is_group = (entry & PAGE_PRESENT) && jvm_read(search->memory, header[0], meta, sizeof(meta)) &&
                    meta[META_GROUP] == address;
    return is_group ? roundup(meta[META_LENGTH] >> 12 << 12, search->map->page_size) : 0;
}

/* 0 if no block begins there. An arena can grow while we look, so its size is cut to fit. */
static uint64_t block_size(const struct search *search, uint64_t address, const uint64_t *header,
                           uint64_t room)
{
    uint64_t page_size = search->map->page_size, size = search->is_musl
                                                            ? group_size(search, address, header)
                                                            : mapped_chunk_size(header, page_size);
    if (size || search->is_musl)
        return size <= room ? size : 0;
    size = arena_size(address, header, page_size);
    return MIN(size, room);
}

/* Tries up to count pages, and returns the address at which to go on. */
static uint64_t try_pages(struct search *search, uint64_t start, uint64_t end, size_t count)
{
    uint64_t page_size = search->map->page_size, entries[PAGES_IN_A_BATCH],
             headers[PAGES_IN_A_BATCH][HEADER_WORDS], next = start;
    struct jvm_range ranges[PAGES_IN_A_BATCH];
    size_t resident = 0;
    count = MIN(count, (end - start) / page_size);
    search->map->read(search->map, start, entries, count);
    for (size_t i = 0; i < count; i++)
        if (entries[i] & PAGE_PRESENT)
            ranges[resident++] = (struct jvm_range){ start + i * page_size, headers[i], sizeof(*headers) };
    jvm_read_many(search->memory, ranges, resident);
    search->effort += count - resident;
    for (const struct jvm_range *range = ranges; range < ranges + resident; range++) {
        if (range->address < next)
            continue;
        uint64_t size =
            range->is_read ? block_size(search, range->address, range->out, end - range->address) : 0;
        next = range->address + size;
        if (size)
            arrput(search->found, ((struct address_range){ range->address, next }));
        else
            search->effort += RESIDENT_EFFORT;
    }
    return MAX(next, start + count * page_size);
}

/* Blocks that follow each other are found even when the effort is spent. */
static bool search_region(struct search *search, const struct region *region)
{
    uint64_t limit = MIN(search->effort + REGION_EFFORT_MAX, EFFORT_MAX);
    for (uint64_t at = region->start; at + search->map->page_size <= region->end;) {
        bool is_likely = at == region->start || (search->found && arrlast(search->found).end == at);
        if (!is_likely && search->effort >= limit)
            return false;
        at = try_pages(search, at, region->end, is_likely ? 1 : PAGES_IN_A_BATCH);
    }
    return true;
}

bool malloc_regions_claim(struct region **regions, const struct page_map *map,
                          const struct jvm_memory *memory, bool is_musl)
{
    struct search search = { map, memory, is_musl };
    bool is_whole = true;
    for (size_t i = 0; i < arrlenu(*regions); i++)
        if (region_is_unexplained(&(*regions)[i]))
            is_whole &= search_region(&search, &(*regions)[i]);
    regions_claim(regions, search.found, PART_MALLOC);
    return is_whole;
}
