#include "attach/events/waits/wait_sampler.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/events/waits/look_plan.h"
#include "attach/events/waits/run_counts.h"
#include "attach/events/waits/waiting_stacks.h"
#include "attach/os/own_limits.h"
#include "attach/os/threads.h"

/* A wait that goes on is written this often. */
#define REPEAT_INTERVAL SECOND

/* A thread counts as busy for this long after it was found to have run. */
#define BUSY_TIME SECOND

/* Listing the threads takes at most this part of a CPU. */
#define LISTING_REST_FACTOR 100

/* The rings and the agents must not wait longer for the looks of one round. */
#define ROUND_TIME_MAX (20 * MILLISECOND)

/* Time in the queue for a CPU is written with the next sample of the clock, or once it is this much. */
#define QUEUED_TIME_MAX (100 * MILLISECOND)

/* The scheduler adds to a running thread's time at each tick, and the slowest kernels have 100 a second. */
#define SCHEDULER_TICK_MAX (10 * MILLISECOND)

#define SPARE_DESCRIPTORS 256

struct watched_thread {
    pid_t key;
    struct look_slot slot;
    uint64_t watched_since, busy_until;
    int counts_fd, state_fd; /* the latter only while it is busy */
    struct run_counts counts;
    uint64_t looked;  /* 0 before the first look */
    uint64_t changed; /* the last look that found other counts */
    bool was_waiting, is_named, is_busy;

    struct waiting_stack stack;
    uint64_t stack_time; /* when it last held */
    uint64_t counted;    /* its time up to here has been written, or does not count */

    uint64_t *running_frames, running_time; /* of its last sample of the clock; an stb array */
    int64_t queued; /* the scheduler's count of its waits for a CPU, less what has been written */
    bool is_woken;  /* and has not run since */
};

struct wait_sampler {
    struct recorded_jvm *jvm;
    struct made_samples *made;
    struct waiting_stacks stacks;
    struct look_plan plan;
    struct watched_thread *threads;
    uint64_t *dues;         /* of their slots, in the same order: each round goes through all */
    size_t busy;            /* as of the last look at each */
    size_t next, next_busy; /* where a round that ran out of time goes on */
    bool is_behind;         /* the last one did */
    size_t fd_limit;
    uint64_t listed, next_listing;
    uint64_t rest; /* of a millisecond, carried over to the next sample */
    uint64_t *chain;
};

struct wait_sampler *wait_sampler_create(const struct sampling *sampling, struct recorded_jvm *jvm,
                                         struct stack_rewriter *rewriter, struct made_samples *made)
{
    struct wait_sampler *sampler = must_calloc(1, sizeof(*sampler));
    size_t descriptors = own_limits_raise();
    *sampler =
        (struct wait_sampler){ jvm,
                               made,
                               { jvm, rewriter, sampling->made == EVENT_LOCK },
                               { sampling->frequency },
                               .fd_limit =
                                   descriptors > SPARE_DESCRIPTORS ? descriptors - SPARE_DESCRIPTORS : 0 };
    look_plan_update(&sampler->plan, 0, 0);
    return sampler;
}

uint64_t wait_sampler_lag(const struct wait_sampler *sampler)
{
    return SECOND + 2 * sampler->plan.idle_slot;
}

bool wait_sampler_lacks_kernel(const struct wait_sampler *sampler)
{
    return sampler->stacks.kernel_failure != 0;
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
    uint64_t weight = until / MILLISECOND - thread->counted / MILLISECOND;
    thread->counted = until;
    if (!thread->was_waiting || weight == 0)
        return;
    made_samples_add(sampler->made, sampler->jvm,
                     &(struct made_sample){ thread->key, thread->stack_time, weight, true, thread->is_named,
                                            thread->stack.chain, arrlenu(thread->stack.chain) });
    thread->is_named = true;
}

/* The thread is where it slept if it has not run since, and else near its last sample of the clock. */
static void write_queued(struct wait_sampler *sampler, struct watched_thread *thread, uint64_t time,
                         bool is_woken, uint64_t now)
{
    if (sampler->stacks.only_locks)
        return;
    uint64_t seen = is_woken ? thread->stack_time : thread->running_time;
    const uint64_t *frames = is_woken ? thread->stack.chain : thread->running_frames;
    bool is_recent = seen + wait_sampler_lag(sampler) >= now;
    arrclear(sampler->chain);
    arrput(sampler->chain, (uint64_t)PERF_CONTEXT_USER);
    arrput(sampler->chain, invented_address(&sampler->jvm->invented, WAITING_FOR_CPU, CODE_MARKER));
    for (size_t i = is_woken ? thread->stack.user_start : 0; is_recent && i < arrlenu(frames); i++)
        arrput(sampler->chain, frames[i]);
    made_samples_add(sampler->made, sampler->jvm,
                     &(struct made_sample){ thread->key, is_recent ? seen : now,
                                            whole_milliseconds(sampler, time), true, is_recent,
                                            sampler->chain, arrlenu(sampler->chain) });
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

void wait_sampler_take_running(struct wait_sampler *sampler, const struct perf_sample *sample)
{
    if (sampler->stacks.only_locks)
        return;
    made_samples_add(sampler->made, sampler->jvm,
                     &(struct made_sample){ sample->tid, sample->time,
                                            whole_milliseconds(sampler, sample->period), false, true,
                                            sample->chain, sample->chain_size });
    struct watched_thread *thread = hmgetp_null(sampler->threads, sample->tid);
    if (!thread)
        return;
    if (!thread->looked) {
        thread->busy_until = sample->time + BUSY_TIME;
        set_busy(sampler, thread, true);
    }
    thread->running_time = sample->time;
    arrclear(thread->running_frames);
    for (struct perf_stack stack = perf_stack_of(sample); perf_stack_next(&stack);)
        if (!stack.in_kernel)
            arrput(thread->running_frames, *stack.address);
    write_counted_queue(sampler, thread, MILLISECOND, sample->time);
}

/* A thread that was woken but has yet to get a CPU has the same counts as one that sleeps on. Telling them
 * apart takes a second file, which is read only for busy threads. */
static bool waits_on(struct wait_sampler *sampler, struct watched_thread *thread, bool is_busy)
{
    struct waiting_stacks *stacks = &sampler->stacks;
    return thread->was_waiting && !waiting_stack_has_changed(stacks, &thread->stack) &&
           (!is_busy || stacks->only_locks ||
            run_counts_thread_rests(&sampler->jvm->jvm.process, thread->key, &thread->state_fd,
                                    sampler->fd_limit));
}

/* is_repeated: it had run before the last look too. Then its slot is written at once, to halve the samples.
 */
static enum thread_activity catch_anew(struct wait_sampler *sampler, struct watched_thread *thread,
                                       uint64_t now, bool is_repeated)
{
    write_wait(sampler, thread, thread->slot.start);
    made_samples_note_mappings(sampler->made, sampler->jvm);
    made_samples_prepare_rest(sampler->made, sampler->jvm, thread->key, thread->stack_time);
    enum thread_activity activity = waiting_stacks_catch(&sampler->stacks, thread->key, &thread->stack);
    thread->was_waiting = activity == THREAD_RESTS;
    if (thread->was_waiting)
        thread->stack_time = sample_clock_now();
    thread->is_named = thread->was_waiting && arrlen(thread->stack.chain) > 1 &&
                       made_samples_note_rest(sampler->made, sampler->jvm, thread->key, thread->stack_time);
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
    if (!run_counts_read(&sampler->jvm->jvm.process, thread->key, &thread->counts_fd, sampler->fd_limit,
                         &thread->counts))
        return false;
    bool is_first = !thread->looked, is_busy = now < thread->busy_until;
    bool has_run = !thread->counts.runs || thread->counts.runs != before.runs ||
                   thread->counts.running != before.running;
    if (has_run)
        thread->changed = now;
    thread->is_woken = !has_run && (thread->is_woken || thread->was_waiting);
    thread->queued += is_first ? 0 : (int64_t)(thread->counts.queued - before.queued);
    if (!has_run && waits_on(sampler, thread, is_busy)) {
        thread->stack_time = now;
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
    struct process *process = &sampler->jvm->jvm.process;
    if (now < sampler->next_listing)
        return;
    uint64_t first = sampler->jvm->waits_since ? sampler->jvm->waits_since : now,
             start = sampler->listed ? now - (now - sampler->listed) / 2 : first;
    sampler->listed = now;
    if (threads_count(process) == hmlenu(sampler->threads))
        return;
    uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    pid_t *ids = threads_ids(process);
    for (size_t i = 0; i < arrlenu(ids); i++) {
        struct watched_thread thread = { ids[i],          { start, now, now }, .watched_since = start,
                                         .counts_fd = -1, .state_fd = -1,      .counted = start };
        if (hmgeti(sampler->threads, ids[i]) < 0) {
            hmputs(sampler->threads, thread);
            arrput(sampler->dues, thread.slot.due);
        }
    }
    arrfree(ids);
    sampler->next_listing = now + (clock_read(CLOCK_THREAD_CPUTIME_ID) - before) * LISTING_REST_FACTOR;
}

/* Looks at the threads that are due, from *next on. False if time ran out. */
static bool go_round(struct wait_sampler *sampler, size_t *next, bool only_busy, uint64_t deadline)
{
    uint64_t now = sample_clock_now();
    for (size_t count = hmlenu(sampler->threads); count > 0; count--) {
        if (now >= deadline)
            return false;
        size_t i = *next < hmlenu(sampler->threads) ? *next : 0;
        *next = i + 1;
        struct watched_thread *thread = &sampler->threads[i];
        if (sampler->dues[i] > now || (only_busy && !thread->is_busy))
            continue;
        now = sample_clock_now();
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
    uint64_t began = sample_clock_now();
    list_threads(sampler, began);
    look_plan_update(&sampler->plan, hmlenu(sampler->threads), sampler->busy);
    if (sampler->is_behind)
        go_round(sampler, &sampler->next_busy, true, began + ROUND_TIME_MAX / 2);
    sampler->is_behind = !go_round(sampler, &sampler->next, false, began + ROUND_TIME_MAX);
}

void wait_sampler_finish(struct wait_sampler *sampler, uint64_t time)
{
    if (!sampler)
        return;
    for (size_t i = 0; i < hmlenu(sampler->threads); i++) {
        struct watched_thread *thread = &sampler->threads[i];
        if (!thread->looked)
            look_at(sampler, thread, time);
        release(sampler, thread, time, time);
    }
    sampler->jvm->waits_since = time;
    hmfree(sampler->threads);
    arrfree(sampler->dues);
    waiting_stacks_free(&sampler->stacks);
    arrfree(sampler->chain);
    free(sampler);
}
