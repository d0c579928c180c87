#include "attach/events/pauses/hit_budget.h"

#include <sys/param.h>

#include "agent/shared/clock.h"

/* A collection has ten. The margin keeps a steady load from turning the breakpoints on and off. */
#define HITS_PER_SAFEPOINT 12

/* How long the allowance takes to cover one hit. */
static uint64_t time_to_pay(const struct hit_budget *budget)
{
    return MAX(budget->hit_cost * SECOND / budget->allowance, 1);
}

void hit_budget_charge(struct hit_budget *budget, uint64_t time)
{
    budget->paid_at = MAX(budget->paid_at, time) + time_to_pay(budget);
    budget->counted_at = 0;
}

bool hit_budget_is_spent(const struct hit_budget *budget, uint64_t now)
{
    return budget->paid_at > now + SECOND;
}

bool hit_budget_has_recovered(struct hit_budget *budget, uint64_t now, uint64_t count)
{
    if (!budget->paid_at)
        return true;
    if (budget->counted_at && now < budget->counted_at + SECOND)
        return false;
    uint64_t affordable = (now - budget->counted_at) / (HITS_PER_SAFEPOINT * time_to_pay(budget));
    bool is_calm = budget->counted_at && count - budget->count <= affordable;
    budget->counted_at = now;
    budget->count = count;
    return is_calm && now >= budget->paid_at;
}
