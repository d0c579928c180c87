/* Parsers for the text in /proc/PID. The process chooses parts of it, such as its name and its paths. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The decimal number that follows key, or 0. */
uint64_t proc_parse_number(const char *text, const char *key);

struct proc_status {
    pid_t pid, inner_pid, parent; /* of the process, even if a thread's status was read */
    pid_t inner_tid;              /* of that thread; 0 before Linux 4.1 */
    uid_t uid;                    /* effective */
    uid_t real_uid;
    gid_t gid;
    uint64_t capabilities; /* effective */
    char state;
    unsigned threads;
    uint64_t switches; /* how often that thread has left a CPU */
    uint64_t sleeps;   /* how often of its own accord */
    bool catches_sigquit, sigquit_pending, has_seccomp;
    uint64_t library_size; /* of the executable mappings that are not writable, in KiB */
};

bool proc_parse_status(const char *text, struct proc_status *status);

/* The supplementary groups in a status, as an stb array. */
gid_t *proc_parse_groups(const char *text);

/* Times are in clock ticks. What cannot be read is 0 or empty. */
struct proc_stat {
    char name[16];
    char state;
    uint64_t user_time, system_time;
    uint64_t start_time; /* since boot */
    uint64_t cpu;        /* where it runs, waits to run, or ran last */
    uint64_t real_time_priority;
};

struct proc_stat proc_parse_stat(const char *text);

struct system_call {
    bool is_made; /* otherwise the thread has entered the kernel another way, as by a page fault */
    uint64_t number, arguments[2];
    uint64_t sp, pc; /* both are 0 for a thread that has no stack left */
};

/* From a thread's file `syscall`. False if the thread is running. */
bool proc_parse_syscall(const char *text, struct system_call *call);

/* The function on a line of a thread's file `stack`, which it ends there; NULL if there is none. */
const char *proc_parse_kernel_frame(char *line);

/* By how many nanoseconds CLOCK_MONOTONIC is ahead, from timens_offsets. */
int64_t proc_parse_clock_shift(const char *text);

struct proc_mapping {
    uint64_t start, end, offset, inode;
    unsigned major, minor;
    bool readable, writable, executable, deleted;
    const char *path; /* "" if anonymous; points into the line */
};

/* Takes one line of maps without its newline, and cuts " (deleted)" off it. */
bool proc_parse_mapping(char *line, struct proc_mapping *mapping);

/* The process's cgroup under a version 1 controller, or under version 2 for "". NULL if there is none.
 * The caller frees it. */
char *proc_parse_cgroup(const char *text, const char *controller);
