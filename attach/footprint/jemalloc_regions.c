#include "attach/footprint/jemalloc_regions.h"

#include <sys/param.h>

#include "attach/base/collections.h"

/* The tree has two levels. The root lies in the library's zeroed data, and has a leaf for each GiB. A leaf
 * has a word for each page, which leads to the page's extent if it is the first or last one, or part of a
 * slab. */
#define PAGE_BITS 12
#define LEAF_BITS 18
#define LEAF_PAGES ((uint64_t)1 << LEAF_BITS)
#define EXTENT_MASK (((uint64_t)1 << 48) - 64)
#define EXTENT_ADDRESS 8
#define SLAB_MAX ((uint64_t)1 << 20)

#define ZEROED_DATA_MAX ((uint64_t)4 << 20)
#define WORDS_IN_A_READ 512

/* A mapping can begin with a few MiB of jemalloc's own tables, which are not in the tree. */
#define SEARCHED_SIZE ((uint64_t)64 << 20)

static int64_t offset_in_root(uint64_t address)
{
    return (int64_t)(8 * (address >> (PAGE_BITS + LEAF_BITS)));
}

static int64_t offset_in_leaf(uint64_t address)
{
    return (int64_t)(8 * ((address >> PAGE_BITS) % LEAF_PAGES));
}

static bool is_leaf_of(struct region *regions, const struct jvm_memory *memory, uint64_t leaf, uint64_t block)
{
    const struct region *home = leaf ? regions_find(regions, leaf + (uint64_t)offset_in_leaf(block)) : NULL;
    if (!home || !region_is_unexplained(home))
        return false;
    uint64_t extent = jvm_read_number(memory, leaf, offset_in_leaf(block), 8) & EXTENT_MASK;
    home = regions_find(regions, extent);
    return home && region_is_unexplained(home) &&
           block - jvm_read_number(memory, extent, EXTENT_ADDRESS, 8) < SLAB_MAX;
}

/* The library is usually stripped, so the root is known by the way from it to block. */
static uint64_t find_root(struct region *regions, const struct jvm_memory *memory, uint64_t library,
                          uint64_t block)
{
    const struct region *data = regions_find(regions, library);
    while (data && data->is_file)
        data = regions_find(regions, data->end);
    if (!data)
        return 0;
    uint64_t words[WORDS_IN_A_READ], end = MIN(data->end, data->start + ZEROED_DATA_MAX);
    for (uint64_t at = data->start; at < end && jvm_read(memory, at, words, sizeof(words));
         at += sizeof(words))
        for (size_t i = 0; i < WORDS_IN_A_READ; i++)
            if (at + 8 * i + 8 * LEAF_PAGES - (uint64_t)offset_in_root(block) <= data->end &&
                at + 8 * i - (uint64_t)offset_in_root(block) >= data->start - sizeof(words) &&
                is_leaf_of(regions, memory, words[i], block))
                return at + 8 * i - (uint64_t)offset_in_root(block);
    return 0;
}

static bool is_in_tree(const struct jvm_memory *memory, uint64_t root, const struct region *region)
{
    uint64_t words[WORDS_IN_A_READ], end = MIN(region->end, region->start + SEARCHED_SIZE);
    for (uint64_t at = region->start, count; at >> PAGE_BITS < end >> PAGE_BITS; at += count << PAGE_BITS) {
        count = MIN(WORDS_IN_A_READ - (at >> PAGE_BITS) % WORDS_IN_A_READ, (end - at) >> PAGE_BITS);
        uint64_t leaf = jvm_read_number(memory, root, offset_in_root(at), 8);
        if (!leaf || !jvm_read(memory, leaf + (uint64_t)offset_in_leaf(at), words, 8 * count))
            continue;
        for (size_t i = 0; i < count; i++)
            if (words[i] & EXTENT_MASK)
                return true;
    }
    return false;
}

/* jemalloc maps with MAP_NORESERVE and HotSpot commits without, so the kernel does not merge their mappings.
 */
bool jemalloc_regions_claim(struct region *regions, const struct jvm_memory *memory, uint64_t library,
                            uint64_t block)
{
    uint64_t root = find_root(regions, memory, library, block);
    for (size_t i = 0; root && i < arrlenu(regions); i++)
        if (region_is_unexplained(&regions[i]) && is_in_tree(memory, root, &regions[i]))
            regions[i].part = PART_MALLOC;
    return root != 0;
}
