/* The producer of `nativemem`: has each JVM's agent hook the allocator, and listens to it. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "attach/base/collections.h"
#include "attach/client/agent_call.h"
#include "attach/client/hazards.h"
#include "attach/events/memory/native_blocks.h"
#include "attach/events/memory/native_stacks.h"

/* A block that is merely in use at the end is no leak. So frees count for a while longer: this long, or for
 * that part of a short recording. */
#define GRACE_MAX SECOND
#define GRACE_DIVISOR 4

/* For an agent to send its last records, and to take its hooks out. */
#define LAST_RECORDS_TIME (5 * SECOND)

struct stream {
    struct inbox channel;
    struct native_stacks stacks;
    struct native_blocks blocks;
    int64_t clock_shift; /* of the agent's times */
};

struct nativemem_producer {
    struct producer producer;
    const struct producer_setup *setup;
    struct stream **streams; /* an stb array */
    uint64_t began, stopped; /* 0 until then */
    bool is_producing;       /* only then is there a file for samples */
    struct error failure;    /* of the first stream that has ended before its time */
};

static char *agent_options(const struct sampling *sampling)
{
    return must_format("nativemem=%" PRIu64, producer_rate(&nativemem_producer, sampling));
}

static int ask_agent(const struct nativemem_producer *own, struct jvm *jvm, struct inbox *channel,
                     struct error *err)
{
    char *options = agent_options(&own->setup->sampling);
    int rc = hazard_of_hooks(jvm, err);
    if (rc == 0)
        rc = agent_call(jvm, &(struct agent_call){ options, .channel = channel }, err);
    free(options);
    return rc;
}

/* The recorder tells why a JVM's stacks cannot be walked. Such a one gets no hooks, or loses them. */
static int add_jvm(struct producer *producer, struct sampled_jvm *jvm, int agent, struct error *err)
{
    struct nativemem_producer *own = (struct nativemem_producer *)producer;
    struct inbox channel = { .fd = agent };
    int rc = agent < 0 && jvm->java ? ask_agent(own, jvm->jvm, &channel, err) : 0;
    if (rc < 0 || !jvm->java) {
        inbox_close(&channel);
        return rc;
    }
    struct stream *stream = must_calloc(1, sizeof(*stream));
    *stream = (struct stream){ channel,
                               native_stacks_of(own->setup->sink, jvm),
                               { { own->setup->sink }, native_stacks_describe, &stream->stacks },
                               process_clock_shift(&jvm->jvm->process) };
    arrput(own->streams, stream);
    return 0;
}

static void end_stream(struct nativemem_producer *own, struct stream *stream, enum wire_end reason)
{
    pid_t pid = stream->stacks.jvm->jvm->pid;
    inbox_close(&stream->channel);
    held_samples_store(&stream->blocks.held);
    if (reason == END_JVM_EXIT && own->setup->scope != PROCESS_LAUNCHED)
        arrput(own->setup->report->notes,
               must_format("JVM %d has ended, so -e nativemem also counts what it was about to free", pid));
    if (!own->failure.code)
        agent_stream_failure(reason, pid, &own->failure);
}

/* A launched JVM's agent answers only when the command is already running. */
static bool is_refusal(const struct nativemem_producer *own, const struct stream *stream,
                       const struct wire_head *record)
{
    struct producer_report *report = own->setup->report;
    pid_t pid = stream->stacks.jvm->jvm->pid;
    struct wire_status status;
    agent_read_status(record, &status);
    if (status.error)
        arrput(report->notes, must_format("JVM %d has no samples of nativemem: %s", pid, status.message));
    if (!report->refusal.code)
        agent_status_error(&status, pid, &report->refusal);
    return status.error != 0;
}

/* Returns 0, 1 if the stream has ended for *reason, or -EPROTO. */
static int take_record(const struct nativemem_producer *own, struct stream *stream, struct wire_head *record,
                       enum wire_end *reason)
{
    record->time -= (uint64_t)stream->clock_shift;
    if (record->type == WIRE_STATUS)
        return is_refusal(own, stream, record);
    if (record->type != WIRE_END || record->size != sizeof(uint64_t))
        return native_blocks_take(&stream->blocks, record);
    *reason = (enum wire_end) * (const uint64_t *)(record + 1);
    return 1;
}

/* One read, so that the other producers never wait long. Returns its size. An exiting JVM waits for us to
 * hang up, so its last stacks are walked before that. */
static ssize_t listen_to(struct nativemem_producer *own, struct stream *stream)
{
    if (stream->channel.fd < 0)
        return 0;
    ssize_t got = inbox_fill(&stream->channel);
    enum wire_end reason = END_FINISHED;
    struct wire_head *record;
    int rc;
    stream->blocks.from = own->began;
    stream->blocks.until = own->stopped;
    while ((rc = agent_take_record(&stream->channel, &record)) > 0 &&
           (rc = take_record(own, stream, record, &reason)) == 0)
        continue;
    native_stacks_follow_mappings(&stream->stacks);
    native_blocks_settle(&stream->blocks);
    if (rc > 0)
        end_stream(own, stream, reason);
    else if (rc < 0 || (got <= 0 && got != -EAGAIN))
        end_stream(own, stream, agent_reason_for_silence(&stream->stacks.jvm->jvm->process));
    return got;
}

static uint64_t end_of_grace(const struct nativemem_producer *own)
{
    return own->stopped ? own->stopped + MIN((own->stopped - own->began) / GRACE_DIVISOR, GRACE_MAX)
                        : UINT64_MAX;
}

/* The agent wakes us, since a stack is best walked while its code is still there. */
static int produce(struct producer *producer, uint64_t now, struct error *err)
{
    struct nativemem_producer *own = (struct nativemem_producer *)producer;
    own->began = own->began ? own->began : now;
    own->is_producing = true;
    uint64_t end = end_of_grace(own), round = own->setup->sampling.pace->round;
    producer->interval = now < end ? MIN(end - now, round) : round;
    arrclear(producer->fds);
    for (size_t i = 0; i < arrlenu(own->streams); i++) {
        struct stream *stream = own->streams[i];
        if (now >= end && stream->channel.fd >= 0)
            shutdown(stream->channel.fd, SHUT_WR);
        listen_to(own, stream);
        if (stream->channel.fd >= 0)
            arrput(producer->fds, ((struct pollfd){ stream->channel.fd, POLLIN }));
    }
    if (arrlen(producer->fds) > 0 ? now < end || now - end < LAST_RECORDS_TIME
                                  : !own->stopped && own->setup->scope == PROCESS_LAUNCHED)
        return 1;
    for (size_t i = 0; i < arrlenu(own->streams); i++)
        held_samples_store(&own->streams[i]->blocks.held);
    own->is_producing = false;
    *err = own->failure;
    return err->code;
}

static void remove_jvm(struct producer *producer, struct sampled_jvm *jvm)
{
    struct nativemem_producer *own = (struct nativemem_producer *)producer;
    for (size_t i = arrlenu(own->streams); i-- > 0;) {
        struct stream *stream = own->streams[i];
        if (stream->stacks.jvm != jvm)
            continue;
        while (own->is_producing && jvm->has_exited && listen_to(own, stream) > 0)
            continue;
        if (own->is_producing)
            held_samples_store(&stream->blocks.held);
        own->setup->report->lost[EVENT_NATIVEMEM] += stream->blocks.lost;
        inbox_close(&stream->channel);
        native_blocks_free(&stream->blocks);
        native_stacks_free(&stream->stacks);
        free(stream);
        arrdel(own->streams, i);
        arrclear(producer->fds);
    }
}

static void stop(struct producer *producer, uint64_t time)
{
    ((struct nativemem_producer *)producer)->stopped = time;
}

static void close_producer(struct producer *producer)
{
    arrfree(((struct nativemem_producer *)producer)->streams);
    arrfree(producer->fds);
    free(producer);
}

static struct producer *create(const struct producer_setup *setup)
{
    struct nativemem_producer *own = must_calloc(1, sizeof(*own));
    *own = (struct nativemem_producer){ { .lag = HELD_SAMPLES_LAG,
                                          .add_jvm = add_jvm,
                                          .remove_jvm = remove_jvm,
                                          .produce = produce,
                                          .stop = stop,
                                          .close = close_producer },
                                        setup };
    return &own->producer;
}

const struct producer_type nativemem_producer = { create,
                                                  .default_interval = NATIVE_DEFAULT_INTERVAL,
                                                  .needs_code = true,
                                                  .needs_walk = true,
                                                  .avoids_jvmti = true,
                                                  .agent_options = agent_options };
