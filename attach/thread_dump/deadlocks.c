#include "attach/thread_dump/deadlocks.h"

#include "attach/base/pool_names.h"

/* Each thread was read at its own instant, so two that take turns with one lock can seem to wait for each
 * other. The chance of that is at most a quarter in each reading. */
#define CONFIRMATIONS 10
#define READINGS_MAX 30

#define REENTRANT_LOCK "java.util.concurrent.locks.ReentrantLock$"

struct thread_by_id {
    uint64_t key;
    const struct dumped_thread *value;
};

static void link_threads(struct dumped_thread *threads)
{
    struct thread_by_id *platform = NULL, *virtual = NULL;
    size_t count = arrlenu(threads);
    /* Of many virtual threads, few are asked for. */
    for (size_t i = 0; i < count; i++) {
        if (threads[i].virtual_owner)
            hmput(virtual, threads[i].virtual_owner, NULL);
        if (threads[i].carried_id)
            hmput(virtual, threads[i].carried_id, NULL);
    }
    for (size_t i = 0; i < count; i++)
        if (!threads[i].is_virtual)
            hmput(platform, (uint64_t)threads[i].inner_tid, &threads[i]);
        else if (hmgeti(virtual, threads[i].java_id) >= 0)
            hmput(virtual, threads[i].java_id, &threads[i]);
    for (struct dumped_thread *thread = threads; count && thread < threads + count; thread++) {
        thread->owner = thread->virtual_owner ? hmget(virtual, thread->virtual_owner)
                        : thread->inner_owner ? hmget(platform, (uint64_t)thread->inner_owner)
                                              : NULL;
        thread->carried = thread->carried_id ? hmget(virtual, thread->carried_id) : NULL;
    }
    hmfree(platform);
    hmfree(virtual);
}

/* An stb array of the threads for which following the owners leads back to them. */
static const struct dumped_thread **list_circles(const struct dumped_thread *threads)
{
    const struct dumped_thread **members = NULL;
    size_t count = arrlenu(threads), *visitor = must_calloc(count + 1, sizeof(*visitor));
    for (size_t first = 0; first < count; first++) {
        const struct dumped_thread *at = &threads[first];
        for (; at && !visitor[at - threads]; at = at->owner)
            visitor[at - threads] = first + 1;
        if (!at || visitor[at - threads] != first + 1)
            continue;
        arrput(members, at);
        for (const struct dumped_thread *next = at->owner; next && next != at; next = next->owner)
            arrput(members, next);
    }
    free(visitor);
    return members;
}

static void acquit_circle(struct dumped_thread *threads, const struct dumped_thread *member)
{
    for (; member && member->is_deadlocked; member = member->owner)
        threads[member - threads].is_deadlocked = false;
}

/* In the first updates of JDK 21, a virtual thread's state does not tell whether it has parked with a time
 * limit. */
static bool parks_for_a_time(const struct dumped_thread *thread)
{
    for (size_t i = 0; i < arrlenu(thread->frames); i++)
        if (strcmp(thread->frames[i].name, "java.lang.VirtualThread.parkNanos") == 0)
            return thread->lock_use == LOCK_PARKED;
    return false;
}

/* Returns the number of threads that were neither confirmed nor acquitted. */
static size_t confirm_circles(struct dumped_thread *threads, wait_checker *check, void *context)
{
    const struct dumped_thread **open = list_circles(threads);
    size_t count = arrlenu(open);
    enum wait_check *checks = must_calloc(count + 1, sizeof(*checks));
    uint8_t *confirmations = must_calloc(arrlenu(threads) + 1, 1);
    for (size_t i = 0; i < count; i++)
        threads[open[i] - threads].is_deadlocked = true;
    for (size_t i = 0; i < count; i++)
        if (parks_for_a_time(open[i]))
            acquit_circle(threads, open[i]);
    for (int reading = 0; count > 0 && reading < READINGS_MAX; reading++) {
        memset(checks, 0, count * sizeof(*checks));
        check(context, open, checks, count);
        for (size_t i = 0; i < count; i++) {
            confirmations[open[i] - threads] += checks[i] == WAIT_GOES_ON;
            if (checks[i] == WAIT_HAS_ENDED)
                acquit_circle(threads, open[i]);
        }
        size_t left = 0;
        for (size_t i = 0; i < count; i++)
            if (open[i]->is_deadlocked && confirmations[open[i] - threads] < CONFIRMATIONS)
                open[left++] = open[i];
        count = left;
    }
    for (size_t i = 0; i < count; i++)
        acquit_circle(threads, open[i]);
    free(confirmations);
    free(checks);
    arrfree(open);
    return count;
}

/* Whether the scheduler has all the carriers that it wants, and each is pinned. Its other threads are known
 * by their names. */
static bool are_all_carriers_pinned(const struct thread_dump *dump)
{
    const struct dumped_thread *threads = dump->threads, *end = threads + arrlen(threads);
    char *pool = NULL;
    size_t carriers = 0, pinned = 0;
    for (const struct dumped_thread *thread = threads; !pool && thread < end; thread++)
        if (thread->carried && thread->carried->is_pinned)
            pool = thread_pool_name(thread->name);
    for (const struct dumped_thread *thread = threads; pool && thread < end; thread++) {
        if (thread->is_virtual)
            continue;
        char *its_pool = thread_pool_name(thread->name);
        carriers += thread->carried || strcmp(its_pool, pool) == 0;
        pinned += thread->carried && thread->carried->is_pinned;
        free(its_pool);
    }
    free(pool);
    return dump->parallelism > 0 && pinned >= dump->parallelism && pinned == carriers;
}

/* What the waits of the pinned threads lead to. */
struct pinned_waits {
    const struct dumped_thread **members; /* an stb array: those threads, and the owners that they lead to */
    bool reach_ready_owner;               /* an owner that waits for a carrier */
    bool reach_free_lock;                 /* a lock that is passing to its next owner */
    bool may_end;                         /* a time limit, or anything that no carrier is needed to end */
};

/* visitor tells, for each of threads, which call has listed it. A call that meets its own mark has found a
 * circle that was not confirmed. */
static void follow_owners(struct pinned_waits *waits, const struct dumped_thread *threads, size_t *visitor,
                          const struct dumped_thread *first)
{
    const struct dumped_thread *thread = first;
    size_t mark = (size_t)(first - threads) + 1;
    for (; thread && !thread->is_deadlocked && !visitor[thread - threads]; thread = thread->owner) {
        visitor[thread - threads] = mark;
        arrput(waits->members, thread);
        waits->may_end |=
            parks_for_a_time(thread) || !thread->state || strcmp(thread->state, "TIMED_WAITING") == 0;
        if (thread->owner)
            continue;
        if (thread->waits_for_carrier)
            waits->reach_ready_owner = true;
        else if (thread->lock_use == LOCK_PARKED && !thread->virtual_owner && !thread->inner_owner &&
                 strncmp(thread->lock_class, REENTRANT_LOCK, strlen(REENTRANT_LOCK)) == 0)
            waits->reach_free_lock = true;
        else
            waits->may_end = true;
    }
    waits->may_end |= thread && visitor[thread - threads] == mark;
}

/* WAIT_GOES_ON only if each member is confirmed often enough, and none has moved on. */
static enum wait_check confirm_all(const struct dumped_thread **members, wait_checker *check, void *context)
{
    size_t count = arrlenu(members), confirmed = 0;
    enum wait_check *checks = must_calloc(count, sizeof(*checks));
    uint8_t *confirmations = must_calloc(count, 1);
    bool has_ended = false;
    for (int reading = 0; confirmed < count && !has_ended && reading < READINGS_MAX; reading++) {
        memset(checks, 0, count * sizeof(*checks));
        check(context, members, checks, count);
        for (size_t i = 0; i < count; i++) {
            confirmed += checks[i] == WAIT_GOES_ON && ++confirmations[i] == CONFIRMATIONS;
            has_ended |= checks[i] == WAIT_HAS_ENDED;
        }
    }
    free(confirmations);
    free(checks);
    return has_ended ? WAIT_HAS_ENDED : confirmed == count ? WAIT_GOES_ON : WAIT_UNSURE;
}

/* Returns as confirm_circles does. The dump does not tell who is next in line for a lock without an owner, so
 * such a lock only gets a note. */
static size_t confirm_pinned_carriers(struct thread_dump *dump, wait_checker *check, void *context)
{
    struct dumped_thread *threads = dump->threads;
    struct pinned_waits waits = { 0 };
    size_t *visitor = must_calloc(arrlenu(threads), sizeof(*visitor)), ready = 0;
    for (size_t i = 0; i < arrlenu(threads); i++) {
        ready += threads[i].waits_for_carrier;
        if (threads[i].carried)
            follow_owners(&waits, threads, visitor, threads[i].carried);
    }
    free(visitor);
    enum wait_check outcome = WAIT_HAS_ENDED;
    if (!waits.may_end && waits.reach_free_lock && ready > 0)
        arrput(
            dump->notes,
            must_format("every carrier is pinned by a wait for a lock, and one of those locks has no owner; "
                        "this is a deadlock if its next owner is a virtual thread that waits for a carrier"));
    else if (!waits.may_end && waits.reach_ready_owner)
        outcome = confirm_all(waits.members, check, context);
    size_t count = arrlenu(waits.members);
    for (size_t i = 0; i < count; i++)
        threads[waits.members[i] - threads].is_deadlocked = outcome == WAIT_GOES_ON;
    arrfree(waits.members);
    return outcome == WAIT_UNSURE ? count : 0;
}

void deadlocks_find(struct thread_dump *dump, wait_checker *check, void *context)
{
    link_threads(dump->threads);
    size_t unconfirmed = confirm_circles(dump->threads, check, context);
    if (are_all_carriers_pinned(dump))
        unconfirmed += confirm_pinned_carriers(dump, check, context);
    if (unconfirmed)
        arrput(dump->notes,
               must_format("there may be a deadlock, but some of its threads (%zu) could not be read "
                           "again to confirm it; try again, or raise --timeout",
                           unconfirmed));
}
