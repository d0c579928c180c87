#include "attach/events/waits/wait_sampler.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/events/waits/look_plan.h"

/* A wait that goes on is written this often. */
#define REPEAT_INTERVAL SECOND

/* A thread counts as busy for this long after it was found to have run. */
#define BUSY_TIME SECOND

/* The rings and the agents must not wait longer for the looks of one round. */
#define ROUND_TIME_MAX (20 * MILLISECOND)

/* Time in the queue for a CPU is written with the next sample of the clock, or once it is this much. */
#define QUEUED_TIME_MAX (100 * MILLISECOND)

/* The scheduler adds to a running thread's time at each tick, and the slowest kernels have 100 a second. */
#define SCHEDULER_TICK_MAX (10 * MILLISECOND)

struct watched_thread {
    pid_t key;
    struct look_slot slot;
    uint64_t watched_since, busy_until;
    int counts_fd, state_fd; /* the latter only while it is busy */
    struct run_counts counts;
    uint64_t looked;  /* 0 before the first look */
    uint64_t changed; /* the last look that found other counts */
    bool was_waiting, is_busy;

    struct waiting_stack stack;
    uint64_t counted; /* its time up to here has been written, or does not count */

    uint64_t *running_frames, running_time; /* of its last sample of the clock; an stb array */
    int64_t queued; /* the scheduler's count of its waits for a CPU, less what has been written */
    bool is_woken;  /* and has not run since */
};

struct wait_sampler {
    struct wait_port *port;
    bool only_locks;
    struct look_plan plan;
    struct watched_thread *threads;
    uint64_t *dues;         /* of their slots, in the same order: each round goes through all */
    size_t busy;            /* as of the last look at each */
    size_t next, next_busy; /* where a round that ran out of time goes on */
    bool is_behind;         /* the last one did */
    uint64_t since, listed;
    uint64_t rest; /* of a millisecond, carried over to the next sample */
    uint64_t *chain;
};

struct wait_sampler *wait_sampler_create(struct wait_port *port, uint64_t rate, bool only_locks,
                                         uint64_t since)
{
    struct wait_sampler *sampler = must_calloc(1, sizeof(*sampler));
    *sampler = (struct wait_sampler){ port, only_locks, { rate }, .since = since };
    look_plan_update(&sampler->plan, 0, 0);
    return sampler;
}

uint64_t wait_sampler_lag(const struct wait_sampler *sampler)
{
    return SECOND + 2 * sampler->plan.idle_slot;
}

static uint64_t whole_milliseconds(struct wait_sampler *sampler, uint64_t time)
{
    time += sampler->rest;
    sampler->rest = time % MILLISECOND;
    return time / MILLISECOND;
}

/* It is dated when its stack was last seen, since the code in it may have been freed by now. */
static void write_wait(struct wait_sampler *sampler, struct watched_thread *thread, uint64_t until)
{
    if (until <= thread->counted)
        return;
    struct waiting_stack *stack = &thread->stack;
    const struct raw_sample sample = { .time = stack->time,
                                       .span = { thread->counted, until - thread->counted },
                                       .thread = { thread->key, .is_named = stack->is_named },
                                       .state = stack->cause.state,
                                       .weight = until / MILLISECOND - thread->counted / MILLISECOND,
                                       .chain = stack->chain,
                                       .chain_size = arrlenu(stack->chain) };
    thread->counted = until;
    if (!thread->was_waiting || sample.weight == 0)
        return;
    sampler->port->take(sampler->port, sample);
    stack->is_named = true;
}

/* The thread is where it slept if it has not run since, and else near its last sample of the clock. */
static void write_queued(struct wait_sampler *sampler, struct watched_thread *thread, uint64_t time,
                         bool is_woken, uint64_t now)
{
    if (sampler->only_locks)
        return;
    uint64_t seen = is_woken ? thread->stack.time : thread->running_time;
    const uint64_t *frames = is_woken ? thread->stack.chain : thread->running_frames;
    bool is_recent = seen + wait_sampler_lag(sampler) >= now;
    arrclear(sampler->chain);
    arrput(sampler->chain, (uint64_t)PERF_CONTEXT_USER);
    arrput(sampler->chain, sampler->port->queue_marker(sampler->port));
    for (size_t i = is_woken ? thread->stack.user_start : 0; is_recent && i < arrlenu(frames); i++)
        arrput(sampler->chain, frames[i]);
    sampler->port->take(sampler->port, (struct raw_sample){ .time = is_recent ? seen : now,
                                                            .span = { now - time, time },
                                                            .thread = { thread->key, .is_named = is_recent },
                                                            .state = STATE_CPU_QUEUE,
                                                            .weight = whole_milliseconds(sampler, time),
                                                            .chain = sampler->chain,
                                                            .chain_size = arrlenu(sampler->chain) });
}

/* What the scheduler has counted, beyond what looks have found. */
static void write_counted_queue(struct wait_sampler *sampler, struct watched_thread *thread, uint64_t least,
                                uint64_t now)
{
    if (thread->queued < (int64_t)least)
        return;
    write_queued(sampler, thread, (uint64_t)thread->queued,
                 thread->running_time + wait_sampler_lag(sampler) < now, now);
    thread->queued = 0;
}

static void set_busy(struct wait_sampler *sampler, struct watched_thread *thread, bool is_busy)
{
    sampler->busy = sampler->busy + is_busy - thread->is_busy;
    thread->is_busy = is_busy;
    if (!is_busy)
        close_fd(&thread->state_fd);
}

void wait_sampler_take_running(struct wait_sampler *sampler, const struct raw_sample *sample)
{
    sampler->port->take(sampler->port,
                        (struct raw_sample){ .time = sample->time,
                                             .thread = { sample->thread.id, .is_named = true },
                                             .state = STATE_RUNNING,
                                             .weight = whole_milliseconds(sampler, sample->weight),
                                             .chain = sample->chain,
                                             .chain_size = sample->chain_size });
    struct watched_thread *thread = hmgetp_null(sampler->threads, sample->thread.id);
    if (!thread)
        return;
    if (!thread->looked) {
        thread->busy_until = sample->time + BUSY_TIME;
        set_busy(sampler, thread, true);
    }
    thread->running_time = sample->time;
    arrclear(thread->running_frames);
    for (size_t i = 0, is_user = false; i < sample->chain_size; i++) {
        if (is_user)
            arrput(thread->running_frames, sample->chain[i]);
        is_user |= sample->chain[i] == (uint64_t)PERF_CONTEXT_USER;
    }
    write_counted_queue(sampler, thread, MILLISECOND, sample->time);
}

/* A thread that was woken but has yet to get a CPU has the same counts as one that sleeps on. Telling them
 * apart takes a second file, which is read only for busy threads. */
static bool waits_on(struct wait_sampler *sampler, struct watched_thread *thread, bool is_busy)
{
    struct wait_port *port = sampler->port;
    return thread->was_waiting && !port->has_changed(port, &thread->stack) &&
           (!is_busy || sampler->only_locks || port->rests(port, thread->key, &thread->state_fd));
}

/* is_repeated: it had run before the last look too. Then its slot is written at once, to halve the samples.
 */
static enum thread_activity catch_anew(struct wait_sampler *sampler, struct watched_thread *thread,
                                       uint64_t now, bool is_repeated)
{
    write_wait(sampler, thread, thread->slot.start);
    enum thread_activity activity = sampler->port->catch_stack(sampler->port, thread->key, &thread->stack);
    thread->was_waiting = activity == THREAD_RESTS;
    write_wait(sampler, thread, is_repeated ? thread->slot.end : now);
    return activity;
}

/* A thread that runs on has the same counts from one tick to the next, and a CPU can have its ticks turned
 * off. Only the lack of both ticks and samples shows that the thread has lost its CPU. */
static bool is_starved(const struct wait_sampler *sampler, const struct watched_thread *thread, uint64_t now)
{
    return now > MAX(thread->changed, thread->running_time) +
                     2 * MAX(SCHEDULER_TICK_MAX, SECOND / sampler->plan.rate);
}

/* False if the thread has ended. */
static bool look_at(struct wait_sampler *sampler, struct watched_thread *thread, uint64_t now)
{
    struct run_counts before = thread->counts;
    if (now > thread->slot.end)
        thread->slot.end = now;
    if (!sampler->port->read_counts(sampler->port, thread->key, &thread->counts_fd, &thread->counts))
        return false;
    bool is_first = !thread->looked, is_busy = now < thread->busy_until;
    bool has_run = !thread->counts.runs || thread->counts.runs != before.runs ||
                   thread->counts.running != before.running;
    if (has_run)
        thread->changed = now;
    thread->is_woken = !has_run && (thread->is_woken || thread->was_waiting);
    thread->queued += is_first ? 0 : (int64_t)(thread->counts.queued - before.queued);
    if (!has_run && waits_on(sampler, thread, is_busy)) {
        thread->stack.time = now;
        if (now >= thread->counted + REPEAT_INTERVAL)
            write_wait(sampler, thread, now);
    } else if (catch_anew(sampler, thread, now, is_busy) == THREAD_HAS_ENDED) {
        return false;
    }
    /* The scheduler counts a wait for a CPU only once it is over, and a starved thread's may never be. */
    if (!thread->was_waiting && (thread->is_woken || is_starved(sampler, thread, now))) {
        write_queued(sampler, thread, thread->slot.end - thread->slot.start, thread->is_woken, now);
        thread->queued -= (int64_t)(thread->slot.end - thread->slot.start);
    }
    write_counted_queue(sampler, thread, QUEUED_TIME_MAX, now);
    if ((has_run && !is_first) || !thread->was_waiting)
        thread->busy_until = now + BUSY_TIME;
    set_busy(sampler, thread, now < thread->busy_until);
    thread->looked = now;
    thread->slot = look_plan_slot(&sampler->plan, thread->slot.end, thread->is_busy,
                                  thread->slot.end - thread->watched_since);
    return true;
}

static void release(struct wait_sampler *sampler, struct watched_thread *thread, uint64_t until, uint64_t now)
{
    write_wait(sampler, thread, until);
    write_counted_queue(sampler, thread, MILLISECOND, now);
    close_fd(&thread->counts_fd);
    set_busy(sampler, thread, false);
    arrfree(thread->stack.chain);
    arrfree(thread->running_frames);
}

/* A new thread has lived for half of the time since the last listing, on average. */
static void list_threads(struct wait_sampler *sampler, uint64_t now)
{
    pid_t *ids = NULL;
    if (!sampler->port->list_threads(sampler->port, hmlenu(sampler->threads), &ids))
        return;
    uint64_t start = sampler->listed ? now - (now - sampler->listed) / 2 : sampler->since;
    sampler->listed = now;
    for (size_t i = 0; i < arrlenu(ids); i++) {
        struct watched_thread thread = { ids[i],          { start, now, now }, .watched_since = start,
                                         .counts_fd = -1, .state_fd = -1,      .counted = start };
        if (hmgeti(sampler->threads, ids[i]) < 0) {
            hmputs(sampler->threads, thread);
            arrput(sampler->dues, thread.slot.due);
        }
    }
    arrfree(ids);
}

/* Looks at the threads that are due, from *next on. False if time ran out. */
static bool go_round(struct wait_sampler *sampler, size_t *next, bool only_busy, uint64_t deadline)
{
    uint64_t now = sampler->port->clock->now();
    for (size_t count = hmlenu(sampler->threads); count > 0; count--) {
        if (now >= deadline)
            return false;
        size_t i = *next < hmlenu(sampler->threads) ? *next : 0;
        *next = i + 1;
        struct watched_thread *thread = &sampler->threads[i];
        if (sampler->dues[i] > now || (only_busy && !thread->is_busy))
            continue;
        now = sampler->port->clock->now();
        if (look_at(sampler, thread, now)) {
            sampler->dues[i] = thread->slot.due;
        } else {
            pid_t ended = thread->key;
            release(sampler, thread, thread->slot.start, now);
            (void)hmdel(sampler->threads, ended);
            arrdelswap(sampler->dues, i);
        }
    }
    return true;
}

/* The first walks of thousands of idle threads take many rounds. A busy thread must not wait for them, or one
 * look would stand for all that time. */
void wait_sampler_look(struct wait_sampler *sampler)
{
    uint64_t began = sampler->port->clock->now();
    list_threads(sampler, began);
    look_plan_update(&sampler->plan, hmlenu(sampler->threads), sampler->busy);
    if (sampler->is_behind)
        go_round(sampler, &sampler->next_busy, true, began + ROUND_TIME_MAX / 2);
    sampler->is_behind = !go_round(sampler, &sampler->next, false, began + ROUND_TIME_MAX);
}

void wait_sampler_finish(struct wait_sampler *sampler, uint64_t time)
{
    for (size_t i = 0; i < hmlenu(sampler->threads); i++) {
        struct watched_thread *thread = &sampler->threads[i];
        if (!thread->looked)
            look_at(sampler, thread, time);
        release(sampler, thread, time, time);
    }
    hmfree(sampler->threads);
    arrfree(sampler->dues);
    arrfree(sampler->chain);
    free(sampler);
}
