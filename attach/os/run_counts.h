/* The scheduler's counts for one thread, from its schedstat, read as cheaply as the kernel allows. */
#pragma once

#include "attach/os/process.h"

/* All are 0 on a kernel that does not count them. */
struct run_counts {
    uint64_t running, queued; /* in nanoseconds; a wait for a CPU counts once it is over */
    uint64_t runs;
};

/* *fd is -1 at first. The file is kept open in it if its number is below fd_limit; the caller closes it.
 * False if the thread has ended. */
bool run_counts_read(const struct process *process, pid_t tid, int *fd, size_t fd_limit,
                     struct run_counts *counts);

/* Whether it neither runs nor waits for a CPU, which no count tells. fd is another one, kept likewise. */
bool run_counts_thread_rests(const struct process *process, pid_t tid, int *fd, size_t fd_limit);
