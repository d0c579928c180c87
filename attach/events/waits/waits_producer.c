/* The producer of `wall` and `lock`: a wait sampler for each JVM, on the real /proc. */
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/waits/ledger/unmounted_sampler.h"
#include "attach/events/waits/unmounted_stacks.h"
#include "attach/events/waits/wait_sampler.h"
#include "attach/os/cpu_quota.h"
#include "attach/os/own_limits.h"
#include "attach/os/threads.h"

/* The rings go on filling while a segment ends. */
#define TURN_WALKING_TIME (250 * MILLISECOND)

/* The kernel keeps a page for each file that stays open. */
#define OPEN_FILES_MAX 8192

struct waits_producer {
    struct producer producer;
    const struct producer_setup *setup;
    enum event_type event;
    struct look_plan plan;
    size_t fd_limit;
    struct watched_jvm **jvms; /* an stb array */
    size_t first;              /* of those, in this round */
    uint64_t stopped;          /* 0 until then */
    bool is_finished;
};

struct watched_jvm {
    struct wait_port port;
    struct waits_producer *producer;
    struct waiting_stacks stacks;
    struct cpu_quota quota;
    struct wait_sampler *sampler;       /* NULL before the first round, and after the last */
    struct unmounted_sampler unmounted; /* it lasts as long */
    struct scan_gaps gaps;              /* in this file */
    uint64_t untracked_bound;
};

static size_t count_threads(struct wait_port *port)
{
    return threads_count(port->files.process);
}

static pid_t *list_threads(struct wait_port *port, size_t skipped)
{
    return threads_ids(port->files.process, skipped);
}

static enum thread_activity catch_stack(struct wait_port *port, struct waiting_stack *stack)
{
    return waiting_stacks_catch(&((struct watched_jvm *)port)->stacks, stack);
}

static bool has_changed(struct wait_port *port, const struct wait_cause *cause)
{
    return wait_cause_has_changed(&((struct watched_jvm *)port)->stacks.causes, cause);
}

static struct lock_holder find_holder(struct wait_port *port, const struct wait_cause *cause)
{
    return wait_causes_holder(&((struct watched_jvm *)port)->stacks.causes, cause);
}

static uint64_t throttled_time(struct wait_port *port, uint64_t now)
{
    struct watched_jvm *watched = (struct watched_jvm *)port;
    return watched->stacks.only_locks ? 0 : cpu_quota_throttled_time(&watched->quota, now);
}

static bool look_at_unmounted(void *context, size_t count, struct unmounted_look *look)
{
    struct watched_jvm *watched = context;
    return !watched->stacks.jvm->has_exited &&
           unmounted_stacks_look(&watched->stacks, count, look, &watched->gaps);
}

static uint64_t own_cpu_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t marker(struct ledger_sink *sink, const char *name)
{
    return invented_address(((struct watched_jvm *)sink)->stacks.jvm->invented, name, CODE_MARKER);
}

static uint64_t count_sleeps(struct ledger_sink *sink, pid_t tid)
{
    struct proc_status status;
    return threads_read_status(((struct wait_port *)sink)->files.process, tid, &status) ? status.sleeps + 1
                                                                                        : 0;
}

/* The estimated end of a thread's life can lie in the future, and a sample must not. */
static void take(struct ledger_sink *sink, struct raw_sample sample)
{
    const struct watched_jvm *watched = (struct watched_jvm *)sink;
    uint64_t latest = watched->stacks.stopped ? watched->stacks.stopped - 1 : sample_clock_now();
    sample.time = MIN(sample.time, latest);
    sample.event = watched->producer->event;
    sample.jvm = watched->stacks.jvm;
    sample.pid = sample.jvm->jvm->pid;
    if (!watched->stacks.only_locks || sample.state == STATE_LOCK)
        watched->stacks.sink->take(watched->stacks.sink, sample);
}

static int add_jvm(struct producer *producer, struct sampled_jvm *jvm, int agent, struct error *err)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    struct event_sink *sink = own->setup->sink;
    struct process *process = &jvm->jvm->process;
    (void)agent, (void)err;
    if (!jvm->java)
        return 0;
    struct watched_jvm *watched = must_calloc(1, sizeof(*watched));
    *watched = (struct watched_jvm){ { { take, marker, count_sleeps, SECOND / own->plan.rate },
                                       &real_sample_clock,
                                       { process },
                                       count_threads,
                                       list_threads,
                                       thread_files_read_counts,
                                       thread_files_read_state,
                                       catch_stack,
                                       has_changed,
                                       find_holder,
                                       throttled_time },
                                     own,
                                     { jvm,
                                       sink,
                                       own->event == EVENT_LOCK,
                                       { jvm, sink, { { jvm, sink } } },
                                       { process, false, sink->take_record, sink, own->plan.pace } },
                                     { process } };
    arrput(own->jvms, watched);
    return 0;
}

/* NULL once the JVM's threads are counted no more. */
static struct wait_sampler *sampler_of(struct watched_jvm *watched, uint64_t now)
{
    struct waits_producer *own = watched->producer;
    if (!watched->sampler && !own->is_finished && !watched->stacks.jvm->has_exited) {
        watched->port.files.fd_limit = own->fd_limit;
        watched->port.sink.clock_misses_short_threads = own->setup->report->source.per_thread.code != 0;
        watched->sampler = wait_sampler_create(&watched->port, &own->plan, now);
        virtual_ids_begin_anew(&watched->stacks.causes.virtual.ids, now);
        unmounted_sampler_init(
            &watched->unmounted,
            (struct unmounted_port){ &real_sample_clock, own_cpu_time, look_at_unmounted, watched },
            &own->plan, &watched->port.sink, now);
    }
    return watched->sampler;
}

static void settle(struct watched_jvm *watched, uint64_t time, uint64_t deadline)
{
    watched->stacks.stopped = time;
    if (watched->sampler) {
        wait_sampler_settle(watched->sampler, time, deadline);
        unmounted_sampler_settle(&watched->unmounted, time);
    }
    watched->stacks.stopped = 0;
    wait_causes_forget(&watched->stacks.causes);
    virtual_ids_begin_anew(&watched->stacks.causes.virtual.ids, time);
    char *caveat = watched->sampler ? unmounted_stacks_caveat(watched->stacks.jvm->jvm->pid, watched->gaps,
                                                              &watched->untracked_bound)
                                    : NULL;
    if (caveat)
        arrput(watched->producer->setup->report->notes, caveat);
    watched->gaps = (struct scan_gaps){ 0 };
}

static void finish(struct watched_jvm *watched, uint64_t time)
{
    if (!watched->sampler)
        return;
    settle(watched, time, 0);
    wait_sampler_free(watched->sampler);
    unmounted_sampler_free(&watched->unmounted);
    watched->sampler = NULL;
}

static void flush(struct producer *producer, uint64_t time)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    for (size_t i = 0; i < arrlenu(own->jvms); i++)
        settle(own->jvms[(own->first + i) % arrlenu(own->jvms)], time, time + TURN_WALKING_TIME);
}

static void remove_jvm(struct producer *producer, struct sampled_jvm *jvm)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    for (size_t i = arrlenu(own->jvms); i-- > 0;) {
        struct watched_jvm *watched = own->jvms[i];
        if (watched->stacks.jvm != jvm)
            continue;
        finish(watched, own->stopped ? own->stopped : sample_clock_now());
        own->setup->report->lacks_kernel_stacks |= watched->stacks.kernel_failure != 0;
        waiting_stacks_free(&watched->stacks, own->setup->scope == PROCESS_SET && !own->stopped);
        cpu_quota_free(&watched->quota);
        free(watched);
        arrdel(own->jvms, i);
    }
}

/* The JVMs take turns to go first, in case the round runs out of time. */
static int produce(struct producer *producer, uint64_t now, struct error *err)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    uint64_t cpu_time = own_cpu_time(), deadline = sample_clock_now() + look_plan_allowance(&own->plan);
    size_t jvms = arrlenu(own->jvms), threads = 0, busy = 0;
    (void)err;
    own->first++;
    for (size_t i = 0; i < jvms; i++) {
        struct watched_jvm *watched = own->jvms[(own->first + i) % jvms];
        if (own->stopped || watched->stacks.jvm->has_exited) {
            finish(watched, own->stopped ? own->stopped : now);
            continue;
        }
        struct wait_sampler *sampler = sampler_of(watched, now);
        if (sample_clock_now() < deadline)
            unmounted_sampler_look(&watched->unmounted);
        wait_sampler_look(sampler, deadline);
        threads += wait_sampler_threads(watched->sampler).all;
        busy += wait_sampler_threads(watched->sampler).busy;
    }
    look_plan_update(&own->plan, sample_clock_now(), own_cpu_time() - cpu_time, threads, jvms);
    producer->lag = wait_sampler_lag(&own->plan);
    producer->interval = look_plan_pause(&own->plan, busy > 0 || sample_clock_now() >= deadline);
    own->is_finished = own->stopped;
    return !own->is_finished;
}

/* The time is in the carrier's ledger, but the frames and the name are those of its virtual thread. */
static void take_running(struct watched_jvm *watched, struct raw_sample sample)
{
    const struct mounted_sample *mounted = &sample.mounted;
    pid_t tid = sample.thread.id;
    if (mounted->chain_size) {
        sample.chain_size = mounted->chain_size;
        sample.thread.id = virtual_ids_find(&watched->stacks.causes.virtual.ids, mounted->java_id,
                                            mounted->name ? mounted->name : "", sample.time);
    }
    wait_sampler_take_running(watched->sampler, tid, &sample);
}

static void observe(struct producer *producer, const struct raw_sample *sample)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    for (size_t i = 0; i < arrlenu(own->jvms); i++)
        if (own->jvms[i]->stacks.jvm == sample->jvm && own->jvms[i]->sampler)
            take_running(own->jvms[i], *sample);
}

/* The limit is raised no earlier, or a launched command would inherit it. Half of it stays for the JVMs to
 * come. */
static int start(struct producer *producer, struct error *err)
{
    (void)err;
    size_t descriptors = own_limits_raise();
    ((struct waits_producer *)producer)->fd_limit = MIN(descriptors / 2, OPEN_FILES_MAX);
    return 0;
}

static void stop(struct producer *producer, uint64_t time)
{
    ((struct waits_producer *)producer)->stopped = time;
}

static void close_producer(struct producer *producer)
{
    arrfree(((struct waits_producer *)producer)->jvms);
    free(producer);
}

static struct producer *create(const struct producer_setup *setup, enum event_type event,
                               const struct producer_type *type)
{
    struct waits_producer *own = must_calloc(1, sizeof(*own));
    *own = (struct waits_producer){ { .add_jvm = add_jvm,
                                      .remove_jvm = remove_jvm,
                                      .start = start,
                                      .produce = produce,
                                      .observe = type->needs_clock ? observe : NULL,
                                      .flush = flush,
                                      .stop = stop,
                                      .close = close_producer },
                                    setup,
                                    event };
    look_plan_init(&own->plan, setup->sampling.pace, producer_rate(type, &setup->sampling),
                   sample_clock_now());
    return &own->producer;
}

static struct producer *create_wall(const struct producer_setup *setup)
{
    return create(setup, EVENT_WALL, &wall_producer);
}

static struct producer *create_lock(const struct producer_setup *setup)
{
    return create(setup, EVENT_LOCK, &lock_producer);
}

const struct producer_type wall_producer = { create_wall,        DEFAULT_LOOK_RATE,  LOOK_RATE_MAX,
                                             .needs_code = true, .needs_walk = true, .needs_clock = true };
const struct producer_type lock_producer = { create_lock,        DEFAULT_LOOK_RATE,  LOOK_RATE_MAX,
                                             .needs_code = true, .needs_walk = true, .part_of = EVENT_WALL };
