/* Turns what one JVM's agent says of allocations into samples, whose frames that JVM's history names. */
#pragma once

#include "attach/hotspot/heap/java_strings.h"
#include "attach/store/raw_sample.h"
#include "attach/unwind/mirror/invented_names.h"

/* All virtual threads count as this one: most have no name, and which carrier ran them is chance. */
#define VIRTUAL_THREADS "[virtual threads]"

/* Set interval, and leave the rest zero. */
struct allocations {
    uint64_t interval;
    uint64_t lost;
    bool has_virtual_threads;

    struct known_site {
        uint64_t key;
        uint64_t address, described;
    } * sites;
    uint64_t swept;
    uint64_t *chain;
    char thread_name[JAVA_TEXT_MAX + 1];
};

/* Takes a record of the agent's. Returns 1 if that gives a sample, which lasts until the next call; 0; or
 * -EPROTO. */
int allocations_take(struct allocations *allocations, struct invented_names *invented,
                     const struct wire_head *record, struct raw_sample *sample);

/* The bytes that one sampled object of this size stands for. */
uint64_t allocation_weight(uint64_t size, uint64_t interval);

void allocations_free(struct allocations *allocations);
