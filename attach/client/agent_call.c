#include "attach/client/agent_call.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/client/agent_directory.h"
#include "attach/client/attach_protocol.h"
#include "attach/client/attach_socket.h"
#include "attach/client/hazards.h"
#include "attach/hotspot/settings.h"

/* A process closes its descriptors a little before it counts as ended. */
#define DYING_TIME (200 * MILLISECOND)

/* Leaves channel->fd at -1 if the JVM replies without the agent having connected. */
static int accept_agent(struct jvm *jvm, int listener, int attach_fd, struct inbox *channel,
                        struct error *err)
{
    for (;;) {
        struct pollfd fds[] = { { .fd = listener, .events = POLLIN }, { .fd = attach_fd, .events = POLLIN } };
        int rc = wait_for(fds, COUNT_OF(fds), jvm->deadline);
        if (rc < 0)
            return jvm_wait_failed(jvm, rc, "answer", err);
        channel->fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (channel->fd < 0 ? fds[1].revents : socket_peer(channel->fd) == jvm->pid)
            return 0;
        close_fd(&channel->fd);
    }
}

static int read_answer(struct jvm *jvm, struct agent_call *call, struct inbox *channel, struct error *err)
{
    for (;;) {
        struct wire_head *record;
        int rc;
        while ((rc = agent_take_record(channel, &record)) > 0) {
            if (record->type == WIRE_STATUS) {
                agent_read_status(record, &call->status);
                return 0;
            }
            if (call->handler && (rc = call->handler(call->context, record, err)) < 0)
                return rc;
        }
        if (rc == 0 && (rc = wait_readable(channel->fd, jvm->deadline)) > 0 && inbox_fill(channel) <= 0)
            rc = -ECONNRESET;
        if (rc < 0)
            return jvm_wait_failed(jvm, rc, "answer", err);
    }
}

static int explain_silence(struct jvm *jvm, struct attach_reply *reply, struct error *err)
{
    long result;
    if (attach_load_result(reply, &result))
        return fail(err, HAZARD_NO_AGENT,
                    TEXT("the agent in JVM %d cannot reach us (%s)", jvm->pid, strerror((int)result)), NULL);
    if (jvm_flag(jvm, "EnableDynamicAgentLoading", true) == 0)
        return fail(err, HAZARD_NO_AGENT, TEXT("JVM %d runs with -XX:-EnableDynamicAgentLoading", jvm->pid),
                    NULL);
    for (char *at = reply->bytes; (at = strchr(at, '\n'));)
        *at = at[1] ? ' ' : '\0';
    return fail(err, HAZARD_NO_AGENT,
                TEXT("JVM %d could not load the agent (%.600s)", jvm->pid,
                     *reply->text ? reply->text : "JDK 8 gives no reason"),
                NULL);
}

static int load(struct jvm *jvm, int fd, struct agent_directory *directory, struct agent_call *call,
                struct inbox *channel, struct error *err)
{
    char *options =
        must_format("reply=%s,%s%s", directory->socket, call->force ? "" : "safebuilds,", call->options);
    struct attach_reply reply = { 0 };
    int rc = attach_send(jvm, fd, &(struct attach_request){ "load", { directory->library, "true", options } },
                         err);
    if (rc == 0)
        rc = accept_agent(jvm, directory->listener, fd, channel, err);
    if (rc == 0 && channel->fd >= 0) {
        /* The agent is loaded and connected, so its files can go while it works. See what_to_keep for musl.
         */
        if (!jvm->detected.musl)
            agent_directory_remove(directory, KEEP_NOTHING);
        rc = read_answer(jvm, call, channel, err);
    }
    if (rc == 0)
        rc = attach_receive(jvm, fd, &reply, err);
    if (rc == 0 && channel->fd < 0)
        rc = explain_silence(jvm, &reply, err);
    free(reply.bytes);
    free(options);
    return rc;
}

/* musl knows a loaded library by its inode, so a new file would be loaded anew each time. And while a request
 * may still be queued, nobody else must be able to put a library at its path. */
static enum agent_directory_keep what_to_keep(struct jvm *jvm, int rc)
{
    if (rc == -ESRCH || rc == HAZARD_NO_AGENT)
        return KEEP_NOTHING;
    if (jvm->detected.musl)
        return KEEP_LIBRARY;
    return rc == -ETIMEDOUT || rc == -EINTR ? KEEP_DIRECTORY : KEEP_NOTHING;
}

static int call_once(struct jvm *jvm, struct agent_call *call, struct error *err)
{
    struct inbox channel = { .fd = -1 };
    struct agent_directory directory;
    call->status = (struct wire_status){ 0 };
    int fd = attach_socket_connect(jvm, err);
    int rc = fd < 0 ? fd : agent_directory_create(&directory, jvm, err);
    if (rc == 0) {
        rc = load(jvm, fd, &directory, call, &channel, err);
        agent_directory_remove(&directory, what_to_keep(jvm, rc));
    }
    close_fd(&fd);
    if (rc == 0)
        rc = agent_status_error(&call->status, jvm->pid, err);
    if (rc == 0 && call->channel)
        *call->channel = channel;
    else
        inbox_close(&channel);
    return rc;
}

int agent_call(struct jvm *jvm, struct agent_call *call, struct error *err)
{
    if (!jvm->detected.agent && jvm_is_foreign(jvm))
        return fail(err, HAZARD_NO_AGENT,
                    TEXT("JVM %d is built for another ELF class or machine than this agent", jvm->pid), NULL);
    int rc = jvm_lock(jvm, err);
    if (rc < 0)
        return rc;
    uint64_t pause = 0;
    do
        rc = call_once(jvm, call, err);
    while (rc == -EAGAIN && back_off(&pause, -1, jvm->deadline) == 0);
    jvm_unlock(jvm);
    return rc;
}

int agent_explain_insisting(int rc, struct error *err)
{
    if (rc == -ESRCH || rc == -EINTR)
        return rc;
    return fail(err, rc, err->cause, TEXT("%s%sleave out --agent", err->remedy, *err->remedy ? "; or " : ""));
}

void agent_explain_with_unread(struct error *err, const struct error *unread)
{
    fail(err, err->code, TEXT("%s, and %s", err->cause, unread->cause),
         TEXT("%s%s%s", err->remedy, *err->remedy && *unread->remedy ? "; or " : "", unread->remedy));
}

enum wire_end agent_reason_for_silence(struct process *process)
{
    wait_readable(process->pidfd, clock_now() + DYING_TIME);
    return process_refresh(process) < 0 ? END_JVM_EXIT : END_OVERFLOW;
}

int agent_stream_failure(enum wire_end reason, pid_t pid, struct error *err)
{
    if (reason == END_FINISHED || reason == END_JVM_EXIT)
        return 0;
    if (reason == END_STOPPED)
        return fail(
            err, -ECANCELED,
            TEXT("the agent in JVM %d was ended by `perf-java stop`, or by another version of perf-java",
                 pid),
            NULL);
    return fail(err, -ETIMEDOUT, TEXT("the agent in JVM %d gave up, as it was not read for 5 seconds", pid),
                NULL);
}
