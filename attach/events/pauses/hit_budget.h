/* Keeps what breakpoints cost a JVM within a share of its time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set the first two members, and leave the rest zero. Times are in nanoseconds. */
struct hit_budget {
    uint64_t allowance; /* for each second */
    uint64_t hit_cost;
    uint64_t paid_at; /* when the allowance will have covered all hits so far */

    /* While the breakpoints are off: when the JVM's safepoints were last counted, or 0, and their number. */
    uint64_t counted_at, count;
};

void hit_budget_charge(struct hit_budget *budget, uint64_t time);

/* Whether the hits are ahead of the allowance by more than a second's worth. */
bool hit_budget_is_spent(const struct hit_budget *budget, uint64_t now);

/* To be asked often while the breakpoints are off, with the JVM's count of safepoints. True if the past hits
 * are paid for, and the safepoints of the last second would have been within the allowance. */
bool hit_budget_has_recovered(struct hit_budget *budget, uint64_t now, uint64_t count);
