#include "attach/waits/run_counts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "attach/base/files.h"

bool run_counts_read(const struct process *process, pid_t tid, int *fd, size_t fd_limit,
                     struct run_counts *counts)
{
    char text[80], *at = text;
    *counts = (struct run_counts){ 0 };
    if (*fd < 0 && (*fd = openat(process->proc, TEXT("task/%d/schedstat", tid), O_RDONLY | O_CLOEXEC)) < 0)
        return faccessat(process->proc, TEXT("task/%d", tid), F_OK, 0) == 0;
    ssize_t size = pread(*fd, text, sizeof(text) - 1, 0);
    if ((size_t)*fd >= fd_limit)
        close_fd(fd);
    if (size <= 0)
        return false;
    text[size] = '\0';
    counts->running = strtoull(at, &at, 10);
    counts->queued = strtoull(at, &at, 10);
    counts->runs = strtoull(at, &at, 10);
    return true;
}
