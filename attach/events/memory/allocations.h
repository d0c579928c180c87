/* Turns what one JVM's agent says of allocations into samples, whose frames that JVM's history names. */
#pragma once

#include "attach/events/memory/pool_balances.h"
#include "attach/hotspot/heap/java_strings.h"
#include "attach/store/raw_sample.h"
#include "attach/unwind/mirror/invented_names.h"

/* Set balances.interval, and leave the rest zero. */
struct allocations {
    struct pool_balances balances;
    uint64_t lost, lost_live;
    bool has_virtual_threads;

    struct known_site {
        uint64_t key;
        uint64_t address, described;
    } * sites;
    uint64_t swept, latest;
    uint64_t *chain;
    char thread_name[JAVA_TEXT_MAX + 1];
};

/* Takes a record of the agent's. Returns 1 if that gives a sample, which lasts until the next call; 0; or
 * -EPROTO. The sample of an allocation that is_only_live has no weight. */
int allocations_take(struct allocations *allocations, struct invented_names *invented,
                     const struct wire_head *record, struct raw_sample *sample);

/* Gives the bytes that have no stack, as samples that last until the next call. Call it until it returns
 * false: once the sample of each record has been used, and after pool_balances_settle. */
bool allocations_next_unsampled(struct allocations *allocations, struct invented_names *invented,
                                struct raw_sample *sample);

/* The bytes that one sampled object of this size stands for. distance is that of struct wire_allocation. */
uint64_t allocation_weight(uint64_t size, uint64_t distance, uint64_t interval);

void allocations_free(struct allocations *allocations);
