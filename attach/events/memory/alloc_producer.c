/* The producer of `alloc` and `live`: asks each JVM's agent for its allocations, and listens to it. A JVM has
 * only one sampler, so one producer serves both events. */
#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/client/agent_call.h"
#include "attach/client/hazards.h"
#include "attach/events/memory/allocations.h"
#include "attach/events/memory/live_objects.h"
#include "attach/events/proc_records.h"
#include "attach/events/producer.h"
#include "attach/hotspot/workload.h"

/* For an agent to give back its capability, and to send its last allocations. */
#define LAST_SAMPLES_TIME (5 * SECOND)
#define LAST_SAMPLES_INTERVAL (10 * MILLISECOND)

struct stream {
    struct sampled_jvm *jvm;
    struct inbox channel;
    struct allocations allocations;
    int64_t clock_shift; /* of the agent's times */
    struct live_objects live;
    bool has_samples, is_cost_told;
};

struct alloc_producer {
    struct producer producer;
    const struct producer_setup *setup;
    struct stream *streams; /* an stb array */
    uint64_t stopped;       /* 0 until then */
    bool is_producing;      /* only then is there a file for samples */
    struct error failure;   /* of the first stream that has ended before its time */
};

static bool is_recorded(const struct sampling *sampling, enum event_type event)
{
    for (size_t i = 0; i < arrlenu(sampling->events); i++)
        if (sampling->events[i] == event)
            return true;
    return false;
}

static const char *event_names(const struct alloc_producer *own)
{
    const struct sampling *sampling = &own->setup->sampling;
    return !is_recorded(sampling, EVENT_LIVE)   ? "alloc"
           : is_recorded(sampling, EVENT_ALLOC) ? "alloc,live"
                                                : "live";
}

static char *agent_options(const struct sampling *sampling)
{
    const char *alloc = TEXT("allocations=%" PRIu64, producer_rate(&alloc_producer, sampling)),
               *live = sampling->interval ? TEXT("live=%" PRIu64, sampling->interval) : "live=auto";
    if (is_recorded(sampling, EVENT_ALLOC) && is_recorded(sampling, EVENT_LIVE))
        return must_format("%s,%s", alloc, live);
    return must_format("%s", is_recorded(sampling, EVENT_LIVE) ? live : alloc);
}

static void tell_of_virtual_threads(const struct alloc_producer *own, struct stream *stream)
{
    if (!stream->is_cost_told)
        arrput(own->setup->report->notes,
               must_format("JVM %d uses virtual threads: -e %s needs the agent, which slows "
                           "each of their switches until the JVM ends",
                           stream->jvm->jvm->pid, event_names(own)));
    stream->is_cost_told = true;
}

static int ask_agent(const struct alloc_producer *own, struct stream *stream, struct error *err)
{
    struct jvm *jvm = stream->jvm->jvm;
    char *options = agent_options(&own->setup->sampling);
    int rc = hazard_of_allocations(jvm, event_names(own), err);
    if (rc == 0)
        rc = agent_call(jvm, &(struct agent_call){ options, .channel = &stream->channel }, err);
    free(options);
    if (rc == 0 && workload_has_virtual_threads(jvm))
        tell_of_virtual_threads(own, stream);
    return rc;
}

static int add_jvm(struct producer *producer, struct sampled_jvm *jvm, int agent, struct error *err)
{
    struct alloc_producer *own = (struct alloc_producer *)producer;
    struct stream stream = { jvm,
                             { .fd = agent },
                             { .balances.interval = producer_rate(&alloc_producer, &own->setup->sampling) },
                             process_clock_shift(&jvm->jvm->process),
                             { .held.sink = own->setup->sink } };
    int rc = agent < 0 ? ask_agent(own, &stream, err) : 0;
    if (rc == 0)
        arrput(own->streams, stream);
    return rc;
}

static struct raw_sample with_jvm(const struct alloc_producer *own, struct stream *stream,
                                  struct raw_sample sample)
{
    struct event_sink *sink = own->setup->sink;
    if (!stream->has_samples)
        proc_records_token_code(
            &(struct proc_records){ &stream->jvm->jvm->process, false, sink->take_record, sink });
    stream->has_samples = true;
    sample.jvm = stream->jvm;
    sample.pid = stream->jvm->jvm->pid;
    return sample;
}

static void take_sample(const struct alloc_producer *own, struct stream *stream, struct raw_sample sample)
{
    own->setup->sink->take(own->setup->sink, with_jvm(own, stream, sample));
}

static int take_allocation(const struct alloc_producer *own, struct stream *stream,
                           const struct wire_allocation *allocation, struct raw_sample sample)
{
    const struct sampling *sampling = &own->setup->sampling;
    if (!allocation->is_only_live && is_recorded(sampling, EVENT_ALLOC))
        take_sample(own, stream, sample);
    stream->live.too_large += allocation->is_too_large != 0;
    if (!allocation->live.id || !is_recorded(sampling, EVENT_LIVE))
        return 0;
    sample.weight = allocation_weight(allocation->size, allocation->distance, 1);
    return live_objects_add(&stream->live, allocation, with_jvm(own, stream, sample));
}

/* The last poll comes just after the recording's end, but its bytes are from before that. */
static void take_unsampled(const struct alloc_producer *own, struct stream *stream)
{
    struct raw_sample sample;
    while (allocations_next_unsampled(&stream->allocations, stream->jvm->invented, &sample)) {
        if (own->stopped && sample.time >= own->stopped)
            sample.time = own->stopped - 1;
        take_sample(own, stream, sample);
    }
}

static void settle(const struct alloc_producer *own, struct stream *stream)
{
    pool_balances_settle(&stream->allocations.balances);
    take_unsampled(own, stream);
    live_objects_finish(&stream->live, stream->jvm->jvm->pid, &own->setup->report->notes);
}

static void end_stream(struct alloc_producer *own, struct stream *stream, enum wire_end reason)
{
    pid_t pid = stream->jvm->jvm->pid;
    inbox_close(&stream->channel);
    settle(own, stream);
    if (!own->failure.code)
        agent_stream_failure(reason, pid, &own->failure);
}

/* A launched JVM's agent answers only when the command is already running. */
static void take_status(struct alloc_producer *own, struct stream *stream, const struct wire_head *record)
{
    struct producer_report *report = own->setup->report;
    pid_t pid = stream->jvm->jvm->pid;
    struct wire_status status;
    agent_read_status(record, &status);
    if (!status.error)
        return;
    arrput(report->notes,
           must_format("JVM %d has no samples of %s: %s", pid, event_names(own), status.message));
    if (!report->refusal.code)
        agent_status_error(&status, pid, &report->refusal);
    end_stream(own, stream, END_FINISHED);
}

static int take_record(struct alloc_producer *own, struct stream *stream, struct wire_head *record)
{
    struct raw_sample sample;
    int rc = 0;
    record->time -= (uint64_t)stream->clock_shift;
    if (record->type == WIRE_STATUS)
        take_status(own, stream, record);
    else if (record->type == WIRE_END && record->size == sizeof(uint64_t))
        end_stream(own, stream, (enum wire_end) * (const uint64_t *)(record + 1));
    else if (record->type == WIRE_LIVE_FATES)
        rc = live_objects_take_fates(&stream->live, record);
    else if ((rc = allocations_take(&stream->allocations, stream->jvm->invented, record, &sample)) > 0)
        rc = take_allocation(own, stream, (const struct wire_allocation *)(record + 1), sample);
    take_unsampled(own, stream);
    return rc;
}

/* One read, so that the other producers never wait long. Returns its size. */
static ssize_t listen_to(struct alloc_producer *own, struct stream *stream)
{
    ssize_t got = stream->channel.fd < 0 ? 0 : inbox_fill(&stream->channel);
    struct wire_head *record;
    int rc = 0;
    while (stream->channel.fd >= 0 && (rc = agent_take_record(&stream->channel, &record)) > 0 &&
           (rc = take_record(own, stream, record)) >= 0)
        continue;
    if (stream->channel.fd >= 0 && (rc < 0 || (got <= 0 && got != -EAGAIN)))
        end_stream(own, stream, agent_reason_for_silence(&stream->jvm->jvm->process));
    return got;
}

static int produce(struct producer *producer, uint64_t now, struct error *err)
{
    struct alloc_producer *own = (struct alloc_producer *)producer;
    bool may_get_more = !own->stopped && own->setup->scope == PROCESS_LAUNCHED;
    own->is_producing = true;
    producer->interval = own->stopped ? LAST_SAMPLES_INTERVAL : own->setup->sampling.pace->round;
    for (size_t i = 0; i < arrlenu(own->streams); i++) {
        struct stream *stream = &own->streams[i];
        if (own->stopped && stream->channel.fd >= 0)
            shutdown(stream->channel.fd, SHUT_WR);
        if (listen_to(own, stream) >= AGENT_BACKLOG_SIZE)
            producer->interval = 0;
        may_get_more |= stream->channel.fd >= 0;
    }
    if (may_get_more && (!own->stopped || now < own->stopped + LAST_SAMPLES_TIME))
        return 1;
    for (size_t i = 0; i < arrlenu(own->streams); i++)
        settle(own, &own->streams[i]);
    own->is_producing = false;
    *err = own->failure;
    return err->code;
}

static void remove_jvm(struct producer *producer, struct sampled_jvm *jvm)
{
    struct alloc_producer *own = (struct alloc_producer *)producer;
    for (size_t i = arrlenu(own->streams); i-- > 0;) {
        struct stream *stream = &own->streams[i];
        if (stream->jvm != jvm)
            continue;
        while (own->is_producing && jvm->has_exited && listen_to(own, stream) > 0)
            continue;
        if (own->is_producing)
            settle(own, stream);
        own->setup->report->lost[EVENT_ALLOC] += stream->allocations.lost;
        own->setup->report->lost[EVENT_LIVE] += stream->allocations.lost_live;
        if (stream->allocations.has_virtual_threads)
            tell_of_virtual_threads(own, stream);
        inbox_close(&stream->channel);
        allocations_free(&stream->allocations);
        live_objects_free(&stream->live);
        arrdel(own->streams, i);
    }
}

static void stop(struct producer *producer, uint64_t time)
{
    ((struct alloc_producer *)producer)->stopped = time;
}

static void close_producer(struct producer *producer)
{
    arrfree(((struct alloc_producer *)producer)->streams);
    free(producer);
}

static struct producer *create(const struct producer_setup *setup)
{
    struct alloc_producer *own = must_calloc(1, sizeof(*own));
    *own = (struct alloc_producer){ { .add_jvm = add_jvm,
                                      .remove_jvm = remove_jvm,
                                      .produce = produce,
                                      .stop = stop,
                                      .close = close_producer },
                                    setup };
    own->producer.lag = is_recorded(&setup->sampling, EVENT_LIVE) ? HELD_SAMPLES_LAG : 0;
    return &own->producer;
}

const struct producer_type alloc_producer = { create, .default_interval = DEFAULT_INTERVAL,
                                              .agent_options = agent_options };
const struct producer_type live_producer = { create, .default_interval = LIVE_INTERVAL_SHORTEST,
                                             .served_by = EVENT_ALLOC, .agent_options = agent_options };
