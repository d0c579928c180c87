/* Catches the stack of a thread that is not running, as a call chain for a recording. */
#pragma once

#include "attach/events/proc_records.h"
#include "attach/events/waits/wait_causes.h"

/* Set the first four members, and leave the rest zero. */
struct waiting_stacks {
    struct sampled_jvm *jvm;
    struct event_sink *sink;
    bool only_locks; /* and then only the Java frames */
    struct wait_causes causes;

    struct resting_thread resting;
    int kernel_failure;
    struct proc_records mappings;
    uint64_t next_mappings;
};

/* All zero is an empty one. */
struct waiting_stack {
    uint64_t *chain;   /* an stb array, as in a raw_sample; empty if this wait does not count */
    size_t user_start; /* the frames before it tell what the thread waits for */
    struct wait_cause cause;
    uint64_t time; /* when it last held */
    bool is_named; /* its thread, for that time */

    /* These hold for the thread's life. */
    pid_t inner_id;
    uint64_t java_thread, stack_end;
};

/* Leaves stack as it is unless the thread rests. */
enum thread_activity waiting_stacks_catch(struct waiting_stacks *stacks, pid_t tid,
                                          struct waiting_stack *stack);

/* reports_exit: the JVM has ended, and another process may get its pid. */
void waiting_stacks_free(struct waiting_stacks *stacks, bool reports_exit);
