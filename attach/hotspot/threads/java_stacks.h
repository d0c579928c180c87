/* Where each thread of a JVM has its stack and its frame anchor, by the id that a sample gives. */
#pragma once

#include "attach/hotspot/jvm.h"
#include "attach/hotspot/threads/thread_list.h"

struct java_stack {
    pid_t key;       /* the thread's id, as we see it */
    uint64_t time;   /* of the sample for which it was looked up */
    uint64_t thread; /* its JavaThread; if it has none, this and the rest are 0 */
    uint64_t low, high;
    uint64_t anchor; /* the address of its JavaFrameAnchor */
};

/* All zero is an empty one. */
struct java_stacks {
    bool is_loaded, is_readable;
    struct thread_layout layout;
    struct thread_list list;
    struct java_stack *by_id; /* an stb map */
    uint64_t swept;
};

/* For a sample of this time. The result lasts until the next call. */
const struct java_stack *java_stacks_find(struct java_stacks *stacks, struct jvm *jvm, pid_t tid,
                                          uint64_t time);

void java_stacks_free(struct java_stacks *stacks);
