/* The source for the CPU's time, or one counted event: our own events, read in the kernel's rings. */
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/kernel/counted_event.h"
#include "attach/events/kernel/kernel_names.h"
#include "attach/events/kernel/late_readers.h"
#include "attach/events/kernel/ring_events.h"
#include "attach/events/proc_records.h"
#include "attach/os/descendants.h"
#include "attach/perf/features.h"
#include "attach/perf/record_parser.h"

/* A launched command's new process is sampled only once we have listed it in the filter. */
#define FOLLOWING_INTERVAL (5 * MILLISECOND)

/* Rounds come more often than this only with small rings or high rates. */
#define MAPPINGS_INTERVAL (20 * MILLISECOND)

/* How often we look for CPUs that have come online, usually and in a recorder that stays on. */
#define CPUS_INTERVAL (200 * MILLISECOND)
#define RARE_CPUS_INTERVAL (750 * MILLISECOND)

/* The kernel takes a record's time a little before the record shows in its ring. */
#define WRITING_TIME (MILLISECOND / 2)

/* A sample that wakes a late reader goes through all the events of its ring, at up to 40 ns each. This many a
 * second are 1% of a CPU. */
#define WAKING_STEPS_MAX 250000

struct target {
    struct process process;
    struct process_events events;
    struct proc_records records;
    uint64_t since; /* 0 if it was there from the start */
    uint64_t mappings_checked;
    bool is_reported;
};

struct ring_source {
    struct source source;
    struct perf_header header;
    struct ring_events events;
    struct proc_records records; /* of no process */
    struct {
        pid_t key;
        struct target *value;
    } * targets;
    bool has_begun, has_new_targets;
    uint64_t stopped;       /* 0 until then */
    uint64_t passed, until; /* this round takes the records between these times */
    struct kernel_names names;
    struct target *sampled; /* while one of its samples is passed on */
    uint64_t cpus_checked;
    struct {
        pid_t key;
        bool value;
    } * descendants; /* those that the kernel has reported; a parent that has ended no longer leads to them */
};

static void pass_record(void *context, const struct perf_event_header *record, size_t size)
{
    const struct ring_source *own = context;
    own->records.take(own->records.context, record, size);
}

static struct proc_records *records_of(void *context, pid_t pid)
{
    struct ring_source *own = context;
    struct target *target = hmget(own->targets, pid);
    return target ? &target->records : NULL;
}

/* Only the filter that has our ids can. */
static const struct process_filter *filter_following_renames(const struct ring_events *events)
{
    for (size_t i = 0; i < arrlenu(events->clocks); i++)
        if (events->clocks[i]->filter.renames >= 0)
            return &events->clocks[i]->filter;
    return NULL;
}

static void report_changes(struct ring_source *own, struct target *target, const struct ring_sample *sample)
{
    bool is_new = (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
                  !proc_records_has_seen(&target->records, sample->ip);
    if (own->passed < target->since)
        own->passed = target->since;
    if (own->until > target->mappings_checked + (is_new ? 0 : MAPPINGS_INTERVAL)) {
        proc_records_mappings(&target->records, own->passed);
        target->mappings_checked = own->until;
    }
    kernel_names_note_sample(&own->names, sample->tid, sample->time, own->passed);
    own->passed = sample->time;
}

static void note_descendant(struct ring_source *own, pid_t pid, bool is_alive)
{
    const struct filtered_clock *clock = own->targets->value->events.clock;
    if (is_alive)
        hmput(own->descendants, pid, true);
    else
        (void)hmdel(own->descendants, pid);
    if (!clock || !clock->filter.has_our_ids)
        return;
    if (is_alive)
        process_filter_add(&clock->filter, pid);
    else
        process_filter_remove(&clock->filter, pid);
}

static void follow_processes(struct ring_source *own, const struct perf_event_header *record)
{
    const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK),
                           *end = perf_parse_task(record, PERF_RECORD_EXIT);
    if (fork && fork->pid == fork->tid)
        note_descendant(own, (pid_t)fork->pid, true);
    if (end && end->pid == end->tid)
        note_descendant(own, (pid_t)end->pid, false);
}

static void take_record(void *context, const struct perf_event_header *record)
{
    struct ring_source *own = context;
    const struct ring_sample *sample = (const struct ring_sample *)record;
    if (record->type == PERF_RECORD_SAMPLE) {
        struct target *target =
            own->events.scope == PROCESS_SET ? hmget(own->targets, sample->pid) : own->targets->value;
        if (!target || sample->time < target->since)
            return;
        if (!own->events.reports_changes)
            report_changes(own, target, sample);
        own->sampled = target;
    } else if (own->events.scope != PROCESS_SET) {
        follow_processes(own, record);
    }
    pass_record(own, record, record->size);
    own->sampled = NULL;
}

static bool sampled_name(struct source *source, pid_t tid, bool is_first, char name[16])
{
    struct ring_source *own = (struct ring_source *)source;
    return own->sampled && kernel_names_find(&own->names, &own->sampled->events.clock->filter,
                                             &own->sampled->process, tid, is_first, name);
}

static size_t unreported_renames(struct source *source, pid_t tid)
{
    struct ring_source *own = (struct ring_source *)source;
    return kernel_names_count_unreported(&own->names, filter_following_renames(&own->events), tid);
}

static void report_target(struct target *target)
{
    struct thread leader;
    if (threads_read(&target->process, target->process.status.pid, &leader))
        proc_records_thread_name(&target->records, leader.tid, leader.stat.name, target->since);
    /* These names were read before the reports began. Only a time of 0 tells the reader to check them. */
    for (size_t i = 0; !target->since && i < arrlenu(target->events.threads); i++)
        proc_records_thread_name(&target->records, target->events.threads[i].tid,
                                 target->events.threads[i].stat.name, 0);
    proc_records_mappings(&target->records, target->since);
    target->is_reported = true;
}

/* Until it had events there, the kernel did not report what the process did on the new CPUs. */
static void extend_to_new_cpus(struct ring_source *own, struct target *target, struct process *process,
                               size_t first)
{
    ring_events_extend(&own->events, process, &target->events, first, &own->source.facts);
    struct proc_records records = { process, own->records.has_cpu_field, pass_record, own };
    struct thread *threads = threads_list(process);
    for (size_t i = 0; i < arrlenu(threads); i++)
        proc_records_thread_name(&records, threads[i].tid, threads[i].stat.name, own->until);
    proc_records_mappings(&records, own->until);
    proc_records_free(&records);
    arrfree(threads);
}

static void extend_descendants(struct ring_source *own, struct target *target, size_t first)
{
    pid_t *pids = NULL, root = target->process.status.pid;
    bool has_root = process_refresh(&target->process) == 0;
    if (has_root)
        arrput(pids, root);
    for (size_t i = 0; i < hmlenu(own->descendants); i++)
        arrput(pids, own->descendants[i].key);
    descendants_add(&pids);
    for (size_t i = has_root; i < arrlenu(pids); i++) {
        struct process process;
        struct error ignored;
        if (process_open(&process, pids[i], &ignored) == 0) {
            note_descendant(own, pids[i], true);
            extend_to_new_cpus(own, target, &process, first);
        }
        process_close(&process);
    }
    arrfree(pids);
}

static void choose_polled(struct ring_source *own)
{
    struct source *source = &own->source;
    arrclear(source->fds);
    for (size_t i = 0; i < arrlenu(own->events.rings.each); i++)
        if (!late_readers_have_cpu(source->late_readers, own->events.rings.each[i].cpu))
            arrput(source->fds, ((struct pollfd){ own->events.rings.each[i].fd, POLLIN }));
    if (source->late_readers)
        arrput(source->fds, ((struct pollfd){ late_readers_fd(source->late_readers), POLLIN }));
}

static bool can_afford_waking(const struct ring_events *events)
{
    return events->is_per_cpu ||
           events->thread_fds * events->attr.sample_freq <= WAKING_STEPS_MAX * arrlenu(events->rings.each);
}

/* The readers are stopped whenever the events change, and the next walk that needs them starts them again. */
static void want_late_copies(struct source *source, bool wanted)
{
    struct ring_source *own = (struct ring_source *)source;
    wanted = wanted && can_afford_waking(&own->events);
    if (wanted == (source->late_readers != NULL))
        return;
    struct late_readers *readers = wanted ? late_readers_start(&own->events.rings, &own->header) : NULL;
    for (size_t i = 0; i < hmlenu(own->targets); i++)
        ring_events_wake(&own->events, &own->targets[i].value->events, readers);
    if (readers)
        late_readers_begin(readers);
    late_readers_stop(source->late_readers);
    source->late_readers = readers;
    choose_polled(own);
}

static void follow_cpus(struct ring_source *own)
{
    struct rings *rings = &own->events.rings;
    size_t first = arrlenu(rings->each), late_cpus = own->source.facts.late_cpus;
    int *cpus = online_cpus();
    for (size_t i = 0; i < arrlenu(cpus); i++)
        if (!rings_have_cpu(rings, cpus[i]) && rings_add(rings, cpus[i]) < 0)
            own->source.facts.has_missed_cpu = true;
    arrfree(cpus);
    ring_events_renew_clocks(&own->events, &own->source.facts);
    own->cpus_checked = own->until;
    if (arrlenu(rings->each) > first || own->source.facts.late_cpus > late_cpus)
        want_late_copies(&own->source, false);
    if (arrlenu(rings->each) == first)
        return;
    own->source.facts.late_cpus += own->events.is_per_cpu ? 0 : arrlenu(rings->each) - first;
    choose_polled(own);
    for (size_t i = 0; own->events.reports_changes && i < hmlenu(own->targets); i++) {
        struct target *target = own->targets[i].value;
        extend_to_new_cpus(own, target, &target->process, first);
        if (own->events.scope != PROCESS_SET)
            extend_descendants(own, target, first);
    }
}

static int pass_on(struct source *source, uint64_t now, source_record_handler *take, void *context,
                   struct error *err)
{
    struct ring_source *own = (struct ring_source *)source;
    (void)err;
    own->records.take = take;
    own->records.context = context;
    if (!own->has_begun)
        proc_records_kernel(&own->records);
    for (size_t i = 0; own->has_new_targets && i < hmlenu(own->targets); i++)
        if (!own->targets[i].value->is_reported)
            report_target(own->targets[i].value);
    own->has_begun = true;
    own->has_new_targets = false;
    own->until = own->stopped ? own->stopped : now - WRITING_TIME;
    if (source->late_readers)
        late_readers_collect(source->late_readers);
    kernel_names_begin_round(&own->names, filter_following_renames(&own->events), own->until);
    rings_drain(&own->events.rings, own->until, take_record, own);
    kernel_names_end_round(&own->names);
    uint64_t interval = own->records.pace->is_low_overhead ? RARE_CPUS_INTERVAL : CPUS_INTERVAL;
    if (!own->stopped && own->until > own->cpus_checked + interval)
        follow_cpus(own);
    return !own->stopped;
}

/* The events run on until they are closed: turning each off would interrupt its thread's CPU once more. */
static void stop(struct source *source, uint64_t time)
{
    ((struct ring_source *)source)->stopped = time;
}

static void free_target(struct ring_source *own, struct target *target)
{
    ring_events_remove(&own->events, &target->process, &target->events);
    proc_records_free(&target->records);
    process_close(&target->process);
    free(target);
}

static int open_target(struct ring_source *own, pid_t pid, const struct source_setup *setup,
                       struct error *err)
{
    struct target *target = must_calloc(1, sizeof(*target));
    target->records = (struct proc_records){ &target->process, own->records.has_cpu_field, pass_record, own,
                                             own->records.pace };
    target->since = setup ? 0 : sample_clock_now();
    int rc = process_open(&target->process, pid, err);
    if (rc == 0)
        rc = ring_events_add(&own->events, &target->process, &target->events, setup, &own->source.facts, err);
    if (rc < 0) {
        free_target(own, target);
        return rc;
    }
    if (!own->events.reports_changes)
        process_filter_follow_renames(&target->events.clock->filter);
    hmput(own->targets, pid, target);
    own->has_new_targets = true;
    return 0;
}

static int add_process(struct source *source, pid_t pid, struct error *err)
{
    struct ring_source *own = (struct ring_source *)source;
    want_late_copies(source, false);
    int rc = open_target(own, pid, NULL, err);
    if (rc == 0)
        ring_events_enable(&hmget(own->targets, pid)->events);
    return rc;
}

static void remove_process(struct source *source, pid_t pid, source_record_handler *take, void *context)
{
    struct ring_source *own = (struct ring_source *)source;
    struct target *target = hmget(own->targets, pid);
    if (!target)
        return;
    own->records.take = take;
    own->records.context = context;
    proc_records_exit(&target->records, own->until);
    (void)hmdel(own->targets, pid);
    free_target(own, target);
}

static void close_source(struct source *source)
{
    struct ring_source *own = (struct ring_source *)source;
    late_readers_stop(source->late_readers);
    for (size_t i = 0; i < hmlenu(own->targets); i++)
        free_target(own, own->targets[i].value);
    hmfree(own->targets);
    ring_events_close(&own->events);
    perf_header_free(&own->header);
    kernel_names_free(&own->names);
    hmfree(own->descendants);
    arrfree(source->fds);
    free(own);
}

/* With no process to sample yet, this one shows what is allowed. */
static int open_events(struct ring_source *own, const struct source_setup *setup,
                       const struct counted_event *counted, struct error *err)
{
    struct process first;
    int rc = process_open(&first, setup->count ? setup->pids[0] : getpid(), err);
    if (rc == 0)
        rc = ring_events_open(&own->events, &first, setup, counted ? &counted->attr : NULL,
                              &own->source.facts, err);
    process_close(&first);
    own->records.has_cpu_field = own->events.rings.has_cpu_field;
    own->records.pace = setup->sampling->pace;
    for (size_t i = 0; rc == 0 && i < setup->count; i++)
        rc = open_target(own, setup->pids[i], setup, err);
    return rc;
}

int ring_source_start(struct source **source, const struct source_setup *setup,
                      const struct counted_event *counted, struct error *err)
{
    struct ring_source *own = must_calloc(1, sizeof(*own));
    own->source = (struct source){ &own->header,          .pass_on = pass_on, .stop = stop,
                                   .close = close_source, .add = add_process, .remove = remove_process };
    own->names = (struct kernel_names){ .records_of = records_of, own };
    int rc = open_events(own, setup, counted, err);
    if (rc < 0) {
        close_source(&own->source);
        return rc;
    }
    const struct ring_events *events = &own->events;
    perf_header_add_event(&own->header, (const char *)&events->attr, events->attr.size, NULL, 0);
    const char *name = counted ? counted->name : events->attr.exclude_kernel ? "cpu-clock:u" : "cpu-clock";
    perf_features_describe(&own->header, &name);
    if (counted && counted->tracing_data)
        perf_header_append_feature(&own->header, PERF_FEATURE_TRACING_DATA, counted->tracing_data,
                                   arrlenu(counted->tracing_data));
    choose_polled(own);
    own->source.sampled_name = events->reports_changes ? NULL : sampled_name;
    own->source.unreported_renames = unreported_renames;
    /* A counted event can come far too often to wake a thread each time. A smaller copy was chosen to save
     * time. */
    if (!counted && setup->sampling->stacks == STACKS_COPY && setup->sampling->stack_size == STACK_COPY_MAX)
        own->source.want_late_copies = want_late_copies;
    own->source.interval = events->is_per_cpu && setup->scope == PROCESS_LAUNCHED
                               ? FOLLOWING_INTERVAL
                               : setup->sampling->pace->round;
    for (size_t i = 0; i < hmlenu(own->targets); i++)
        ring_events_enable(&own->targets[i].value->events);
    *source = &own->source;
    return 0;
}
