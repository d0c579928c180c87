#include "attach/events/waits/ledger/queued_time.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/hotspot/code/load_record.h"

/* For time in the queue that no look has seen. */
#define WRITING_INTERVAL (250 * MILLISECOND)

/* The kernel counts both kinds as one, so the quota gets the blame for as long as it has stalled the cgroup.
 */
void queued_time_count(struct queued_time *queue, uint64_t time, uint64_t since, uint64_t throttled)
{
    if (queue->time + queue->throttled_time == 0)
        queue->since = since;
    uint64_t stalled = MIN(time, throttled - queue->throttled);
    queue->throttled += stalled;
    queue->throttled_time += stalled;
    queue->time += time - stalled;
}

/* A look that has found no frames saw the thread in Java code. If no look saw it ready at all, it has only
 * had the short delays that follow its waits. */
static const struct kept_stack *choose_stack(const struct queued_time *queue,
                                             const struct ledger_output *output,
                                             const struct kept_stack *running,
                                             const struct kept_stack *waiting)
{
    bool was_seen = queue->place.time && queue->place.time + output->sink->patience >= output->now;
    if (kept_stack_is_recent(&queue->place, output))
        return &queue->place;
    if (!was_seen && kept_stack_is_recent(waiting, output))
        return waiting;
    return kept_stack_is_recent(running, output) ? running : was_seen ? &queue->place : NULL;
}

bool queued_time_is_due(const struct queued_time *queue, const struct ledger_output *output, bool was_seen,
                        const struct kept_stack *running, const struct kept_stack *waiting)
{
    if (queue->time + queue->throttled_time < MILLISECOND)
        return false;
    const struct kept_stack *stack = choose_stack(queue, output, running, waiting);
    uint64_t delay = !stack || !kept_stack_is_recent(stack, output) ? output->sink->patience / 4
                     : was_seen                                     ? 0
                                                                    : WRITING_INTERVAL;
    return queue->since + delay <= output->now;
}

void queued_time_write(struct queued_time *queue, struct ledger_output *output,
                       const struct kept_stack *running, const struct kept_stack *waiting)
{
    const struct kept_stack *stack = choose_stack(queue, output, running, waiting);
    struct time_span span = span_between(MAX(queue->since, output->start), output->now);
    ledger_output_write(output, queue->throttled_time,
                        (struct raw_sample){ .span = span, .state = STATE_THROTTLED }, stack, THROTTLED);
    ledger_output_write(output, queue->time, (struct raw_sample){ .span = span, .state = STATE_CPU_QUEUE },
                        stack, WAITING_FOR_CPU);
    queue->time = queue->throttled_time = 0;
}
