/* The bytes in use in a JVM's heap, as its collector counts them: with garbage, and with whole TLABs. */
#pragma once

#include "attach/hotspot/hsperfdata.h"
#include "attach/hotspot/jvm.h"

/* A word in the JVM's memory, which is added to the sum or taken from it. */
struct heap_term {
    uint64_t address;
    bool is_subtracted;
};

/* Returns an stb array, which is NULL for a collector that we do not know. Call it once the heap, which is at
 * that address, has been set up. */
struct heap_term *heap_usage_terms(struct jvm *jvm, uint64_t heap, const struct live_counters *counters);
