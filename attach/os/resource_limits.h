/* Whether the kernel would let a process have another thread, or more memory. Some room is left over, as the
 * process may be growing while we look. */
#pragma once

#include "attach/os/process.h"

/* Both return 0 or -EDQUOT. The cause names the limit, as in "its cgroup's pids.max is 60". */
int resource_limits_check_thread(const struct process *process, struct error *err);
int resource_limits_check_memory(const struct process *process, uint64_t size, size_t mapping_count,
                                 struct error *err);

/* Whether resource_limits_check_memory can depend on the size, which may be dear to find out. */
bool resource_limits_cap_memory(const struct process *process);
