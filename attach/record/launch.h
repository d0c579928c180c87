/* Starts a command so that every JVM under it loads the agent and sends its history to us, or else is found
 * by its samples. */
#pragma once

#include "attach/client/agent_directory.h"

struct launch {
    struct agent_directory directory;
    pid_t pid;
    int gate;
    bool is_prepared, has_agent, released, ended;
    int status;
    struct {
        pid_t key;
        uint64_t value;
    } * next_looks; /* at processes that were no JVM yet */
};

/* The command's process exists afterwards, but runs nothing before launch_release. command ends in NULL.
 * The agent is loaded once for each list in the stb array agent_options. Call launch_close in any case. */
int launch_prepare(struct launch *launch, char *const *command, char *const *agent_options,
                   struct error *err);
void launch_release(struct launch *launch);

/* Returns the connection of an agent under the command and gives its JVM's pid, or returns -1. */
int launch_accept(const struct launch *launch, pid_t *pid);

/* For a sample of this time from a process that is not known as a JVM. Returns true if it is one by now, and
 * has then opened jvm. */
bool launch_find_jvm(struct launch *launch, pid_t pid, uint64_t time, struct jvm *jvm);

/* The command's orphans become our children, and a script may be waiting for them to vanish. */
void launch_reap_orphans(const struct launch *launch, pid_t other_child);

bool launch_has_ended(struct launch *launch);

/* Passes on an interrupt, unless the terminal has sent it to the command as well. */
void launch_pass_interrupt(const struct launch *launch);

/* Waits for the command, and returns its status. */
int launch_wait(struct launch *launch);

/* Returns true if the agent's file had to stay, because processes are left that may start more JVMs. */
bool launch_close(struct launch *launch);

bool launch_keeps_frame_pointers(char *const *command);
