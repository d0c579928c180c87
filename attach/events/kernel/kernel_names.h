/* Makes up the PERF_RECORD_COMMs that the kernel does not send to a clock for a whole CPU. A sampled thread
 * gets one before its first sample, and one for the last rename between any two samples, even if the 15 bytes
 * are the same as before: its Java name may not be. */
#pragma once

#include "attach/events/kernel/proc_records.h"
#include "attach/events/kernel/process_filter.h"

/* All zero at first, but for the last two members. Times are on the clock of the samples. */
struct kernel_names {
    struct known_thread *threads;
    pid_t *renamed; /* an stb array: the threads with renames that have yet to be reported */
    uint64_t until; /* where this round ends */
    uint64_t swept; /* when idle threads were last forgotten */
    const struct process_filter *filter; /* this round's source of renames, or NULL */
    struct proc_records *(*records_of)(void *context, pid_t pid); /* NULL if it is not sampled */
    void *context;
};

/* filter is the one that follows renames, or NULL. It must last until the round ends. */
void kernel_names_begin_round(struct kernel_names *names, const struct process_filter *filter,
                              uint64_t until);

/* Before a sample at time is passed on. filter has let it through, and it is of a process that has been
 * sampled from since on. A name that is looked up, and not known from a rename, is dated earliest. */
struct named_sample {
    pid_t tid;
    uint64_t time, earliest, since;
};
void kernel_names_note_sample(struct kernel_names *names, const struct process_filter *filter,
                              struct proc_records *records, struct named_sample sample);

void kernel_names_end_round(struct kernel_names *names);
void kernel_names_free(struct kernel_names *names);
