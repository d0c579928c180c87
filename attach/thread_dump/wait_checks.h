/* Reads the threads that seem to be in a deadlock again. */
#pragma once

#include "attach/thread_dump/deadlocks.h"
#include "attach/thread_dump/virtual_dump.h"

struct wait_sources {
    struct thread_states *states;
    struct virtual_dump *virtual;
    uint64_t deadline;
    uint64_t waited; /* in all, for platform threads that could not be read */
    bool is_paused;  /* the virtual threads could not be read */
};

/* A wait_checker. */
void wait_checks_make(void *sources, const struct dumped_thread *const *threads, enum wait_check *checks,
                      size_t count);
