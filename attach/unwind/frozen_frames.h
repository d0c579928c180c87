/* Walks the frames that a virtual thread keeps on the heap, in stack chunks. Their bytes are untrusted. After
 * a failure, the frames that were added are right. */
#pragma once

#include <string.h>

#include "attach/hotspot/virtual/virtual_thread.h"
#include "attach/unwind/walk.h"

/* A parked thread's innermost frame is of this class. If it is not, the thread was being resumed during the
 * read, and its innermost frames were on its carrier's stack. */
static inline bool is_continuation_method(const char *name)
{
    static const char prefix[] = "jdk.internal.vm.Continuation.";
    return strncmp(name, prefix, sizeof(prefix) - 1) == 0;
}

/* The whole stack of a thread that is not mounted. The caller has set the fields of walk up to its time. */
enum walk_end frozen_frames_walk(struct walk *walk, const struct virtual_thread *thread);

/* Appends the frames of these chunks, innermost first, to a walk that has just been made. */
enum walk_end frozen_frames_add(struct walk *walk, const struct stack_chunk *chunks, size_t count);
