/* The producer of `wall` and `lock`: a wait sampler for each JVM, on the real /proc. */
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/waits/look_plan.h"
#include "attach/events/waits/wait_sampler.h"
#include "attach/os/own_limits.h"
#include "attach/os/threads.h"

/* Listing the threads takes at most this part of a CPU. */
#define LISTING_REST_FACTOR 100

#define SPARE_DESCRIPTORS 256

struct waits_producer {
    struct producer producer;
    const struct producer_setup *setup;
    enum event_type event;
    uint64_t rate;
    size_t fd_limit;
    struct watched_jvm **jvms; /* an stb array */
    uint64_t stopped;          /* 0 until then */
    bool is_finished;
};

struct watched_jvm {
    struct wait_port port;
    struct waits_producer *producer;
    struct waiting_stacks stacks;
    struct wait_sampler *sampler; /* NULL between two segments */
    uint64_t since;               /* where the next sampler takes up; 0 for at its first look */
    uint64_t next_listing;
};

static const struct process *process_of(const struct watched_jvm *watched)
{
    return &watched->stacks.jvm->jvm->process;
}

static bool list_threads(struct wait_port *port, size_t known, pid_t **ids)
{
    struct watched_jvm *watched = (struct watched_jvm *)port;
    uint64_t now = sample_clock_now();
    if (now < watched->next_listing)
        return false;
    if (threads_count(process_of(watched)) == known)
        return true;
    uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    *ids = threads_ids(process_of(watched));
    watched->next_listing = now + (clock_read(CLOCK_THREAD_CPUTIME_ID) - before) * LISTING_REST_FACTOR;
    return true;
}

static bool read_counts(struct wait_port *port, pid_t tid, int *fd, struct run_counts *counts)
{
    const struct watched_jvm *watched = (struct watched_jvm *)port;
    return run_counts_read(process_of(watched), tid, fd, watched->producer->fd_limit, counts);
}

static bool rests(struct wait_port *port, pid_t tid, int *fd)
{
    const struct watched_jvm *watched = (struct watched_jvm *)port;
    return run_counts_thread_rests(process_of(watched), tid, fd, watched->producer->fd_limit);
}

static enum thread_activity catch_stack(struct wait_port *port, pid_t tid, struct waiting_stack *stack)
{
    return waiting_stacks_catch(&((struct watched_jvm *)port)->stacks, tid, stack);
}

static bool has_changed(struct wait_port *port, const struct waiting_stack *stack)
{
    return wait_cause_has_changed(&((struct watched_jvm *)port)->stacks.causes, &stack->cause);
}

static uint64_t queue_marker(struct wait_port *port)
{
    return invented_address(((struct watched_jvm *)port)->stacks.jvm->invented, WAITING_FOR_CPU, CODE_MARKER);
}

static void take(struct wait_port *port, struct raw_sample sample)
{
    const struct watched_jvm *watched = (struct watched_jvm *)port;
    sample.event = watched->producer->event;
    sample.jvm = watched->stacks.jvm;
    sample.pid = sample.jvm->jvm->pid;
    watched->stacks.sink->take(watched->stacks.sink, sample);
}

static int add_jvm(struct producer *producer, struct sampled_jvm *jvm, int agent, struct error *err)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    (void)agent, (void)err;
    if (!jvm->java)
        return 0;
    struct watched_jvm *watched = must_calloc(1, sizeof(*watched));
    *watched = (struct watched_jvm){
        { &real_sample_clock, list_threads, read_counts, rests, catch_stack, has_changed, queue_marker,
          take },
        own,
        { jvm, own->setup->sink, own->event == EVENT_LOCK, { jvm, own->setup->sink } }
    };
    arrput(own->jvms, watched);
    return 0;
}

/* NULL once the JVM's threads are counted no more. */
static struct wait_sampler *sampler_of(struct watched_jvm *watched, uint64_t now)
{
    const struct waits_producer *own = watched->producer;
    if (!watched->sampler && !own->is_finished && !watched->stacks.jvm->has_exited)
        watched->sampler = wait_sampler_create(&watched->port, own->rate, watched->stacks.only_locks,
                                               watched->since ? watched->since : now);
    return watched->sampler;
}

static void finish_sampler(struct watched_jvm *watched, uint64_t time)
{
    if (watched->sampler)
        wait_sampler_finish(watched->sampler, time);
    watched->sampler = NULL;
    watched->since = time;
    watched->next_listing = 0;
}

static void flush(struct producer *producer, uint64_t time)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    for (size_t i = 0; i < arrlenu(own->jvms); i++)
        finish_sampler(own->jvms[i], time);
}

static void remove_jvm(struct producer *producer, struct sampled_jvm *jvm)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    for (size_t i = arrlenu(own->jvms); i-- > 0;) {
        struct watched_jvm *watched = own->jvms[i];
        if (watched->stacks.jvm != jvm)
            continue;
        finish_sampler(watched, own->stopped ? own->stopped : sample_clock_now());
        own->setup->report->lacks_kernel_stacks |= watched->stacks.kernel_failure != 0;
        waiting_stacks_free(&watched->stacks, own->setup->scope == PROCESS_SET && !own->stopped);
        free(watched);
        arrdel(own->jvms, i);
    }
}

static int produce(struct producer *producer, uint64_t now, struct error *err)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    (void)err;
    producer->lag = 0;
    for (size_t i = 0; i < arrlenu(own->jvms); i++) {
        struct watched_jvm *watched = own->jvms[i];
        if (own->stopped || watched->stacks.jvm->has_exited) {
            finish_sampler(watched, own->stopped ? own->stopped : now);
        } else {
            wait_sampler_look(sampler_of(watched, now));
            producer->lag = MAX(producer->lag, wait_sampler_lag(watched->sampler));
        }
    }
    own->is_finished = own->stopped;
    return !own->is_finished;
}

static void observe(struct producer *producer, const struct raw_sample *sample)
{
    struct waits_producer *own = (struct waits_producer *)producer;
    for (size_t i = 0; i < arrlenu(own->jvms); i++)
        if (own->jvms[i]->stacks.jvm == sample->jvm && sampler_of(own->jvms[i], sample->time))
            wait_sampler_take_running(own->jvms[i]->sampler, sample);
}

/* The limit is raised no earlier, or a launched command would inherit it. */
static int start(struct producer *producer, struct error *err)
{
    (void)err;
    size_t descriptors = own_limits_raise();
    ((struct waits_producer *)producer)->fd_limit = descriptors - MIN(descriptors, SPARE_DESCRIPTORS);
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
    uint64_t rate = producer_rate(type, &setup->sampling);
    *own = (struct waits_producer){ { MIN(setup->sampling.pace->round, SECOND / rate), .add_jvm = add_jvm,
                                      .remove_jvm = remove_jvm, .start = start, .produce = produce,
                                      .observe = type->needs_clock ? observe : NULL, .flush = flush,
                                      .stop = stop, .close = close_producer },
                                    setup,
                                    event,
                                    rate };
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
