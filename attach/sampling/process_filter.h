/* A BPF program for a clock that ticks for a whole CPU. With it the kernel drops the samples of all but the
 * listed processes, before it copies their stacks. It also notes the name of each sampled thread: asking the
 * kernel to report names and mappings would bring those of every process on the machine. */
#pragma once

#include "attach/process/process.h"

struct process_filter {
    int program, pids, names;
    bool has_our_ids; /* it knows processes and threads by the numbers that we see */
};

/* Lists process. Returns a negative errno, which is -EPERM without CAP_BPF and CAP_PERFMON. Call
 * process_filter_close in any case. */
int process_filter_open(struct process_filter *filter, const struct process *process, size_t cpu_count);
void process_filter_close(struct process_filter *filter);

void process_filter_add(const struct process_filter *filter, pid_t pid);
void process_filter_remove(const struct process_filter *filter, pid_t pid);

/* The thread's name at its latest sample, even if it has ended since. */
bool process_filter_thread_name(const struct process_filter *filter, pid_t tid, char name[16]);
