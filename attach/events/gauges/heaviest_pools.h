/* Sums the threads' gains by pool. */
#pragma once

#include "attach/events/gauges/thread_bytes.h"
#include "attach/hotspot/threads/java_threads.h"
#include "attach/store/timeline.h"

/* Names the threads that have gained, as far as that is due. total is the sum of their gains. */
void heaviest_pools_name_threads(struct thread_bytes *meter, struct java_threads *threads, uint64_t total);

/* Fills in the reading's pools, whose texts last until the meter's next reading. A thread without a name is
 * in no pool. */
void heaviest_pools_find(const struct thread_bytes *meter, struct gauge_reading *reading);
