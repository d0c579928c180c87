/* Opens the kernel's cpu-clock, or a counted event, for some processes, with rings to read it from.
 *
 * One clock for each CPU, behind a filter, samples every thread alike. Without the right to that, each thread
 * gets a clock on each CPU, which new threads inherit. Such a clock must run a whole period before its first
 * sample, so threads that live briefly are missed. A counted event is always opened for each
 * thread: a filter on a tracepoint would hold for all its users. */
#pragma once

#include "attach/events/kernel/offline_mark.h"
#include "attach/events/kernel/process_filter.h"
#include "attach/events/kernel/sampling_limits.h"

struct cpu_clock {
    int fd; /* -1 while it cannot be opened, as when the CPU is offline */
    struct offline_mark mark;
};

/* A clock on each CPU, for the processes that its filter lists. */
struct filtered_clock {
    struct process_filter filter;
    struct cpu_clock *cpus; /* an stb array, in the order of the rings */
    size_t users;
};

struct thread_event {
    int fd, cpu;
};

/* What samples one process. */
struct process_events {
    struct filtered_clock *clock; /* NULL if there are events for each thread */
    struct thread_event *fds;     /* an stb array */
    struct thread *threads;       /* an stb array: those that have events */
};

struct ring_events {
    struct perf_event_attr attr;
    struct rings rings;
    struct filtered_clock **clocks; /* an stb array */
    size_t thread_fds;              /* how many events of single threads are open */
    enum process_scope scope;
    bool is_per_cpu;
    bool reports_changes; /* the kernel tells of threads and mappings; otherwise we have to look */
};

/* Finds out, by trying with process, how to sample. counted is NULL for the clock. Call ring_events_close in
 * any case. */
int ring_events_open(struct ring_events *events, const struct process *process,
                     const struct source_setup *setup, const struct perf_event_attr *counted,
                     struct source_facts *facts, struct error *err);
void ring_events_close(struct ring_events *events);

/* New events start disabled. setup may be NULL. Call ring_events_remove in any case. */
int ring_events_add(struct ring_events *events, const struct process *process, struct process_events *own,
                    const struct source_setup *setup, struct source_facts *facts, struct error *err);
void ring_events_enable(const struct process_events *own);
void ring_events_remove(struct ring_events *events, const struct process *process,
                        struct process_events *own);

/* Gives the filtered clocks the CPUs that have a new ring, and those that have been offline. Events of
 * threads need no such care, since they outlast a CPU's time offline. */
void ring_events_renew_clocks(struct ring_events *events, struct source_facts *facts);

/* Where the events follow threads, gives those of process events for the rings from first on, which are new.
 * process is the one that own was added for, or a descendant. The events are enabled. */
void ring_events_extend(struct ring_events *events, const struct process *process, struct process_events *own,
                        size_t first, struct source_facts *facts);

/* Has the samples of the process wake readers, or, with NULL, nobody. */
struct late_readers;
void ring_events_wake(const struct ring_events *events, const struct process_events *own,
                      struct late_readers *readers);

/* attr, with what its samples need for stacks of this kind. */
struct perf_event_attr ring_events_with_stacks(struct perf_event_attr attr, const struct sampling *sampling,
                                               bool without_kernel);
