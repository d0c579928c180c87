/* The threads of a process. */
#pragma once

#include "attach/os/process.h"

#define UNNAMED_THREAD "[unnamed thread]"

struct thread {
    pid_t tid;
    struct proc_stat stat;
};

/* 0 if the process has gone. */
size_t threads_count(const struct process *process);

/* An stb array, oldest first. Skipping a thread takes a sixth of the time that listing it does. */
pid_t *threads_ids(const struct process *process, size_t skipped);

/* An stb array: those that have used the most CPU first, then the oldest. */
struct thread *threads_list(const struct process *process);

/* False if the thread has ended. */
bool threads_read(const struct process *process, pid_t tid, struct thread *thread);
bool threads_read_status(const struct process *process, pid_t tid, struct proc_status *status);
bool threads_read_name(const struct process *process, pid_t tid, char name[16]);
