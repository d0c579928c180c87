/* What stood at an address at a given time, in one JVM. */
#pragma once

#include "agent/shared/symtab.h"
#include "attach/base/error.h"
#include "attach/store/history/format.h"

/* A load, or for a replayed blob one of the parts that the stubs in it leave over. */
struct code {
    const struct wire_load *load;
    uint64_t start, size;
    uint64_t loaded, unloaded;      /* when we heard of it; unloaded is UINT64_MAX if never */
    uint64_t earliest;              /* when it may really have begun to run */
    uint64_t first_sample, samples; /* see sample_counts_take */
};

struct history {
    struct history_head head;
    uint64_t ended;
    enum wire_end end;
    struct code *codes; /* an stb array, in order of loading */
    struct {
        uint64_t key;
        uint32_t *value;
    } * buckets;
    struct symtab *best_map; /* see best_map.h */
    const char *bytes;
    size_t size, whole_size; /* whole_size leaves out a damaged end */
};

/* bytes is aligned to 8 and must outlive history. Takes what is whole of a damaged file; then end is
 * END_CUT. Call history_free in any case. */
int history_parse(struct history *history, const char *bytes, size_t size, const char *name,
                  struct error *err);
void history_free(struct history *history);

/* Returns NULL if there was no code, or if it cannot be told which. The JVM queues its events, so code runs a
 * little before the agent hears of it. The answer therefore depends on the next load at that address too:
 *  - If nothing stood there, it is the next load, provided that this came soon enough or by a replay.
 *  - If the next load cannot have run yet, it is the code that stood there.
 *  - Otherwise, if a stub stood there, it is the next load. If a method did, it is that method only if its
 *    unload came after the sample and was not queued together with the load. */
struct code *history_find(struct history *history, uint64_t address, uint64_t time);

/* Likewise, and gives the latest time up to which the answer is sure to stay the same. */
struct code *history_find_until(struct history *history, uint64_t address, uint64_t time, uint64_t *until);

/* False for a time outside the recording: the samples are from another one. */
bool history_covers(const struct history *history, uint64_t time);
