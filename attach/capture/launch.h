/* Starts a command so that every JVM under it loads the agent and sends its history to us. */
#pragma once

#include "attach/client/agent_directory.h"

struct launch {
    struct agent_directory directory;
    pid_t pid;
    int gate;
    bool released, ended;
    int status;
};

/* The command's process exists afterwards, but runs nothing before launch_release. command ends in NULL.
 * Call launch_close in any case. */
int launch_prepare(struct launch *launch, char *const *command, const char *agent_options, struct error *err);
void launch_release(struct launch *launch);

/* Returns the connection of an agent under the command and gives its JVM's pid, or returns -1. */
int launch_accept(const struct launch *launch, pid_t *pid);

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
