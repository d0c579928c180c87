#include "agent/allocation_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/runtime.h"
#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "agent/vm.h"

#define THREAD_NAME "perfmap alloc"

/* Events wake nobody: that would cost the application a system call. */
#define ROUND_MS 20

/* A method keeps its jmethodID when its class is redefined, but not its lines. */
#define SITE_LIFETIME (20 * SECOND)

/* Between two polls of the threads' counters lies at least this time, and this many times the CPU time of
 * one. That bounds them to 0.2% of a core. */
#define POLL_INTERVAL (100 * MILLISECOND)
#define POLL_REST_FACTOR 500

enum phase { PHASE_CLOSED, PHASE_STARTING, PHASE_FLOWING, PHASE_ENDING };

static _Atomic enum phase phase;
static _Atomic enum wire_end ordered_end; /* END_FINISHED until there is an order */

/* These belong to the stream's thread from its start until the phase is PHASE_CLOSED. */
static int reader;
static struct sample_intervals asked;

static void explain(struct wire_status *status, int rc)
{
    status->error = -rc;
    if (rc == -ENOTSUP)
        wire_status_explain(status, "it " NO_ALLOCATION_EVENTS, NO_ALLOCATION_EVENTS_REMEDY);
    else if (rc == -EBUSY)
        wire_status_explain(status, "another agent samples its allocations, and a JVM allows only one",
                            "stop that agent's allocation profiling, or start the JVM without it");
    else if (rc == -ENOMEM)
        wire_status_explain(status, "it has no memory left for sampling allocations",
                            "raise its limit on memory, or its heap size");
    else if (rc == -EAGAIN)
        wire_status_explain(status, "it is not ready to sample allocations", "try again");
    else if (rc < 0)
        wire_status_explain(status, "it is shutting down", NULL);
}

static int answer(int rc)
{
    struct wire_status status = { .active = rc == 0, .recordings = rc == 0 };
    explain(&status, rc);
    phase = rc == 0 ? PHASE_FLOWING : PHASE_ENDING;
    return channel_send_record(reader, WIRE_STATUS, &status, sizeof(status));
}

/* Returns the time of the next poll. */
static uint64_t poll_threads(void)
{
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    allocation_samples_poll_threads();
    uint64_t rest = POLL_REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
    return clock_now() + (rest > POLL_INTERVAL ? rest : POLL_INTERVAL);
}

static int send_round(bool is_last)
{
    int rc = allocation_samples_send(reader);
    return rc < 0 ? rc : allocation_samples_send_fates(reader, is_last);
}

/* The reader never writes, so a readable socket means that it has had enough. */
static int send_until_the_end(uint64_t next_poll)
{
    uint64_t described = clock_now();
    int rc = 0;
    while (rc == 0 && ordered_end == END_FINISHED &&
           poll(&(struct pollfd){ .fd = reader, .events = POLLIN }, 1, ROUND_MS) <= 0) {
        rc = send_round(false);
        if (clock_now() >= next_poll)
            next_poll = poll_threads();
        if (clock_now() - described > SITE_LIFETIME) {
            allocation_samples_forget_sites();
            described = clock_now();
        }
    }
    return rc;
}

static void sample(void)
{
    int rc = vm_start_sampling(allocation_samples_jvm_interval(asked));
    if (rc < 0) {
        answer(rc);
        return;
    }
    uint64_t next_poll = poll_threads();
    if ((rc = answer(0)) == 0)
        rc = send_until_the_end(next_poll);
    phase = PHASE_ENDING;
    /* The last poll needs room, and comes while the ends of threads are still told. */
    if (rc == 0 && (rc = allocation_samples_send(reader)) == 0)
        allocation_samples_poll_threads();
    uint64_t reason = ordered_end;
    if (reason != END_JVM_EXIT)
        vm_stop_sampling();
    if (rc == 0 && send_round(true) == 0)
        channel_send_record(reader, WIRE_END, &reason, sizeof(reason));
}

/* It joins the JVM before the events begin. Joining allocates, which may fail later on, and JDKs without the
 * fix for JDK-8319935 mishandle a thread that is sampled while it joins. */
static void *run(void *unused)
{
    runtime_name_thread(THREAD_NAME);
    int joined = vm_join(THREAD_NAME), rc = joined < 0 ? joined : allocation_samples_open(asked);
    if (rc == 0) {
        sample();
        allocation_samples_close();
    } else {
        answer(rc);
    }
    close(reader);
    phase = PHASE_CLOSED;
    if (joined == 0)
        vm_leave();
    return unused;
}

int allocation_stream_open(int fd, struct sample_intervals intervals)
{
    enum phase found = phase;
    if (found != PHASE_CLOSED)
        return found == PHASE_FLOWING && ordered_end == END_FINISHED ? -EBUSY : -EAGAIN;
    if ((reader = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return -EMFILE;
    asked = intervals;
    ordered_end = END_FINISHED;
    phase = PHASE_STARTING;
    if (runtime_start_thread(run, NULL) == 0)
        return 0;
    close(reader);
    phase = PHASE_CLOSED;
    return -ENOMEM;
}

static void await(bool (*is_pending)(void), uint64_t patience)
{
    for (uint64_t deadline = clock_now() + patience; is_pending() && clock_now() < deadline;)
        clock_sleep(MILLISECOND / 4);
}

static bool is_starting(void)
{
    return phase == PHASE_STARTING;
}

void allocation_stream_await_start(uint64_t patience)
{
    await(is_starting, patience);
}

bool allocation_stream_is_open(void)
{
    return phase != PHASE_CLOSED;
}

void allocation_stream_end(enum wire_end reason, uint64_t patience)
{
    ordered_end = reason;
    await(allocation_stream_is_open, patience);
}
