#include "agent/allocation_stream.h"

#include <errno.h>

#include "agent/channel.h"
#include "agent/runtime.h"
#include "agent/sender_thread.h"
#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "agent/vm.h"

#define THREAD_NAME "perfmap alloc"

/* A method keeps its jmethodID when its class is redefined, but not its lines. */
#define SITE_LIFETIME (20 * SECOND)

/* Between two polls of the threads' counters lies at least this time, and this many times the CPU time of
 * one. That bounds them to 0.2% of a core. */
#define POLL_INTERVAL (100 * MILLISECOND)
#define POLL_REST_FACTOR 500

static struct sender_thread sender;
static struct sample_intervals asked; /* belongs to the sender's thread while that runs */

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
    struct wire_status status = { 0 };
    explain(&status, rc);
    return sender_answer(&sender, &status);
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
    int rc = allocation_samples_send(sender.reader);
    return rc < 0 ? rc : allocation_samples_send_fates(sender.reader, is_last);
}

static int send_until_the_end(uint64_t next_poll)
{
    uint64_t described = clock_now();
    int rc = 0;
    while (rc == 0 && sender_await_round(&sender)) {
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
    sender.phase = PHASE_ENDING;
    /* The last poll needs room, and comes while the ends of threads are still told. */
    if (rc == 0 && (rc = allocation_samples_send(sender.reader)) == 0)
        allocation_samples_poll_threads();
    uint64_t reason = sender.ordered_end;
    if (reason != END_JVM_EXIT)
        vm_stop_sampling();
    if (rc == 0 && send_round(true) == 0)
        channel_send_record(sender.reader, WIRE_END, &reason, sizeof(reason));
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
    sender_close(&sender);
    if (joined == 0)
        vm_leave();
    return unused;
}

int allocation_stream_open(int fd, struct sample_intervals intervals)
{
    int rc = sender_check_idle(&sender);
    if (rc < 0)
        return rc;
    asked = intervals;
    return sender_start(&sender, fd, run);
}

void allocation_stream_await_start(uint64_t patience)
{
    sender_await_answer(&sender, patience);
}

bool allocation_stream_is_open(void)
{
    return sender.phase != PHASE_CLOSED;
}

void allocation_stream_end(enum wire_end reason, uint64_t patience)
{
    sender_order_end(&sender, reason, patience);
}
