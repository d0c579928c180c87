#include "attach/events/waits/ledger/look_plan.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/shared/clock.h"

#define ADJUSTMENT_INTERVAL (250 * MILLISECOND)
#define SLOT_MAX (10 * SECOND)
#define SLOTS_IN_A_WAIT 8
#define GROWTH 1.4

/* The rings and the agents must not wait longer for the looks of one round. */
#define ROUND_TIME_MAX (20 * MILLISECOND)

/* What has been left of the budget pays for short bursts, such as the first walks, or an incident's start. */
#define SAVED_SECONDS 20
#define SAVINGS_MAX (500 * MILLISECOND)

/* The looks of long slots are made in batches, in which each costs half as much, as the caches are warm. */
#define BATCHED_SLOT (2 * SECOND)
#define BATCH_INTERVAL (230 * MILLISECOND)

/* After this long without work, a thread's slots grow faster. If it has never been seen at work, they do so
 * from the start. */
#define LONG_QUIET SECOND

/* For the looks at a sample of virtual threads. */
#define SAMPLE_SIZE 200
#define LOW_OVERHEAD_SAMPLE_SIZE 32
#define BUSY_SLOTS_FOR_A_SAMPLE 4
#define SAMPLE_SHARE 0.4

struct budget {
    uint64_t rate; /* up to which these figures hold */
    uint64_t shortest_busy_slot, shortest_idle_slot;

    /* CPU time in each second. */
    uint64_t for_each_jvm, for_all;

    /* A second, at threads that have not run lately. Each is one read of /proc. */
    uint64_t idle_looks;
};

static const struct budget usual_budget = { DEFAULT_LOOK_RATE,          SECOND / DEFAULT_LOOK_RATE,
                                            SECOND / DEFAULT_LOOK_RATE, 100 * MILLISECOND,
                                            100 * MILLISECOND,          400 };
static const struct budget always_on_budget = { 49, SECOND / 4, SECOND / 2, 4 * MILLISECOND, 10 * MILLISECOND,
                                                400 };

static struct budget budget_of(const struct look_plan *plan)
{
    struct budget usual = plan->pace->is_low_overhead ? always_on_budget : usual_budget;
    uint64_t rate = MAX(plan->rate, usual.rate);
    return (struct budget){ rate,
                            MAX(usual.shortest_busy_slot * usual.rate / rate, SECOND / plan->rate),
                            usual.shortest_idle_slot * usual.rate / rate,
                            usual.for_each_jvm * rate / usual.rate,
                            usual.for_all * rate / usual.rate,
                            usual.idle_looks * rate / usual.rate };
}

void look_plan_init(struct look_plan *plan, const struct pace *pace, uint64_t rate, uint64_t now)
{
    *plan = (struct look_plan){ .pace = pace, .rate = rate, .updated = now, .period_start = now };
    plan->busy_slot = budget_of(plan).shortest_busy_slot;
    look_plan_update(plan, now, 0, 0, 0);
}

/* Slots that have begun keep their length, so a change takes a slot to show, and goes only part of the way.
 */
static void adjust_slot(struct look_plan *plan, uint64_t shortest)
{
    double factor = plan->has_run_out ? GROWTH
                    : plan->spent < plan->allowed && plan->savings > plan->savings_max / 2
                        ? (1 + (double)plan->spent / (double)plan->allowed) / 2
                        : 1;
    plan->busy_slot = MAX(shortest, (uint64_t)MIN((double)plan->busy_slot * factor, SLOT_MAX));
    plan->allowed = plan->spent = 0;
    plan->has_run_out = false;
}

/* A further JVM brings its savings with it. */
static void pay(struct look_plan *plan, uint64_t now, uint64_t spent, uint64_t each_second)
{
    int64_t most = (int64_t)MIN(SAVED_SECONDS * each_second, SAVINGS_MAX);
    uint64_t allowed = (uint64_t)((double)each_second * (double)(now - plan->updated) / SECOND);
    plan->savings += MAX(most - plan->savings_max, 0) + (int64_t)allowed - (int64_t)spent;
    plan->savings = MIN(plan->savings, most);
    plan->savings_max = most;
    plan->has_run_out |= plan->savings < most / 8;
    plan->allowed += allowed;
    plan->spent += spent;
    plan->updated = now;
}

uint64_t look_plan_allowance(const struct look_plan *plan)
{
    return MIN((uint64_t)MAX(plan->savings, 0), ROUND_TIME_MAX);
}

void look_plan_update(struct look_plan *plan, uint64_t now, uint64_t spent, size_t threads, size_t jvms)
{
    struct budget budget = budget_of(plan);
    plan->for_each_jvm = MIN(budget.for_all / MAX(jvms, 1), budget.for_each_jvm);
    pay(plan, now, spent, MIN(budget.for_all, budget.for_each_jvm * MAX(jvms, 1)));
    if (now >= plan->period_start + MAX(ADJUSTMENT_INTERVAL, plan->busy_slot)) {
        adjust_slot(plan, budget.shortest_busy_slot);
        plan->period_start = now;
    }
    plan->idle_slot =
        MAX(MAX(plan->busy_slot, budget.shortest_idle_slot), threads * SECOND / budget.idle_looks);
    plan->longest_slot = MAX(plan->longest_slot, plan->idle_slot);
}

static uint64_t random_part(struct look_plan *plan, uint64_t whole)
{
    return (uint64_t)(erand48(plan->seed) * (double)whole);
}

struct look_slot look_plan_slot(struct look_plan *plan, uint64_t start, struct thread_past past)
{
    uint64_t patience = past.has_worked ? LONG_QUIET : 0;
    uint64_t likely_wait = MAX(past.quiet, MIN(past.between_runs / 2, SLOTS_IN_A_WAIT * plan->pace->round)),
             length = MIN(MAX(likely_wait / SLOTS_IN_A_WAIT, plan->busy_slot), plan->idle_slot);
    if (past.quiet > patience)
        length = MIN(MAX(length, 2 * (past.quiet - patience)), plan->idle_slot);
    uint64_t due = start + random_part(plan, length);
    return (struct look_slot){ start, start + length,
                               length >= BATCHED_SLOT ? MAX(start, due - due % BATCH_INTERVAL) : due };
}

bool look_plan_is_short(const struct look_plan *plan, struct look_slot slot)
{
    return slot.end - slot.start < plan->pace->round || slot.end - slot.start <= plan->busy_slot;
}

size_t look_plan_sample_size(const struct look_plan *plan)
{
    return plan->pace->is_low_overhead ? LOW_OVERHEAD_SAMPLE_SIZE : SAMPLE_SIZE;
}

uint64_t look_plan_sample_pause(struct look_plan *plan, uint64_t cost, bool is_retry)
{
    double paid = (double)cost * SECOND / (SAMPLE_SHARE * (double)plan->for_each_jvm);
    uint64_t shortest = is_retry ? 0 : BUSY_SLOTS_FOR_A_SAMPLE * plan->busy_slot,
             mean = (uint64_t)MIN(MAX(paid, (double)shortest), SLOT_MAX);
    plan->longest_slot = MAX(plan->longest_slot, mean);
    return mean / 2 + random_part(plan, mean);
}

uint64_t look_plan_pause(struct look_plan *plan, bool has_busy_threads)
{
    uint64_t longest = has_busy_threads ? MIN(plan->busy_slot, plan->pace->round) : plan->pace->round;
    return longest - random_part(plan, longest / 4);
}
