/* One running `perf-java record -e alloc`, `-e live`, or both. A thread of ours takes the JVM's capability,
 * answers the request, sends the samples, and gives the capability back when the reader has stopped, stalled
 * or died. */
#pragma once

#include "agent/allocation_samples.h"
#include "agent/shared/wire.h"

/* Keeps a duplicate of fd, on which the answer follows. Returns -EBUSY if there is a stream already, and
 * -EAGAIN if that is about to end. The JVM is running. */
int allocation_stream_open(int fd, struct sample_intervals intervals);

/* Waits up to patience nanoseconds for it to have answered. */
void allocation_stream_await_start(uint64_t patience);

bool allocation_stream_is_open(void);

/* Waits up to patience nanoseconds for the last samples to be sent. */
void allocation_stream_end(enum wire_end reason, uint64_t patience);
