/* One running `perf-java record -e nativemem`. A thread of ours puts the hooks in, answers the request, sends
 * the samples, and takes the hooks out when the reader has stopped, stalled or died. The JVM knows nothing of
 * this: there is no JVMTI environment. */
#pragma once

#include "agent/shared/wire.h"

/* Keeps a duplicate of fd, on which the answer follows. Returns -EBUSY if there is a stream already, and
 * -EAGAIN if that is about to end. */
int native_memory_stream_open(int fd, uint64_t interval);

/* Waits up to patience nanoseconds for it to have answered. */
void native_memory_stream_await_start(uint64_t patience);

bool native_memory_stream_is_open(void);

/* Waits up to patience nanoseconds for the last records to be sent. */
void native_memory_stream_end(enum wire_end reason, uint64_t patience);
