/* Finds jemalloc's mappings. It writes no headers, but keeps a radix tree of the pages that it manages. */
#pragma once

#include "attach/footprint/regions.h"
#include "attach/hotspot/jvm_memory.h"

/* library is an address in jemalloc's first mapping, and block one that malloc has returned. False if there
 * is no tree like that of jemalloc 5 with pages of 4 KiB. */
bool jemalloc_regions_claim(struct region *regions, const struct jvm_memory *memory, uint64_t library,
                            uint64_t block);
