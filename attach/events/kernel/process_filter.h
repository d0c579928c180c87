/* A BPF program for a clock that ticks for a whole CPU. With it the kernel drops the samples of all but the
 * listed processes, before it copies their stacks. It also notes the name of each sampled thread, and a
 * second program their renames: asking the kernel to report names and mappings would bring those of every
 * process on the machine. */
#pragma once

#include "attach/os/process.h"

#define FILTERED_PROCESSES_MAX 4096

struct process_filter {
    int program, pids, names;
    int renames, rename_hook; /* negative unless it follows renames */
    uint64_t namespace;       /* see process_filter_namespace */
    bool has_our_ids;         /* it knows processes and threads by the numbers that we see */
};

/* One filter serves all processes for which this is the same: those of one pid namespace, or from the first
 * namespace, all. */
uint64_t process_filter_namespace(const struct process *process);

/* An empty filter that can list process. Returns a negative errno, which is -EPERM without CAP_BPF and
 * CAP_PERFMON, and -ENOBUFS if too little memory may be locked. Call process_filter_close in any case. */
int process_filter_open(struct process_filter *filter, const struct process *process, size_t cpu_count);
void process_filter_close(struct process_filter *filter);

/* The number by which the filter knows process. */
pid_t process_filter_id(const struct process_filter *filter, const struct process *process);

/* -E2BIG if it is full. */
int process_filter_add(const struct process_filter *filter, pid_t id);
void process_filter_remove(const struct process_filter *filter, pid_t id);

/* The thread's name at its latest sample, even if it has ended since. */
bool process_filter_thread_name(const struct process_filter *filter, pid_t tid, char name[16]);

/* The kernel holds this many, and drops further ones until they are read. */
#define RENAMES_MAX 8192

struct thread_rename {
    uint64_t time; /* on the clock of the samples */
    char old_name[16];
    pid_t tid, pid;
};

/* From now on, the kernel notes each time that a thread of a listed process sets its name. This takes
 * Linux 5.8 and has_our_ids; without them, or if it does so already, nothing happens. */
void process_filter_follow_renames(struct process_filter *filter);

/* Oldest first, for each thread. False if there is no more. */
bool process_filter_next_rename(const struct process_filter *filter, struct thread_rename *rename);
