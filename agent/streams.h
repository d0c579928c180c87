/* Sends the code's history to each running `perf-java record`. Events only append to a buffer; a thread for
 * each stream does the sending, and ends the stream when the reader goes away. */
#pragma once

#include <stddef.h>

#include "agent/shared/wire.h"

#define STREAMS_MAX 8
#define STREAM_BUFFER_MAX ((size_t)32 << 20)

/* Stream numbers are never used twice, so a stream that has ended is simply not found. */
#define EVERY_STREAM 0
#define NO_STREAM 0

/* Keeps a duplicate of fd. Returns the stream's number, or -EBUSY past STREAMS_MAX. */
int64_t streams_open(int fd, bool with_code);

unsigned streams_count(void);
bool streams_are_flowing(void); /* whether any has yet to be ended */
bool streams_want_code(void);

/* Queues a record made of first and then rest. A stream that falls STREAM_BUFFER_MAX behind is ended. Only
 * a record for a single stream waits for room, so the JVM's event thread never does. A first of NULL says
 * that the record could not be made: a history with a hole would give wrong names, so the stream ends. */
void streams_put(int64_t stream, enum wire_type type, uint64_t time, const void *first, size_t first_size,
                 const void *rest, size_t rest_size);

/* Ends every stream but one, and waits up to patience nanoseconds for the readers to hang up. */
void streams_end(enum wire_end reason, int64_t spared, uint64_t patience);
