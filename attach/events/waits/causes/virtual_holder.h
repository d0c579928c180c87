/* Finds a virtual thread that holds a lock. */
#pragma once

#include "attach/events/waits/causes/wait_causes.h"

struct virtual_holder {
    pid_t id;         /* in the recording; 0 if not even its name is known */
    uint64_t carrier; /* the JavaThread on which its stack is; 0 if it is unmounted, or was not found */
    enum sample_state state;
};

/* name is "" if it is unknown, and carrier 0. Without may_search, it finds only a thread that was found
 * lately. An unmounted thread's stack goes into the empty stb array *chain. It overwrites the sink's walk. */
struct virtual_holder virtual_holder_find(struct wait_causes *causes, uint64_t java_id, const char *name,
                                          uint64_t carrier, bool may_search, uint64_t **chain);
