/* The threads of a dump, grouped by their stack, their state and what they wait for. */
#pragma once

#include "attach/thread_dump/thread_dump.h"

struct thread_group {
    const struct dumped_thread **threads; /* an stb array, never empty, in order of name */
};

/* An stb array: deadlocks first, then pinned threads, then those in Java code, then the JVM's own; of each,
 * the largest groups first. Hidden threads are left out. */
struct thread_group *thread_groups_make(const struct thread_dump *dump);
void thread_groups_free(struct thread_group *groups);
