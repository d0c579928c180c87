/* What a sample's own copy of the stack lacks, read just after it: the frames beyond the kernel's 64 KiB, the
 * JVM's frame anchor, and the frames that a virtual thread has left on the heap.
 *
 * Such a read is of the sample's instant only if the thread has run no code of its own since. So it is made
 * by a thread of ours that the sample wakes on the same CPU, and that takes this CPU before the sampled
 * thread returns to user mode. The read counts only if the scheduler's figures show that this has happened.
 */
#pragma once

#include "attach/hotspot/virtual/carrier_reader.h"
#include "attach/perf/record_parser.h"
#include "attach/unwind/walk.h"

/* The sampled thread waits for the read, so it must be short. */
#define LATE_COPY_MAX ((size_t)256 << 10)

/* Where a thread keeps what a late copy needs. */
struct thread_places {
    pid_t tid;
    uint64_t stack_low, stack_high;           /* both 0 if it is no Java thread */
    uint64_t anchor_pc, anchor_sp, anchor_fp; /* the addresses of those fields */
    uint64_t java_thread;
    struct carrier_reader *carrier; /* NULL unless it has carried a virtual thread */
};

struct late_copy {
    struct late_copy *next;
    pid_t tid;
    uint64_t time;           /* of its sample */
    struct place anchor;     /* its sp is 0 if there is none */
    uint64_t anchor_address; /* the thread's anchor_sp, from which that was read */
    struct carried_thread carried;
    uint64_t start; /* of the bytes */
    size_t size;
    char bytes[];
};

struct switch_counts {
    long voluntary, forced;
};

/* One for each CPU, used only by the thread that is bound to it. Set cpu, and call late_copier_open there. */
struct late_copier {
    int cpu;
    bool is_real_time;
    int schedstat;                 /* our own, unless is_real_time */
    uint64_t queued;               /* our time in the run queue, from before we slept */
    struct switch_counts switches; /* ours, from when we woke */
    bool was_woken;
    int stat; /* of the last thread that was sampled */
    pid_t stat_tid;
    struct late_copy *draft;
};

/* Binds this thread to the CPU, ahead of ordinary threads if we may. Call late_copier_close in any case. */
bool late_copier_open(struct late_copier *copier);
void late_copier_close(struct late_copier *copier);

/* Sleeps until SIGIO comes, which must be blocked. */
void late_copier_wait(struct late_copier *copier);

/* Whether this thread has woken on its CPU. If not, it is bound to it again. */
bool late_copier_is_bound(const struct late_copier *copier);

/* For the sample that has ended the wait. places is NULL for a thread that has yet to be looked up. The
 * result is NULL if the sample lacks nothing, or if the thread may have run on. */
struct late_copy *late_copier_take(struct late_copier *copier, const struct perf_sample *sample,
                                   const struct thread_places *places);

size_t late_copy_total_size(const struct late_copy *copy);
void late_copy_free(struct late_copy *copy);
