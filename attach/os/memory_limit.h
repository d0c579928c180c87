/* The limit on the memory of a process's cgroups, in version 1 and 2. */
#pragma once

#include "attach/os/process.h"

/* In bytes. Both are 0 if no limit is in sight. */
struct memory_limit {
    uint64_t limit; /* the lowest of its cgroup and the ones above */
    uint64_t usage; /* of the cgroup that has this limit: all of its processes, and their cached files */
};

struct memory_limit memory_limit_read(const struct process *process);
