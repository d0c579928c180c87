/* The files in /proc of one thread, for those who read them again and again. Opening one takes several times
 * as long as reading it. */
#pragma once

#include "attach/os/process.h"

enum thread_file { FILE_SCHEDSTAT, FILE_STAT, FILE_SYSCALL, FILE_WCHAN, FILE_STACK, THREAD_FILE_COUNT };

/* Set the first three members, and leave the rest zero. */
struct thread_files {
    const struct process *process;
    pid_t tid;
    size_t fd_limit;            /* a file stays open if its descriptor is below this */
    int fds[THREAD_FILE_COUNT]; /* 0 while it is closed */
};

/* Gives the file's first size - 1 bytes. Returns a negative errno, and then an empty text. */
int thread_files_read(struct thread_files *files, enum thread_file file, char *text, size_t size);

/* The scheduler's counts. All are 0 on a kernel that does not keep them. */
struct run_counts {
    uint64_t running; /* in nanoseconds; it grows at each tick, and when the thread leaves its CPU */
    uint64_t queued;  /* a wait for a CPU counts once it is over */
    uint64_t runs;
};

static inline bool run_counts_are_equal(struct run_counts a, struct run_counts b)
{
    return a.running == b.running && a.queued == b.queued && a.runs == b.runs;
}

/* False if the thread has ended. */
bool thread_files_read_counts(struct thread_files *files, struct run_counts *counts);

/* Its letter, which is 'R' both on a CPU and in the queue for one. 0 if the thread has ended. */
char thread_files_read_state(struct thread_files *files);

/* Closes all from first on, so FILE_SCHEDSTAT closes all. They can be read again. */
void thread_files_close(struct thread_files *files, enum thread_file first);
