#include "attach/record/roster.h"

#include <errno.h>
#include <sys/epoll.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/guarded_file.h"
#include "attach/os/own_limits.h"
#include "attach/record/jvm_sources.h"

#define ARRIVALS_INTERVAL (250 * MILLISECOND)

/* Taking in a JVM takes some milliseconds, and the rings must not wait for many. */
#define ADMISSION_TIME_MAX (20 * MILLISECOND)

/* For a JVM's file that does not answer. The rings hold at least half a second. */
#define FILE_PATIENCE (150 * MILLISECOND)

/* A launched JVM gets no second try, and its files may come from a slow disk. It has just loaded them, so
 * they are unlikely to hang. */
#define LAUNCHED_PATIENCE (2 * SECOND)

/* Outside a crowd, samples can come this long after their JVM's end. */
#define LATE_SAMPLES_TIME (2 * SECOND)

static void enrol(struct run *run, struct recorded_jvm *recorded)
{
    struct about_jvm about = recorded_jvm_about(recorded);
    about_add_jvm(&run->recorder->about, &about);
    hmput(run->by_pid, recorded->jvm.pid, recorded);
    epoll_ctl(run->deaths, EPOLL_CTL_ADD, recorded->jvm.process.pidfd,
              &(struct epoll_event){ EPOLLIN | EPOLLONESHOT, { .ptr = recorded } });
    recorded->is_one_of_many = run->is_crowd;
    run->has_new_jvms = true;
    if (run->began && !run->stopped)
        cpu_meter_read(&recorded->cpu, &recorded->jvm.process);
}

/* A history that cannot be created is a failure to write, like any other. */
static int follow(struct run *run, struct recorded_jvm *recorded, struct error *err)
{
    struct recorder *recorder = run->recorder;
    recorded_jvm_begin(recorded, recorder->output->store, recorder->history_limit, sample_clock_now(), err);
    if (recorded->java)
        recorded->java->is_walked = recorder->sampling.stacks == STACKS_COPY;
    return recorded->channel.fd < 0 ? recorded_jvm_watch(recorded, recorder->jitdump, err) : 0;
}

/* Takes over jvm, and channel, which is -1 for a JVM without the agent. */
static struct recorded_jvm *add_launched(struct run *run, struct jvm *jvm, int channel)
{
    struct recorder *recorder = run->recorder;
    jvm->deadline = clock_now() + LAUNCHED_PATIENCE;
    struct recorded_jvm *recorded = recorded_jvm_create(jvm, channel, recorder->sampling.is_frugal);
    struct error err;
    arrput(recorder->jvms, recorded);
    enrol(run, recorded);
    if (follow(run, recorded, &err) < 0) {
        arrput(recorder->notes, must_format("%s", ERROR_SENTENCE(&err)));
        java_process_free(recorded->java);
        recorded->java = NULL;
    } else if (!recorded->java && recorder->sampling.stacks == STACKS_COPY) {
        arrput(recorder->notes,
               must_format("Java stacks break, because %s; use --stacks fp", recorded->unwalkable.cause));
    }
    return recorded;
}

struct recorded_jvm *roster_find(struct run *run, const struct perf_sample *sample)
{
    struct recorded_jvm *recorded = hmget(run->by_pid, sample->pid);
    struct launch *launch = run->recorder->launch;
    struct jvm jvm;
    return !recorded && launch && launch_find_jvm(launch, sample->pid, sample->time, &jvm)
               ? add_launched(run, &jvm, -1)
               : recorded;
}

void roster_accept_agents(struct run *run)
{
    pid_t pid;
    for (int fd; (fd = launch_accept(run->recorder->launch, &pid)) >= 0;) {
        struct jvm jvm;
        struct error ignored;
        jvm_peek(&jvm, pid, &ignored); /* says that it is still starting */
        jvm.pid = pid;
        add_launched(run, &jvm, fd);
    }
}

static void leave_out(struct run *run, const struct error *why)
{
    arrput(run->recorder->notes, must_format("a JVM is left out: %s", ERROR_SENTENCE(why)));
}

/* Takes over jvm. One that ends meanwhile is not worth a word. */
static void admit(struct run *run, const struct jvm *jvm)
{
    struct recorded_jvm *recorded = recorded_jvm_create(jvm, -1, run->recorder->sampling.is_frugal);
    struct error err;
    int rc = follow(run, recorded, &err);
    if (rc == 0 && run->source->add && (rc = run->source->add(run->source, jvm->pid, &err)) < 0)
        fail(&err, rc, TEXT("%d cannot be sampled, as %s", jvm->pid, err.cause), err.remedy);
    if (rc == 0) {
        arrput(run->recorder->jvms, recorded);
        enrol(run, recorded);
        thread_namer_note_jvm(run->thread_namer, &recorded->jvm);
        return;
    }
    if (rc == -ETIMEDOUT && arrivals_put_off(&run->arrivals, jvm->pid))
        arrput(run->recorder->notes, must_format("a JVM is left out for now: %s", ERROR_SENTENCE(&err)));
    else if (rc != -ETIMEDOUT && process_refresh(&recorded->jvm.process) == 0)
        leave_out(run, &err);
    store_remove_file(run->recorder->output->store, recorded->history_name);
    recorded_jvm_free(recorded);
}

static void admit_arrivals(struct run *run, uint64_t now)
{
    if (now >= run->next_arrivals) {
        arrivals_look(&run->arrivals);
        run->next_arrivals = now + ARRIVALS_INTERVAL;
    }
    struct jvm jvm;
    struct error err;
    for (int rc; (rc = arrivals_next(&run->arrivals, &jvm, &err)) != 0;) {
        if (rc < 0)
            leave_out(run, &err);
        else
            admit(run, &jvm);
        if (clock_now() > now + ADMISSION_TIME_MAX)
            return;
    }
}

void roster_open(struct run *run)
{
    struct recorder *recorder = run->recorder;
    own_limits_raise();
    helpers_set_patience(FILE_PATIENCE);
    run->deaths = epoll_create1(EPOLL_CLOEXEC);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        enrol(run, recorder->jvms[i]);
        thread_namer_note_jvm(run->thread_namer, &recorder->jvms[i]->jvm);
    }
}

static void stop_sampling(struct run *run, struct recorded_jvm *recorded)
{
    if (hmget(run->by_pid, recorded->jvm.pid) != recorded)
        return;
    (void)hmdel(run->by_pid, recorded->jvm.pid);
    if (run->is_crowd && !run->stopped && run->source->remove)
        run->source->remove(run->source, recorded->jvm.pid, run_take_record, run);
}

static void retire(struct run *run, size_t index)
{
    struct recorder *recorder = run->recorder;
    struct recorded_jvm *recorded = recorder->jvms[index];
    arrdel(recorder->jvms, index);
    run_finish_waits(run, recorded);
    stop_sampling(run, recorded);
    if (run->made)
        made_samples_forget_jvm(run->made, recorded, run->is_crowd && !run->stopped);
    thread_namer_forget_jvm(run->thread_namer, &recorded->jvm);
    jvm_sources_end(recorder, recorded);
    recorder->facts.has_only_sampled_code |= recorded->is_watched;
    cpu_meter_add_to(&recorded->cpu, &recorder->facts.cpu);
    recorder_note_write(recorder, recorded_jvm_end_history(recorded, sample_clock_now()));
    if (recorded->status.error) {
        arrput(recorder->notes,
               must_format("JVM %d has no %s: %s", recorded->jvm.pid,
                           recorded->made ? "samples" : "Java names", recorded->status.message));
        store_remove_file(run->recorder->output->store, recorded->history_name);
    }
    /* A forked child may hold the descriptor a little longer. */
    epoll_ctl(run->deaths, EPOLL_CTL_DEL, recorded->jvm.process.pidfd, NULL);
    recorded_jvm_free(recorded);
}

static void note_death(struct run *run, struct recorded_jvm *recorded)
{
    recorded_jvm_note_death(recorded);
    if (run->is_crowd)
        stop_sampling(run, recorded);
}

void roster_note_deaths(struct run *run)
{
    for (struct epoll_event event; epoll_wait(run->deaths, &event, 1, 0) == 1;)
        note_death(run, event.data.ptr);
}

void roster_update(struct run *run)
{
    struct recorder *recorder = run->recorder;
    uint64_t now = clock_now();
    for (size_t i = arrlenu(recorder->jvms); !run->stopped && i-- > 0;)
        if (recorded_jvm_is_over(recorder->jvms[i]) &&
            (run->is_crowd || now > recorder->jvms[i]->hang_up_time + LATE_SAMPLES_TIME))
            retire(run, i);
    if (recorder->follows_all && !run->stopped)
        admit_arrivals(run, now);
}

void roster_tick(struct run *run)
{
    struct recorder *recorder = run->recorder;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        if (recorded->jvm.process.pidfd < 0 && !recorded->has_died &&
            process_refresh(&recorded->jvm.process) < 0)
            note_death(run, recorded);
        recorded_jvm_tick(recorded);
        jvm_end_setup(&recorded->jvm);
        recorder_note_write(recorder, recorded->history.error);
    }
    guarded_files_tend();
}

bool roster_has_ended(const struct run *run)
{
    for (size_t i = 0; i < arrlenu(run->recorder->jvms); i++) {
        const struct recorded_jvm *recorded = run->recorder->jvms[i];
        if (!recorded_jvm_is_over(recorded) && !(recorded->made && recorded->channel.fd < 0))
            return false;
    }
    return !run->recorder->follows_all;
}

void roster_close(struct run *run)
{
    while (arrlen(run->recorder->jvms) > 0)
        retire(run, 0);
    hmfree(run->by_pid);
    arrivals_free(&run->arrivals);
    close_fd(&run->deaths);
}
