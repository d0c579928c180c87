/* Counts the resident pages of each part through /proc/PID/pagemap. The kernel holds the lock on the
 * process's mappings for one page table of that file at a time. For smaps_rollup, and except in the newest
 * kernels for smaps, it holds it for a whole mapping, which can be the whole heap. */
#pragma once

#include <stddef.h>

#include "attach/footprint/regions.h"

#define PAGE_PRESENT ((uint64_t)1 << 63)
#define PAGE_OF_FILE ((uint64_t)1 << 61)
#define PAGE_EXCLUSIVE ((uint64_t)1 << 56)

#define PAGES_IN_A_READ 512

/* The unit tests have a stand-in. */
struct page_map {
    /* Gives the entries of up to PAGES_IN_A_READ pages, and 0 for one that cannot be read. */
    void (*read)(const struct page_map *map, uint64_t address, uint64_t *entries, size_t count);
    uint64_t page_size;
    int fd;
};

/* proc is the process's directory. Returns 0 or a negative errno. The caller closes fd. */
int page_map_open(struct page_map *map, int proc);

/* The kernel counts these two kinds apart. Shared memory counts as a file. */
enum page_kind { KIND_ANONYMOUS, KIND_FILE, KIND_COUNT };

/* In bytes. */
struct residency {
    uint64_t certain[KIND_COUNT][PART_COUNT];

    /* From samples of the largest regions, and from anonymous pages that have several users: those are either
     * shared with a child, or the kernel's page of zeros, which is not counted as resident. */
    uint64_t estimated[KIND_COUNT][PART_COUNT];
    bool is_sampled[KIND_COUNT];
};

/* Its cost has a bound, however much is mapped. */
struct residency residency_count(const struct page_map *map, const struct region *regions);

/* Fills in parts, and shares what is left of the kernel's counts among the estimates. before and after are
 * those counts around residency_count. Returns by how many bytes the pages disagree with them. */
uint64_t residency_settle(const struct residency *residency, const uint64_t before[KIND_COUNT],
                          const uint64_t after[KIND_COUNT], uint64_t parts[PART_COUNT]);
