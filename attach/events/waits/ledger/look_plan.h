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
    int64_t savings, savings_max; /* the CPU time that may be spent; it grows by the budget */
    uint64_t for_each_jvm;        /* the budget of one, in CPU time a second */
    uint64_t updated;
    uint64_t period_start, allowed, spent; /* since the slots were last adjusted */
    bool has_run_out;                      /* the savings nearly have, in that time */
    unsigned short seed[3];
};

struct look_slot {
    uint64_t start, end, due;
};

/* A rate above the default raises the budget. */
void look_plan_init(struct look_plan *plan, const struct pace *pace, uint64_t rate, uint64_t now);

/* After each round, which took this much CPU time for so many threads in so many JVMs. */
void look_plan_update(struct look_plan *plan, uint64_t now, uint64_t spent, size_t threads, size_t jvms);

/* How long the next round may take. Looks that it leaves are made later, and then stand for longer. */
uint64_t look_plan_allowance(const struct look_plan *plan);

/* What a thread's slots depend on. */
struct thread_past {
    uint64_t quiet;        /* since it was last found at work, or else since it is watched */
    uint64_t between_runs; /* the mean time between its runs, when it last had some */
    bool has_worked;
};

/* A slot grows with the wait that it is likely to fall into, so that long waits cost few looks. */
struct look_slot look_plan_slot(struct look_plan *plan, uint64_t start, struct thread_past past);

/* Whether the slot needs more rounds than the recorder makes anyway, or as many as the budget allows. */
bool look_plan_is_short(const struct look_plan *plan, struct look_slot slot);

/* How many virtual threads a look takes in a JVM. */
size_t look_plan_sample_size(const struct look_plan *plan);

/* The time until the next such look, if each costs this much CPU time. It varies, and leaves most of the
 * budget to the platform threads. is_retry: the last one has failed. */
uint64_t look_plan_sample_pause(struct look_plan *plan, uint64_t cost, bool is_retry);

/* The time until the next round. It varies, so that the looks do not fall into step with a timer. */
uint64_t look_plan_pause(struct look_plan *plan, bool has_busy_threads);
