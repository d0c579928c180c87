/* A JVM's resident memory by what it is for, found from outside. */
#pragma once

#include "attach/footprint/direct_buffers.h"
#include "attach/footprint/regions.h"
#include "attach/os/memory_limit.h"

/* In bytes. */
struct footprint {
    pid_t pid;
    uint64_t rss; /* the sum of the parts */
    uint64_t parts[PART_COUNT];
    uint64_t swap, huge_pages, page_tables; /* the kernel counts none of these as resident */
    uint64_t heap_max;
    size_t threads;
    struct direct_buffers direct_buffers;
    struct memory_limit cgroup;
    const char *allocator;
    bool can_sample_heap; /* it has what -e live needs */
    char **notes;         /* an stb array of sentences */
};

/* Call footprint_free in any case. */
int footprint_take(struct footprint *footprint, struct jvm *jvm, struct error *err);
void footprint_free(struct footprint *footprint);
