/* Whether /proc/PID/task/TID/syscall may be read. It is the only source of a sleeping thread's stack pointer.
 *
 * The read calls wait_task_inactive, which since Linux commit b7ca5743a260 takes the thread off its run queue
 * if the EEVDF scheduler has delayed that step. In a cgroup that is over its CPU quota, the thread then never
 * runs again, and cannot even be killed. Vendors backport that commit, and a quota can be set at any time, so
 * only a kernel that is shown to be free of the bug counts as safe. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* For the running kernel. */
bool syscall_file_is_safe(void);

/* release is as uname gives it. symbols is in the format of /proc/kallsyms, or NULL. */
bool syscall_file_is_safe_on(const char *release, FILE *symbols);
