/* The source for the CPU's time, or one counted event: our own events, read in the kernel's rings. */
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/perf/features.h"
#include "attach/perf/record_parser.h"
#include "attach/process/own_limits.h"
#include "attach/sampling/counted_event.h"
#include "attach/sampling/proc_records.h"
#include "attach/sampling/ring_events.h"

/* A stack must be walked while the code and the classes in it still exist. */
#define DRAIN_INTERVAL (40 * MILLISECOND)

/* A launched command's new process is sampled only once we have listed it in the filter. */
#define FOLLOWING_INTERVAL (5 * MILLISECOND)

/* Rounds come more often than this only with small rings or high rates. */
#define MAPPINGS_INTERVAL (DRAIN_INTERVAL / 2)

/* The kernel takes a record's time a little before the record shows in its ring. */
#define WRITING_TIME (MILLISECOND / 2)

/* A new thread has its parent's name at first, so a young one is asked in each round. */
#define THREAD_NAME_LIFETIME (250 * MILLISECOND)
#define THREAD_NAMES_MAX 65536

struct known_thread {
    char name[16];
    uint64_t first_seen, checked;
};

struct ring_source {
    struct source source;
    struct perf_header header;
    struct process process;
    struct ring_events events;
    struct proc_records records;
    bool has_begun;
    uint64_t stopped;       /* 0 until then */
    uint64_t passed, until; /* this round takes the records between these times */
    uint64_t mappings_checked;
    struct {
        pid_t key;
        struct known_thread value;
    } * threads;
};

static void update_thread_name(struct ring_source *own, pid_t tid)
{
    if (hmlen(own->threads) >= THREAD_NAMES_MAX)
        hmfree(own->threads);
    ptrdiff_t index = hmgeti(own->threads, tid);
    if (index < 0)
        hmput(own->threads, tid, (struct known_thread){ .first_seen = own->until });
    struct known_thread *known = &own->threads[index < 0 ? hmlen(own->threads) - 1 : index].value;
    bool is_young = own->until < known->first_seen + THREAD_NAME_LIFETIME;
    if (own->until <= known->checked + (is_young ? 0 : THREAD_NAME_LIFETIME))
        return;
    known->checked = own->until;
    struct thread thread = { 0 };
    bool found = process_filter_thread_name(&own->events.filter, tid, thread.stat.name) ||
                 threads_read(&own->process, tid, &thread);
    if (found && strncmp(known->name, thread.stat.name, sizeof(known->name)) != 0) {
        memcpy(known->name, thread.stat.name, sizeof(known->name) - 1);
        proc_records_thread_name(&own->records, tid, known->name, own->passed);
    }
}

static void report_changes(struct ring_source *own, const struct perf_event_header *record)
{
    const struct ring_sample *sample = (const struct ring_sample *)record;
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    bool is_new = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
                  !proc_records_has_seen(&own->records, sample->ip);
    if (own->until > own->mappings_checked + (is_new ? 0 : MAPPINGS_INTERVAL)) {
        proc_records_mappings(&own->records, own->passed);
        own->mappings_checked = own->until;
    }
    if (sample->tid > 0)
        update_thread_name(own, sample->tid);
    own->passed = sample->time;
}

static void follow_processes(struct ring_source *own, const struct perf_event_header *record)
{
    const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK),
                           *end = perf_parse_task(record, PERF_RECORD_EXIT);
    if (fork && fork->pid == fork->tid)
        process_filter_add(&own->events.filter, (pid_t)fork->pid);
    if (end && end->pid == end->tid)
        process_filter_remove(&own->events.filter, (pid_t)end->pid);
}

static void take_record(void *context, const struct perf_event_header *record)
{
    struct ring_source *own = context;
    if (!own->events.reports_changes)
        report_changes(own, record);
    else if (own->events.is_per_cpu)
        follow_processes(own, record);
    own->records.take(own->records.context, record, record->size);
}

static void report_beginning(struct ring_source *own)
{
    struct thread leader;
    proc_records_kernel(&own->records);
    if (threads_read(&own->process, own->process.status.pid, &leader))
        proc_records_thread_name(&own->records, leader.tid, leader.stat.name, 0);
    for (size_t i = 0; i < arrlenu(own->events.threads); i++)
        proc_records_thread_name(&own->records, own->events.threads[i].tid, own->events.threads[i].stat.name,
                                 0);
    proc_records_mappings(&own->records, 0);
    own->has_begun = true;
}

static int pass_on(struct source *source, source_record_handler *take, void *context, struct error *err)
{
    struct ring_source *own = (struct ring_source *)source;
    (void)err;
    own->records.take = take;
    own->records.context = context;
    if (!own->has_begun)
        report_beginning(own);
    own->until = own->stopped ? own->stopped : sample_clock_now() - WRITING_TIME;
    rings_drain(&own->events.rings, own->until, take_record, own);
    return !own->stopped;
}

/* The events run on until they are closed: turning each off would interrupt its thread's CPU once more. */
static void stop(struct source *source)
{
    ((struct ring_source *)source)->stopped = sample_clock_now();
}

static void close_source(struct source *source)
{
    struct ring_source *own = (struct ring_source *)source;
    ring_events_close(&own->events);
    proc_records_free(&own->records);
    perf_header_free(&own->header);
    process_close(&own->process);
    hmfree(own->threads);
    arrfree(source->fds);
    free(own);
}

int ring_source_start(struct source **source, const struct source_setup *setup,
                      const struct counted_event *counted, struct error *err)
{
    struct ring_source *own = must_calloc(1, sizeof(*own));
    own->source = (struct source){ &own->header, .pass_on = pass_on, .stop = stop, .close = close_source };
    own->records.process = &own->process;
    own->events.filter = (struct process_filter){ -1, -1, -1 };
    int rc = process_open(&own->process, setup->pid, err);
    if (rc == 0)
        rc = ring_events_open(&own->events, &own->process, setup, counted ? &counted->attr : NULL,
                              &own->source.facts, err);
    if (rc < 0) {
        close_source(&own->source);
        return rc;
    }
    const struct ring_events *events = &own->events;
    perf_header_add_event(&own->header, (const char *)&events->attr, events->attr.size, NULL, 0);
    perf_features_describe(&own->header, counted                       ? counted->name
                                         : events->attr.exclude_kernel ? "cpu-clock:u"
                                                                       : "cpu-clock");
    if (counted && counted->tracing_data)
        perf_header_append_feature(&own->header, PERF_FEATURE_TRACING_DATA, counted->tracing_data,
                                   arrlenu(counted->tracing_data));
    own->records.has_cpu_field = events->rings.has_cpu_field;
    for (size_t i = 0; i < arrlenu(events->rings.each); i++)
        arrput(own->source.fds, ((struct pollfd){ events->rings.each[i].fd, POLLIN }));
    own->source.interval = events->is_per_cpu && setup->is_launch ? FOLLOWING_INTERVAL : DRAIN_INTERVAL;
    own_priority_raise();
    ring_events_enable(events);
    *source = &own->source;
    return 0;
}
