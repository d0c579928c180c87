#include "attach/capture/recorder_loop.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"

#define POLL_TIME (20 * MILLISECOND)
#define PERF_START_TIMEOUT (60 * SECOND)
#define PERF_FINISH_TIMEOUT (600 * SECOND)

/* Events of the last code that was sampled are still on their way when perf stops. */
#define LAST_EVENTS_TIME (50 * MILLISECOND)

/* Reads from one agent before perf's stream gets its turn again. */
#define READS_IN_A_ROW 64

struct loop {
    struct recorder *recorder;
    struct perf_record *perf;
    struct pollfd *fds;
    uint64_t began, stopped, next_tick; /* 0 until then */
    bool stream_ended, interrupted;
};

static struct java_process *find_java(void *context, pid_t pid)
{
    struct recorded_jvm **jvms = ((struct recorder *)context)->jvms;
    for (size_t i = 0; i < arrlenu(jvms); i++)
        if (jvms[i]->jvm.pid == pid)
            return jvms[i]->java;
    return NULL;
}

static void accept_agents(struct recorder *recorder)
{
    pid_t pid;
    for (int fd; (fd = launch_accept(recorder->launch, &pid)) >= 0;) {
        struct recorded_jvm *recorded = must_calloc(1, sizeof(*recorded));
        struct error err;
        recorded->channel.fd = fd;
        jvm_peek(&recorded->jvm, pid, &err); /* says that it is still starting */
        recorded->jvm.pid = pid;
        arrput(recorder->jvms, recorded);
        bool walks = recorder->sampling.stacks == STACKS_COPY;
        if (recorded_jvm_begin(recorded, recorder->temporary, recorder->history_limit, &err) < 0) {
            arrput(recorder->notes, must_format("%s", ERROR_SENTENCE(&err)));
            recorded_jvm_end(recorded);
        } else if (recorded->java) {
            recorded->java->is_walked = walks;
        } else if (walks) {
            arrput(recorder->notes,
                   must_format("Java stacks break, because %s; use --stacks fp", recorded->unwalkable.cause));
        }
    }
}

static void stop(struct loop *loop)
{
    if (!loop->stopped)
        loop->stopped = clock_now();
    perf_record_stop(loop->perf);
}

static void watch(struct loop *loop, int fd)
{
    if (fd >= 0)
        arrput(loop->fds, ((struct pollfd){ .fd = fd, .events = POLLIN }));
}

static void wait_for_work(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    arrclear(loop->fds);
    watch(loop, loop->perf->ready);
    watch(loop, recorder->launch ? recorder->launch->directory.listener : -1);
    watch(loop, recorder->rewriter && !loop->stream_ended ? recorder->rewriter->reader.in.fd : -1);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        watch(loop, recorder->jvms[i]->channel.fd);
    if (wait_for(loop->fds, arrlenu(loop->fds), clock_now() + POLL_TIME) != -EINTR)
        return;
    if (recorder->launch)
        launch_pass_interrupt(recorder->launch);
    interrupt_signal = 0;
    loop->interrupted = true;
    stop(loop);
}

static bool is_readable(const struct loop *loop, int fd)
{
    for (size_t i = 0; i < arrlenu(loop->fds); i++)
        if (loop->fds[i].fd == fd)
            return loop->fds[i].revents != 0;
    return false;
}

static void note_start(struct loop *loop)
{
    char byte;
    if (read(loop->perf->ready, &byte, 1) == 1)
        loop->began = clock_now();
    close_fd(&loop->perf->ready);
    if (loop->began && !loop->stopped && loop->recorder->launch)
        launch_release(loop->recorder->launch);
}

/* The events come first, so that each sample finds the code that it is in. */
static void take_input(struct loop *loop)
{
    struct recorder *recorder = loop->recorder;
    if (recorder->launch && is_readable(loop, recorder->launch->directory.listener))
        accept_agents(recorder);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        bool is_due = is_readable(loop, recorded->channel.fd) || recorded->hang_up_time ||
                      recorded->channel.start < recorded->channel.end;
        for (int reads = 0; is_due && reads < READS_IN_A_ROW && recorded_jvm_listen(recorded);)
            reads++;
    }
    if (recorder->rewriter && is_readable(loop, recorder->rewriter->reader.in.fd)) {
        ssize_t got = inbox_fill(&recorder->rewriter->reader.in);
        loop->stream_ended = got <= 0 && got != -EAGAIN;
        stack_rewriter_run(recorder->rewriter);
        if (recorder->rewriter->reader.cut)
            recorder->rewriter->reader.in.start = recorder->rewriter->reader.in.end;
        if (recorder->rewriter->writer.error || recorder->rewriter->reader.cut)
            stop(loop);
    }
}

static uint64_t size_so_far(const struct recorder *recorder)
{
    struct stat status;
    return stat(recorder->temporary, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* Returns true once perf has ended. */
static bool look_around(struct loop *loop, uint64_t now)
{
    struct recorder *recorder = loop->recorder;
    if (recorder->launch)
        launch_reap_orphans(recorder->launch, loop->perf->pid);
    bool target_ended = recorder->launch
                            ? launch_has_ended(recorder->launch)
                            : recorder->jvms[0]->end == END_JVM_EXIT && recorder->jvms[0]->channel.fd < 0;
    if (target_ended || (loop->began && recorder->duration && now - loop->began >= recorder->duration))
        stop(loop);
    if (loop->began && now >= loop->next_tick) {
        loop->next_tick = now + SECOND;
        for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
            recorded_jvm_tick(recorder->jvms[i]);
        if (recorder->progress && !loop->stopped)
            recorder->progress(now - loop->began, size_so_far(recorder));
    }
    if (!perf_record_has_ended(loop->perf) || (recorder->rewriter && !loop->stream_ended))
        return false;
    stop(loop);
    return now - loop->stopped >= LAST_EVENTS_TIME;
}

static int explain_no_start(const struct loop *loop, struct error *err)
{
    return loop->interrupted ? fail(err, -EINTR, "interrupted before perf had started", NULL)
                             : perf_record_explain(loop->perf, err);
}

static int run(struct loop *loop, struct error *err)
{
    uint64_t start = clock_now();
    for (uint64_t next_look = 0;;) {
        wait_for_work(loop);
        if (is_readable(loop, loop->perf->ready))
            note_start(loop);
        take_input(loop);
        uint64_t now = clock_now();
        if (now < next_look)
            continue;
        next_look = now + POLL_TIME / 2;
        if (look_around(loop, now))
            return loop->began ? 0 : explain_no_start(loop, err);
        if (!loop->began && now - start > PERF_START_TIMEOUT)
            return fail(err, -ETIMEDOUT, "perf record did not start within a minute", "try it by hand");
        if (loop->stopped && now > loop->stopped + PERF_FINISH_TIMEOUT) {
            arrput(loop->recorder->notes,
                   must_format("perf record did not finish within ten minutes, and was killed"));
            return 0;
        }
    }
}

static int start_rewriter(struct recorder *recorder, struct error *err)
{
    int file = open(recorder->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(err, "create %s", recorder->temporary);
    recorder->rewriter = stack_rewriter_create(recorder->perf.stream, file);
    recorder->rewriter->find_java = find_java;
    recorder->rewriter->context = recorder;
    return 0;
}

static void finish_rewriter(struct recorder *recorder)
{
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        if (!process_shares_namespace(&recorder->jvms[i]->jvm.process, "mnt"))
            native_code_cache_files(&recorder->rewriter->native, recorder->jvms[i]->jvm.pid);
    int rc = stack_rewriter_finish(recorder->rewriter);
    recorder->rewriter = NULL;
    if (rc < 0)
        arrput(recorder->notes, must_format("the recording ended early, as %s could not be written: %s",
                                            recorder->path, strerror(-rc)));
}

int recorder_loop(struct recorder *recorder, struct error *err)
{
    struct loop loop = { recorder, &recorder->perf };
    pid_t target = recorder->launch ? recorder->launch->pid : recorder->jvms[0]->jvm.pid;
    int rc = perf_record_start(loop.perf, &recorder->sampling, target, recorder->temporary, err);
    if (rc == 0 && recorder->sampling.stacks == STACKS_COPY)
        rc = start_rewriter(recorder, err);
    if (rc == 0)
        rc = run(&loop, err);
    if (recorder->rewriter)
        finish_rewriter(recorder);
    /* When the target ends first, perf ends its own child with SIGTERM, and passes that on. */
    if (rc == 0 && loop.perf->status != 0 && loop.perf->status != 128 + SIGTERM) {
        perf_record_explain(loop.perf, err);
        arrput(recorder->notes, must_format("%s", ERROR_SENTENCE(err)));
    }
    perf_record_close(loop.perf);
    arrfree(loop.fds);
    return rc;
}
