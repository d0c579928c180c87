/* The search for the allocators' mappings. An input is the text of /proc/PID/maps, a NUL, and bytes that fill
 * all of the process's memory. */
#include <sys/param.h>

#include "attach/footprint/jemalloc_regions.h"
#include "attach/footprint/malloc_regions.h"
#include "tests/fuzz/support.h"

#define PAGE 4096

/* The search of a larger space would reach its own bound too, but only after many runs' worth of time. */
#define SPACE_MAX ((uint64_t)8 << 20)

static const uint8_t *content;
static size_t content_size;

static bool read_memory(const struct jvm_memory *memory, uint64_t address, void *out, size_t size)
{
    (void)memory;
    size_t offset = address % PAGE;
    memset(out, 0, size);
    if (offset < content_size)
        memcpy(out, content + offset, MIN(size, content_size - offset));
    return content_size > 0;
}

static void read_pages(const struct page_map *map, uint64_t address, uint64_t *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        entries[i] = (address / map->page_size + i) % 8 == 7 ? 0 : PAGE_PRESENT | PAGE_EXCLUSIVE;
}

void make_seeds(void)
{
    add_text_seed("1000-2000 rw-p 0 0:0 0 [heap]\n"
                  "10000-12000 r-xp 0 8:1 5 /lib/libjemalloc.so.2\n"
                  "12000-300000 rw-p 0 0:0 0\n"
                  "500000-501000 rw-s 0 0:1 9 /memfd:java_heap (deleted)\n"
                  "8000000-8020000 rw-p 0 0:0 0\n"
                  "\0"
                  "\0\0\0\0\0\0\0\0\2\x20\0\0\0\0\0\0");
}

/* Returns the bytes in them, or 0 if they are not whole pages of a user's address space, as the kernel's are.
 */
static uint64_t checked_size(const struct region *regions)
{
    uint64_t size = 0;
    bool is_possible = true;
    for (size_t i = 0; i < arrlenu(regions); i++) {
        require(regions[i].start < regions[i].end && (i == 0 || regions[i - 1].end <= regions[i].start));
        is_possible &= (regions[i].start | regions[i].end) % PAGE == 0 && regions[i].end <= INT64_MAX;
        size += regions[i].end - regions[i].start;
    }
    return is_possible ? size : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct jvm_memory memory = { read_memory };
    static const struct page_map map = { read_pages, PAGE };
    size_t text_size = strnlen((const char *)data, size);
    char *maps = copy_text(data, text_size);
    content_size = size - text_size - (text_size < size);
    content = data + (size - content_size);
    struct region *regions = regions_parse(maps, size % 2);
    uint64_t space = checked_size(regions);
    if (space && space <= SPACE_MAX) {
        malloc_regions_claim(&regions, &map, &memory, size / 2 % 2);
        jemalloc_regions_claim(regions, &memory, 0x10000, arrlast(regions).start);
        /* Whatever the memory says, a claim neither makes nor loses a page. */
        require(checked_size(regions) == space);
    }
    arrfree(regions);
    free(maps);
    return 0;
}
