/* Every thread of a JVM, with its state and its stack. Each thread is of one instant, but not all of the
 * same. */
#pragma once

#include "attach/base/collections.h"
#include "attach/hotspot/jvm.h"
#include "attach/hotspot/threads/thread_state.h"
#include "attach/query/frame_namer.h"

/* Texts are escaped, and interned in the dump. */
struct dumped_thread {
    pid_t tid, inner_tid;
    const char *name;
    const char *state; /* as in Thread.State; NULL if Java does not know this thread */
    uint64_t java_id;
    bool is_daemon;
    bool is_running; /* on a CPU, or waiting for one */

    enum lock_use lock_use;
    const char *lock_class;
    pid_t inner_owner;
    const struct dumped_thread *owner; /* of the lock; NULL if there is none, or it is unknown */
    bool is_deadlocked;                /* following the owners leads back to it */

    struct frame *frames; /* an stb array, innermost first */
};

struct thread_dump {
    pid_t pid;
    struct dumped_thread *threads; /* an stb array */
    char **notes;                  /* likewise: a sentence for each thing that is missing */
    struct frame_namer namer;
};

/* Call thread_dump_free in any case. */
int thread_dump_take(struct thread_dump *dump, struct jvm *jvm, struct error *err);
void thread_dump_free(struct thread_dump *dump);
