/* A process's address space, cut into regions by what each is for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum memory_part {
    PART_HEAP,
    PART_METASPACE,
    PART_CODE,
    PART_STACKS,
    PART_MALLOC,
    PART_FILES,
    PART_OTHER, /* nothing has claimed it */
    PART_COUNT
};

struct address_range {
    uint64_t start, end;
};

/* A mapping, or a piece of one: the kernel merges neighbours that have nothing to do with each other. */
struct region {
    uint64_t start, end;
    enum memory_part part;
    bool is_file; /* or shared memory */
    bool is_accessible;
};

/* Whether it is anonymous memory in use that nothing has claimed. */
static inline bool region_is_unexplained(const struct region *region)
{
    return region->part == PART_OTHER && !region->is_file && region->is_accessible;
}

/* Returns the regions of the text of /proc/PID/maps, which it changes, as an stb array in order of address.
 * Those that their names explain have their part. Explicit huge pages are left out, since the kernel does not
 * count them as resident. */
struct region *regions_parse(char *maps, bool has_huge_pages);

/* Gives part all that is unclaimed within the stb array ranges, which it frees. They may overlap. Only the
 * heap also takes files. */
void regions_claim(struct region **regions, struct address_range *ranges, enum memory_part part);

/* NULL if nothing is mapped there. */
struct region *regions_find(struct region *regions, uint64_t address);
