/* The way of a sample from its producer to the file: its JVM is found, its thread named, and its stack
 * walked. */
#include <stdio.h>

#include "attach/base/collections.h"
#include "attach/os/threads.h"
#include "attach/record/recorder_state.h"
#include "attach/store/timeline_file.h"

static struct recorded_jvm *find_jvm(struct recorder *recorder, const struct raw_sample *sample)
{
    struct recorded_jvm *recorded =
        sample->jvm ? (struct recorded_jvm *)sample->jvm : hmget(recorder->by_pid, sample->pid);
    return recorded || !recorder->scope->identify
               ? recorded
               : recorder->scope->identify(recorder->scope, recorder, sample->pid, sample->time);
}

/* Such a sample comes late, and must not undo what the kernel's samples and reports have told since. */
static bool trusts_kernel_name(const struct recorder *recorder, const struct raw_sample *sample)
{
    return sample->thread.kernel_name && !recorder->events.is_running[EVENT_KERNEL];
}

/* A name that comes with a sample may not be that of the kernel's thread with that id: it can be a virtual
 * thread's, and the id a container's. So beside other events, such a thread gets an id of its own. */
static void name_thread(struct recorder *recorder, struct recorded_jvm *recorded, struct raw_sample *sample)
{
    struct raw_thread *thread = &sample->thread;
    if (sample->time > recorded->last_sample)
        recorded->last_sample = sample->time;
    if (thread->name) {
        thread->id |= arrlen(recorder->result->events) > 1 ? FOREIGN_THREAD_IDS : 0;
        sample->time =
            thread_namer_tell(recorder->thread_namer, sample->pid, thread->id, thread->name, sample->time);
    } else if (!thread->is_named) {
        recorder->named_sample = sample;
        if (trusts_kernel_name(recorder, sample))
            thread_namer_renew_kernel_name(recorder->thread_namer, thread->id);
        thread_namer_note_sample(recorder->thread_namer, &recorded->jvm, thread->id, sample->time);
        recorder->named_sample = NULL;
    }
}

static void name_thread_early(struct event_sink *sink, struct raw_sample *sample)
{
    name_thread((struct recorder *)sink, (struct recorded_jvm *)sample->jvm, sample);
    sample->thread = (struct raw_thread){ sample->thread.id, .is_named = true };
}

static void store(struct recorder *recorder, const struct raw_sample *sample)
{
    recorder->about.samples += sample->event == recorder->result->events->type;
    sample_file_add(&recorder->file, sample);
}

static void take_kernel_sample(struct recorder *recorder, struct recorded_jvm *recorded,
                               struct raw_sample *sample)
{
    const struct kernel_sample *kernel = sample->kernel;
    if (recorded && kernel->fields.attr == &kernel->source->header->events->attr)
        cpu_meter_count(&recorded->cpu, sample->time, sample->weight);
    stack_walker_take(recorder->walker, recorded, sample);
    if (recorder->events.is_stored[EVENT_KERNEL])
        store(recorder, sample);
    FOR_EACH_PRODUCER (&recorder->events, event)
        if (recorded && recorder->events.producers[event]->observe)
            recorder->events.producers[event]->observe(recorder->events.producers[event], sample);
    if (recorded)
        timeline_producers_observe(&recorder->events.timeline, sample);
}

static void take(struct event_sink *sink, struct raw_sample sample)
{
    struct recorder *recorder = (struct recorder *)sink;
    if (!sample.kernel && (sample.chain_size < 2 || sample.weight == 0))
        return;
    struct recorded_jvm *recorded = find_jvm(recorder, &sample);
    if (recorded) {
        sample.jvm = &recorded->sampled;
        name_thread(recorder, recorded, &sample);
    }
    if (sample.kernel)
        take_kernel_sample(recorder, recorded, &sample);
    else
        store(recorder, &sample);
}

static void take_record(void *sink, const struct perf_event_header *record, size_t size)
{
    struct recorder *recorder = sink;
    native_code_note(&recorder->walker->native, record);
    sample_file_add_record(&recorder->file, record, size);
    if (record->type != PERF_RECORD_COMM && record->type != PERF_RECORD_FORK)
        return;
    pid_t tid;
    uint64_t time = perf_record_time(recorder->events.producers[EVENT_KERNEL]->header, record);
    const char *name = perf_parse_thread_name(record, &tid);
    const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK);
    if (name)
        thread_namer_note_rename(recorder->thread_namer, tid, name, time);
    else if (fork && time) /* perf makes up forks for the threads that it finds running */
        thread_namer_note_fork(recorder->thread_namer, (pid_t)fork->pid, (pid_t)fork->tid,
                               (pid_t)fork->parent_tid, time);
}

static struct walk *begin_walk(struct event_sink *sink, struct sampled_jvm *jvm)
{
    struct walk *walk = &((struct recorder *)sink)->walker->walk;
    walk->java = jvm->java;
    walk->pid = jvm->jvm->pid;
    walk->time = sample_clock_now();
    return walk;
}

static void end_walk(struct event_sink *sink, enum walk_end end, size_t depth, uint64_t **chain)
{
    struct stack_walker *walker = ((struct recorder *)sink)->walker;
    const struct walk *walk = &walker->walk;
    uint64_t root = stack_walker_name_walk(walker, end);
    for (size_t i = depth; i < walk->depth; i++)
        arrput(*chain, java_process_names(walk->java, walk->frames[i], walk->time, true) ? walk->frames[i]
                                                                                         : NAMELESS_ADDRESS);
    if (root)
        arrput(*chain, root);
}

static void prepare_rest(struct event_sink *sink, struct sampled_jvm *jvm, pid_t tid, uint64_t last_rest)
{
    thread_namer_prepare_rest(((struct recorder *)sink)->thread_namer, jvm->jvm, tid, last_rest);
}

static bool name_at_rest(struct event_sink *sink, struct sampled_jvm *jvm, pid_t tid, uint64_t time,
                         bool (*has_run)(void *context), void *context)
{
    return thread_namer_note_rest(((struct recorder *)sink)->thread_namer, jvm->jvm, tid, time, has_run,
                                  context);
}

static void name_for_good(struct event_sink *sink, struct sampled_jvm *jvm, pid_t id, const char *name,
                          uint64_t time)
{
    sample_file_name_thread(&((struct recorder *)sink)->file, jvm->jvm->pid, id, name, time);
}

/* A history vouches for its JVM's code only as far as the last sample. */
static void take_pause(struct event_sink *sink, const struct jvm_pause *pause)
{
    struct recorder *recorder = (struct recorder *)sink;
    struct recorded_jvm *recorded = hmget(recorder->by_pid, pause->pid);
    if (recorded && pause->late.chain_size && pause->late.time > recorded->last_sample)
        recorded->last_sample = pause->late.time;
    timeline_write_pause(&recorder->timeline, pause);
}

static void take_reading(struct event_sink *sink, const struct gauge_reading *reading)
{
    timeline_write_reading(&((struct recorder *)sink)->timeline, reading);
}

static bool sampled_name(void *context, pid_t tid, bool is_first, char name[16])
{
    const struct raw_sample *sample = ((struct recorder *)context)->named_sample;
    if (sample && sample->thread.kernel_name && (is_first || trusts_kernel_name(context, sample)))
        return snprintf(name, 16, "%s", sample->thread.kernel_name) > 0;
    struct source *source = sample && sample->kernel ? sample->kernel->source : NULL;
    return source && source->sampled_name && source->sampled_name(source, tid, is_first, name);
}

static size_t unreported_renames(void *context, pid_t tid)
{
    struct producer *kernel = ((struct recorder *)context)->events.producers[EVENT_KERNEL];
    return kernel ? kernel->unreported_renames(kernel, tid) : 0;
}

static void write_thread_name(void *context, pid_t pid, pid_t tid, const char *name, uint64_t time)
{
    sample_file_name_thread(&((struct recorder *)context)->file, pid, tid, name, time);
}

static const struct jvm_memory *memory_of(void *context, pid_t pid)
{
    const struct recorded_jvm *recorded = hmget(((struct recorder *)context)->by_pid, pid);
    return recorded && recorded->java ? recorded->java->memory : NULL;
}

void sample_pipeline_connect(struct recorder *recorder)
{
    recorder->walker->native.memory_of = memory_of;
    recorder->walker->native.context = recorder;
    recorder->sink =
        (struct event_sink){ take,         take_record,   begin_walk, end_walk,     prepare_rest,
                             name_at_rest, name_for_good, take_pause, take_reading, name_thread_early };
    recorder->thread_namer = thread_namer_create(
        (struct thread_namer_ports){ &real_sample_clock, threads_read_name, read_name_renew, sampled_name,
                                     unreported_renames, write_thread_name, recorder });
}
