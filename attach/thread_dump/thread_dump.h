/* Every thread of a JVM, with its state and its stack. Each thread is of one instant, but not all of the
 * same. */
#pragma once

#include "attach/base/collections.h"
#include "attach/hotspot/jvm.h"
#include "attach/hotspot/threads/thread_state.h"
#include "attach/query/frame_namer.h"

#define NOT_CAUGHT "[not caught]"

/* Texts are escaped, and interned in the dump. */
struct dumped_thread {
    pid_t tid, inner_tid; /* those of the carrier, or 0, for a virtual thread */
    const char *name;
    const char *state; /* as in Thread.State; NULL if Java does not know this thread, or it was not read */
    uint64_t java_id;
    bool is_daemon;
    bool is_running; /* on a CPU, or waiting for one */

    enum lock_use lock_use;
    const char *lock_class;
    pid_t inner_owner;
    uint64_t virtual_owner;            /* a Java id; it takes precedence */
    const struct dumped_thread *owner; /* of the lock; NULL if there is none, or it is unknown */
    bool is_deadlocked;                /* see deadlocks.h */

    bool is_virtual, waits_for_carrier;
    bool is_pinned;       /* it waits, and keeps its carrier meanwhile */
    struct frame pinning; /* the frame that pins it; without a name if that is unknown */
    uint64_t carried_id;
    const struct dumped_thread *carried; /* the virtual thread on this carrier, or NULL */

    bool is_hidden;       /* see dump_filter.h */
    struct frame *frames; /* an stb array, innermost first: one of the dump's stacks */
};

struct thread_dump {
    pid_t pid;
    struct dumped_thread *threads; /* an stb array */
    struct frame **stacks;         /* likewise; several threads can share one */
    char **notes;                  /* likewise: a sentence for each thing that is missing */
    struct frame_namer namer;
    uint32_t parallelism; /* of the scheduler of virtual threads; 0 unless a pinned thread has led to it */
};

/* Call thread_dump_free in any case. With needs_only_java, the notes do not tell of other frames that are
 * missing. */
int thread_dump_take(struct thread_dump *dump, struct jvm *jvm, bool needs_only_java, struct error *err);
void thread_dump_free(struct thread_dump *dump);
