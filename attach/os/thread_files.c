#include "attach/os/thread_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define TEXT_MAX 256

int thread_files_read(struct thread_files *files, enum thread_file file, char *text, size_t size)
{
    static const char *const names[THREAD_FILE_COUNT] = { "schedstat", "stat", "syscall", "wchan", "stack" };
    *text = '\0';
    int fd = files->fds[file];
    if (!fd)
        fd = openat(files->process->proc, TEXT("task/%d/%s", files->tid, names[file]), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    ssize_t length = pread(fd, text, size - 1, 0);
    int rc = length < 0 ? -errno : 0;
    text[length > 0 ? length : 0] = '\0';
    if (fd > 0 && (size_t)fd < files->fd_limit)
        files->fds[file] = fd;
    else
        close(fd);
    return rc;
}

bool thread_files_read_counts(struct thread_files *files, struct run_counts *counts)
{
    char text[TEXT_MAX], *at = text;
    int rc = thread_files_read(files, FILE_SCHEDSTAT, text, sizeof(text));
    counts->running = strtoull(at, &at, 10);
    counts->queued = strtoull(at, &at, 10);
    counts->runs = strtoull(at, &at, 10);
    return rc == 0 ||
           (rc != -ESRCH && faccessat(files->process->proc, TEXT("task/%d", files->tid), F_OK, 0) == 0);
}

char thread_files_read_state(struct thread_files *files)
{
    char text[TEXT_MAX];
    thread_files_read(files, FILE_STAT, text, sizeof(text));
    return proc_parse_stat(text).state;
}

void thread_files_close(struct thread_files *files, enum thread_file first)
{
    for (size_t i = first; i < THREAD_FILE_COUNT; i++) {
        if (files->fds[i])
            close(files->fds[i]);
        files->fds[i] = 0;
    }
}
