/* A mirror of the blobs in a JVM's code cache. Each is copied when the agent announces it, so that it still
 * walks after the JVM has freed it, and the mirror follows the clock of the samples, not the JVM's. */
#pragma once

#include "attach/hotspot/vm_layout.h"

#define CODE_HEAPS_MAX 8

struct blob {
    uint64_t start, end; /* with its header and data */
    uint64_t code, code_end;
    uint32_t frame_size; /* in bytes, with the return address; 0 if it has no fixed frame */
    bool is_method;

    uint8_t tier;
    uint64_t entry; /* where the frame begins to be built */
    uint64_t deopt_handlers[2];
    int32_t original_pc; /* where a deoptimised frame keeps its return address, from its sp */

    /* Left to the machine-specific walker. */
    bool has_prologue_notes;
    uint64_t frame_pushed, frame_allocated;
};

struct code_heap {
    uint64_t start, end, segment_map;
    unsigned segment_bits;
};

struct code_change {
    uint64_t time, address;
    struct blob *blob; /* NULL for an unload */
};

struct code_cache {
    int memory;
    const struct vm_layout *layout;
    struct code_heap heaps[CODE_HEAPS_MAX];
    size_t heap_count;
    void *blobs;                 /* a tsearch tree */
    struct code_change *changes; /* an stb array; those from next_change on are still to come */
    size_t next_change;
};

/* Whether pc lies in the code cache. */
bool code_cache_holds(struct code_cache *cache, uint64_t pc);

/* Reads the blob around address as it is now. */
bool code_cache_read(struct code_cache *cache, uint64_t address, struct blob *blob);

/* Notes that, from time on, blob exists; or with NULL, that the one at address does not. */
void code_cache_change(struct code_cache *cache, uint64_t time, uint64_t address, const struct blob *blob);

/* Applies the changes up to time. Invalidates the blobs found before. */
void code_cache_advance(struct code_cache *cache, uint64_t time);

/* Valid until the next call of this or of code_cache_advance. */
struct blob *code_cache_find(struct code_cache *cache, uint64_t pc);

void code_cache_free(struct code_cache *cache);
