/* Names the stacks of virtual threads that are not mounted. Threads at the same place share one stack. */
#pragma once

#include "attach/hotspot/virtual/virtual_thread.h"
#include "attach/thread_dump/live_stacks.h"
#include "attach/thread_dump/thread_dump.h"

/* Set the first two members, and leave the rest zero. */
struct frozen_stacks {
    struct thread_dump *dump; /* it owns the frames */
    struct live_stacks *live;

    struct walk *walk;
    uint64_t known_since;
    struct known_stack {
        size_t key;       /* a hash of the places */
        uint64_t *places; /* an stb array */
        struct frame *frames;
    } * known;
    uint64_t *places;
};

/* Call it before the threads' chunks are read. */
void frozen_stacks_begin(struct frozen_stacks *stacks);

/* False if the stack is broken, which a later reading may mend. *frames is right as far as it goes. */
bool frozen_stacks_name(struct frozen_stacks *stacks, const struct virtual_thread *thread,
                        struct frame **frames);

/* False if code may have been freed since frozen_stacks_begin, so that the names may be wrong. */
bool frozen_stacks_end(struct frozen_stacks *stacks);

void frozen_stacks_free(struct frozen_stacks *stacks);
