/* Gives the sampled blocks of one JVM their stacks and threads, with no help from the kernel's sampling. */
#pragma once

#include "agent/shared/native_memory_wire.h"
#include "attach/events/proc_records.h"
#include "attach/events/producer.h"
#include "attach/hotspot/threads/outer_ids.h"

struct native_stacks {
    struct event_sink *sink;
    struct sampled_jvm *jvm;
    struct proc_records mappings;
    uint64_t mappings_time; /* of the last full reading */
    bool has_fresh_mappings;
    struct outer_ids outer_ids;
    uint64_t next_search; /* for such an id */
    uint64_t *chain;
};

/* The JVM's memory can be read. */
struct native_stacks native_stacks_of(struct event_sink *sink, struct sampled_jvm *jvm);

/* Call it in each round, after the blocks have arrived and before they are described. */
void native_stacks_follow_mappings(struct native_stacks *stacks);

/* For native_blocks.describe. The sample lasts until the next call, and as long as the block. */
void native_stacks_describe(void *stacks, const struct wire_native_sample *block, struct raw_sample *sample);

void native_stacks_free(struct native_stacks *stacks);
