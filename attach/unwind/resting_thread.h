/* The stack of a thread that is not running, read without stopping it. The kernel tells where the thread is,
 * and how often it has run; whatever was read between resting_thread_find and resting_thread_has_rested is of
 * one instant. */
#pragma once

#include "attach/hotspot/threads/thread_list.h"
#include "attach/os/thread_files.h"
#include "attach/unwind/walk.h"

struct resting_thread {
    const struct process *process;
    pid_t tid;
    struct thread_files *files;  /* NULL to open each file anew */
    struct place top, last_java; /* as walk_resting takes them */
    bool lacks_top;              /* the kernel tells only that the thread rests, and not where */
    bool is_lost;                /* it is in Java code at an unknown place, where the note does not hold */
    struct run_counts counts;
    uint64_t switches;        /* read only if it lacks both the top and the counts */
    struct system_call call;  /* all zero if it lacks the top */
    char kernel_state;        /* its letter in /proc, such as 'D'; 0 if that was not read */
    char kernel_function[64]; /* that it sleeps in; empty if the kernel does not tell */
    uint32_t vm_state;        /* JavaThread::_thread_state, read with the note */
    char *bytes;              /* an stb array */
    uint64_t start;           /* of those */
    bool was_found_resting;
    const struct thread_list *list; /* with java_thread, as the note was read; NULL before */
    uint64_t java_thread;
};

enum thread_activity { THREAD_RESTS, THREAD_RUNS, THREAD_HAS_ENDED };

/* thread is all zero at first, and can be used again for another. One that waits for a CPU counts as running.
 */
enum thread_activity resting_thread_find(struct resting_thread *thread, const struct process *process,
                                         pid_t tid);

/* The same, through files that stay open. They must last as long as thread is used. */
enum thread_activity resting_thread_find_in(struct resting_thread *thread, struct thread_files *files);

/* For a Java thread: reads the JVM's note of its last Java frame. */
void resting_thread_read_note(struct resting_thread *thread, const struct thread_list *list,
                              uint64_t java_thread);

/* Copies the stack up to end. Of a thread that runs or lacks the top, that is only the part from the note on.
 */
void resting_thread_copy(struct resting_thread *thread, const struct jvm_memory *memory, uint64_t end);

/* The caller has set the fields of walk up to its time. A virtual thread gets its older frames from the heap,
 * if its carrier is still in place. */
enum walk_end resting_thread_walk_copy(const struct resting_thread *thread, struct walk *walk);

/* Both of the above. */
enum walk_end resting_thread_walk(struct resting_thread *thread, const struct jvm_memory *memory,
                                  uint64_t end, struct walk *walk);

/* An stb array of names, innermost first, for free_strings. Fails without CAP_SYS_ADMIN. */
int resting_thread_kernel_frames(const struct resting_thread *thread, char ***names);

/* Fills in kernel_function, which needs no such right. */
void resting_thread_read_kernel_function(struct resting_thread *thread);

/* If so, its counts are now those with which it left its CPU. */
bool resting_thread_has_rested(struct resting_thread *thread);

/* For a running thread in native code: whether the note and the frames under it are still those that were
 * copied. */
bool resting_thread_keeps_java_frames(const struct resting_thread *thread, const struct thread_list *list,
                                      uint64_t java_thread);

void resting_thread_free(struct resting_thread *thread);
