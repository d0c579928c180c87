#include "attach/events/waits/causes/lock_holders.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/waits/causes/virtual_holder.h"
#include "attach/events/waits/causes/wait_causes.h"
#include "attach/unwind/mounted_thread.h"

#define LOCKS_MAX 1024

/* What was found of a holder serves the other waiters of the same round. */
#define ROUND_TIME (2 * MILLISECOND)

#define RETRY_INTERVAL SECOND

/* Samples of holders take at most one part in so many of a CPU, for all JVMs together, and so do searches
 * through all threads. Each may go on once the time here has come. What a second has left unused can be spent
 * at once. */
#define USUAL_SHARE 25
#define LOW_OVERHEAD_SHARE 400
static uint64_t next_sample, next_search;

struct held_lock {
    uint64_t key;   /* the address of its lock_word */
    uint64_t value; /* of that word */
    uint64_t time;  /* when the rest last held */
    pid_t id, tid;  /* the holder's, and the kernel's for it or for its carrier */
    enum sample_state state;
    uint64_t *chain; /* an stb array */
    uint64_t runs;   /* the holder's count, if it rests; otherwise 0 */
    struct wait_cause cause;
};

/* One attempt to catch a holder. */
struct attempt {
    struct wait_causes *causes;
    struct held_lock *held;
    struct lock_word word;
    uint64_t thread;     /* the holder's JavaThread, or its carrier's */
    uint64_t virtual_id; /* its Java id, if it is a virtual thread */
};

static bool still_holds(const struct attempt *attempt)
{
    return jvm_read_number(attempt->causes->threads->memory, attempt->word.address, 0, attempt->word.size) ==
           attempt->word.value;
}

/* A virtual thread can leave its carrier and keep the lock. */
static bool is_on_carrier(const struct attempt *attempt, const struct walk *walk, enum walk_end end)
{
    return (mounted_thread_of(walk) || end != WALK_WHOLE) &&
           java_threads_mounted_id(attempt->causes->threads, attempt->thread) == attempt->virtual_id;
}

static void take_frames(const struct attempt *attempt, struct walk *walk, enum walk_end end, uint64_t leaf)
{
    struct held_lock *held = attempt->held;
    if (attempt->virtual_id && !is_on_carrier(attempt, walk, end)) {
        held->state = STATE_RUNNING;
        held->runs = 0;
        return;
    }
    held->cause.is_virtual = attempt->virtual_id;
    arrput(held->chain, (uint64_t)PERF_CONTEXT_USER);
    if (leaf)
        arrput(held->chain, leaf);
    virtual_causes_end_walk(attempt->causes, walk, end, 0, &held->cause, &held->chain);
    if (arrlen(held->chain) == 1)
        arrclear(held->chain);
}

static enum walk_end walk_holder(const struct attempt *attempt, struct walk *walk)
{
    struct java_threads *threads = attempt->causes->threads;
    return resting_thread_walk(&attempt->causes->holders.resting, threads->memory,
                               thread_list_stack(&threads->list, attempt->thread).high, walk);
}

static bool catch_at_rest(const struct attempt *attempt)
{
    struct wait_causes *causes = attempt->causes;
    struct resting_thread *resting = &causes->holders.resting;
    struct held_lock *held = attempt->held;
    if (!still_holds(attempt))
        return false;
    struct walk *walk = causes->sink->begin_walk(causes->sink, causes->jvm);
    enum walk_end end = walk_holder(attempt, walk);
    wait_causes_read(causes, resting, attempt->thread, &held->cause);
    if (!resting_thread_has_rested(resting))
        return false;
    wait_causes_classify(causes, resting, attempt->thread, walk, end, &held->cause);
    /* Whatever it waits for, a thread that keeps others waiting is not idle. */
    held->state = held->cause.state == STATE_IDLE ? STATE_OTHER_WAIT : held->cause.state;
    held->runs = resting->counts.runs;
    take_frames(attempt, walk, end, held->cause.leaf);
    return true;
}

/* A thread that runs native code, or has woken and waits for a CPU, leaves its Java frames alone. */
static bool catch_outside_java(const struct attempt *attempt)
{
    struct wait_causes *causes = attempt->causes;
    struct resting_thread *resting = &causes->holders.resting;
    if (!resting->last_java.sp || resting->is_lost)
        return false;
    struct walk *walk = causes->sink->begin_walk(causes->sink, causes->jvm);
    enum walk_end end = walk_holder(attempt, walk);
    if (end != WALK_WHOLE || !still_holds(attempt) ||
        !resting_thread_keeps_java_frames(resting, &causes->threads->list, attempt->thread))
        return false;
    attempt->held->state =
        resting->vm_state == causes->threads->layout.blocked_state ? STATE_CPU_QUEUE : STATE_RUNNING;
    take_frames(attempt, walk, end, 0);
    return true;
}

static void catch_by_sample(const struct attempt *attempt)
{
    struct wait_causes *causes = attempt->causes;
    struct held_lock *held = attempt->held;
    struct perf_sample sample;
    enum holder_sighting sighting =
        holder_sample_take(&causes->holders.sampler, causes->jvm->jvm, held->tid, attempt->word, &sample);
    struct walk *walk = causes->sink->begin_walk(causes->sink, causes->jvm);
    if (sighting == HOLDER_SAMPLED)
        take_frames(attempt, walk, walk_sample(walk, &sample), 0);
    else if (sighting == HOLDER_OFF_CPU && !causes->holders.sampler.is_without_kernel &&
             resting_thread_find(&causes->holders.resting, &causes->jvm->jvm->process, held->tid) ==
                 THREAD_RUNS)
        held->state = STATE_CPU_QUEUE;
}

/* On a full machine, it can be long before we get our CPU back after a sample. That delays all other looks,
 * so it counts in part. */
static void spend(const struct wait_causes *causes, uint64_t *next, uint64_t start, uint64_t start_cpu_time)
{
    uint64_t share = causes->jvm->java->is_low_overhead ? LOW_OVERHEAD_SHARE : USUAL_SHARE,
             cost =
                 MAX(clock_read(CLOCK_THREAD_CPUTIME_ID) - start_cpu_time, (sample_clock_now() - start) / 4);
    *next = MAX(*next, start - MIN(start, SECOND)) + cost * share;
}

/* The thread was the owner a moment ago. If it has let go since, it is taken to have been running.
 */
static void catch_holder(const struct attempt *attempt, uint64_t now)
{
    struct wait_causes *causes = attempt->causes;
    struct resting_thread *resting = &causes->holders.resting;
    struct held_lock *held = attempt->held;
    causes->sink->prepare_rest(causes->sink, causes->jvm, held->tid, 0);
    enum thread_activity activity = resting_thread_find(resting, &causes->jvm->jvm->process, held->tid);
    if (activity == THREAD_HAS_ENDED) {
        held->id = 0;
        return;
    }
    resting_thread_read_note(resting, &causes->threads->list, attempt->thread);
    bool is_caught = activity == THREAD_RESTS ? catch_at_rest(attempt) : catch_outside_java(attempt);
    if (!is_caught && now >= next_sample && still_holds(attempt)) {
        uint64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
        catch_by_sample(attempt);
        spend(causes, &next_sample, now, cpu_time);
    }
    causes->sink->name_at_rest(causes->sink, causes->jvm, held->tid, sample_clock_now(), NULL, NULL);
}

static bool read_word(struct wait_causes *causes, const struct wait_cause *cause, uint64_t now,
                      struct lock_word *word)
{
    const struct java_threads *threads = causes->threads;
    if (cause->lock == AWAITS_PARKED_LOCK)
        return parked_locks_read_word(&causes->parked, cause->wait.root, &cause->parking, now, word);
    word->address = cause->lock == AWAITS_CLASS
                        ? cause->class + (uint64_t)threads->layout.init_thread
                        : cause->wait.monitor + (uint64_t)threads->layout.monitor_owner;
    word->size = 8;
    word->value = jvm_read_number(threads->memory, word->address, 0, word->size);
    return true;
}

static uint64_t find_monitor_owner(struct wait_causes *causes, uint64_t monitor, uint64_t owner, uint64_t now)
{
    struct lock_owners *owners = &causes->states.owners;
    const struct java_threads *threads = causes->threads;
    if (now >= causes->holders.retry_time) {
        lock_owners_retry(owners);
        causes->holders.retry_time = now + RETRY_INTERVAL;
    }
    owners->avoids_searches = now < next_search;
    bool needs_object = threads->layout.lock_stack_top != VM_MISSING && !java_heap_is_paused(&threads->heap);
    return lock_owners_decode(owners, monitor, owner, needs_object ? vm_wait_object(threads, monitor) : 0);
}

/* For a platform thread's wait. owner gets only a virtual thread's id and name. */
static void find_owner(struct attempt *attempt, const struct wait_cause *cause, uint64_t now,
                       struct virtual_owner *owner)
{
    struct wait_causes *causes = attempt->causes;
    attempt->thread = cause->lock == AWAITS_PARKED_LOCK ? parked_locks_owner(&causes->parked, attempt->word)
                      : cause->lock == AWAITS_CLASS
                          ? attempt->word.value
                          : find_monitor_owner(causes, cause->wait.monitor, attempt->word.value, now);
    struct virtual_threads *threads = virtual_causes_threads(causes);
    if (!threads)
        return;
    if (cause->lock == AWAITS_PARKED_LOCK && !attempt->thread)
        virtual_threads_lock_owner(threads, attempt->word, owner);
    else if (attempt->thread)
        owner->virtual_id = java_threads_mounted_id(causes->threads, attempt->thread);
    else if (cause->lock == AWAITS_MONITOR)
        virtual_threads_holder(threads, cause->wait.monitor, owner);
}

/* An unmounted holder is caught here. name is what its waiter has told of it. */
static void find_virtual_holder(struct attempt *attempt, const char *name, bool may_search)
{
    struct held_lock *held = attempt->held;
    struct virtual_holder found = virtual_holder_find(attempt->causes, attempt->virtual_id, name,
                                                      attempt->thread, may_search, &held->chain);
    held->id = found.id;
    attempt->thread = found.carrier;
    if (still_holds(attempt))
        held->state = found.state;
    else
        arrclear(held->chain);
}

/* The owner is given by one of the two: a platform thread's wait, or a virtual thread's. */
static void renew_holder(struct attempt *attempt, const struct wait_cause *cause,
                         const struct virtual_owner *owner, uint64_t now)
{
    struct wait_causes *causes = attempt->causes;
    struct thread_list *list = &causes->threads->list;
    struct held_lock *held = attempt->held;
    uint64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool may_search = now >= next_search;
    *held =
        (struct held_lock){ held->key, attempt->word.value, .state = STATE_RUNNING, .chain = held->chain };
    arrclear(held->chain);
    struct virtual_owner found = { 0 };
    if (cause) {
        find_owner(attempt, cause, now, &found);
        owner = &found;
    } else if (owner->id) {
        attempt->thread = thread_list_look_up(list, owner->id);
    }
    attempt->virtual_id = owner->virtual_id;
    if (attempt->virtual_id)
        find_virtual_holder(attempt, owner->name, may_search);
    if (attempt->thread)
        held->tid = outer_ids_find(&causes->holders.ids, causes->jvm->jvm,
                                   thread_list_id_of(list, attempt->thread), attempt->thread, may_search);
    if (!attempt->virtual_id)
        held->id = held->tid;
    if (may_search)
        spend(causes, &next_search, now, cpu_time);
    if (held->tid)
        catch_holder(attempt, now);
}

static bool has_not_run(const struct wait_causes *causes, pid_t tid, uint64_t runs)
{
    struct run_counts counts;
    return runs &&
           thread_files_read_counts(&(struct thread_files){ &causes->jvm->jvm->process, tid }, &counts) &&
           counts.runs == runs;
}

/* A thread that has not run cannot have released anything. */
static bool rests_on(struct wait_causes *causes, const struct held_lock *held)
{
    return has_not_run(causes, held->tid, held->runs) && !wait_cause_has_changed(causes, &held->cause);
}

/* A wait that has just been caught may be over by now, and then a new owner has nothing to do with it. The
 * caller has checked an older one. */
static bool is_owner_of_wait(const struct wait_causes *causes, const struct wait_cause *cause,
                             uint64_t owner_word, uint64_t now)
{
    return owner_word && (owner_word == cause->owner_word || now >= cause->time + ROUND_TIME ||
                          has_not_run(causes, cause->tid, cause->runs));
}

static void forget_locks(struct lock_holders *holders)
{
    for (size_t i = 0; i < hmlenu(holders->locks); i++)
        arrfree(holders->locks[i].chain);
    hmfree(holders->locks);
}

static struct held_lock *held_lock_at(struct lock_holders *holders, uint64_t address)
{
    if (hmgeti(holders->locks, address) < 0) {
        if (hmlenu(holders->locks) >= LOCKS_MAX)
            forget_locks(holders);
        hmputs(holders->locks, (struct held_lock){ address });
    }
    return hmgetp(holders->locks, address);
}

static struct lock_holder holder_in(const struct held_lock *held)
{
    return held->id ? (struct lock_holder){ held->id, held->state, held->chain, arrlenu(held->chain) }
                    : (struct lock_holder){ 0 };
}

struct lock_holder wait_causes_holder_of_virtual(struct wait_causes *causes,
                                                 const struct virtual_thread *waiter)
{
    const struct virtual_owner *owner = &waiter->owner;
    uint64_t now = sample_clock_now();
    if (!owner->word.address || !(owner->id || owner->virtual_id) || owner->virtual_id == waiter->java_id)
        return (struct lock_holder){ 0 };
    struct held_lock *held = held_lock_at(&causes->holders, owner->word.address);
    bool is_same = held->value == owner->word.value;
    if (!is_same || now >= held->time + ROUND_TIME) {
        if (!is_same || !rests_on(causes, held))
            renew_holder(&(struct attempt){ causes, held, owner->word }, NULL, owner, now);
        held->time = sample_clock_now();
    }
    return holder_in(held);
}

static struct lock_holder holder_for_pinned(struct wait_causes *causes, const struct wait_cause *cause)
{
    if (!virtual_causes_read_mounted(causes, cause->java_thread) ||
        !has_not_run(causes, cause->tid, cause->runs))
        return (struct lock_holder){ 0 };
    /* Catching the holder reads another mounted thread. */
    struct virtual_thread waiter = causes->virtual.mounted;
    return wait_causes_holder_of_virtual(causes, &waiter);
}

struct lock_holder wait_causes_holder(struct wait_causes *causes, const struct wait_cause *cause)
{
    const struct lock_holder unknown = { 0 };
    struct attempt attempt = { causes };
    uint64_t now = sample_clock_now();
    if (cause->lock == AWAITS_NO_LOCK)
        return unknown;
    if (cause->lock == AWAITS_LOCK_AS_VIRTUAL)
        return holder_for_pinned(causes, cause);
    bool is_read = read_word(causes, cause, now, &attempt.word);
    if (!attempt.word.address || (is_read && !is_owner_of_wait(causes, cause, attempt.word.value, now)))
        return unknown;
    struct held_lock *held = attempt.held = held_lock_at(&causes->holders, attempt.word.address);
    bool is_same = !is_read || held->value == attempt.word.value;
    if (!is_same || now >= held->time + ROUND_TIME) {
        if (!is_same || !rests_on(causes, held)) {
            if (!is_read)
                return unknown;
            renew_holder(&attempt, cause, NULL, now);
        }
        held->time = sample_clock_now();
    }
    return held->tid != cause->tid ? holder_in(held) : unknown;
}

void lock_holders_free(struct lock_holders *holders)
{
    forget_locks(holders);
    outer_ids_free(&holders->ids);
    resting_thread_free(&holders->resting);
    holder_sampler_free(&holders->sampler);
}
