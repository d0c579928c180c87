#include "attach/thread_dump/virtual_dump.h"

#include <inttypes.h>

#include "attach/base/waiting.h"
#include "attach/events/memory/pool_balances.h"

#define PAUSE_PATIENCE (2 * SECOND)

/* A collection can spoil the search for a holder. */
#define HOLDER_TRIES 3

static const char *name_of(struct virtual_dump *dump, const char *name)
{
    return frame_namer_intern(&dump->stacks.dump->namer, *name ? name : VIRTUAL_THREADS);
}

struct dumped_thread virtual_dump_describe(struct virtual_dump *dump, const struct virtual_thread *thread)
{
    struct dumped_thread found = {
        .name = name_of(dump, thread->name),
        .state = thread->state == VIRTUAL_UNKNOWN ? NULL : virtual_thread_state_name(thread),
        .java_id = thread->java_id,
        .is_daemon = true,
        .lock_use = thread->lock_use,
        .inner_owner = thread->owner.virtual_id ? 0 : thread->owner.id,
        .virtual_owner = thread->owner.virtual_id,
        .is_virtual = true,
        .waits_for_carrier = thread->state == VIRTUAL_READY,
        .is_pinned = thread->is_pinned,
    };
    if (thread->lock_use)
        found.lock_class = frame_namer_intern(&dump->stacks.dump->namer, thread->lock_class);
    if (found.virtual_owner && *thread->owner.name)
        hmput(dump->owner_names, found.virtual_owner, name_of(dump, thread->owner.name));
    return found;
}

bool virtual_dump_read_platform(struct virtual_dump *dump, struct thread_states *states, uint64_t java_thread,
                                struct thread_state *state)
{
    if (!thread_states_read(states, java_thread, state))
        return false;
    for (int i = 0;
         i < HOLDER_TRIES && state->lock_use == LOCK_ENTERING && !state->lock_owner && !state->virtual_owner;
         i++) {
        struct virtual_owner owner;
        if (virtual_threads_holder(dump->threads, state->monitor, &owner)) {
            state->virtual_owner = owner.virtual_id;
            state->is_owner_pending = false;
        }
    }
    return true;
}

static void store(struct virtual_dump *dump, struct dumped_thread thread)
{
    struct dumped_thread **threads = &dump->stacks.dump->threads;
    ptrdiff_t known = hmgeti(dump->indices, thread.java_id);
    if (known >= 0) {
        (*threads)[dump->indices[known].value] = thread;
        return;
    }
    hmput(dump->indices, thread.java_id, arrlenu(*threads));
    arrput(*threads, thread);
}

void virtual_dump_put(struct virtual_dump *dump, struct dumped_thread thread)
{
    store(dump, thread);
    if (dump->stackless)
        (void)hmdel(dump->stackless, thread.java_id);
}

static void put_stackless(struct virtual_dump *dump, struct dumped_thread thread, uint64_t carrier)
{
    store(dump, thread);
    hmputs(dump->stackless, ((struct stackless_thread){ thread.java_id, carrier }));
}

static void take_step(struct virtual_dump *dump, const struct virtual_thread *threads, size_t count)
{
    bool can_walk = dump->stacks.live;
    for (size_t i = 0; i < count; i++) {
        struct dumped_thread found = virtual_dump_describe(dump, &threads[i]);
        if (!can_walk || (found.state && !threads[i].carrier &&
                          frozen_stacks_name(&dump->stacks, &threads[i], &found.frames)))
            virtual_dump_put(dump, found);
        else
            put_stackless(dump, found, threads[i].carrier);
    }
    if (can_walk && count > 0 && !frozen_stacks_end(&dump->stacks))
        for (size_t i = 0; i < count; i++)
            put_stackless(dump, virtual_dump_describe(dump, &threads[i]), threads[i].carrier);
}

/* Without take, the threads go into the dump. False if the scan has not come to its end. */
static bool run_scan(struct virtual_dump *dump, struct virtual_scan *scan, uint64_t deadline,
                     virtual_thread_handler *take, void *context)
{
    struct jvm *jvm = dump->jvm;
    for (uint64_t pause = 0, progress = clock_now();;) {
        struct virtual_thread *found;
        size_t count;
        if (!take && dump->stacks.live)
            frozen_stacks_begin(&dump->stacks);
        enum scan_step step = virtual_scan_step(scan, &found, &count);
        for (size_t i = 0; take && i < count; i++)
            take(context, &found[i]);
        if (!take)
            take_step(dump, found, count);
        if (step == SCAN_ENDED)
            return true;
        uint64_t now = clock_now();
        if (step == SCAN_GOES_ON || count > 0) {
            pause = 0;
            progress = now;
        }
        if (now > deadline || interrupt_signal ||
            (step == SCAN_PAUSED && back_off(&pause, jvm->process.pidfd, progress + PAUSE_PATIENCE) < 0))
            return false;
    }
}

void virtual_dump_scan(struct virtual_dump *dump)
{
    if (!virtual_threads_exist(dump->threads))
        return;
    struct virtual_scan *scan = virtual_scan_all(dump->threads);
    dump->was_cut_short = !run_scan(dump, scan, dump->jvm->deadline, NULL, NULL);
    if (!dump->was_cut_short)
        dump->gaps = virtual_scan_gaps(scan);
    virtual_scan_free(scan);
}

uint64_t *virtual_dump_retry(struct virtual_dump *dump)
{
    uint64_t *ids = NULL, *carriers = NULL;
    for (size_t i = 0; i < hmlenu(dump->stackless); i++) {
        if (!dump->stackless[i].has_ended)
            arrput(ids, dump->stackless[i].key);
        dump->stackless[i] = (struct stackless_thread){ dump->stackless[i].key, .has_ended = true };
    }
    if (!ids)
        return NULL;
    struct virtual_scan *scan = virtual_scan_among(dump->threads, ids, arrlenu(ids));
    bool is_whole =
        run_scan(dump, scan, dump->jvm->deadline, NULL, NULL) && !virtual_scan_gaps(scan).is_incomplete;
    virtual_scan_free(scan);
    for (size_t i = 0; i < arrlenu(ids); i++) {
        struct stackless_thread *thread = hmgetp_null(dump->stackless, ids[i]);
        if (thread && thread->carrier)
            arrput(carriers, thread->carrier);
        if (thread && !is_whole)
            thread->has_ended = false;
    }
    arrfree(ids);
    return carriers;
}

bool virtual_dump_read_again(struct virtual_dump *dump, const uint64_t *ids, uint64_t deadline,
                             virtual_thread_handler *take, void *context)
{
    if (arrlen(ids) == 0)
        return true;
    struct virtual_scan *scan = virtual_scan_among(dump->threads, ids, arrlenu(ids));
    bool has_ended = run_scan(dump, scan, deadline, take, context);
    virtual_scan_free(scan);
    return has_ended;
}

/* Where the JVM keeps no list of its virtual threads, the owner of a lock is known only by that lock. */
static void add_unlisted_owners(struct virtual_dump *dump, struct frame *frames)
{
    struct thread_dump *whole = dump->stacks.dump;
    for (size_t i = 0; i < arrlenu(whole->threads); i++) {
        uint64_t id = whole->threads[i].virtual_owner;
        if (!id || hmgeti(dump->indices, id) >= 0)
            continue;
        const char *name = hmget(dump->owner_names, id);
        store(dump, (struct dumped_thread){ .name = name ? name : name_of(dump, ""),
                                            .java_id = id,
                                            .is_virtual = true,
                                            .frames = frames });
    }
}

static void write_notes(const struct virtual_dump *dump, size_t uncaught)
{
    char ***notes = &dump->stacks.dump->notes;
    if (dump->gaps.untracked)
        arrput(*notes,
               must_format("%" PRIu64 " virtual threads are not listed, unless they are mounted or own a "
                           "lock that is awaited, because the JVM only counts them; start it without "
                           "-Djdk.trackAllThreads=false",
                           dump->gaps.untracked));
    if (dump->was_cut_short)
        arrput(*notes, must_format("some virtual threads are missing, because %s",
                                   clock_now() > dump->jvm->deadline
                                       ? "the time ran out; raise --timeout"
                                       : "the JVM is in a collector's pause; try again after it"));
    if (dump->gaps.is_incomplete)
        arrput(*notes,
               must_format("some virtual threads may be missing, because one of the JVM's lists of them "
                           "could not be read; try again"));
    if (uncaught)
        arrput(*notes,
               must_format("the stacks of virtual threads are missing (%zu), because they moved on during "
                           "each reading, or their carrier was not caught",
                           uncaught));
}

void virtual_dump_finish(struct virtual_dump *dump)
{
    struct thread_dump *whole = dump->stacks.dump;
    struct frame *not_caught = NULL;
    size_t uncaught = 0, kept = 0;
    frame_namer_add(&whole->namer, (struct frame){ NOT_CAUGHT, .kind = FRAME_OTHER }, &not_caught);
    arrput(whole->stacks, not_caught);
    if (dump->gaps.untracked || dump->gaps.is_incomplete || dump->was_cut_short)
        add_unlisted_owners(dump, not_caught);
    for (size_t i = 0; i < hmlenu(dump->stackless); i++) {
        struct dumped_thread *thread = &whole->threads[hmget(dump->indices, dump->stackless[i].key)];
        thread->is_hidden = dump->stackless[i].has_ended;
        uncaught += !thread->is_hidden && !thread->frames;
        thread->frames = thread->frames ? thread->frames : not_caught;
    }
    for (size_t i = 0; i < arrlenu(whole->threads); i++)
        if (!whole->threads[i].is_hidden)
            whole->threads[kept++] = whole->threads[i];
    arrsetlen(whole->threads, kept);
    write_notes(dump, uncaught);
}

void virtual_dump_free(struct virtual_dump *dump)
{
    frozen_stacks_free(&dump->stacks);
    hmfree(dump->indices);
    hmfree(dump->stackless);
    hmfree(dump->owner_names);
    virtual_threads_free(dump->threads);
}
