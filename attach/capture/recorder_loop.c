#include "attach/capture/recorder_loop.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/capture/made_samples.h"
#include "attach/capture/wait_sampler.h"
#include "attach/process/mapped_file.h"
#include "attach/process/own_limits.h"
#include "attach/recording/storage.h"
#include "attach/writing/stack_rewriter.h"
#include "attach/writing/thread_namer.h"
#include "attach/writing/write_failure.h"

#define TICK_INTERVAL (SECOND / 2)
#define URGENT_INTERVAL (2 * MILLISECOND)

/* Events of the last code that was sampled are still on their way when sampling stops. */
#define LAST_EVENTS_TIME (50 * MILLISECOND)
#define LAST_EVENTS_INTERVAL (10 * MILLISECOND)

/* For an agent to give back its capability, and to send its last allocations. */
#define LAST_ALLOCATIONS_TIME (5 * SECOND)

struct loop {
    struct recorder *recorder;
    struct source *source;
    struct stack_rewriter *rewriter;
    struct native_namer *namer;
    struct thread_namer *thread_namer;
    struct made_samples *made; /* NULL unless the event is a made one */
    struct pollfd *fds;
    uint64_t began, stopped, next_tick; /* stopped is 0 until then */
    uint64_t round_ended;
    bool source_has_ended;
    bool agent_has_more;
};

void recorder_note_write(struct recorder *recorder, int rc)
{
    if (rc < 0 && !recorder->facts.early_end.code)
        fail_to_write(&recorder->facts.early_end, rc, "write all of", recorder->path);
}

/* Takes over jvm, and channel, which is -1 for a JVM without the agent. */
static struct recorded_jvm *add_launched_jvm(struct loop *loop, const struct jvm *jvm, int channel)
{
    struct recorder *recorder = loop->recorder;
    struct recorded_jvm *recorded = must_calloc(1, sizeof(*recorded));
    struct error err;
    recorded->jvm = *jvm;
    recorded->channel.fd = channel;
    arrput(recorder->jvms, recorded);
    if (!loop->stopped)
        cpu_meter_read(&recorded->cpu, &recorded->jvm.process);
    bool walks = recorder->sampling.stacks == STACKS_COPY;
    if (recorded_jvm_begin(recorded, recorder->temporary, recorder->history_limit, &err) < 0 ||
        (channel < 0 && recorded_jvm_watch(recorded, recorder->jitdump, &err) < 0)) {
        arrput(recorder->notes, must_format("%s", ERROR_SENTENCE(&err)));
        recorded_jvm_end(recorded);
    } else if (recorded->java) {
        recorded->java->is_walked = walks;
    } else if (walks) {
        arrput(recorder->notes,
               must_format("Java stacks break, because %s; use --stacks fp", recorded->unwalkable.cause));
    }
    return recorded;
}

/* The latest JVM first, since a pid can come round again. */
static struct recorded_jvm *jvm_of(struct loop *loop, const struct perf_sample *sample)
{
    struct recorder *recorder = loop->recorder;
    for (size_t i = arrlenu(recorder->jvms); i-- > 0;)
        if (recorder->jvms[i]->jvm.pid == sample->pid)
            return recorder->jvms[i];
    struct jvm jvm;
    bool is_new = recorder->launch && launch_find_jvm(recorder->launch, sample->pid, sample->time, &jvm);
    return is_new ? add_launched_jvm(loop, &jvm, -1) : NULL;
}

static struct java_process *note_sample(void *context, const struct perf_sample *sample)
{
    struct loop *loop = context;
    struct recorded_jvm *recorded = jvm_of(loop, sample);
    if (!recorded)
        return NULL;
    if (sample->attr == &loop->source->header->events[0].attr)
        cpu_meter_count(&recorded->cpu, sample->time, sample->period);
    recorded->last_sample = sample->time;
    thread_namer_note_sample(loop->thread_namer, &recorded->jvm, sample);
    return recorded->java;
}

static void take_running(void *context, const struct perf_sample *sample)
{
    struct recorded_jvm *recorded = jvm_of(context, sample);
    if (recorded && recorded->waits)
        wait_sampler_take_running(recorded->waits, sample);
}

static void take_record(void *context, const struct perf_event_header *record, size_t size)
{
    struct loop *loop = context;
    stack_rewriter_take(loop->rewriter, record, size);
    thread_namer_note_record(loop->thread_namer, record);
}

static void accept_agents(struct loop *loop)
{
    pid_t pid;
    for (int fd; (fd = launch_accept(loop->recorder->launch, &pid)) >= 0;) {
        struct jvm jvm;
        struct error ignored;
        jvm_peek(&jvm, pid, &ignored); /* says that it is still starting */
        jvm.pid = pid;
        add_launched_jvm(loop, &jvm, fd);
    }
}

static void read_cpu_times(const struct recorder *recorder)
{
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        cpu_meter_read(&recorder->jvms[i]->cpu, &recorder->jvms[i]->jvm.process);
}

static void finish_waits(struct loop *loop, struct recorded_jvm *recorded, uint64_t time)
{
    loop->recorder->facts.lacks_kernel_stacks |=
        recorded->waits && wait_sampler_lacks_kernel(recorded->waits);
    wait_sampler_finish(recorded->waits, time);
    recorded->waits = NULL;
}

static void look_at_waits(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    for (size_t i = 0; made_event_is_of_waits(recorder->sampling.made) && i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        if (!recorded->java || recorded->end == END_JVM_EXIT || loop->stopped) {
            finish_waits(loop, recorded, sample_clock_now());
            continue;
        }
        if (!recorded->waits)
            recorded->waits = wait_sampler_create(&recorder->sampling, recorded, loop->rewriter, loop->made);
        wait_sampler_look(recorded->waits);
    }
}

static void stop(struct loop *loop)
{
    if (loop->stopped)
        return;
    loop->stopped = clock_now();
    loop->recorder->about.end = sample_clock_now();
    read_cpu_times(loop->recorder);
    loop->source->stop(loop->source);
}

static void steer_allocations(struct loop *loop, struct recorded_jvm *recorded)
{
    recorded->allocations.interval = loop->recorder->sampling.allocation_interval;
    recorded->made = loop->made;
    if (loop->stopped && recorded->channel.fd >= 0)
        shutdown(recorded->channel.fd, SHUT_WR);
}

static bool awaits_allocations(const struct loop *loop, uint64_t now)
{
    for (size_t i = 0; i < arrlenu(loop->recorder->jvms); i++)
        if (loop->recorder->jvms[i]->made && loop->recorder->jvms[i]->channel.fd >= 0)
            return now < loop->stopped + LAST_ALLOCATIONS_TIME;
    return false;
}

/* One read from each, so that the rings never wait long. */
static void listen_to_agents(void *context)
{
    struct loop *loop = context;
    loop->agent_has_more = false;
    for (size_t i = 0; i < arrlenu(loop->recorder->jvms); i++) {
        struct recorded_jvm *recorded = loop->recorder->jvms[i];
        enum wire_end before = recorded->end;
        if (loop->recorder->sampling.allocation_interval)
            steer_allocations(loop, recorded);
        loop->agent_has_more |= recorded_jvm_listen(recorded);
        if (recorded->end != before && loop->began && !loop->stopped)
            cpu_meter_read(&recorded->cpu, &recorded->jvm.process);
    }
}

/* The agents do not wake us: a JVM that warms up would do so a thousand times a second. Returns true if a
 * ring is filling up. */
static bool wait_for_work(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    size_t rings = loop->source_has_ended ? 0 : arrlenu(loop->source->fds);
    arrclear(loop->fds);
    for (size_t i = 0; i < rings; i++)
        arrput(loop->fds, loop->source->fds[i]);
    arrput(loop->fds,
           ((struct pollfd){ recorder->launch ? recorder->launch->directory.listener : -1, POLLIN }));

    uint64_t pause = loop->source_has_ended ? LAST_EVENTS_INTERVAL : loop->source->interval;
    for (size_t i = 0; i < arrlenu(recorder->jvms) && pause > URGENT_INTERVAL; i++)
        if (recorder->jvms[i]->java && java_process_is_urgent(recorder->jvms[i]->java))
            pause = URGENT_INTERVAL;
    if (made_event_is_of_waits(recorder->sampling.made) && pause > SECOND / recorder->sampling.frequency)
        pause = SECOND / recorder->sampling.frequency;
    if (pause > URGENT_INTERVAL && thread_namer_is_urgent(loop->thread_namer))
        pause = URGENT_INTERVAL;
    uint64_t deadline = clock_now() + (loop->agent_has_more ? 0 : pause),
             end = loop->began + recorder->duration;
    int ready = wait_for(loop->fds, arrlenu(loop->fds),
                         recorder->duration && !loop->stopped && end < deadline ? end : deadline);
    if (ready == -EINTR) {
        if (recorder->launch)
            launch_pass_interrupt(recorder->launch);
        interrupt_signal = 0;
        stop(loop);
    }
    if (recorder->launch)
        accept_agents(loop);
    return ready > (arrlast(loop->fds).revents != 0);
}

static void take_samples(struct loop *loop)
{
    struct error err;
    if (loop->source_has_ended)
        return;
    int rc = loop->source->pass_on(loop->source, take_record, loop, &err);
    if (rc < 0)
        loop->recorder->facts.early_end = err;
    loop->source_has_ended = rc <= 0;
}

static void tick(struct loop *loop, uint64_t now)
{
    struct recorder *recorder = loop->recorder;
    uint64_t lag = 0;
    loop->next_tick = now + TICK_INTERVAL;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        if (recorder->jvms[i]->waits && wait_sampler_lag(recorder->jvms[i]->waits) > lag)
            lag = wait_sampler_lag(recorder->jvms[i]->waits);
        recorded_jvm_tick(recorder->jvms[i]);
        recorder_note_write(recorder, recorder->jvms[i]->history.error);
    }
    thread_namer_end_round(loop->thread_namer);
    if (now >= loop->round_ended + lag) {
        stack_rewriter_end_round(loop->rewriter);
        loop->round_ended = now;
    }
    stack_rewriter_flush(loop->rewriter);
    if (loop->stopped)
        return;
    read_cpu_times(recorder);
    if (recorder->progress)
        recorder->progress(now - loop->began, loop->rewriter->writer.head.data.size);
}

static bool target_has_ended(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    if (recorder->launch) {
        launch_reap_orphans(recorder->launch, loop->source->child);
        return launch_has_ended(recorder->launch);
    }
    struct recorded_jvm *recorded = recorder->jvms[0];
    return recorded->channel.fd < 0 &&
           (recorded->end == END_JVM_EXIT || recorded->made || process_refresh(&recorded->jvm.process) < 0);
}

static void run(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    recorder->about.start = sample_clock_now();
    take_samples(loop);
    look_at_waits(loop);
    loop->began = loop->round_ended = clock_now();
    loop->next_tick = loop->began + TICK_INTERVAL / 4;
    read_cpu_times(recorder);
    if (recorder->launch)
        launch_release(recorder->launch);
    for (uint64_t now = 0; !loop->source_has_ended || now < loop->stopped + LAST_EVENTS_TIME ||
                           awaits_allocations(loop, now);) {
        /* Events go first only while the rings have room, so that a sample finds the code that it is in. */
        if (wait_for_work(loop))
            take_samples(loop);
        listen_to_agents(loop);
        now = clock_now();
        recorder_note_write(recorder, loop->rewriter->writer.error);
        if (recorder->facts.early_end.code || target_has_ended(loop) ||
            (recorder->duration && now - loop->began >= recorder->duration))
            stop(loop);
        take_samples(loop);
        if (loop->source_has_ended)
            stop(loop);
        look_at_waits(loop);
        if (loop->source_has_ended)
            native_namer_flush(loop->namer);
        if (now >= loop->next_tick)
            tick(loop, now);
    }
}

static int start_rewriter(struct loop *loop, struct error *err)
{
    const char *temporary = loop->recorder->temporary;
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_to_write(err, -errno, "create", temporary);
    loop->rewriter = stack_rewriter_create(loop->source->header, file);
    loop->rewriter->note_sample = note_sample;
    loop->rewriter->context = loop;
    loop->rewriter->namer = loop->namer;
    thread_namer_begin(loop->thread_namer, loop->source->header, &loop->rewriter->writer);
    loop->rewriter->divert = loop->recorder->sampling.made ? take_running : NULL;
    if (loop->recorder->sampling.made)
        loop->made = made_samples_create(loop->recorder->sampling.made, loop->rewriter, loop->thread_namer);
    return 0;
}

static void finish_samples(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    struct stack_rewriter *rewriter = loop->rewriter;
    recorder->facts.samples = rewriter->samples;
    recorder->facts.throttled = rewriter->throttled;
    recorder->facts.is_clock = perf_is_clock(&rewriter->file_header->events[0].attr);
    recorder->facts.has_frequency = loop->source->header->events[0].attr.freq;
    if (rewriter->precise)
        arrput(recorder->notes,
               must_format(
                   "the stacks of a precise event cannot be walked; leave out its :p, or use --stacks fp"));
    size_t count;
    const char *unread = native_code_find_unread(&rewriter->native, &count);
    if (unread)
        arrput(recorder->notes,
               must_format("warning: %s%s cannot be read as it was loaded, so its frames have no "
                           "names; " DELETED_FILE_REMEDY,
                           unread, count > 1 ? TEXT(" (one of %zu such files)", count) : ""));
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        if (!process_shares_namespace(&recorder->jvms[i]->jvm.process, "mnt"))
            native_code_cache_files(&rewriter->native, recorder->jvms[i]->jvm.pid);
    thread_namer_end_round(loop->thread_namer);
    recorder_note_write(recorder, stack_rewriter_finish(rewriter));
}

int recorder_loop(struct recorder *recorder, struct error *err)
{
    struct loop loop = { recorder, .thread_namer = thread_namer_create() };
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        thread_namer_note_jvm(loop.thread_namer, &recorder->jvms[i]->jvm);
    struct source_setup setup = { &recorder->sampling,
                                  recorder->launch ? recorder->launch->pid : recorder->jvms[0]->jvm.pid,
                                  recorder->launch != NULL, listen_to_agents, &loop };
    char *names = recording_names_path(recorder->temporary);
    int rc = native_namer_start(&loop.namer, names, err); /* before the source raises our priority */
    free(names);
    if (rc == 0 && (rc = source_start(&loop.source, &setup, err)) == 0 &&
        (rc = start_rewriter(&loop, err)) == 0) {
        recorder->facts.source = loop.source->facts;
        run(&loop);
        own_priority_restore();
        finish_samples(&loop);
    }
    if (loop.source)
        loop.source->close(loop.source);
    if (loop.namer)
        recorder_note_write(recorder, native_namer_finish(loop.namer));
    made_samples_free(loop.made);
    thread_namer_free(loop.thread_namer);
    arrfree(loop.fds);
    return rc;
}
