/* The recorder's rounds: each waits, listens to the agents, and has the producers pass on their samples. */
#include <errno.h>
#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/os/helper.h"
#include "attach/os/own_limits.h"
#include "attach/record/jvm_set.h"
#include "attach/record/recording_files.h"

#define TICK_INTERVAL (SECOND / 2)

/* The kernel's producer passes on all that is older than this. */
#define SAMPLE_DELAY MILLISECOND

/* Events of the last code that was sampled are still on their way when sampling stops. */
#define LAST_EVENTS_TIME (50 * MILLISECOND)
#define LAST_EVENTS_INTERVAL (10 * MILLISECOND)

/* For a JVM's file that does not answer. The rings hold at least half a second. */
#define FILE_PATIENCE (150 * MILLISECOND)

struct loop {
    struct recorder *recorder;
    struct pollfd *fds;
    uint64_t next_tick, round_ended;
    uint64_t drained; /* the samples before this time have been taken */
    bool has_more_samples, has_more_code;
};

/* For the report on `cpu` at the end, which a continuous output does not get. The kernel sums all threads for
 * each reading. */
static void read_cpu_times(const struct recorder *recorder)
{
    bool is_reported = !recorder->output->is_continuous && recorder->events.is_stored[EVENT_KERNEL];
    for (size_t i = 0; is_reported && i < arrlenu(recorder->jvms); i++)
        cpu_meter_read(&recorder->jvms[i]->cpu, &recorder->jvms[i]->jvm.process);
}

/* A JVM that dies after this keeps its last samples. One that has died before does not, as they may be those
 * of a later process with its pid. */
static void stop(struct recorder *recorder)
{
    if (recorder->stopped)
        return;
    recorder->about.end = sample_clock_now();
    read_cpu_times(recorder);
    jvm_set_note_deaths(recorder);
    FOR_EACH_PRODUCER (&recorder->events, event)
        if (recorder->events.producers[event]->stop)
            recorder->events.producers[event]->stop(recorder->events.producers[event], recorder->about.end);
    timeline_producers_stop(&recorder->events.timeline, recorder->about.end);
    thread_namer_end_reports(recorder->thread_namer, recorder->about.end);
    recorder->stopped = clock_now();
}

/* One read from each, so that the rings never wait long. Returns true if one has more to say. */
static bool follow_code(struct recorder *recorder)
{
    bool has_more = false;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        enum wire_end before = recorded->end;
        has_more |= recorded_jvm_listen(recorded, recorder->events.setup.scope == PROCESS_SET);
        if (recorded->end != before && recorder->began && !recorder->stopped)
            cpu_meter_read(&recorded->cpu, &recorded->jvm.process);
    }
    return has_more;
}

static void follow_code_meanwhile(struct event_sink *sink)
{
    follow_code((struct recorder *)sink);
}

static bool is_urgent(const struct recorder *recorder)
{
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        if (recorder->jvms[i]->java && java_process_is_urgent(recorder->jvms[i]->java))
            return true;
    return thread_namer_is_urgent(recorder->thread_namer);
}

/* The agents do not wake us: a JVM that warms up would do so a thousand times a second. Returns true if a
 * ring is filling up. */
static bool wait_for_work(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    const struct record_options *options = recorder->options;
    uint64_t pause = loop->has_more_samples ? options->sampling.pace->round : LAST_EVENTS_INTERVAL;
    arrclear(loop->fds);
    arrput(loop->fds, ((struct pollfd){ recorder->deaths, POLLIN }));
    arrput(loop->fds, ((struct pollfd){ recorder->scope->fd, POLLIN }));
    FOR_EACH_PRODUCER (&recorder->events, event) {
        const struct producer *producer = recorder->events.producers[event];
        if (!recorder->events.is_running[event])
            continue;
        pause = MIN(pause, producer->interval);
        for (size_t i = 0; i < arrlenu(producer->fds); i++)
            arrput(loop->fds, producer->fds[i]);
    }
    if (loop->has_more_code || (recorder->scope->is_behind && !recorder->stopped))
        pause = 0;
    if (is_urgent(recorder))
        pause = MIN(pause, options->sampling.pace->urgent_round);

    uint64_t deadline = clock_now() + pause, end = recorder->began + options->duration;
    int ready = wait_for(loop->fds, arrlenu(loop->fds),
                         options->duration && !recorder->stopped ? MIN(end, deadline) : deadline);
    if (ready == -EINTR) {
        if (recorder->scope->interrupt)
            recorder->scope->interrupt(recorder->scope);
        interrupt_signal = 0;
        stop(recorder);
    }
    if (loop->fds[1].revents)
        recorder->scope->admit(recorder->scope, recorder);
    return ready > (loop->fds[0].revents != 0) + (loop->fds[1].revents != 0);
}

/* Deaths are asked for each time, and after the clock is read: we can be stopped at any point, for long
 * enough that a pid comes round again. */
static void take_samples(struct loop *loop, uint64_t now)
{
    jvm_set_note_deaths(loop->recorder);
    loop->drained = now - SAMPLE_DELAY;
    thread_namer_read_after_pause(loop->recorder->thread_namer);
    for (size_t i = 0; i < arrlenu(loop->recorder->jvms); i++)
        older_frames_watch(&loop->recorder->walker->older_frames, loop->recorder->jvms[i]);
    loop->has_more_samples =
        event_set_produce(&loop->recorder->events, now, &loop->recorder->result->early_end);
}

static void tick(struct loop *loop, uint64_t now)
{
    struct recorder *recorder = loop->recorder;
    uint64_t lag = 0;
    loop->next_tick = now + TICK_INTERVAL;
    FOR_EACH_PRODUCER (&recorder->events, event)
        lag = MAX(lag, recorder->events.producers[event]->lag);
    jvm_set_tick(recorder);
    thread_namer_end_round(recorder->thread_namer);
    if (now >= loop->round_ended + lag) {
        perf_writer_end_round(&recorder->file.writer);
        loop->round_ended = now;
    }
    perf_writer_flush(&recorder->file.writer);
    native_namer_flush(recorder->walker->namer);
    recording_files_tick(recorder);
    if (recorder->stopped)
        return;
    read_cpu_times(recorder);
    if (recorder->options->progress)
        recorder->options->progress(now - recorder->began, recorder->file.writer.head.data.size);
}

static void update_jvms(struct recorder *recorder)
{
    jvm_set_retire(recorder);
    if (recorder->scope->admit && recorder->scope->fd < 0)
        recorder->scope->admit(recorder->scope, recorder);
}

static void go_round(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    uint64_t duration = recorder->options->duration;
    update_jvms(recorder);
    recorder->began = loop->round_ended = clock_now();
    loop->next_tick = recorder->began + TICK_INTERVAL / 4;
    take_samples(loop, recorder->about.start);
    read_cpu_times(recorder);
    if (recorder->scope->begin)
        recorder->scope->begin(recorder->scope);
    for (uint64_t now = 0;
         loop->has_more_samples || !recorder->stopped || now < recorder->stopped + LAST_EVENTS_TIME;) {
        /* Code goes first only while the rings have room, so that a sample finds the code that it is in. */
        if (wait_for_work(loop))
            take_samples(loop, sample_clock_now());
        loop->has_more_code = follow_code(recorder);
        now = clock_now();
        recording_files_note_write(recorder, recorder->file.writer.error);
        if (recorder->scope->is_over(recorder->scope, recorder) || recorder->result->early_end.code ||
            (duration && now - recorder->began >= duration))
            stop(recorder);
        take_samples(loop, sample_clock_now());
        if (!loop->has_more_samples) {
            stop(recorder);
            native_namer_flush(recorder->walker->namer);
        } else if (!recorder->stopped) {
            recording_files_turn(recorder, loop->drained);
            update_jvms(recorder);
        }
        if (now >= loop->next_tick)
            tick(loop, now);
    }
    arrfree(loop->fds);
}

/* The namer's thread starts first, so that it keeps the usual priority. */
static int start(struct recorder *recorder, struct error *err)
{
    own_limits_raise();
    helpers_set_patience(FILE_PATIENCE);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        thread_namer_note_jvm(recorder->thread_namer, &recorder->jvms[i]->jvm);
    int rc = native_namer_start(&recorder->walker->namer, err);
    if (rc < 0)
        return rc;
    own_priority_raise();
    recorder->events.setup.meanwhile = follow_code_meanwhile;
    FOR_EACH_PRODUCER (&recorder->events, event)
        recorder->walker->older_frames.names_virtual_threads |=
            recorder->events.producers[event]->observe != NULL;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        older_frames_begin_watch(&recorder->walker->older_frames, recorder->jvms[i]);
    rc = event_set_start(&recorder->events, &recorder->result->events, err);
    if (rc == 0 && (rc = recording_files_start(recorder, err)) == 0)
        recorder_tell(recorder);
    return rc;
}

int recorder_run(struct recorder *recorder, struct error *err)
{
    struct record_result *result = recorder->result;
    int rc = start(recorder, err);
    if (rc == 0)
        go_round(&(struct loop){ recorder });
    own_priority_restore();
    if (recorder->walker->precise)
        recorder_note(recorder,
                      "the stacks of a precise event cannot be walked; leave out its :p, or use --stacks fp");
    if (rc == 0)
        recording_files_end_samples(recorder);
    event_set_close(&recorder->events);
    /* The report on the CPU's time is not for a clock that only served another event. */
    result->report.source.is_clock &= recorder->events.is_stored[EVENT_KERNEL];
    const char *why_no_jvm = recorder->scope->why_no_jvm;
    recorder_close_scope(recorder);
    if (recorder->walker->namer)
        recording_files_note_write(recorder, native_namer_finish(recorder->walker->namer));
    jvm_set_clear(recorder);
    if (rc < 0)
        return rc;
    if (result->report.refusal.code && arrlen(result->events) == 1 && recorder->about.all_samples == 0) {
        *err = result->report.refusal;
        return err->code;
    }
    if (arrlen(recorder->about.jvms) == 0 && !recorder->output->is_continuous)
        recorder_note(recorder, "%s", why_no_jvm);
    recording_files_hand_over(recorder);
    return 0;
}
