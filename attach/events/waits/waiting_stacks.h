/* Catches the stack of a thread that is not running, as a call chain for a recording. */
#pragma once

#include "attach/events/proc_records.h"
#include "attach/events/waits/causes/wait_causes.h"
#include "attach/events/waits/ledger/ledger_output.h"

/* Set the first five members, and leave the rest zero. */
struct waiting_stacks {
    struct sampled_jvm *jvm;
    struct event_sink *sink;
    bool only_locks; /* and then only the Java frames */
    struct wait_causes causes;
    struct proc_records mappings;

    uint64_t stopped; /* 0, or the end of a recording or segment, before which all stacks are dated */
    struct resting_thread resting, spare;
    int kernel_failure;
    uint64_t next_mappings;
};

/* Set files, and leave the rest zero. */
struct waiting_stack {
    struct thread_files files;

    struct kept_stack kept;
    struct wait_cause cause;
    struct run_counts counts; /* it holds until they change */
    bool is_waking;           /* it does not rest, but has yet to leave the wait that cause is about */
    struct place last_wait;   /* the last Java frame at its latest rest */

    /* These hold for the thread's life. */
    pid_t inner_id;
    uint64_t java_thread, stack_end;
};

/* A thread that runs, or waits for a CPU, gets a stack only if it has yet to leave a wait. */
enum thread_activity waiting_stacks_catch(struct waiting_stacks *stacks, struct waiting_stack *stack);

/* Before a walk. It needs what the JVM has mapped, and the kernel reports nothing for a thread that waits. */
void waiting_stacks_report_mappings(struct waiting_stacks *stacks);

/* reports_exit: the JVM has ended, and another process may get its pid. */
void waiting_stacks_free(struct waiting_stacks *stacks, bool reports_exit);
