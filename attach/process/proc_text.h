/* Parsers for the text in /proc/PID. The process chooses parts of it, such as its name and its paths. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_status {
    pid_t pid, inner_pid, parent; /* of the process, even if a thread's status was read */
    uid_t uid;                    /* effective */
    gid_t gid;
    char state;
    unsigned threads;
    bool catches_sigquit, sigquit_pending;
};

bool proc_parse_status(const char *text, struct proc_status *status);

/* Field 22 of stat, in clock ticks since boot. 0 if it cannot be read. */
uint64_t proc_parse_start_time(const char *text);

struct proc_mapping {
    uint64_t start, end, offset;
    bool writable, executable, deleted;
    const char *path; /* "" if anonymous; points into the line */
};

/* Takes one line of maps without its newline, and cuts " (deleted)" off it. */
bool proc_parse_mapping(char *line, struct proc_mapping *mapping);

/* The process's cgroup under a version 1 controller, or under version 2 for "". NULL if there is none.
 * The caller frees it. */
char *proc_parse_cgroup(const char *text, const char *controller);
