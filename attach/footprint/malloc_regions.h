/* Finds the memory that the C library's malloc has mapped, by the headers that it writes there. */
#pragma once

#include "attach/footprint/residency.h"
#include "attach/hotspot/jvm_memory.h"

/* Claims glibc's arenas and mapped blocks, or musl's groups. It reads only pages that are resident. Returns
 * false if there was too much unexplained memory to search it all. */
bool malloc_regions_claim(struct region **regions, const struct page_map *map,
                          const struct jvm_memory *memory, bool is_musl);
