/* How much longer than it was asked for the sampling interval gets under load. Each sample carries its own
 * interval, so a longer one adds noise but no bias. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A sample's work is counted in bytes of stack. Its other steps take about as long as copying these. */
#define WORK_OF_SAMPLE ((uint64_t)16 << 10)

struct pace {
    uint64_t asked_interval;
    unsigned doublings; /* for the sake of the work */
};

/* The interval for the next round. work is that of all samples in the last elapsed nanoseconds. */
uint64_t pace_next_interval(struct pace *pace, uint64_t work, uint64_t elapsed, size_t live_count);

/* The interval for one sample. A burst can use up the stack buffers before the round ends. */
uint64_t pace_in_burst(uint64_t interval, unsigned unsent_count);
