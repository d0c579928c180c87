/* Decides when resting threads must be read, and what all threads have allocated, with those that have
 * ended. It does no I/O. */
#pragma once

#include "attach/events/gauges/thread_bytes.h"
#include "attach/store/timeline.h"

/* What the JVM tells of itself as a whole, just before its threads are read. Any can be GAUGE_UNKNOWN. */
struct jvm_totals {
    uint64_t heap_used, collections;
    uint64_t exited_bytes; /* of all threads that have ended */
    uint64_t threads_started;
};

/* All zero before the first reading. */
struct allocation_total {
    bool has_begun;
    struct jvm_totals last;

    /* Since all threads were last read. */
    uint64_t heap_then, bytes_since, readings_since;

    uint64_t counted_early; /* bytes of ended threads that exited_bytes does not have yet */
};

/* gains are those of the active threads. */
bool allocation_total_needs_all(const struct allocation_total *total, const struct jvm_totals *now,
                                const struct thread_gains *gains);

/* Returns the bytes since the last call, or GAUGE_UNKNOWN. */
uint64_t allocation_total_advance(struct allocation_total *total, const struct jvm_totals *now,
                                  const struct thread_gains *gains, bool has_read_all);
