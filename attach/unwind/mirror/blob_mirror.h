/* A mirror of the blobs in a JVM's code cache. Each is copied when the agent announces it, or else when a
 * sample first meets it, so that it still walks after the JVM has freed it. The mirror follows the clock of
 * the samples, not the JVM's. */
#pragma once

#include "agent/shared/hash_set.h"
#include "agent/shared/spans.h"
#include "attach/hotspot/code/code_cache.h"
#include "attach/unwind/mirror/code_bytes.h"
#include "attach/unwind/mirror/code_watch.h"

struct blob_change {
    uint64_t time, address;
    struct blob *blob; /* NULL for an unload */
};

struct blob_mirror {
    struct code_cache *cache;
    struct code_bytes *bytes;
    struct spans blobs;
    struct blob_change *changes; /* an stb array; those from next_change on are still to come */
    size_t next_change;

    struct code_watch *watch; /* borrowed; NULL if the agent reports the changes */
    uint64_t time, sure_from; /* the latter is the watch's, as of its last look */

    /* By pc. Nothing is taken out, so a blob that goes is not freed, but emptied and kept for the next one.
     */
    struct blob **recent;
    unsigned recent_bits;
    struct blob **spare;
};

/* Notes that, from time on, blob exists; or with NULL, that the one at address does not. */
void blob_mirror_change(struct blob_mirror *mirror, uint64_t time, uint64_t address, const struct blob *blob);

/* Applies the changes up to time. Invalidates the blobs found before. */
void blob_mirror_advance(struct blob_mirror *mirror, uint64_t time);

static inline bool blob_mirror_trusts(const struct blob_mirror *mirror, const struct blob *blob)
{
    return blob->ran >= mirror->sure_from || blob->checked >= mirror->time;
}

/* A later sample has met it, and this one may be in code that was freed to make room for it. */
static inline bool blob_mirror_is_too_new(const struct blob_mirror *mirror, const struct blob *blob)
{
    return mirror->time < mirror->sure_from && mirror->time < blob->met;
}

/* The blob at pc, if it has been found there lately; or NULL. */
static inline struct blob *blob_mirror_recall(const struct blob_mirror *mirror, uint64_t pc)
{
    struct blob *blob = mirror->recent[hash_slot(pc, mirror->recent_bits)];
    return blob && pc >= blob->start && pc < blob->end && blob_mirror_trusts(mirror, blob) &&
                   !blob_mirror_is_too_new(mirror, blob)
               ? blob
               : NULL;
}

/* Valid until the next call of this or of blob_mirror_advance. */
struct blob *blob_mirror_find(struct blob_mirror *mirror, uint64_t pc);

/* Has the watch read its counts. */
void blob_mirror_look(struct blob_mirror *mirror);

/* Forgets all blobs. */
void blob_mirror_clear(struct blob_mirror *mirror);

void blob_mirror_free(struct blob_mirror *mirror);
