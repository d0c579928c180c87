/* Makes up the PERF_RECORD_COMMs that the kernel does not send to a clock for a whole CPU, from the renames
 * that the filter has queued. A thread gets one for the last rename between any two of its samples, even if
 * the 15 bytes are the same as before: its Java name may not be. */
#pragma once

#include "attach/events/kernel/process_filter.h"
#include "attach/events/proc_records.h"

/* All zero at first, but for the last two members. Times are on the clock of the samples. */
struct kernel_names {
    struct rename_queue *queues;         /* an stb map of the threads with renames since their last sample */
    uint64_t until;                      /* where this round ends */
    const struct process_filter *filter; /* this round's source of renames, or NULL */
    struct proc_records *(*records_of)(void *context, pid_t pid); /* NULL if it is not sampled */
    void *context;
};

/* filter is the one that follows renames, or NULL. It must last until the round ends. */
void kernel_names_begin_round(struct kernel_names *names, const struct process_filter *filter,
                              uint64_t until);

/* Before a sample at time is passed on. A rename from before earliest is dated then, because perf may have
 * sorted the records of its own time already. */
void kernel_names_note_sample(struct kernel_names *names, pid_t tid, uint64_t time, uint64_t earliest);

/* While that sample is passed on: the thread's name at its time. filter has let the sample through. is_first
 * if the caller has never had a name for the thread. */
bool kernel_names_find(struct kernel_names *names, const struct process_filter *filter,
                       const struct process *process, pid_t tid, bool is_first, char name[16]);

void kernel_names_end_round(struct kernel_names *names);

/* Between rounds: at least how often the thread has been renamed since its last report. filter is as above.
 */
size_t kernel_names_count_unreported(struct kernel_names *names, const struct process_filter *filter,
                                     pid_t tid);

void kernel_names_free(struct kernel_names *names);
