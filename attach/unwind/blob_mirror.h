/* A mirror of the blobs in a JVM's code cache. Each is copied when the agent announces it, so that it still
 * walks after the JVM has freed it, and the mirror follows the clock of the samples, not the JVM's. */
#pragma once

#include "agent/shared/spans.h"
#include "attach/hotspot/code_cache.h"

struct blob_change {
    uint64_t time, address;
    struct blob *blob; /* NULL for an unload */
};

struct blob_mirror {
    struct code_cache *cache;
    struct spans blobs;
    struct blob_change *changes; /* an stb array; those from next_change on are still to come */
    size_t next_change;
};

/* Notes that, from time on, blob exists; or with NULL, that the one at address does not. */
void blob_mirror_change(struct blob_mirror *mirror, uint64_t time, uint64_t address, const struct blob *blob);

/* Applies the changes up to time. Invalidates the blobs found before. */
void blob_mirror_advance(struct blob_mirror *mirror, uint64_t time);

/* Valid until the next call of this or of blob_mirror_advance. */
struct blob *blob_mirror_find(struct blob_mirror *mirror, uint64_t pc);

void blob_mirror_free(struct blob_mirror *mirror);
