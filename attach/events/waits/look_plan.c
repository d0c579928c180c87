#include "attach/events/waits/look_plan.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/shared/clock.h"

/* For all threads together, at the default rate. A look at one that has not run takes one read of /proc; at
 * one that has, some twenty times as much. */
#define IDLE_LOOKS_A_SECOND 1000
#define BUSY_LOOKS_A_SECOND 2000

static uint64_t slot_for(const struct look_plan *plan, size_t threads, uint64_t budget)
{
    if (plan->rate > DEFAULT_LOOK_RATE)
        budget = budget * plan->rate / DEFAULT_LOOK_RATE;
    return threads * plan->rate > budget ? threads * SECOND / budget : SECOND / plan->rate;
}

void look_plan_update(struct look_plan *plan, size_t threads, size_t busy)
{
    plan->busy_slot = slot_for(plan, busy, BUSY_LOOKS_A_SECOND);
    plan->idle_slot = slot_for(plan, threads, IDLE_LOOKS_A_SECOND);
}

struct look_slot look_plan_slot(struct look_plan *plan, uint64_t start, bool is_busy, uint64_t watched)
{
    uint64_t length = is_busy ? plan->busy_slot : MIN(plan->idle_slot, MAX(plan->busy_slot, watched));
    return (struct look_slot){ start, start + length,
                               start + (uint64_t)(erand48(plan->seed) * (double)length) };
}
