/* The part of a thread's ledger for the time that it was ready to run, but had no CPU. */
#pragma once

#include "attach/events/waits/ledger/ledger_output.h"

struct queued_time {
    uint64_t time, throttled_time, since; /* what has been counted, and not yet written */
    uint64_t throttled;                   /* the cgroup's count, as far as it cannot concern later time */
    struct kept_stack place;              /* where the thread was last seen ready to run */
};

/* throttled is the cgroup's count by now, as cpu_quota_throttled_time gives it. */
void queued_time_count(struct queued_time *queue, uint64_t time, uint64_t since, uint64_t throttled);

/* Whether it is large enough for a sample, and has a stack or has waited long enough for one. running and
 * waiting are the thread's last stacks of those kinds, which serve where place has no frames. */
bool queued_time_is_due(const struct queued_time *queue, const struct ledger_output *output, bool was_seen,
                        const struct kept_stack *running, const struct kept_stack *waiting);

void queued_time_write(struct queued_time *queue, struct ledger_output *output,
                       const struct kept_stack *running, const struct kept_stack *waiting);
