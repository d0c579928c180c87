#include "attach/hotspot/virtual/virtual_thread.h"

#include "attach/base/collections.h"

/* A thread that changes all the time is one that runs. Java calls one that waits for a class on its carrier
 * RUNNABLE. */
const char *virtual_thread_state_name(const struct virtual_thread *thread)
{
    if (thread->state == VIRTUAL_NEW)
        return "NEW";
    if (thread->state == VIRTUAL_BLOCKED)
        return "BLOCKED";
    if ((thread->state != VIRTUAL_PARKED && thread->state != VIRTUAL_WAITING) ||
        (thread->is_pinned && thread->lock_use == LOCK_INITIALISING))
        return "RUNNABLE";
    return thread->is_timed ? "TIMED_WAITING" : "WAITING";
}

void virtual_thread_free(struct virtual_thread *thread)
{
    for (size_t i = 0; i < arrlenu(thread->chunks); i++)
        free(thread->chunks[i].bytes);
    arrfree(thread->chunks);
    thread->has_all_chunks = false;
}
