#include "attach/record/recorder_loop.h"

#include <errno.h>
#include <sys/socket.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/events/waits/wait_sampler.h"
#include "attach/os/own_limits.h"
#include "attach/record/roster.h"

#define TICK_INTERVAL (SECOND / 2)
#define URGENT_INTERVAL (2 * MILLISECOND)

/* About one sample's time at its rate. */
#define FRUGAL_URGENT_INTERVAL (20 * MILLISECOND)

/* A source passes on all that is older than this. */
#define SOURCE_DELAY MILLISECOND

/* Events of the last code that was sampled are still on their way when sampling stops. */
#define LAST_EVENTS_TIME (50 * MILLISECOND)
#define LAST_EVENTS_INTERVAL (10 * MILLISECOND)

/* For an agent to give back its capability, and to send its last allocations. */
#define LAST_ALLOCATIONS_TIME (5 * SECOND)

struct loop {
    struct run run;
    struct pollfd *fds;
    uint64_t next_tick, round_ended;
    uint64_t drained; /* the samples before this time have been taken */
    bool source_has_ended;
    bool agent_has_more;
};

static struct java_process *note_sample(void *context, const struct perf_sample *sample)
{
    struct run *run = context;
    struct recorded_jvm *recorded = roster_find(run, sample);
    if (!recorded)
        return NULL;
    if (sample->attr == &run->source->header->events[0].attr)
        cpu_meter_count(&recorded->cpu, sample->time, sample->period);
    recorded->last_sample = sample->time;
    thread_namer_note_sample(run->thread_namer, &recorded->jvm, sample->tid, sample->time);
    return recorded->java;
}

static enum walk_end complete_walk(void *context, const struct perf_sample *sample, enum walk_end end)
{
    struct run *run = context;
    return older_frames_add(&run->older_frames, run->source, roster_find(run, sample), sample,
                            &run->rewriter->walk, end);
}

static void take_running(void *context, const struct perf_sample *sample)
{
    struct recorded_jvm *recorded = roster_find(context, sample);
    if (recorded && recorded->waits)
        wait_sampler_take_running(recorded->waits, sample);
}

/* For the closing account, which segments do not get. */
static void read_cpu_times(const struct recorder *recorder)
{
    for (size_t i = 0; !recorder->output->is_continuous && i < arrlenu(recorder->jvms); i++)
        cpu_meter_read(&recorder->jvms[i]->cpu, &recorder->jvms[i]->jvm.process);
}

static void look_at_waits(struct run *run)
{
    struct recorder *recorder = run->recorder;
    for (size_t i = 0; made_event_is_of_waits(recorder->sampling.made) && i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        if (!recorded->java || recorded->end == END_JVM_EXIT || run->stopped) {
            run_finish_waits(run, recorded);
            continue;
        }
        if (!recorded->waits)
            recorded->waits = wait_sampler_create(&recorder->sampling, recorded, run->rewriter, run->made);
        wait_sampler_look(recorded->waits);
    }
}

/* A JVM that dies after this keeps its last samples. One that has died before does not, as they may be those
 * of a later process with its pid. */
static void stop(struct run *run)
{
    if (run->stopped)
        return;
    run->recorder->about.end = sample_clock_now();
    read_cpu_times(run->recorder);
    run->source->stop(run->source);
    roster_note_deaths(run);
    run->stopped = clock_now();
}

static void steer_allocations(struct run *run, struct recorded_jvm *recorded)
{
    recorded->allocations.interval = run->recorder->sampling.allocation_interval;
    recorded->made = run->made;
    if (run->stopped && recorded->channel.fd >= 0)
        shutdown(recorded->channel.fd, SHUT_WR);
}

static bool awaits_allocations(const struct run *run, uint64_t now)
{
    for (size_t i = 0; i < arrlenu(run->recorder->jvms); i++)
        if (run->recorder->jvms[i]->made && run->recorder->jvms[i]->channel.fd >= 0)
            return now < run->stopped + LAST_ALLOCATIONS_TIME;
    return false;
}

/* One read from each, so that the rings never wait long. */
static void listen_to_agents(void *context)
{
    struct loop *loop = context;
    struct run *run = &loop->run;
    loop->agent_has_more = false;
    for (size_t i = 0; i < arrlenu(run->recorder->jvms); i++) {
        struct recorded_jvm *recorded = run->recorder->jvms[i];
        enum wire_end before = recorded->end;
        if (run->recorder->sampling.allocation_interval)
            steer_allocations(run, recorded);
        loop->agent_has_more |= recorded_jvm_listen(recorded);
        if (recorded->end != before && run->began && !run->stopped)
            cpu_meter_read(&recorded->cpu, &recorded->jvm.process);
    }
}

static bool is_urgent(const struct run *run)
{
    for (size_t i = 0; i < arrlenu(run->recorder->jvms); i++)
        if (run->recorder->jvms[i]->java && java_process_is_urgent(run->recorder->jvms[i]->java))
            return true;
    return thread_namer_is_urgent(run->thread_namer);
}

static uint64_t pause_of(const struct loop *loop)
{
    const struct sampling *sampling = &loop->run.recorder->sampling;
    uint64_t pause = loop->source_has_ended ? LAST_EVENTS_INTERVAL : loop->run.source->interval,
             urgent = sampling->is_frugal ? FRUGAL_URGENT_INTERVAL : URGENT_INTERVAL;
    if (made_event_is_of_waits(sampling->made) && pause > SECOND / sampling->frequency)
        pause = SECOND / sampling->frequency;
    if (loop->agent_has_more || (!loop->run.stopped && arrlen(loop->run.arrivals.candidates) > 0))
        return 0;
    return pause > urgent && is_urgent(&loop->run) ? urgent : pause;
}

/* The agents do not wake us: a JVM that warms up would do so a thousand times a second. Returns true if a
 * ring is filling up. */
static bool wait_for_work(struct loop *loop)
{
    struct run *run = &loop->run;
    struct recorder *recorder = run->recorder;
    size_t rings = loop->source_has_ended ? 0 : arrlenu(run->source->fds);
    arrclear(loop->fds);
    for (size_t i = 0; i < rings; i++)
        arrput(loop->fds, run->source->fds[i]);
    arrput(loop->fds, ((struct pollfd){ run->deaths, POLLIN }));
    arrput(loop->fds,
           ((struct pollfd){ recorder->launch ? recorder->launch->directory.listener : -1, POLLIN }));

    uint64_t deadline = clock_now() + pause_of(loop), end = run->began + recorder->duration;
    int ready = wait_for(loop->fds, arrlenu(loop->fds),
                         recorder->duration && !run->stopped && end < deadline ? end : deadline);
    if (ready == -EINTR) {
        if (recorder->launch)
            launch_pass_interrupt(recorder->launch);
        interrupt_signal = 0;
        stop(run);
    }
    if (recorder->launch)
        roster_accept_agents(run);
    return ready > (loop->fds[rings].revents != 0) + (loop->fds[rings + 1].revents != 0);
}

/* Deaths are asked for each time, and after the clock is read: we can be stopped at any point, for long
 * enough that a pid comes round again. */
static void take_samples(struct loop *loop)
{
    struct run *run = &loop->run;
    struct error err;
    uint64_t now = sample_clock_now();
    roster_note_deaths(run);
    if (loop->source_has_ended)
        return;
    loop->drained = now - SOURCE_DELAY;
    int rc = run->source->pass_on(run->source, now, run_take_record, run, &err);
    if (rc < 0)
        run->recorder->facts.early_end = err;
    loop->source_has_ended = rc <= 0;
}

static void tick(struct loop *loop, uint64_t now)
{
    struct run *run = &loop->run;
    struct recorder *recorder = run->recorder;
    uint64_t lag = 0;
    loop->next_tick = now + TICK_INTERVAL;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        if (recorder->jvms[i]->waits && wait_sampler_lag(recorder->jvms[i]->waits) > lag)
            lag = wait_sampler_lag(recorder->jvms[i]->waits);
    roster_tick(run);
    thread_namer_end_round(run->thread_namer);
    if (now >= loop->round_ended + lag) {
        perf_writer_end_round(&run->rewriter->writer);
        loop->round_ended = now;
    }
    stack_rewriter_flush(run->rewriter);
    run_tick(run);
    if (run->stopped)
        return;
    read_cpu_times(recorder);
    if (recorder->progress)
        recorder->progress(now - run->began, run->rewriter->writer.head.data.size);
}

static bool is_over(struct run *run, uint64_t now)
{
    struct recorder *recorder = run->recorder;
    if (recorder->launch)
        launch_reap_orphans(recorder->launch,
                            recorder->output->child ? recorder->output->child : run->source->child);
    return recorder->facts.early_end.code || (recorder->duration && now - run->began >= recorder->duration) ||
           (recorder->launch ? launch_has_ended(recorder->launch) : roster_has_ended(run));
}

static void go_round(struct loop *loop)
{
    struct run *run = &loop->run;
    struct recorder *recorder = run->recorder;
    run_start(run);
    take_samples(loop);
    roster_update(run);
    run->began = loop->round_ended = clock_now();
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        recorder->jvms[i]->waits_since = recorder->about.start;
    look_at_waits(run);
    loop->next_tick = run->began + TICK_INTERVAL / 4;
    read_cpu_times(recorder);
    if (recorder->launch)
        launch_release(recorder->launch);
    for (uint64_t now = 0;
         !loop->source_has_ended || now < run->stopped + LAST_EVENTS_TIME || awaits_allocations(run, now);) {
        /* Events go first only while the rings have room, so that a sample finds the code that it is in. */
        if (wait_for_work(loop))
            take_samples(loop);
        listen_to_agents(loop);
        now = clock_now();
        recorder_note_write(recorder, run->rewriter->writer.error);
        if (is_over(run, now))
            stop(run);
        take_samples(loop);
        if (loop->source_has_ended)
            stop(run);
        if (!run->stopped)
            run_turn(run, loop->drained);
        look_at_waits(run);
        roster_update(run);
        if (loop->source_has_ended)
            native_namer_flush(run->namer);
        if (now >= loop->next_tick)
            tick(loop, now);
    }
}

static int start_source(struct loop *loop, struct error *err)
{
    struct recorder *recorder = loop->run.recorder;
    pid_t *pids = NULL;
    if (recorder->launch)
        arrput(pids, recorder->launch->pid);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        arrput(pids, recorder->jvms[i]->jvm.pid);
    const struct source_setup setup = {
        &recorder->sampling, pids, arrlenu(pids), recorder->launch != NULL, loop->run.is_crowd,
        listen_to_agents,    loop
    };
    int rc = source_start(&loop->run.source, &setup, err);
    arrfree(pids);
    return rc;
}

static void start_rewriter(struct run *run)
{
    struct recording_facts *facts = &run->recorder->facts;
    enum event_type made = run->recorder->sampling.made;
    run->rewriter = stack_rewriter_create(run->source->header);
    run->rewriter->note_sample = note_sample;
    run->rewriter->complete_walk = complete_walk;
    run->rewriter->context = run;
    run->rewriter->namer = run->namer;
    run->rewriter->divert = made ? take_running : NULL;
    if (made)
        run->made = made_samples_create(made, run->rewriter, run->thread_namer);
    facts->source = run->source->facts;
    facts->is_clock = perf_is_clock(&run->rewriter->file_header->events[0].attr);
    facts->has_frequency = run->source->header->events[0].attr.freq;
}

static void finish_samples(struct run *run)
{
    struct recorder *recorder = run->recorder;
    recorder->facts.source = run->source->facts;
    recorder->facts.throttled = run->rewriter->throttled;
    if (run->rewriter->precise)
        arrput(recorder->notes,
               must_format(
                   "the stacks of a precise event cannot be walked; leave out its :p, or use --stacks fp"));
    run_end_files(run);
}

int recorder_loop(struct recorder *recorder, struct error *err)
{
    struct loop loop = { { recorder, .is_crowd = recorder->follows_all || arrlen(recorder->jvms) > 1 } };
    struct run *run = &loop.run;
    run_create_thread_namer(run);
    roster_open(run);
    int rc = native_namer_start(&run->namer, err); /* before the source raises our priority */
    if (rc == 0 && (rc = start_source(&loop, err)) == 0) {
        start_rewriter(run);
        rc = recorder->output->check_write(recorder->output, run_begin_files(run, err));
    }
    if (rc == 0) {
        go_round(&loop);
        own_priority_restore();
        finish_samples(run);
    }
    run->stopped = clock_now();
    if (run->source)
        run->source->close(run->source);
    if (recorder->launch) /* JVMs that start from now on find nobody listening, and run as usual */
        close_fd(&recorder->launch->directory.listener);
    if (run->namer)
        recorder_note_write(recorder, native_namer_finish(run->namer));
    roster_close(run);
    made_samples_free(run->made);
    older_frames_free(&run->older_frames);
    if (run->rewriter)
        stack_rewriter_free(run->rewriter);
    thread_namer_free(run->thread_namer);
    arrfree(loop.fds);
    return rc;
}
