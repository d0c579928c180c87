/* The producer of `cpu` and of perf's events. */
#include "attach/base/collections.h"
#include "attach/events/kernel/counted_event.h"
#include "attach/events/kernel/source.h"

struct kernel_producer {
    struct producer producer;
    const struct producer_setup *setup;
    pid_t *pids;           /* an stb array: those to start with */
    struct source *source; /* NULL until then */
    bool is_stopped;
};

static bool is_default_clock(const struct sampling *sampling)
{
    return !sampling->perf_event && !sampling->perf_options[0];
}

bool source_needs_perf(const struct sampling *sampling)
{
    if (is_default_clock(sampling))
        return false;
    struct counted_event event;
    bool is_counted = counted_event_resolve(&event, sampling);
    counted_event_free(&event);
    return !is_counted;
}

static void take_record(void *context, const struct perf_event_header *record, size_t size)
{
    struct kernel_producer *own = context;
    struct event_sink *sink = own->setup->sink;
    struct kernel_sample kernel = { record, .source = own->source };
    const struct perf_sample *fields = &kernel.fields;
    own->source->facts.throttled += record->type == PERF_RECORD_THROTTLE;
    if (record->size % 8 == 0 && perf_parse_sample(own->source->header, record, &kernel.fields))
        sink->take(sink,
                   (struct raw_sample){ EVENT_KERNEL, fields->pid, fields->time, .thread.id = fields->tid,
                                        .weight = fields->period, .kernel = &kernel });
    else
        sink->take_record(sink, record, size);
}

static int add_jvm(struct producer *producer, struct sampled_jvm *jvm, int agent, struct error *err)
{
    struct kernel_producer *own = (struct kernel_producer *)producer;
    (void)agent;
    if (!own->source)
        arrput(own->pids, jvm->jvm->pid);
    if (!own->source || own->setup->scope != PROCESS_SET)
        return 0;
    int rc = own->source->add(own->source, jvm->jvm->pid, err);
    producer->fds = own->source->fds;
    return rc < 0 ? fail(err, rc, TEXT("%d cannot be sampled, as %s", jvm->jvm->pid, err->cause), err->remedy)
                  : 0;
}

/* A JVM that dies after the stop keeps its last samples. */
static void remove_jvm(struct producer *producer, struct sampled_jvm *jvm)
{
    struct kernel_producer *own = (struct kernel_producer *)producer;
    if (own->source && own->source->remove && own->setup->scope == PROCESS_SET && !own->is_stopped)
        own->source->remove(own->source, jvm->jvm->pid, take_record, own);
}

static int start_source(struct source **source, const struct source_setup *setup, struct error *err)
{
    if (is_default_clock(setup->sampling))
        return ring_source_start(source, setup, NULL, err);
    struct counted_event event;
    int rc = counted_event_resolve(&event, setup->sampling) ? ring_source_start(source, setup, &event, err)
                                                            : perf_source_start(source, setup, err);
    counted_event_free(&event);
    return rc;
}

static int start(struct producer *producer, struct error *err)
{
    struct kernel_producer *own = (struct kernel_producer *)producer;
    const struct producer_setup *setup = own->setup;
    if (setup->launched)
        arrput(own->pids, setup->launched);
    int rc = start_source(&own->source,
                          &(struct source_setup){ &setup->sampling, setup->scope, own->pids,
                                                  arrlenu(own->pids), setup->meanwhile, setup->sink },
                          err);
    if (rc < 0)
        return rc;
    producer->header = own->source->header;
    producer->child = own->source->child;
    own->source->facts.is_clock = perf_is_clock(&producer->header->events->attr);
    own->source->facts.has_frequency = producer->header->events->attr.freq;
    setup->report->source = own->source->facts;
    return 0;
}

static int produce(struct producer *producer, uint64_t now, struct error *err)
{
    struct kernel_producer *own = (struct kernel_producer *)producer;
    int rc = own->source->pass_on(own->source, now, take_record, own, err);
    producer->interval = own->source->interval;
    producer->fds = own->source->fds;
    return rc;
}

static size_t unreported_renames(struct producer *producer, pid_t tid)
{
    struct source *source = ((struct kernel_producer *)producer)->source;
    return source && source->unreported_renames ? source->unreported_renames(source, tid) : 0;
}

static void stop(struct producer *producer, uint64_t time)
{
    struct kernel_producer *own = (struct kernel_producer *)producer;
    own->is_stopped = true;
    own->source->stop(own->source, time);
}

static void close_producer(struct producer *producer)
{
    struct kernel_producer *own = (struct kernel_producer *)producer;
    if (own->source) {
        own->setup->report->source = own->source->facts;
        own->source->close(own->source);
    }
    arrfree(own->pids);
    free(own);
}

static struct producer *create(const struct producer_setup *setup)
{
    struct kernel_producer *own = must_calloc(1, sizeof(*own));
    *own = (struct kernel_producer){ { .add_jvm = add_jvm,
                                       .remove_jvm = remove_jvm,
                                       .start = start,
                                       .produce = produce,
                                       .unreported_renames = unreported_renames,
                                       .stop = stop,
                                       .close = close_producer },
                                     setup };
    return &own->producer;
}

const struct producer_type kernel_producer = { create, .needs_code = true };
