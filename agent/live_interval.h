/* The interval of `-e live`. A leak is a small part of all that is allocated, and so needs many samples. What
 * they cost depends on the depth of their stacks. So by default the interval is the shortest power of two
 * that keeps their cost within a budget. Each sample is weighed by the interval that it was taken with. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/shared/clock.h"

/* The samples may cost this much in each period: 3% of one core. */
#define LIVE_BUDGET (3 * MILLISECOND)
#define LIVE_BUDGET_PERIOD (100 * MILLISECOND)

/* Costs are in nanoseconds, and reckoned: a clock would also count safepoints and waits for a CPU. This is
 * the cost of each of the JVM's samples, whether we take it or not. */
#define COST_OF_EVENT 500

/* A sample with a few frames takes 2 microseconds more, and each further frame up to two. Those frames are
 * charged threefold, so that a large application, with its deep stacks, pays a third of the budget. */
static inline uint64_t cost_of_stack(int depth)
{
    return 2000 + 6000 * (uint64_t)(depth > 4 ? depth - 4 : 0);
}

struct live_interval {
    _Atomic uint64_t bytes;
    bool adapts;
    _Atomic uint64_t spent, since;
};

/* asked is in bytes, or LIVE_INTERVAL_ADAPTS. Call it after distances_begin. */
void live_interval_begin(struct live_interval *interval, uint64_t asked);

/* On any thread. The application's threads lengthen the interval themselves, and so at once. */
void live_interval_charge(struct live_interval *interval, uint64_t cost);

/* Shortens it if there is budget to spare. Call it several times a period. */
void live_interval_relax(struct live_interval *interval, uint64_t now);
