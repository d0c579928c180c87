#include "attach/events/gauges/allocation_total.h"

#include <sys/param.h>

/* Resting threads can allocate about this much, or for this many readings, before it is noticed. */
#define UNEXPLAINED_BYTES_MAX ((uint64_t)4 << 20)
#define PARTIAL_READINGS_MAX 10

/* Between collections, the heap grows by what the threads allocate. A thread that has ended can have left its
 * address to a new one, which then passes for resting. */
bool allocation_total_needs_all(const struct allocation_total *total, const struct jvm_totals *now,
                                const struct thread_gains *gains)
{
    const struct jvm_totals *last = &total->last;
    uint64_t expected = total->heap_then + total->bytes_since + gains->bytes;
    return !total->has_begun || now->heap_used == GAUGE_UNKNOWN || total->heap_then == GAUGE_UNKNOWN ||
           now->collections != last->collections || now->exited_bytes != last->exited_bytes ||
           now->threads_started != last->threads_started || total->readings_since >= PARTIAL_READINGS_MAX ||
           MAX(expected, now->heap_used) - MIN(expected, now->heap_used) > UNEXPLAINED_BYTES_MAX;
}

/* What threads allocated between their last reading and their end, or in a life that no reading saw. */
static uint64_t unread_bytes(struct allocation_total *total, const struct jvm_totals *now,
                             const struct thread_gains *gains)
{
    const struct jvm_totals *last = &total->last;
    if (now->exited_bytes == GAUGE_UNKNOWN || now->exited_bytes < last->exited_bytes) {
        bool has_seen_all = gains->ended == 0 && now->threads_started != GAUGE_UNKNOWN &&
                            now->threads_started - last->threads_started <= gains->begun;
        return has_seen_all ? 0 : GAUGE_UNKNOWN;
    }
    uint64_t exited = now->exited_bytes - last->exited_bytes,
             counted = total->counted_early + gains->bytes_of_ended;
    total->counted_early = counted - MIN(counted, exited);
    return exited - MIN(counted, exited);
}

uint64_t allocation_total_advance(struct allocation_total *total, const struct jvm_totals *now,
                                  const struct thread_gains *gains, bool has_read_all)
{
    uint64_t unread = total->has_begun ? unread_bytes(total, now, gains) : GAUGE_UNKNOWN;
    total->has_begun = true;
    total->last = *now;
    total->bytes_since += gains->bytes;
    total->readings_since++;
    if (has_read_all) {
        total->heap_then = now->heap_used;
        total->bytes_since = total->readings_since = 0;
    }
    return unread == GAUGE_UNKNOWN ? GAUGE_UNKNOWN : gains->bytes + unread;
}
