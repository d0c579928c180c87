#include "attach/os/run_counts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "attach/base/files.h"

#define TEXT_MAX 256

/* False if it cannot be opened; text is empty if it cannot be read. */
static bool read_again(const struct process *process, pid_t tid, const char *name, int *fd, size_t fd_limit,
                       char text[TEXT_MAX])
{
    if (*fd < 0 && (*fd = openat(process->proc, TEXT("task/%d/%s", tid, name), O_RDONLY | O_CLOEXEC)) < 0)
        return false;
    ssize_t size = pread(*fd, text, TEXT_MAX - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    if ((size_t)*fd >= fd_limit)
        close_fd(fd);
    return true;
}

bool run_counts_thread_rests(const struct process *process, pid_t tid, int *fd, size_t fd_limit)
{
    char text[TEXT_MAX];
    return read_again(process, tid, "stat", fd, fd_limit, text) && *text &&
           proc_parse_stat(text).state != 'R';
}

bool run_counts_read(const struct process *process, pid_t tid, int *fd, size_t fd_limit,
                     struct run_counts *counts)
{
    char text[TEXT_MAX], *at = text;
    *counts = (struct run_counts){ 0 };
    if (!read_again(process, tid, "schedstat", fd, fd_limit, text))
        return faccessat(process->proc, TEXT("task/%d", tid), F_OK, 0) == 0;
    if (!*text)
        return false;
    counts->running = strtoull(at, &at, 10);
    counts->queued = strtoull(at, &at, 10);
    counts->runs = strtoull(at, &at, 10);
    return true;
}
