#include "attach/thread_dump/deadlocks.h"

/* Each thread was read at its own instant, so two that take turns with one lock can seem to wait for each
 * other. The chance of that is at most a quarter in each reading. */
#define CONFIRMATIONS 10
#define READINGS_MAX 30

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

void deadlocks_find(struct dumped_thread *threads, wait_checker *check, void *context)
{
    link_threads(threads);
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
}
