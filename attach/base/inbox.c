#include "attach/base/inbox.h"

#include <errno.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"

#define READ_SIZE ((size_t)256 * 1024)

void inbox_compact(struct inbox *inbox)
{
    if (inbox->start == 0)
        return;
    inbox->end -= inbox->start;
    memmove(inbox->bytes, inbox->bytes + inbox->start, inbox->end);
    inbox->start = 0;
}

ssize_t inbox_fill(struct inbox *inbox)
{
    inbox_compact(inbox);
    if (inbox->capacity - inbox->end < READ_SIZE) {
        inbox->capacity = 2 * inbox->end + READ_SIZE;
        inbox->bytes = must_realloc(inbox->bytes, inbox->capacity);
    }
    ssize_t got = read(inbox->fd, inbox->bytes + inbox->end, READ_SIZE);
    if (got < 0)
        return -errno;
    inbox->end += (size_t)got;
    return got;
}

void inbox_close(struct inbox *inbox)
{
    close_fd(&inbox->fd);
    free(inbox->bytes);
    *inbox = (struct inbox){ .fd = -1 };
}
