/* Buffers what arrives on a socket or pipe until a whole record is there. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct inbox {
    int fd;
    char *bytes;
    size_t start, end, capacity; /* what is unread lies between start and end */
};

/* Moves what is unread to the front, which is aligned to 8. */
void inbox_compact(struct inbox *inbox);

/* Compacts, and reads once. Returns the number of bytes, 0 at the end, or a negative errno such as -EAGAIN.
 */
ssize_t inbox_fill(struct inbox *inbox);
void inbox_close(struct inbox *inbox);
