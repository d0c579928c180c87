/* A census finds the threads that have begun and ended. Like a look, it stands for a slot of time, and a
 * thread counts for the slots whose census has seen it. So threads that live for less than a slot get the
 * right sum together, although most of them are never seen. */
#include "attach/events/waits/wait_sampler.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* Threads without Java frames count as at work only if they run for more than this part of the time. */
#define HOUSEKEEPING_SHARE 100

/* A new thread is looked at with each of its first censuses, and only then at times of its own. */
#define YOUNG_LOOKS 8

#define PATIENCE_MIN (2 * SECOND)
#define PATIENCE_IN_SLOTS 4

struct watched_thread {
    pid_t key;
    struct look_slot slot;
    uint64_t watched_since, worked, between_runs;
    uint64_t listed; /* the number of the last census whose list had it */
    int young_looks; /* that are left */
    bool is_busy;    /* its slots are short */
    bool rests;
    struct waiting_stack stack; /* it has no time before the first look of a segment */
    struct thread_ledger ledger;
};

struct wait_sampler {
    struct wait_port *port;
    struct look_plan *plan;
    struct watched_thread *threads;
    uint64_t *dues; /* of their slots, in the same order: each round goes through all */
    size_t busy, young;
    size_t next, next_busy; /* where a round that ran out of time goes on */
    bool is_behind;         /* the last one did */

    struct look_slot census; /* of the last one; due is that of the next */
    uint64_t censuses;
    uint64_t throttled;
    bool has_throttled;     /* it has been read in this round */
    uint64_t end;           /* no look counts as later than this */
    uint64_t walk_deadline; /* 0 if there is none */
};

static uint64_t patience_for(uint64_t slot)
{
    return MAX(PATIENCE_MIN, PATIENCE_IN_SLOTS * slot);
}

uint64_t wait_sampler_lag(const struct look_plan *plan)
{
    return 2 * patience_for(plan->longest_slot) + 2 * plan->longest_slot;
}

struct thread_counts wait_sampler_threads(const struct wait_sampler *sampler)
{
    return (struct thread_counts){ hmlenu(sampler->threads), sampler->busy };
}

static uint64_t time_now(const struct wait_sampler *sampler)
{
    uint64_t now = sampler->port->clock->now();
    return MIN(now, sampler->end);
}

static uint64_t throttled_time(struct wait_sampler *sampler, uint64_t now)
{
    if (!sampler->has_throttled)
        sampler->throttled = sampler->port->throttled_time(sampler->port, now);
    sampler->has_throttled = true;
    return sampler->throttled;
}

static void set_busy(struct wait_sampler *sampler, struct watched_thread *thread, bool is_busy)
{
    sampler->busy = sampler->busy + is_busy - thread->is_busy;
    thread->is_busy = is_busy;
}

static void plan_slot(struct wait_sampler *sampler, struct watched_thread *thread, uint64_t start)
{
    uint64_t quiet_since = MAX(thread->worked, thread->watched_since);
    thread->slot = look_plan_slot(
        sampler->plan, start,
        (struct thread_past){ start - MIN(start, quiet_since), thread->between_runs, thread->worked != 0 });
    set_busy(sampler, thread, thread->worked && look_plan_is_short(sampler->plan, thread->slot));
    if (!thread->is_busy)
        thread_files_close(&thread->stack.files, FILE_STAT);
}

void wait_sampler_take_running(struct wait_sampler *sampler, pid_t tid, const struct raw_sample *sample)
{
    struct watched_thread *thread = hmgetp_null(sampler->threads, tid);
    if (thread)
        running_time_add_sample(&thread->ledger.running, sample);
    else
        running_time_write_uncounted(&sampler->port->sink, sample);
}

/* For a thread that there is no time to walk. It keeps its kind of wait if it has not run. */
static void do_without_stack(struct wait_sampler *sampler, struct watched_thread *thread,
                             struct run_counts counts, uint64_t now)
{
    struct waiting_stack *stack = &thread->stack;
    bool rests_on = thread->rests && run_counts_are_equal(counts, stack->counts);
    thread->rests = rests_on || sampler->port->read_state(&stack->files) != 'R';
    stack->cause = (struct wait_cause){ rests_on ? stack->cause.state : STATE_OTHER_WAIT };
    stack->counts = counts;
    stack->is_waking = false;
    kept_stack_clear(&stack->kept);
    stack->kept.time = now - 1;
}

/* A thread that was woken but has yet to get a CPU has the same counts as one that sleeps on. Telling them
 * apart takes a second file, which is read only for busy threads and at the end; for the others, the counts
 * correct it later. False if the thread has ended. */
static bool observe(struct wait_sampler *sampler, struct watched_thread *thread, struct run_counts counts,
                    uint64_t now)
{
    struct wait_port *port = sampler->port;
    struct waiting_stack *stack = &thread->stack;
    if (stack->kept.time && counts.runs && run_counts_are_equal(counts, stack->counts) &&
        !(thread->rests && port->has_changed(port, &stack->cause))) {
        /* The counts of a thread that is on a CPU stand still too, until the next tick. */
        if (thread->rests || now > stack->kept.time + 2 * SCHEDULER_TICK_MAX)
            stack->kept.time = MAX(stack->kept.time, now - 1);
        thread->rests = thread->rests &&
                        (!(thread->is_busy || now == sampler->end) || port->read_state(&stack->files) != 'R');
        return true;
    }
    if (sampler->walk_deadline && port->clock->now() >= sampler->walk_deadline) {
        do_without_stack(sampler, thread, counts, now);
        return true;
    }
    enum thread_activity activity = port->catch_stack(port, stack);
    thread->rests = activity == THREAD_RESTS;
    return activity != THREAD_HAS_ENDED;
}

static bool is_at_work(const struct watched_thread *thread, uint64_t now)
{
    const struct thread_ledger *ledger = &thread->ledger;
    struct run_counts counts = thread->stack.counts;
    if (!thread->rests || ledger->is_new)
        return true;
    return thread->stack.last_wait.sp || !counts.runs
               ? !counts.runs || !run_counts_are_equal(counts, ledger->counts)
               : (counts.running - ledger->counts.running) * HOUSEKEEPING_SHARE > now - ledger->output.now;
}

/* The holder has been named a moment after the waiter, which may have run on and taken another name. */
static void date_after_holder(const struct wait_sampler *sampler, struct waiting_stack *stack)
{
    struct run_counts counts;
    uint64_t now = time_now(sampler);
    if (sampler->port->read_counts(&stack->files, &counts) && run_counts_are_equal(counts, stack->counts))
        stack->kept.time = MAX(stack->kept.time, now - 1);
}

/* False if the thread has ended. */
static bool look_at(struct wait_sampler *sampler, struct watched_thread *thread)
{
    struct wait_port *port = sampler->port;
    struct waiting_stack *stack = &thread->stack;
    struct run_counts counts;
    uint64_t now = MAX(time_now(sampler), thread->ledger.output.now);
    if (!port->read_counts(&stack->files, &counts) || !observe(sampler, thread, counts, now))
        return false;
    thread->slot.end = MAX(thread->slot.end, now);
    bool has_run = !run_counts_are_equal(stack->counts, thread->ledger.counts);
    struct look look = { now,
                         thread->slot,
                         stack->counts,
                         has_run || !thread->rests ? throttled_time(sampler, now) : sampler->throttled,
                         thread->rests,
                         stack->is_waking,
                         { &stack->kept, stack->cause.state, stack->cause.is_unsure } };
    if (thread->rests && stack->cause.state == STATE_LOCK) {
        look.seen.holder = port->find_holder(port, &stack->cause);
        date_after_holder(sampler, stack);
    }
    if (is_at_work(thread, now)) {
        uint64_t runs = stack->counts.runs - thread->ledger.counts.runs;
        thread->between_runs = thread->rests && thread->worked ? (now - thread->worked) / MAX(runs, 1) : 0;
        thread->worked = now;
    }
    thread_ledger_add_look(&thread->ledger, &look);
    plan_slot(sampler, thread, thread->slot.end);
    return true;
}

static void release(struct wait_sampler *sampler, size_t index, uint64_t end)
{
    struct watched_thread *thread = &sampler->threads[index];
    thread_ledger_close(&thread->ledger, end);
    set_busy(sampler, thread, false);
    sampler->young -= thread->young_looks > 0;
    thread_files_close(&thread->stack.files, FILE_SCHEDSTAT);
    arrfree(thread->stack.kept.chain);
    pid_t ended = thread->key;
    (void)hmdel(sampler->threads, ended);
    arrdelswap(sampler->dues, index);
}

/* Returns false if the thread has ended, and another has taken its index. It has then lived until end. */
static bool visit(struct wait_sampler *sampler, size_t index, uint64_t end)
{
    struct watched_thread *thread = &sampler->threads[index];
    if (!look_at(sampler, thread)) {
        release(sampler, index, end);
        return false;
    }
    sampler->dues[index] = thread->young_looks ? UINT64_MAX : thread->slot.due;
    return true;
}

/* A new thread that ends before its counts are read has still been seen by the census. */
static void add_thread(struct wait_sampler *sampler, pid_t tid, uint64_t since, bool is_new)
{
    struct watched_thread thread = { tid,
                                     look_plan_slot(sampler->plan, since, (struct thread_past){ 0 }),
                                     since,
                                     .listed = sampler->censuses,
                                     .young_looks = is_new ? YOUNG_LOOKS : 0,
                                     .stack.files = sampler->port->files };
    struct look first = { since, .throttled = sampler->throttled };
    thread.stack.files.tid = tid;
    sampler->port->read_counts(&thread.stack.files, &first.counts);
    thread_ledger_open(&thread.ledger, &sampler->port->sink, tid, &first, is_new);
    hmputs(sampler->threads, thread);
    arrput(sampler->dues, thread.slot.due);
    sampler->young += is_new;
}

struct wait_sampler *wait_sampler_create(struct wait_port *port, struct look_plan *plan, uint64_t since)
{
    struct wait_sampler *sampler = must_calloc(1, sizeof(*sampler));
    *sampler = (struct wait_sampler){ port, plan, .census = { since, since, since }, .end = UINT64_MAX };
    port->sink.patience = patience_for(plan->busy_slot);
    throttled_time(sampler, since);
    pid_t *ids = port->list_threads(port, 0);
    for (size_t i = 0; i < arrlenu(ids); i++)
        add_thread(sampler, ids[i], since, false);
    arrfree(ids);
    return sampler;
}

static bool is_old(struct wait_sampler *sampler, pid_t tid)
{
    const struct watched_thread *thread = hmgetp_null(sampler->threads, tid);
    return thread && !thread->young_looks;
}

/* The kernel lists threads by age. If the last old one has kept its place, the list can begin there. */
static pid_t *list_threads(struct wait_sampler *sampler, bool *is_whole)
{
    size_t old = hmlenu(sampler->threads) - sampler->young;
    pid_t *ids = old > 1 ? sampler->port->list_threads(sampler->port, old - 1) : NULL;
    *is_whole = !ids || !is_old(sampler, ids[0]) || (arrlen(ids) > 1 && is_old(sampler, ids[1]));
    if (!*is_whole)
        return ids;
    arrfree(ids);
    return sampler->port->list_threads(sampler->port, 0);
}

/* A thread that is not in a whole list has most likely ended, but a list can also skip one while others end.
 */
static void visit_census_threads(struct wait_sampler *sampler, bool is_whole)
{
    for (size_t i = hmlenu(sampler->threads); (is_whole || sampler->young) && i-- > 0;) {
        struct watched_thread *thread = &sampler->threads[i];
        bool is_young = thread->young_looks > 0;
        if (is_young ? thread->watched_since == sampler->census.start
                     : !is_whole || thread->listed == sampler->censuses)
            continue;
        if (is_young) {
            thread->slot = sampler->census;
            sampler->young -= --thread->young_looks == 0;
        }
        visit(sampler, i, thread->listed == sampler->censuses ? sampler->census.end : sampler->census.start);
    }
}

/* New threads go first, and the oldest of them first of all, since it is the next to end. */
static void take_census(struct wait_sampler *sampler, uint64_t now)
{
    uint64_t slot = sampler->plan->busy_slot;
    sampler->census = (struct look_slot){ MIN(sampler->census.end, now), MIN(now + slot / 2, sampler->end),
                                          now + slot * 3 / 4 };
    if (!sampler->young && sampler->port->count_threads(sampler->port) == hmlenu(sampler->threads))
        return;
    bool is_whole;
    pid_t *ids = list_threads(sampler, &is_whole);
    sampler->censuses++;
    for (size_t i = 0; i < arrlenu(ids); i++) {
        struct watched_thread *thread = hmgetp_null(sampler->threads, ids[i]);
        if (thread) {
            thread->listed = sampler->censuses;
            continue;
        }
        add_thread(sampler, ids[i], sampler->census.start, true);
        size_t index = hmlenu(sampler->threads) - 1;
        sampler->threads[index].slot = sampler->census;
        visit(sampler, index, sampler->census.end);
    }
    arrfree(ids);
    visit_census_threads(sampler, is_whole);
}

/* Looks at the threads that are due, from *next on. False if time ran out. */
static bool go_round(struct wait_sampler *sampler, size_t *next, bool only_busy, uint64_t deadline)
{
    uint64_t now = time_now(sampler);
    for (size_t count = hmlenu(sampler->threads); count > 0; count--) {
        if (now >= deadline)
            return false;
        size_t i = *next < hmlenu(sampler->threads) ? *next : 0;
        *next = i + 1;
        if (sampler->dues[i] > now || (only_busy && !sampler->threads[i].is_busy))
            continue;
        visit(sampler, i, MIN(sampler->census.end, now));
        now = time_now(sampler);
    }
    return true;
}

static void begin_round(struct wait_sampler *sampler)
{
    sampler->has_throttled = false;
    sampler->port->sink.patience = patience_for(sampler->plan->busy_slot);
}

/* The first walks of thousands of idle threads take many rounds. A busy thread must not wait for them, or one
 * look would stand for all that time. */
void wait_sampler_look(struct wait_sampler *sampler, uint64_t deadline)
{
    uint64_t now = time_now(sampler);
    begin_round(sampler);
    if (now >= sampler->census.due)
        take_census(sampler, now);
    if (sampler->is_behind && now < deadline)
        go_round(sampler, &sampler->next_busy, true, now + (deadline - now) / 2);
    sampler->is_behind = !go_round(sampler, &sampler->next, false, deadline);
}

void wait_sampler_settle(struct wait_sampler *sampler, uint64_t time, uint64_t deadline)
{
    begin_round(sampler);
    sampler->end = time;
    sampler->walk_deadline = deadline;
    take_census(sampler, time);
    for (size_t i = hmlenu(sampler->threads); i-- > 0;) {
        struct watched_thread *thread = &sampler->threads[i];
        if (thread->ledger.output.now < time && !visit(sampler, i, time))
            continue;
        thread_ledger_settle(&thread->ledger);
        thread->stack.kept.time = 0;
        plan_slot(sampler, thread, time);
        sampler->dues[i] = thread->young_looks ? UINT64_MAX : thread->slot.due;
    }
    sampler->end = UINT64_MAX;
    sampler->walk_deadline = 0;
}

void wait_sampler_free(struct wait_sampler *sampler)
{
    for (size_t i = hmlenu(sampler->threads); i-- > 0;)
        release(sampler, i, 0);
    hmfree(sampler->threads);
    arrfree(sampler->dues);
    free(sampler);
}
