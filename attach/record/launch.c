#include "attach/record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/subprocess.h"
#include "attach/base/waiting.h"
#include "attach/client/attach_socket.h"
#include "attach/hotspot/command_line.h"
#include "attach/os/helper.h"

#define OPTIONS_VARIABLE "JAVA_TOOL_OPTIONS"

#define STARTING_INTERVAL (5 * MILLISECOND)
#define STRANGER_INTERVAL (50 * MILLISECOND)
#define STRANGERS_MAX 4096

static int offer_agent(struct launch *launch, char *const *agent_options, struct error *err)
{
    int rc = agent_directory_create_shared(&launch->directory, err);
    launch->has_agent = true;
    for (size_t i = arrlenu(agent_options); rc == 0 && i-- > 0;) {
        const char *before = getenv(OPTIONS_VARIABLE);
        char *options =
            must_format("-agentpath:%s=reply=%s,%s%s%s", launch->directory.library, launch->directory.socket,
                        agent_options[i], before ? " " : "", before ? before : "");
        setenv(OPTIONS_VARIABLE, options, 1);
        free(options);
    }
    return rc;
}

int launch_prepare(struct launch *launch, char *const *command, char *const *agent_options, struct error *err)
{
    *launch = (struct launch){ .directory.listener = -1, .gate = -1, .is_prepared = true };
    int gate[2], rc = agent_options ? offer_agent(launch, agent_options, err) : 0;
    if (rc < 0)
        return rc;
    if (pipe2(gate, O_CLOEXEC) < 0)
        return fail_errno(err, "make a pipe");
    /* So a JVM stays our descendant even if its wrapper script ends. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    char **words = NULL;
    add_word_list(&words, command);
    launch->pid = subprocess_start(words, &(struct subprocess_setup){ .gate = gate[0] }, err);
    launch->gate = gate[1];
    close(gate[0]);
    free_strings(words);
    return launch->pid < 0 ? launch->pid : 0;
}

void launch_release(struct launch *launch)
{
    launch->released = write(launch->gate, "", 1) == 1;
}

static bool is_descendant(pid_t pid)
{
    while (pid > 1 && pid != getpid()) {
        struct process process;
        struct error ignored;
        pid = process_open(&process, pid, &ignored) == 0 ? process.status.parent : 0;
        process_close(&process);
    }
    return pid == getpid();
}

int launch_accept(const struct launch *launch, pid_t *pid)
{
    int fd = accept4(launch->directory.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0 && !is_descendant(*pid = socket_peer(fd)))
        close_fd(&fd);
    return fd;
}

bool launch_find_jvm(struct launch *launch, pid_t pid, uint64_t time, struct jvm *jvm)
{
    if (launch->has_agent || time < hmget(launch->next_looks, pid))
        return false;
    struct error ignored;
    int rc = jvm_peek(jvm, pid, &ignored);
    if (rc == 0)
        return true;
    jvm_close(jvm);
    if (hmlen(launch->next_looks) >= STRANGERS_MAX)
        hmfree(launch->next_looks);
    hmput(launch->next_looks, pid,
          sample_clock_now() + (rc == -EAGAIN ? STARTING_INTERVAL : STRANGER_INTERVAL));
    return false;
}

void launch_reap_orphans(const struct launch *launch, pid_t other_child)
{
    for (;;) {
        siginfo_t child = { 0 };
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || !child.si_pid ||
            child.si_pid == launch->pid || child.si_pid == other_child)
            return;
        subprocess_wait(child.si_pid);
    }
}

bool launch_has_ended(struct launch *launch)
{
    if (!launch->ended)
        launch->ended = subprocess_has_ended(launch->pid, &launch->status);
    return launch->ended;
}

void launch_pass_interrupt(const struct launch *launch)
{
    if (!interrupt_from_terminal && !launch->ended)
        kill(launch->pid, interrupt_signal);
}

int launch_wait(struct launch *launch)
{
    for (uint64_t pause = 0; !launch_has_ended(launch);) {
        launch_reap_orphans(launch, 0);
        if (back_off(&pause, -1, NO_DEADLINE) == -EINTR) {
            launch_pass_interrupt(launch);
            interrupt_signal = 0;
        }
    }
    return launch->status;
}

bool launch_close(struct launch *launch)
{
    if (launch->pid > 0 && !launch->released) {
        kill(launch->pid, SIGKILL);
        subprocess_wait(launch->pid);
    }
    close_fd(&launch->gate);
    hmfree(launch->next_looks);
    if (!launch->has_agent)
        return false;
    /* A JVM refuses to start if the library that its options name has gone. Our own children are no JVMs. */
    helpers_end(SECOND);
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    bool has_survivors = reaped == 0 && launch->released;
    agent_directory_remove(&launch->directory, has_survivors ? KEEP_LIBRARY : KEEP_NOTHING);
    return has_survivors;
}

bool launch_keeps_frame_pointers(char *const *command)
{
    struct command_line line = { 0 };
    const char *variable = getenv(OPTIONS_VARIABLE);
    command_line_split(variable ? variable : "", false, &line.options);
    add_word_list(&line.options, command);
    bool keeps = command_line_flag(&line, "PreserveFramePointer", false);
    command_line_free(&line);
    return keeps;
}
