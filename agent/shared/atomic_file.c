#include "agent/shared/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/shared/clock.h"

/* glibc 2.17 has neither renameat2 nor this flag. */
#define EXCHANGE_FLAG 2

int atomic_file_open(struct atomic_file *file, int dir, const char *path, mode_t mode)
{
    file->dir = dir;
    file->path = path;
    for (int attempt = 0; attempt < 16; attempt++) {
        int size =
            snprintf(file->temporary, sizeof(file->temporary), "%s.%x.tmp", path, (unsigned)clock_now());
        if (size >= (int)sizeof(file->temporary))
            return -ENAMETOOLONG;
        file->fd = openat(dir, file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file->fd >= 0)
            return 0;
        if (errno != EEXIST)
            break;
    }
    return -errno;
}

static bool exchange(const struct atomic_file *file)
{
#ifdef SYS_renameat2
    return syscall(SYS_renameat2, file->dir, file->temporary, file->dir, file->path, EXCHANGE_FLAG) == 0;
#else
    return false;
#endif
}

/* Renaming over a file makes ext4 write the new one to disk first, which takes longer than the dump. An
 * exchange is just as atomic and does not. */
static int publish(const struct atomic_file *file)
{
    if (!exchange(file))
        return renameat(file->dir, file->temporary, file->dir, file->path) == 0 ? 0 : -errno;
    if (unlinkat(file->dir, file->temporary, 0) == 0)
        return 0;
    int rc = -errno;
    exchange(file); /* it was a directory: put it back */
    return rc;
}

int atomic_file_finish(struct atomic_file *file, int rc)
{
    if (close(file->fd) < 0 && rc == 0)
        rc = -errno;
    if (rc == 0)
        rc = publish(file);
    if (rc < 0)
        unlinkat(file->dir, file->temporary, 0);
    return rc;
}

int write_all(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size > 0;) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return written < 0 ? -errno : -EIO;
        at += written;
        size -= (size_t)written;
    }
    return 0;
}
