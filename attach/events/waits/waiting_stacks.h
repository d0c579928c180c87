/* Catches the stack of a thread that is not running, as a call chain for a recording. */
#pragma once

#include "attach/events/proc_records.h"
#include "attach/events/producer.h"
#include "attach/hotspot/threads/thread_state.h"
#include "attach/unwind/resting_thread.h"

/* Set the first three members, and leave the rest zero. */
struct waiting_stacks {
    struct sampled_jvm *jvm;
    struct event_sink *sink;
    bool only_locks; /* and then only the Java frames */

    struct java_threads *threads; /* NULL while they cannot be read */
    struct thread_states states;
    struct resting_thread resting;
    int kernel_failure;
    struct proc_records mappings;
    uint64_t next_mappings;
};

/* All zero is an empty one. */
struct waiting_stack {
    uint64_t *chain;   /* an stb array, as in a raw_sample; empty if this wait does not count */
    size_t user_start; /* the frames before it tell what the thread waits for */
    enum sample_state state;
    uint64_t time;                   /* when it last held */
    bool is_named;                   /* its thread, for that time */
    bool is_unsure;                  /* it should be caught again, although the thread does not run */
    uint64_t status_address, status; /* see waiting_stack_has_changed */

    /* These hold for the thread's life. */
    pid_t inner_id;
    uint64_t java_thread, stack_end;
};

/* Leaves stack as it is unless the thread rests. */
enum thread_activity waiting_stacks_catch(struct waiting_stacks *stacks, pid_t tid,
                                          struct waiting_stack *stack);

/* For a thread that has not run since. Object.notify turns another thread's wait into contention. */
bool waiting_stack_has_changed(const struct waiting_stacks *stacks, const struct waiting_stack *stack);

/* reports_exit: the JVM has ended, and another process may get its pid. */
void waiting_stacks_free(struct waiting_stacks *stacks, bool reports_exit);
