#include "attach/thread_dump/wait_checks.h"

#include "attach/base/waiting.h"

/* So that the readings do not all fall into one turn of a lock that changes hands. */
#define READING_INTERVAL MILLISECOND
#define PAUSE_PATIENCE SECOND

struct virtual_checks {
    const struct dumped_thread *const *threads;
    enum wait_check *checks;
    struct {
        uint64_t key; /* a Java id */
        size_t value;
    } * indices;
};

static enum wait_check compare_waits(const struct dumped_thread *before, pid_t owner, uint64_t virtual_owner,
                                     bool is_timed)
{
    return !is_timed && virtual_owner == before->virtual_owner &&
                   (virtual_owner || owner == before->inner_owner)
               ? WAIT_GOES_ON
               : WAIT_HAS_ENDED;
}

static enum wait_check check_platform(struct wait_sources *sources, const struct dumped_thread *thread)
{
    struct thread_states *states = sources->states;
    struct thread_state state;
    uint64_t java_thread = thread_list_find(&states->threads->list, thread->inner_tid);
    for (uint64_t pause = 0; !virtual_dump_read_platform(sources->virtual, states, java_thread, &state) ||
                             state.is_owner_pending;) {
        uint64_t start = clock_now();
        if (!java_thread || sources->waited > PAUSE_PATIENCE || back_off(&pause, -1, sources->deadline) < 0)
            return WAIT_UNSURE;
        sources->waited += clock_now() - start;
        lock_owners_retry(&states->owners);
    }
    if (state.lock_use == LOCK_ENTERING && !state.lock_owner && !state.virtual_owner)
        return WAIT_UNSURE;
    return compare_waits(thread, state.lock_owner, state.virtual_owner,
                         strcmp(state.name, "TIMED_WAITING") == 0);
}

static void check_virtual(void *context, const struct virtual_thread *thread)
{
    struct virtual_checks *checks = context;
    size_t index = hmget(checks->indices, thread->java_id);
    bool lacks_owner = thread->lock_use == LOCK_ENTERING && !thread->owner.id && !thread->owner.virtual_id;
    const struct dumped_thread *before = checks->threads[index];
    if (thread->state == VIRTUAL_UNKNOWN || lacks_owner)
        return;
    if (before->waits_for_carrier)
        checks->checks[index] = thread->state == VIRTUAL_READY ? WAIT_GOES_ON : WAIT_HAS_ENDED;
    else
        checks->checks[index] =
            compare_waits(before, thread->owner.id, thread->owner.virtual_id, thread->is_timed);
}

void wait_checks_make(void *context, const struct dumped_thread *const *threads, enum wait_check *checks,
                      size_t count)
{
    struct wait_sources *sources = context;
    struct virtual_checks virtual = { threads, checks };
    uint64_t *ids = NULL;
    if (clock_now() > sources->deadline)
        return;
    wait_for(NULL, 0, clock_now() + READING_INTERVAL);
    for (size_t i = 0; i < count; i++) {
        if (threads[i]->is_virtual) {
            hmput(virtual.indices, threads[i]->java_id, i);
            arrput(ids, threads[i]->java_id);
        } else {
            checks[i] = check_platform(sources, threads[i]);
        }
    }
    if (!sources->is_paused)
        sources->is_paused =
            !virtual_dump_read_again(sources->virtual, ids, sources->deadline, check_virtual, &virtual);
    hmfree(virtual.indices);
    arrfree(ids);
}
