/* A handle on one process. It goes on meaning that process even if its pid is used again. */
#pragma once

#include <stddef.h>

#include "attach/base/error.h"
#include "attach/os/proc_text.h"

struct process {
    int proc;  /* its directory in /proc */
    int pidfd; /* readable once it has ended; -1 before Linux 5.3 */
    uint64_t start_time;
    struct proc_status status;
};

/* The ids in "/proc", or in a process's directory of tasks, as an stb array. */
pid_t *proc_list_ids(const char *directory);
pid_t *proc_list_ids_in(int directory); /* from its position on; closes it */

/* pid may be a thread's id. Call process_close in any case. */
int process_open(struct process *process, pid_t pid, struct error *err);
void process_close(struct process *process);

/* Reads the status again. -ESRCH once the process has ended. */
int process_refresh(struct process *process);

/* Reads a file of /proc/PID as files_read does. */
int process_read(const struct process *process, const char *name, char **text, size_t *size);

/* In nanoseconds. */
uint64_t process_age(const struct process *process);

/* In nanoseconds, with that of the threads that have ended. */
struct cpu_time {
    uint64_t user, system;
};

/* Leaves *time as it is if the process has gone. */
bool process_cpu_time(const struct process *process, struct cpu_time *time);

/* By how much a time namespace has put its CLOCK_MONOTONIC ahead of the kernel's. NULL is this process. */
int64_t process_clock_shift(const struct process *process);

/* Now, on the clock of the kernel's samples. */
uint64_t sample_clock_now(void);

bool process_is_frozen(const struct process *process);
bool process_has_thread(const struct process *process, const char *name);
bool process_shares_namespace(const struct process *process, const char *kind);
int process_signal(struct process *process, int number);

/* Why the kernel may keep a process from its own user. */
#define HIDDEN_CAUSE "it holds a capability or has changed its user"

/* Whether its effective user and group are ours. */
bool process_is_ours(const struct process *process);

/* Takes on the process's effective user and its groups until process_resume_identity. JDK 8 accepts nobody
 * else, and it leaves us no rights in the process's files that it does not have itself. */
int process_assume_identity(const struct process *process);
void process_resume_identity(void);

/* A number from /proc/sys/kernel, or fallback. */
long kernel_setting(const char *name, long fallback);
