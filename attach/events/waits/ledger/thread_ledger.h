/* Divides all of one thread's time into samples. The scheduler's counts tell exactly how long it has run, and
 * waited for a CPU, between two looks; it has slept for the rest. The stacks that were seen only share out
 * those amounts, so the samples add up to the thread's life however short its waits are. */
#pragma once

#include "attach/events/waits/ledger/look_plan.h"
#include "attach/events/waits/ledger/queued_time.h"
#include "attach/events/waits/ledger/running_time.h"
#include "attach/events/waits/ledger/sleeping_time.h"
#include "attach/os/thread_files.h"

/* The scheduler adds to a running thread's time at each tick, and the slowest kernels have 100 a second. */
#define SCHEDULER_TICK_MAX (10 * MILLISECOND)

struct look {
    uint64_t time;
    struct look_slot slot;
    struct run_counts counts;
    uint64_t throttled; /* as cpu_quota_throttled_time gives it */
    bool rests;
    bool is_waking;        /* it is ready to run, but has yet to leave its wait */
    struct seen_wait seen; /* of a thread that does neither, only the stack */
};

struct thread_ledger {
    struct ledger_output output;
    struct run_counts counts;
    uint64_t changed;           /* the last look that found other counts */
    uint64_t interval;          /* between that look and the one before */
    bool is_new;                /* it has begun during the recording, and has had no look */
    bool may_rest_on;           /* no look has found it running, or ready to, since the gap began */
    uint64_t queued_in_advance; /* written, although the scheduler has yet to count it */

    /* The time since the thread was last seen at rest. */
    struct {
        uint64_t start, slot_end; /* the latter is of that look */
        uint64_t uncounted; /* sleep, and the part of a run or of a stay in the queue that is not over */
        uint64_t runs, looks;
        uint64_t sleeps; /* from count_sleeps, once the gap has become long */
    } gap;

    struct sleeping_time sleep;
    struct running_time running;
    struct queued_time queue;
};

/* first gives the time from which the thread counts, and the counts at about that time. For a new thread,
 * they are those of its first look. */
void thread_ledger_open(struct thread_ledger *ledger, struct ledger_sink *sink, pid_t tid,
                        const struct look *first, bool is_new);

void thread_ledger_add_look(struct thread_ledger *ledger, const struct look *look);

/* Writes all up to the last look, and forgets all stacks. */
void thread_ledger_settle(struct thread_ledger *ledger);

/* For a thread that has lived until about end. Frees all. */
void thread_ledger_close(struct thread_ledger *ledger, uint64_t end);
