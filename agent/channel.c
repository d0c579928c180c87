#include "agent/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/shared/clock.h"

#define STALL_LIMIT_MS 5000

int channel_connect(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;
    int rc = -errno;
    close(fd);
    return rc;
}

int channel_send(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size > 0;) {
        ssize_t sent = send(fd, at, size, MSG_NOSIGNAL);
        if (sent >= 0) {
            at += sent;
            size -= (size_t)sent;
        } else if (errno != EAGAIN && errno != EINTR) {
            return -errno;
        } else if (poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, STALL_LIMIT_MS) == 0) {
            return -ETIMEDOUT;
        }
    }
    return 0;
}

int channel_send_record(int fd, enum wire_type type, const void *payload, size_t size)
{
    return channel_send_dated_record(fd, type, clock_now(), payload, size);
}

int channel_send_dated_record(int fd, enum wire_type type, uint64_t time, const void *payload, size_t size)
{
    static const char padding[8];
    struct wire_head head = { .size = (uint32_t)size, .type = type, .time = time };
    int rc = channel_send(fd, &head, sizeof(head));
    if (rc == 0)
        rc = channel_send(fd, payload, size);
    return rc < 0 ? rc : channel_send(fd, padding, -size & 7);
}
