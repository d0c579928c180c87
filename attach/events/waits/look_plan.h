/* When to look at each thread. A thread's time is cut into slots, with one look at a random point of each,
 * which then stands for the whole slot. A slot's length is settled before it begins, so it may follow what
 * the thread did earlier without biasing the result. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEFAULT_LOOK_RATE 99
#define LOOK_RATE_MAX 1000

struct look_plan {
    uint64_t rate; /* looks a second at each thread, as far as the budget allows */
    uint64_t busy_slot, idle_slot;
    unsigned short seed[3];
};

struct look_slot {
    uint64_t start, end, due;
};

/* Spreads the budget over this many threads, of which so many have run lately. A rate above the default
 * raises it. */
void look_plan_update(struct look_plan *plan, size_t threads, size_t busy);

/* One look does not tell an idle thread from a busy one that it caught waiting. So a slot is no longer than
 * the time for which the thread has been watched, or than a busy one's. */
struct look_slot look_plan_slot(struct look_plan *plan, uint64_t start, bool is_busy, uint64_t watched);
