/* The source for the CPU's time: our own events, read in the kernel's rings. */
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/perf/features.h"
#include "attach/perf/record_parser.h"
#include "attach/process/own_limits.h"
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

static void update_thread_name(struct ring_source *clock, pid_t tid)
{
    if (hmlen(clock->threads) >= THREAD_NAMES_MAX)
        hmfree(clock->threads);
    ptrdiff_t index = hmgeti(clock->threads, tid);
    if (index < 0)
        hmput(clock->threads, tid, (struct known_thread){ .first_seen = clock->until });
    struct known_thread *known = &clock->threads[index < 0 ? hmlen(clock->threads) - 1 : index].value;
    bool is_young = clock->until < known->first_seen + THREAD_NAME_LIFETIME;
    if (clock->until <= known->checked + (is_young ? 0 : THREAD_NAME_LIFETIME))
        return;
    known->checked = clock->until;
    struct thread thread = { 0 };
    bool found = process_filter_thread_name(&clock->events.filter, tid, thread.stat.name) ||
                 threads_read(&clock->process, tid, &thread);
    if (found && strncmp(known->name, thread.stat.name, sizeof(known->name)) != 0) {
        memcpy(known->name, thread.stat.name, sizeof(known->name) - 1);
        proc_records_thread_name(&clock->records, tid, known->name, clock->passed);
    }
}

static void report_changes(struct ring_source *clock, const struct perf_event_header *record)
{
    const struct ring_sample *sample = (const struct ring_sample *)record;
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    bool is_new = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
                  !proc_records_has_seen(&clock->records, sample->ip);
    if (clock->until > clock->mappings_checked + (is_new ? 0 : MAPPINGS_INTERVAL)) {
        proc_records_mappings(&clock->records, clock->passed);
        clock->mappings_checked = clock->until;
    }
    if (sample->tid > 0)
        update_thread_name(clock, sample->tid);
    clock->passed = sample->time;
}

static void follow_processes(struct ring_source *clock, const struct perf_event_header *record)
{
    const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK),
                           *end = perf_parse_task(record, PERF_RECORD_EXIT);
    if (fork && fork->pid == fork->tid)
        process_filter_add(&clock->events.filter, (pid_t)fork->pid);
    if (end && end->pid == end->tid)
        process_filter_remove(&clock->events.filter, (pid_t)end->pid);
}

static void take_record(void *context, const struct perf_event_header *record)
{
    struct ring_source *clock = context;
    if (!clock->events.reports_changes)
        report_changes(clock, record);
    else if (clock->events.is_per_cpu)
        follow_processes(clock, record);
    clock->records.take(clock->records.context, record, record->size);
}

static void report_beginning(struct ring_source *clock)
{
    struct thread leader;
    proc_records_kernel(&clock->records);
    if (threads_read(&clock->process, clock->process.status.pid, &leader))
        proc_records_thread_name(&clock->records, leader.tid, leader.stat.name, 0);
    for (size_t i = 0; i < arrlenu(clock->events.threads); i++)
        proc_records_thread_name(&clock->records, clock->events.threads[i].tid,
                                 clock->events.threads[i].stat.name, 0);
    proc_records_mappings(&clock->records, 0);
    clock->has_begun = true;
}

static int pass_on(struct source *source, source_record_handler *take, void *context, struct error *err)
{
    struct ring_source *clock = (struct ring_source *)source;
    (void)err;
    clock->records.take = take;
    clock->records.context = context;
    if (!clock->has_begun)
        report_beginning(clock);
    clock->until = clock->stopped ? clock->stopped : sample_clock_now() - WRITING_TIME;
    rings_drain(&clock->events.rings, clock->until, take_record, clock);
    return !clock->stopped;
}

/* The events run on until they are closed: turning each off would interrupt its thread's CPU once more. */
static void stop(struct source *source)
{
    ((struct ring_source *)source)->stopped = sample_clock_now();
}

static void close_source(struct source *source)
{
    struct ring_source *clock = (struct ring_source *)source;
    ring_events_close(&clock->events);
    proc_records_free(&clock->records);
    perf_header_free(&clock->header);
    process_close(&clock->process);
    hmfree(clock->threads);
    arrfree(source->fds);
    free(clock);
}

int ring_source_start(struct source **source, const struct source_setup *setup, struct error *err)
{
    struct ring_source *clock = must_calloc(1, sizeof(*clock));
    clock->source =
        (struct source){ &clock->header, .pass_on = pass_on, .stop = stop, .close = close_source };
    clock->records.process = &clock->process;
    clock->events.filter = (struct process_filter){ -1, -1, -1 };
    int rc = process_open(&clock->process, setup->pid, err);
    if (rc == 0)
        rc = ring_events_open(&clock->events, &clock->process, setup, &clock->source.facts, err);
    if (rc < 0) {
        close_source(&clock->source);
        return rc;
    }
    const struct ring_events *events = &clock->events;
    perf_header_add_event(&clock->header, (const char *)&events->attr, events->attr.size, NULL, 0);
    perf_features_describe(&clock->header, events->attr.exclude_kernel ? "cpu-clock:u" : "cpu-clock");
    for (size_t i = 0; i < arrlenu(events->rings.each); i++)
        arrput(clock->source.fds, ((struct pollfd){ events->rings.each[i].fd, POLLIN }));
    clock->source.interval = events->is_per_cpu && setup->is_launch ? FOLLOWING_INTERVAL : DRAIN_INTERVAL;
    own_priority_raise();
    ring_events_enable(events);
    *source = &clock->source;
    return 0;
}
