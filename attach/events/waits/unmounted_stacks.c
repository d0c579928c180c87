#include "attach/events/waits/unmounted_stacks.h"

#include <inttypes.h>
#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/os/sample_clock.h"

/* A thread as it was read. All are read before any is walked: the recorder may have taken a carrier's CPU,
 * and the longer it has, the more threads queue up behind it. */
struct found_thread {
    struct virtual_thread thread;
    uint64_t lock; /* as virtual_causes_lock gives it */
    struct kept_stack holder;
    enum sample_state holder_state;
};

static void find_holder(struct wait_causes *causes, struct found_thread *found)
{
    struct lock_holder holder = wait_causes_holder_of_virtual(causes, &found->thread);
    found->holder.thread = holder.id;
    found->holder_state = holder.state;
    for (size_t i = 0; i < holder.chain_size; i++)
        arrput(found->holder.chain, holder.chain[i]);
}

/* A mounted thread's time is in its carrier's ledger. */
static void keep_unmounted(struct waiting_stacks *stacks, struct virtual_thread *thread,
                           struct found_thread **all)
{
    if (thread->carrier || thread->state == VIRTUAL_RUNNING || thread->state == VIRTUAL_NEW)
        return;
    struct found_thread found = { *thread, virtual_causes_lock(&stacks->causes, thread) };
    if (stacks->only_locks && !found.lock)
        return;
    arrput(*all, found);
    thread->chunks = NULL;
}

/* Never 0 for a thread with frames. */
static uint64_t fingerprint_of(const struct virtual_thread *thread)
{
    size_t hash = 0;
    for (size_t i = 0; i < arrlenu(thread->chunks); i++)
        hash = stbds_hash_bytes(thread->chunks[i].bytes, thread->chunks[i].size, hash) | 1;
    return thread->state == VIRTUAL_READY && !hash ? 1 : hash;
}

static struct sighting sight(struct waiting_stacks *stacks, struct walk *walk, struct found_thread *found)
{
    const struct virtual_thread *thread = &found->thread;
    struct sighting seen = { .weight = thread->weight,
                             .fingerprint = fingerprint_of(thread),
                             .holder = found->holder,
                             .holder_state = found->holder_state };
    found->holder.chain = NULL;
    seen.state = virtual_causes_walk_unmounted(&stacks->causes, walk, thread, found->lock, stacks->only_locks,
                                               &seen.stack.chain);
    seen.stack.time = sample_clock_now();
    seen.stack.thread =
        virtual_ids_find(&stacks->causes.virtual.ids, thread->java_id, thread->name, seen.stack.time);
    return seen;
}

/* By asking up to count platform threads. */
static double estimate_mounted(struct java_threads *threads, size_t count)
{
    thread_list_update(&threads->list);
    size_t all = hmlenu(threads->list.by_id), asked = MIN(all, count), mounted = 0;
    for (size_t i = 0, first = (size_t)random(); i < asked; i++) {
        uint64_t thread = thread_list_find(&threads->list, threads->list.by_id[(first + i) % all].key);
        mounted += thread && java_threads_mounted_id(threads, thread);
    }
    return mounted ? (double)mounted * (double)all / (double)asked : 0;
}

static void add_untracked(struct waiting_stacks *stacks, double weight, struct unmounted_look *look)
{
    uint64_t now = sample_clock_now();
    if (weight <= 0)
        return;
    struct kept_stack stack = { .time = now,
                                .thread = virtual_ids_find(&stacks->causes.virtual.ids, 0, "", now) };
    arrput(look->sightings, ((struct sighting){ stack, weight, STATE_OTHER_WAIT }));
}

/* Adds the weights of the mounted threads to *mounted. */
static enum scan_step read_sample(struct waiting_stacks *stacks, struct virtual_scan *scan,
                                  struct found_thread **all, double *mounted)
{
    enum scan_step step = SCAN_GOES_ON;
    while (step == SCAN_GOES_ON) {
        struct virtual_thread *threads;
        size_t count;
        step = virtual_scan_step(scan, &threads, &count);
        for (size_t i = 0; i < count; i++) {
            *mounted += threads[i].carrier ? threads[i].weight : 0;
            keep_unmounted(stacks, &threads[i], all);
        }
    }
    return step;
}

bool unmounted_stacks_look(struct waiting_stacks *stacks, size_t count, struct unmounted_look *look,
                           struct scan_gaps *gaps)
{
    struct wait_causes *causes = &stacks->causes;
    struct virtual_threads *threads = virtual_causes_threads(causes);
    if (!threads)
        return true;
    struct virtual_scan *scan = virtual_scan_sample(threads, count);
    struct found_thread *all = NULL;
    double mounted = 0;
    bool has_ended = read_sample(stacks, scan, &all, &mounted) == SCAN_ENDED;
    if (has_ended) {
        struct scan_gaps left_out = virtual_scan_gaps(scan);
        gaps->untracked = MAX(gaps->untracked, left_out.untracked);
        gaps->is_incomplete |= left_out.is_incomplete;
        /* The JVM's count includes the mounted ones among them. */
        if (left_out.untracked && !stacks->only_locks)
            add_untracked(stacks,
                          (double)left_out.untracked -
                              MAX(estimate_mounted(causes->threads, count) - mounted, 0),
                          look);
        look->heap_phase = java_heap_phase(&causes->threads->heap).number;
        waiting_stacks_report_mappings(stacks);
        for (size_t i = 0; i < arrlenu(all); i++)
            if (all[i].lock)
                find_holder(causes, &all[i]);
        struct walk *walk = stacks->sink->begin_walk(stacks->sink, stacks->jvm);
        for (size_t i = 0; i < arrlenu(all); i++)
            arrput(look->sightings, sight(stacks, walk, &all[i]));
    }
    for (size_t i = 0; i < arrlenu(all); i++)
        virtual_thread_free(&all[i].thread);
    arrfree(all);
    virtual_scan_free(scan);
    return has_ended;
}

char *unmounted_stacks_caveat(pid_t pid, struct scan_gaps gaps, uint64_t *bound)
{
    if (gaps.untracked > *bound)
        *bound = MAX(gaps.untracked, 2 * *bound);
    if (*bound)
        return must_format("up to %" PRIu64
                           " virtual threads of JVM %d have no stack while they are unmounted, "
                           "since it only counts them; start it without -Djdk.trackAllThreads=false",
                           *bound, pid);
    return gaps.is_incomplete ? must_format("some unmounted virtual threads of JVM %d may be missing, since "
                                            "not all of its tables of threads could be read",
                                            pid)
                              : NULL;
}
