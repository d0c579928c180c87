/* Who was behind a loss of time. Each of these returns NULL if the evidence names nobody. */
#pragma once

#include "attach/diagnosis/evidence.h"

/* The time in window beyond what the spot has elsewhere, if there is enough time elsewhere to tell. */
double spot_excess(const struct evidence *evidence, const struct spot *spot, struct window window);

/* The one of these spots with the most time in window. */
const struct spot *heaviest_spot(struct spot *const *spots, size_t count, struct window window);

/* Where a pool ran most. */
const struct spot *hottest_spot(const struct pool *pool, struct window window);

/* The holder that these spots waited for most, with a stack if it was seen with one. */
const struct spot *main_holder(struct spot *const *spots, size_t count, struct window window);

/* Nothing records who has a permit, or who is to deliver a result. This is the likeliest: the work that went
 * on while waiter waited. */
const struct spot *likely_blocker(const struct evidence *evidence, const struct spot *waiter,
                                  struct window window);

/* Where virtual threads were pinned most. Sets *ms to the time for which any were. */
const struct spot *main_pinning(const struct evidence *evidence, struct window window, double *ms);

const struct spot *caller_of_system_gc(const struct evidence *evidence, struct window window);

/* The method to blame for what a spot does. A helper that sleeps or reads for many callers is not to blame.
 */
const char *method_to_blame(const struct evidence *evidence, const struct spot *spot);
