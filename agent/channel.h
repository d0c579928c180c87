/* The connection back to perf-java. The attach protocol carries only a number, so answers go this way. */
#pragma once

#include <stddef.h>

#include "agent/shared/wire.h"

/* Returns a descriptor or a negative errno. Does not wait. */
int channel_connect(const char *path);

/* These fail with -ETIMEDOUT when the reader takes nothing for five seconds. They raise no SIGPIPE. */
int channel_send(int fd, const void *bytes, size_t size);
int channel_send_record(int fd, enum wire_type type, const void *payload, size_t size);
int channel_send_dated_record(int fd, enum wire_type type, uint64_t time, const void *payload, size_t size);
