#include "attach/thread_dump/deadlocks.h"

#include "attach/base/waiting.h"

#define PAUSE_PATIENCE SECOND

static void link_owners(struct dumped_thread *threads)
{
    struct {
        pid_t key;
        const struct dumped_thread *value;
    } *by_id = NULL;
    size_t count = arrlenu(threads);
    for (size_t i = 0; i < count; i++)
        hmput(by_id, threads[i].inner_tid, &threads[i]);
    for (size_t i = 0; i < count; i++)
        threads[i].owner = threads[i].inner_owner ? hmget(by_id, threads[i].inner_owner) : NULL;
    hmfree(by_id);
}

/* Each thread was read at its own instant, so a circle of owners is a deadlock only if a second reading
 * agrees. A wait with a time limit ends by itself. */
static bool still_waits(struct thread_states *states, const struct dumped_thread *thread, uint64_t deadline)
{
    struct thread_state state;
    uint64_t java_thread = thread_list_find(&states->threads->list, thread->inner_tid);
    for (uint64_t pause = 0; !thread_states_read(states, java_thread, &state) || state.is_owner_pending;) {
        if (!java_thread || back_off(&pause, -1, deadline) < 0)
            return false;
        lock_owners_retry(&states->owners);
    }
    return state.lock_owner == thread->inner_owner && strcmp(state.name, "TIMED_WAITING") != 0;
}

void deadlocks_find(struct dumped_thread *threads, struct thread_states *states)
{
    link_owners(threads);
    uint64_t deadline = clock_now() + PAUSE_PATIENCE;
    size_t count = arrlenu(threads), *visitor = must_calloc(count + 1, sizeof(*visitor));
    for (size_t first = 0; first < count; first++) {
        const struct dumped_thread *at = &threads[first];
        for (; at && !visitor[at - threads]; at = at->owner)
            visitor[at - threads] = first + 1;
        if (!at || visitor[at - threads] != first + 1)
            continue;
        bool is_stuck = still_waits(states, at, deadline);
        for (const struct dumped_thread *next = at->owner; is_stuck && next && next != at; next = next->owner)
            is_stuck = still_waits(states, next, deadline);
        for (; is_stuck && at && !at->is_deadlocked; at = at->owner)
            threads[at - threads].is_deadlocked = true;
    }
    free(visitor);
}
