#include "attach/record/jvm_set.h"

#include <sys/epoll.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/guarded_file.h"
#include "attach/record/code_sources.h"
#include "attach/record/recording_files.h"

/* Where the kernel follows a process and its children, samples can come this long after their JVM's end. */
#define LATE_SAMPLES_TIME (2 * SECOND)

static bool samples_by_pid(const struct recorder *recorder)
{
    return recorder->events.setup.scope == PROCESS_SET;
}

struct recorded_jvm *jvm_set_prepare(struct recorder *recorder, const struct jvm *jvm, int channel, int *rc,
                                     struct error *err)
{
    const struct sampling *sampling = &recorder->events.setup.sampling;
    struct recorded_jvm *recorded = recorded_jvm_create(jvm, channel, sampling->pace->is_low_overhead);
    *rc = recorded_jvm_begin(recorded, recorder->output->store, recorder->options->history_limit,
                             sample_clock_now(), err);
    if (recorded->java)
        recorded->java->is_walked = events_need_code(sampling) &&
                                    (sampling->stacks == STACKS_COPY || sampling->stacks == STACKS_AUTO);
    return recorded;
}

int jvm_set_add(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err)
{
    recorded->sampled = (struct sampled_jvm){ &recorded->jvm, recorded->java, &recorded->invented };
    int rc = event_set_add_jvm(&recorder->events, &recorded->sampled, err);
    if (rc < 0) {
        event_set_remove_jvm(&recorder->events, &recorded->sampled);
        return rc;
    }
    arrput(recorder->jvms, recorded);
    hmput(recorder->by_pid, recorded->jvm.pid, recorded);
    epoll_ctl(recorder->deaths, EPOLL_CTL_ADD, recorded->jvm.process.pidfd,
              &(struct epoll_event){ EPOLLIN | EPOLLONESHOT, { .ptr = recorded } });
    recording_files_add_jvm(recorder, recorded);
    if (recorder->began && !recorder->stopped)
        cpu_meter_read(&recorded->cpu, &recorded->jvm.process);
    return 0;
}

static void stop_sampling(struct recorder *recorder, struct recorded_jvm *recorded)
{
    if (hmget(recorder->by_pid, recorded->jvm.pid) == recorded)
        (void)hmdel(recorder->by_pid, recorded->jvm.pid);
    event_set_remove_jvm(&recorder->events, &recorded->sampled);
}

static void retire(struct recorder *recorder, size_t index)
{
    struct recorded_jvm *recorded = recorder->jvms[index];
    arrdel(recorder->jvms, index);
    stop_sampling(recorder, recorded);
    thread_namer_forget_jvm(recorder->thread_namer, &recorded->jvm);
    if (recorder->began)
        code_sources_end(recorded);
    recorder->result->has_only_sampled_code |= recorded->is_watched;
    cpu_meter_add_to(&recorded->cpu, &recorder->result->cpu);
    recording_files_note_write(recorder, recorded_jvm_end_history(recorded, sample_clock_now()));
    if (recorded->status.error) {
        recorder_note(recorder, "JVM %d has no Java names: %s", recorded->jvm.pid, recorded->status.message);
        /* Another agent, such as that of -e alloc, has its names there too. */
        if (recorded->agent_count <= 1)
            store_remove_file(recorder->output->store, recorded->history_name);
    }
    /* A forked child may hold the descriptor a little longer. */
    epoll_ctl(recorder->deaths, EPOLL_CTL_DEL, recorded->jvm.process.pidfd, NULL);
    recorded_jvm_free(recorded);
}

/* Its pid can be another process's at any moment from now on. */
static void note_death(struct recorder *recorder, struct recorded_jvm *recorded)
{
    recorded_jvm_note_death(recorded);
    if (samples_by_pid(recorder) && !recorder->stopped)
        stop_sampling(recorder, recorded);
}

void jvm_set_note_deaths(struct recorder *recorder)
{
    for (struct epoll_event event; epoll_wait(recorder->deaths, &event, 1, 0) == 1;)
        note_death(recorder, event.data.ptr);
}

void jvm_set_retire(struct recorder *recorder)
{
    uint64_t now = clock_now();
    for (size_t i = arrlenu(recorder->jvms); i-- > 0;)
        if (recorded_jvm_is_over(recorder->jvms[i]) &&
            (samples_by_pid(recorder) || now > recorder->jvms[i]->hang_up_time + LATE_SAMPLES_TIME))
            retire(recorder, i);
}

void jvm_set_tick(struct recorder *recorder)
{
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        if (recorded->jvm.process.pidfd < 0 && !recorded->has_died &&
            process_refresh(&recorded->jvm.process) < 0)
            note_death(recorder, recorded);
        recorded_jvm_tick(recorded);
        jvm_end_setup(&recorded->jvm);
        recording_files_note_write(recorder, recorded->history.error);
    }
    guarded_files_tend();
}

void jvm_set_clear(struct recorder *recorder)
{
    while (arrlen(recorder->jvms) > 0)
        retire(recorder, 0);
    arrfree(recorder->jvms);
    hmfree(recorder->by_pid);
}
