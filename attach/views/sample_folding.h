/* Names the stacks of a recording: Java code by address and time, with its inlined frames; the rest by perf.
 */
#pragma once

#include "attach/recording/recording.h"
#include "attach/views/profile.h"

struct stacks_summary {
    uint64_t without_history; /* samples in generated code that only a map file could name */
    uint64_t other_events;    /* samples that were left out, since they count another event than the first */
};

int stacks_read(struct profile *profile, enum side side, struct recording *recording,
                struct stacks_summary *summary, struct error *err);
