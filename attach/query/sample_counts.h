/* Counts how many of a recording's samples are named and whole. */
#pragma once

#include "attach/query/samples.h"

struct event_counts {
    uint64_t samples;
    uint64_t weight;           /* for perf's events, of the one that views show */
    uint64_t generated, named; /* samples that fell in generated code, and those of them with a name */
    uint64_t broken, truncated, too_deep, without_stack; /* for an event of our own, by weight */
    uint64_t by_state[STATE_COUNT];                      /* weights */
};

struct sample_counts {
    uint64_t samples, lost;
    uint64_t misnamed; /* samples of the kernel's that the best map gives another name */
    struct event_counts of[EVENT_TYPE_COUNT];
};

/* Set the first two members, and leave the rest zero. */
struct sample_counter {
    struct recording *recording;
    uint64_t depth_limit; /* the most frames that a stack could have, or 0 for stacks that we walked */
    struct sample_counts counts;
    struct hit_count *hits;
};

/* Also counts the samples of each code in the histories, with those in which it is a caller. */
void sample_counter_add(struct sample_counter *counter, const struct sample *sample);
struct sample_counts sample_counter_finish(struct sample_counter *counter);

/* All of that, in a pass of its own. */
struct sample_counts sample_counts_take(struct recording *recording, uint64_t depth_limit);
