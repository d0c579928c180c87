/* When to look at each thread. A thread's time is cut into slots, with one look at a random point of each,
 * which then stands for the whole slot. A slot's length is settled before it begins, so it may follow what
 * the thread did earlier without biasing the result. One plan serves all JVMs, and keeps the looks at all of
 * them within one budget of CPU time. */
#pragma once

#include "attach/events/sampling.h"

#define DEFAULT_LOOK_RATE 99
#define LOOK_RATE_MAX 1000

struct look_plan {
    uint64_t busy_slot, idle_slot;
    uint64_t longest_slot; /* so far */

    const struct pace *pace;
    uint64_t rate;                /* looks a second at each thread, as far as the budget allows */
    uint64_t period_start, spent; /* the CPU time since the slots were last adjusted */
    unsigned short seed[3];
};

struct look_slot {
    uint64_t start, end, due;
};

/* A rate above the default raises the budget. */
void look_plan_init(struct look_plan *plan, const struct pace *pace, uint64_t rate, uint64_t now);

/* After each round, which took this much CPU time for so many threads in so many JVMs. */
void look_plan_update(struct look_plan *plan, uint64_t now, uint64_t spent, size_t threads, size_t jvms);

/* One look does not tell an idle thread from a busy one that it caught waiting. So a slot is no longer than
 * the time for which the thread has been watched, or than a busy one's. */
struct look_slot look_plan_slot(struct look_plan *plan, uint64_t start, bool is_busy, uint64_t watched);

/* The time until the next round. It varies, so that the looks do not fall into step with a timer. */
uint64_t look_plan_pause(struct look_plan *plan, bool has_busy_threads);
